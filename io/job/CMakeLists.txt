find_package(ZLIB REQUIRED)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_core libevent_extra libevent_pthreads)

flowjit_library(flowjit_job flowjit_parts ZLIB::ZLIB PkgConfig::libevent)
