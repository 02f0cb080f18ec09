flowjit_library(flowjit_runtime flowjit_base)
flowjit_add_folders()
