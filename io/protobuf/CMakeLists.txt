pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET protobuf)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(flowjit_protobuf MODULE ${sources})
set_target_properties(flowjit_protobuf PROPERTIES INSTALL_RPATH $ORIGIN
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/flowjit)
target_include_directories(flowjit_protobuf PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(flowjit_protobuf PRIVATE fmt::fmt PkgConfig::protobuf)
flowjit_shipped(flowjit_protobuf)
