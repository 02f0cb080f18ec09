find_package(ZLIB REQUIRED)

# For our own hosts, which need more than the C interface and so have this code inside them.
flowjit_library(flowjit_embed flowjit_check flowjit_optimize flowjit_interpret flowjit_jit
                ZLIB::ZLIB)
target_include_directories(flowjit_embed PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(flowjit_embed PRIVATE FLOWJIT_VERSION="${PROJECT_VERSION}")

# For all others.
add_library(flowjit SHARED $<TARGET_OBJECTS:flowjit_embed>)
add_library(flowjit::flowjit ALIAS flowjit)
target_include_directories(flowjit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                          $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                          $<INSTALL_INTERFACE:include>)
target_link_libraries(flowjit PRIVATE flowjit_embed)

flowjit_shipped(flowjit)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(flowjit PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic)
if(NOT FLOWJIT_SANITIZE)
  target_link_options(flowjit PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(flowjit PROPERTIES SOVERSION 0 LINK_DEPENDS ${exports})
