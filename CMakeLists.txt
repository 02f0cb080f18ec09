cmake_minimum_required(VERSION 3.25)
project(flowjit VERSION 0.1.0 LANGUAGES C CXX)

option(FLOWJIT_TESTS "Build the tests, examples and benchmarks" ON)
if(NOT DEFINED ENV{FLOWJIT_UNITY})
  set(ENV{FLOWJIT_UNITY} ON)
endif()
option(FLOWJIT_UNITY "Compile each folder as one file: quicker from clean, slower after an edit"
       $ENV{FLOWJIT_UNITY})
option(FLOWJIT_PORTABLE "Put the C++ library inside each program, so that it runs on older systems"
       $ENV{FLOWJIT_PORTABLE})
set(FLOWJIT_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(cmake/Toolchain.cmake)
include(cmake/Targets.cmake)
include(cmake/Arrow.cmake)

find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

enable_testing()
add_subdirectory(base)
add_subdirectory(runtime)
add_subdirectory(compiler)
add_subdirectory(embed)
add_subdirectory(io)
add_subdirectory(hosts)
include(cmake/Install.cmake)

if(FLOWJIT_TESTS)
  find_package(GTest REQUIRED)
  add_test(NAME python_tools COMMAND ${PROJECT_SOURCE_DIR}/scripts/venv)
  set_tests_properties(python_tools PROPERTIES FIXTURES_SETUP python_tools)
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
