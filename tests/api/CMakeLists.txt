find_package(ZLIB REQUIRED)
flowjit_test(flowjit_api_test flowjit_embed ZLIB::ZLIB)
add_test(NAME exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-exports $<TARGET_FILE:flowjit>
                              ${PROJECT_SOURCE_DIR}/include)
add_subdirectory(threads)
