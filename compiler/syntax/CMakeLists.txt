add_subdirectory(${PROJECT_SOURCE_DIR}/grammar ${PROJECT_BINARY_DIR}/grammar)

flowjit_library(flowjit_syntax flowjit_base)
target_link_libraries(flowjit_syntax PRIVATE flowjit_grammar)
flowjit_cold(flowjit_syntax)
