find_package(CLI11 REQUIRED)
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(flowjit_cli ${sources})
set_target_properties(flowjit_cli PROPERTIES OUTPUT_NAME flowjit)
target_link_libraries(flowjit_cli PRIVATE flowjit_job CLI11::CLI11 PkgConfig::EDIT)
target_link_options(flowjit_cli PRIVATE LINKER:--gc-sections LINKER:--as-needed)
add_dependencies(flowjit_cli flowjit_arrow flowjit_protobuf)
