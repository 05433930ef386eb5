quick_to_build = ['optimization=1']

test_support = declare_dependency(
  link_whole: static_library(
    'support',
    files('harness.c', 'network.c', 'samples.c'),
    include_directories: include_directories('..'),
    dependencies: [libmat_dep.partial_dependency(includes: true), criterion],
  ),
  include_directories: include_directories('..'),
  dependencies: [libmat_dep, criterion, system],
)
