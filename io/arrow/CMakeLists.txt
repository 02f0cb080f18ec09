file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(flowjit_arrow MODULE ${sources})
# Arrow's headers take longer to compile than all that uses them.
set_target_properties(flowjit_arrow PROPERTIES UNITY_BUILD ON INSTALL_RPATH $ORIGIN
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/flowjit)
target_include_directories(flowjit_arrow PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(flowjit_arrow PRIVATE flowjit_apache_arrow)
flowjit_shipped(flowjit_arrow)
