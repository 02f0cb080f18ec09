# flowjit_llvm: LLVM's headers, and the static libraries that the JIT needs.
include_guard(GLOBAL)

find_program(FLOWJIT_LLVM_CONFIG NAMES llvm-config-19 llvm-config NAMES_PER_DIR REQUIRED)

function(flowjit_ask_llvm result)
  execute_process(COMMAND ${FLOWJIT_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${result} ${answer} PARENT_SCOPE)
endfunction()

flowjit_ask_llvm(llvm_version --version)
if(llvm_version VERSION_LESS 19)
  message(FATAL_ERROR "flowjit needs LLVM 19 or later, and ${FLOWJIT_LLVM_CONFIG} is "
                      "${llvm_version}. Install llvm-19-dev, or set FLOWJIT_LLVM_CONFIG.")
endif()
flowjit_ask_llvm(llvm_headers --includedir)
flowjit_ask_llvm(llvm_libraries --link-static --libfiles orcjit native scalaropts instcombine)

add_library(flowjit_llvm INTERFACE)
target_include_directories(flowjit_llvm SYSTEM INTERFACE ${llvm_headers})
target_link_libraries(flowjit_llvm INTERFACE ${llvm_libraries} z zstd Threads::Threads
                                             ${CMAKE_DL_LIBS})
