find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)
find_library(FLOWJIT_CIVETWEB civetweb REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(flowjit_cli ${sources})
set_target_properties(flowjit_cli PROPERTIES OUTPUT_NAME flowjit)
target_link_libraries(flowjit_cli PRIVATE flowjit flowjit_io flowjit_base CLI11::CLI11
                                          PkgConfig::EDIT ZLIB::ZLIB ${FLOWJIT_CIVETWEB})
