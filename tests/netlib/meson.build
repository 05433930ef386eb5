# A sanitizer's runtime must be a process's first library, and Netlib's testers come without one.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

netlib_shim = shared_module('netlib-shim', 'shim.c', dependencies: libmat_dep, link_args: '-Wl,-soname,libblas.so.3')
netlib_python = find_program('python3')
foreach device : ['cpu', 'arena', 'opencl', 'cuda']
  foreach tester : ['xblat1s', 'xblat1d', 'xblat2s', 'xblat2d', 'xblat3s', 'xblat3d']
    test(
      tester + '-' + device,
      netlib_python,
      args: [files('run.py'), netlib_shim, tester, device],
      depends: plugins,
      suite: ['netlib', 'netlib-' + device],
      timeout: 600,
    )
  endforeach
endforeach
