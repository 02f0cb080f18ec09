if(FLOWJIT_SANITIZE)
  # A sanitizer makes each start of the command slow, and these two start it again and again.
  set(fewer --every 4 --ignore test_kills.py --ignore test_rotation.py)
endif()
flowjit_pytest(cli --ignore test_library_fixtures.py ${fewer})
flowjit_pytest(library_fixtures test_library_fixtures.py)
if(FLOWJIT_SANITIZE MATCHES address)
  # Python is not sanitized, so ASan must be loaded first, and libstdc++ for ASan to find `throw`.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  set_tests_properties(library_fixtures PROPERTIES
                       ENVIRONMENT "LD_PRELOAD=${asan}:libstdc++.so.6;ASAN_OPTIONS=detect_leaks=0")
endif()
