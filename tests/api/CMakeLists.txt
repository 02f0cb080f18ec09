find_package(ZLIB REQUIRED)
flowjit_test(flowjit_api_test flowjit ZLIB::ZLIB)
add_subdirectory(threads)
