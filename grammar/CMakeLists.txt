find_program(FLOWJIT_ANTLR NAMES antlr4 antlr REQUIRED)
find_path(FLOWJIT_ANTLR_INCLUDE antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
find_library(FLOWJIT_ANTLR_LIBRARY antlr4-runtime REQUIRED)

# The format of the generated tables changed in 4.10, and since then the versions must be the same.
execute_process(COMMAND ${FLOWJIT_ANTLR} OUTPUT_VARIABLE banner)
string(REGEX MATCH "4\\.[0-9]+" tool_version "${banner}")
set(runtime_version "older than 4.10")
if(EXISTS ${FLOWJIT_ANTLR_INCLUDE}/Version.h)
  file(STRINGS ${FLOWJIT_ANTLR_INCLUDE}/Version.h minor REGEX "define ANTLRCPP_VERSION_MINOR ")
  string(REGEX REPLACE ".* " "4." runtime_version "${minor}")
endif()
if(NOT tool_version OR NOT (tool_version STREQUAL runtime_version OR
   (tool_version VERSION_LESS 4.10 AND runtime_version MATCHES "^older")))
  message(FATAL_ERROR "The ANTLR tool (${tool_version}) does not go with its C++ runtime "
                      "(${runtime_version}). Set FLOWJIT_ANTLR to a tool of the runtime's version.")
endif()

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/FlowLexer.cpp ${generated}/FlowLexer.h
         ${generated}/FlowParser.cpp ${generated}/FlowParser.h
  COMMAND ${FLOWJIT_ANTLR} -Dlanguage=Cpp -Werror -no-listener -package flowjit_grammar
          -o ${generated} Flow.g4
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS Flow.g4
  VERBATIM)
add_custom_target(flowjit_grammar_sources DEPENDS ${generated}/FlowParser.h)

add_library(flowjit_grammar STATIC ${generated}/FlowLexer.cpp ${generated}/FlowParser.cpp)
add_dependencies(flowjit_grammar flowjit_grammar_sources)
# Older tools write u8 literals, whose type changed in C++20.
set_target_properties(flowjit_grammar PROPERTIES CXX_STANDARD 17)
target_compile_options(flowjit_grammar PRIVATE -w -O1)
target_include_directories(flowjit_grammar SYSTEM PUBLIC ${generated} ${FLOWJIT_ANTLR_INCLUDE})
target_link_libraries(flowjit_grammar PUBLIC ${FLOWJIT_ANTLR_LIBRARY} Threads::Threads)
