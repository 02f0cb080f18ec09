find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
# Only its header: the library is loaded when a run first names a topic.
pkg_check_modules(rdkafka REQUIRED rdkafka)

flowjit_library(flowjit_io flowjit_runtime simdjson::simdjson ZLIB::ZLIB Iconv::Iconv
                PkgConfig::zstd Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(flowjit_io PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(flowjit_io PRIVATE ${rdkafka_INCLUDE_DIRS})

flowjit_add_folders()
