flowjit_test(properties_test flowjit_embed)
# Here the work is in the test's own code.
target_compile_options(properties_test PRIVATE -O1)
if(FLOWJIT_SANITIZE)
  target_compile_definitions(properties_test PRIVATE FLOWJIT_SANITIZED)
endif()
# flowjit::Query is both the checker's and the C++ wrapper's.
set_source_files_properties(verify_plan.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# It is among the longest, so it starts first.
set_tests_properties(properties_test PROPERTIES COST 100)
