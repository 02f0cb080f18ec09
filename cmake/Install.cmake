# What `cmake --install`, the .deb and the wheel hold.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(programs flowjit flowjit_cli)

# Where io/module.cpp looks for them, with Apache's libraries and their licence.
function(flowjit_install_plugins folder)
  install(TARGETS flowjit_arrow flowjit_protobuf LIBRARY DESTINATION ${folder})
  install(FILES ${FLOWJIT_ARROW_LIBRARIES} DESTINATION ${folder})
  install(FILES ${FLOWJIT_ARROW_LICENCES} DESTINATION ${folder}/apache-arrow)
endfunction()

if(SKBUILD)
  set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN)
  # A wheel has no links, so the library is there only by the name that it is loaded by.
  install(TARGETS ${programs} RUNTIME DESTINATION flowjit/_native
          LIBRARY DESTINATION flowjit/_native NAMELINK_SKIP)
  flowjit_install_plugins(flowjit/_native)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share DESTINATION ${SKBUILD_DATA_DIR})
  return()
endif()

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS flowjit EXPORT flowjit)
install(TARGETS flowjit_cli)
flowjit_install_plugins(lib/flowjit)
install(DIRECTORY include/flowjit TYPE INCLUDE)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ TYPE DATA)
install(FILES LICENSE TYPE DOC RENAME copyright)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/flowjit)
install(EXPORT flowjit NAMESPACE flowjit:: FILE flowjitConfig.cmake DESTINATION ${config_dir})
write_basic_package_version_file(flowjitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/flowjitConfigVersion.cmake DESTINATION ${config_dir})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/flowjit.pc.in flowjit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/flowjit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The flowjit authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiler and runtime for stream queries")
set(CPACK_PACKAGE_DESCRIPTION "The flowjit command, its library, and the C and C++ headers.")
set(CPACK_STRIP_FILES ON)
# The command and the library each hold LLVM, and gzip would make the package half as large again.
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_THREADS 0)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
