find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(flowjit_bench ${sources})
target_link_libraries(flowjit_bench PRIVATE flowjit benchmark::benchmark)
target_compile_definitions(flowjit_bench PRIVATE FLOWJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Like flowjit's, the hand-written loops are compiled for this CPU.
set_source_files_properties(by_hand.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native")
