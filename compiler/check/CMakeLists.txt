# The standard library's text is compiled in.
file(GLOB stdlib_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/stdlib/*.flow)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${stdlib_files})
set(stdlib_text "")
foreach(stdlib_file ${stdlib_files})
  file(READ ${stdlib_file} text)
  string(APPEND stdlib_text "${text}\n")
endforeach()
file(CONFIGURE OUTPUT generated/stdlib.inc CONTENT "R\"flow(@stdlib_text@)flow\"\n" @ONLY)

flowjit_library(flowjit_check flowjit_syntax flowjit_plan)
target_include_directories(flowjit_check PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
