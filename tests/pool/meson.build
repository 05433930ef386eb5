test(
  'pool',
  executable(
    'pool_test',
    ['pool_test.c', '../../backends/cpu/pool.c'],
    include_directories: backend_include,
    dependencies: test_support,
  ),
  depends: plugins,
  suite: 'threads',
)
