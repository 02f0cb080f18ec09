# Each NAME.cpp here becomes the libFuzzer program fuzz_NAME; docs/correctness.md runs one.
option(FLOWJIT_FUZZ "Build the libFuzzer targets, which needs clang" OFF)
if(NOT FLOWJIT_FUZZ)
  return()
endif()

find_package(simdjson REQUIRED)

function(flowjit_fuzzer name)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

flowjit_fuzzer(query flowjit_check flowjit_optimize)
flowjit_fuzzer(csv flowjit_io)
flowjit_fuzzer(json_lines flowjit_io)
flowjit_fuzzer(json_array flowjit_io simdjson::simdjson)
flowjit_fuzzer(logs flowjit_io)
flowjit_fuzzer(paths flowjit_io)
flowjit_fuzzer(nested flowjit_io)
flowjit_fuzzer(schemas flowjit_io)
