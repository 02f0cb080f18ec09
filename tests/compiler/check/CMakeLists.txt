flowjit_test(check_test flowjit_check PkgConfig::RE2)
