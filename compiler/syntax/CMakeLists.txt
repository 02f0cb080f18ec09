add_subdirectory(${PROJECT_SOURCE_DIR}/grammar ${PROJECT_BINARY_DIR}/grammar)

pkg_check_modules(FLOWJIT_SYNTAX_UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
flowjit_library(flowjit_syntax flowjit_base)
target_link_libraries(flowjit_syntax PRIVATE flowjit_grammar PkgConfig::FLOWJIT_SYNTAX_UTF8PROC)
