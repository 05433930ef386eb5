minimal_plugin = shared_module(
  'mat-minimal',
  'plugin/minimal.c',
  name_prefix: '',
  include_directories: public_include,
  gnu_symbol_visibility: 'hidden',
)
