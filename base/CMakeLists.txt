find_package(FastFloat REQUIRED)
find_library(FLOWJIT_CCTZ cctz REQUIRED)

flowjit_library(flowjit_base)
target_link_libraries(flowjit_base PRIVATE FastFloat::fast_float ${FLOWJIT_CCTZ})
