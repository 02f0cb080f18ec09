find_package(absl REQUIRED)
flowjit_library(flowjit_runtime flowjit_base)
target_link_libraries(flowjit_runtime PRIVATE absl::strings)
flowjit_add_folders()
