include(${PROJECT_SOURCE_DIR}/cmake/Llvm.cmake)

flowjit_library(flowjit_codegen flowjit_lower flowjit_machine)
target_link_libraries(flowjit_codegen PRIVATE flowjit_llvm)
flowjit_cold(flowjit_codegen)
