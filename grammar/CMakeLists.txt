include(${PROJECT_SOURCE_DIR}/cmake/Antlr.cmake)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/FlowLexer.cpp ${generated}/FlowLexer.h
         ${generated}/FlowParser.cpp ${generated}/FlowParser.h
  COMMAND ${antlr_tool} -Dlanguage=Cpp -Werror -no-listener -package flowjit_grammar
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
