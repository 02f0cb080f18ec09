flowjit_library(flowjit_interpret flowjit_scalars)
# Tests spend much time here, but users do not.
target_compile_options(flowjit_interpret PRIVATE $<$<CONFIG:Release>:-O1>)
