find_package(FastFloat REQUIRED)
find_package(absl REQUIRED)

flowjit_library(flowjit_base)
target_link_libraries(flowjit_base PRIVATE FastFloat::fast_float absl::time Threads::Threads)
