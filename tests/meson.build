subdir('conformance')
subdir('files')
subdir('netlib')
subdir('abi')
