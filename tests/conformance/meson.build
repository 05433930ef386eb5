conformance = executable(
  'conformance',
  files(
    'blas.c',
    'cache.c',
    'closures.c',
    'devices.c',
    'expressions.c',
    'graphs.c',
    'matrices.c',
    'on_host.c',
    'operations.c',
    'optimiser.c',
    'overlap.c',
    'refusals.c',
    'sequences.c',
    'transfers.c',
  ),
  dependencies: test_support,
  override_options: quick_to_build,
)

targets = {'arena': {'MAT_TEST_TARGET': 'arena'}}
foreach isa : ['baseline', 'avx2', 'avx512']
  targets += {'cpu-' + isa: {'MAT_TEST_TARGET': 'cpu', 'MAT_CPU_ISA': isa}}
endforeach
foreach name : ['opencl', 'cuda']
  targets += {name: {'MAT_TEST_TARGET': name}}
endforeach
foreach name, variables : targets
  test('conformance-' + name, conformance, env: variables, depends: plugins, suite: 'conformance', timeout: 900)
endforeach

if get_option('examples')
  test(
    'conformance-plugin',
    conformance,
    env: {'MAT_TEST_TARGET': 'minimal', 'MAT_BACKEND_PATH': meson.project_build_root() / 'examples'},
    depends: plugins + minimal_plugin,
    suite: 'conformance',
    timeout: 900,
  )
endif

# `ninja memcheck`. Criterion runs each test in a process of its own.
compute_sanitizer = find_program('compute-sanitizer', dirs: '/usr/local/cuda/bin', required: false)
if compute_sanitizer.found()
  run_target(
    'memcheck',
    command: [compute_sanitizer, '--target-processes', 'all', '--error-exitcode', '1', conformance],
    env: targets['cuda'],
    depends: plugins,
  )
endif
