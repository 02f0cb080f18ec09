flowjit_pytest(kafka)
set_tests_properties(kafka PROPERTIES LABELS slow TIMEOUT 1200)
