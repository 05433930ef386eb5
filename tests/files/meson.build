test(
  'files',
  executable('files', 'files.c', 'npy.c', 'numbers.c', 'saving.c', 'tables.c', dependencies: [libmat_dep, criterion, system]),
  depends: plugins,
  suite: 'files',
  timeout: 300,
)
