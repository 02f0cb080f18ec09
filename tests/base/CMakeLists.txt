flowjit_test(base_test flowjit_base)
