pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET GLOBAL re2)
pkg_check_modules(XXHASH REQUIRED libxxhash>=0.8)
# Some releases of re2.pc ask for -std=c++11.
set_target_properties(PkgConfig::RE2 PROPERTIES INTERFACE_COMPILE_OPTIONS "")

flowjit_library(flowjit_scalars flowjit_runtime)
target_link_libraries(flowjit_scalars PRIVATE absl::strings PkgConfig::RE2)
target_include_directories(flowjit_scalars SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})
