flowjit_pytest(kafka)
# It is the longest, so it starts first.
set_tests_properties(kafka PROPERTIES LABELS slow TIMEOUT 1200 COST 200)
