find_package(ZLIB REQUIRED)
find_library(FLOWJIT_CIVETWEB civetweb REQUIRED)

flowjit_library(flowjit_job flowjit_parts ZLIB::ZLIB ${FLOWJIT_CIVETWEB})
