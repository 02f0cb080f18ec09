find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(flowjit_cli ${sources})
set_target_properties(flowjit_cli PROPERTIES OUTPUT_NAME flowjit)
target_link_libraries(flowjit_cli PRIVATE flowjit_lsp absl::strings CLI11::CLI11 PkgConfig::EDIT)
flowjit_shipped(flowjit_cli)
flowjit_cold(flowjit_cli)
add_dependencies(flowjit_cli flowjit_arrow flowjit_protobuf)

# What a shell and `man` look for beside bin/. Install.cmake installs it.
function(flowjit_print file)
  set(path ${PROJECT_BINARY_DIR}/share/${file})
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(TARGET flowjit_cli POST_BUILD COMMAND flowjit_cli ${ARGN} > ${path}
                     BYPRODUCTS ${path})
endfunction()
flowjit_print(man/man1/flowjit.1 man)
flowjit_print(bash-completion/completions/flowjit completions bash)
flowjit_print(zsh/site-functions/_flowjit completions zsh)
flowjit_print(zsh/vendor-completions/_flowjit completions zsh)  # Debian looks here under /usr.
flowjit_print(fish/vendor_completions.d/flowjit.fish completions fish)
