# The package's compiled part. It uses Python's stable ABI, so one build serves every version.
find_package(Python3 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python3_FOUND OR FLOWJIT_SANITIZE)
  add_custom_target(flowjit_python)
  return()
endif()

add_library(flowjit_python MODULE native/rows.cpp)
set_target_properties(flowjit_python PROPERTIES PREFIX "" OUTPUT_NAME flowjit_rows SUFFIX .abi3.so
                                                INSTALL_RPATH $ORIGIN)
target_compile_definitions(flowjit_python PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(flowjit_python PRIVATE flowjit Python3::Module)
flowjit_shipped(flowjit_python)
if(SKBUILD)
  install(TARGETS flowjit_python LIBRARY DESTINATION flowjit/_native)
endif()
