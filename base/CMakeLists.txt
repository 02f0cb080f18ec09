find_package(FastFloat REQUIRED)
find_package(absl REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

flowjit_library(flowjit_base PkgConfig::utf8proc)
target_link_libraries(flowjit_base PRIVATE FastFloat::fast_float absl::time Threads::Threads)
