add_test(NAME installs COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-installs)
set_tests_properties(installs PROPERTIES LABELS slow RUN_SERIAL ON TIMEOUT 3600)
