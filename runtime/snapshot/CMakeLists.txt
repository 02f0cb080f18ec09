find_package(ZLIB REQUIRED)

flowjit_library(flowjit_snapshot flowjit_state ZLIB::ZLIB)
