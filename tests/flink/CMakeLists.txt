if(TARGET flowjit_flink)
  flowjit_pytest(flink_job -o pythonpath=${PROJECT_SOURCE_DIR}/tests/kafka)
  set_tests_properties(flink_job PROPERTIES LABELS slow TIMEOUT 1200
                                            FIXTURES_REQUIRED "python_tools;flink_jars")
endif()
