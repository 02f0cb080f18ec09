# This also builds on its own, against an installed flowjit.
cmake_minimum_required(VERSION 3.25)
project(flowjit_embed LANGUAGES C CXX)
enable_testing()

if(NOT TARGET flowjit::flowjit)
  find_package(flowjit REQUIRED)
endif()

add_executable(rolling_sum rolling_sum.c)
target_link_libraries(rolling_sum PRIVATE flowjit::flowjit)
add_test(NAME embed_c COMMAND rolling_sum)
set_tests_properties(embed_c PROPERTIES PASS_REGULAR_EXPRESSION "^6\n9\n12\n$")

add_executable(order_batches order_batches.cpp)
target_compile_features(order_batches PRIVATE cxx_std_20)
target_link_libraries(order_batches PRIVATE flowjit::flowjit)
add_test(NAME embed_cpp COMMAND order_batches)
set_tests_properties(embed_cpp PROPERTIES PASS_REGULAR_EXPRESSION
                     "^north: 2 orders, 36\nsouth: 1 orders, 6\nnorth: 1 orders, 48\n$")

add_executable(changing_job changing_job.cpp)
target_compile_features(changing_job PRIVATE cxx_std_20)
target_link_libraries(changing_job PRIVATE flowjit::flowjit)
add_test(NAME embed_changing_job COMMAND changing_job)
set_tests_properties(embed_changing_job PROPERTIES PASS_REGULAR_EXPRESSION "^keeps stage .*\n13.5\n$")
