flowjit_test(properties_test flowjit flowjit_runtime)
# Here the work is in the test's own code.
target_compile_options(properties_test PRIVATE -O1)
if(FLOWJIT_SANITIZE)
  target_compile_definitions(properties_test PRIVATE FLOWJIT_SANITIZED)
endif()
