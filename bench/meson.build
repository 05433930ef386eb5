executable('calls', 'calls.c', dependencies: [libmat_dep, cblas, system])
executable('start', 'start.c', dependencies: libmat_dep)
