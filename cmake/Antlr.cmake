# Finds ANTLR's C++ runtime, and sets antlr_tool to a command that writes code for it.

find_program(FLOWJIT_ANTLR NAMES antlr4 antlr)
find_path(FLOWJIT_ANTLR_INCLUDE antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
if(FLOWJIT_PORTABLE)
  set(static_runtime libantlr4-runtime.a)
endif()
find_library(FLOWJIT_ANTLR_LIBRARY NAMES ${static_runtime} antlr4-runtime REQUIRED)

execute_process(COMMAND ${FLOWJIT_ANTLR} OUTPUT_VARIABLE banner)
string(REGEX MATCH "4\\.[0-9]+" tool_version "${banner}")
set(antlr_tool ${FLOWJIT_ANTLR})

# The format of the generated tables changed in 4.10. Since then the runtime has this header, and
# takes only the code of its own version.
if(NOT EXISTS ${FLOWJIT_ANTLR_INCLUDE}/Version.h)
  if(NOT tool_version OR tool_version VERSION_GREATER_EQUAL 4.10)
    message(FATAL_ERROR "ANTLR's runtime in ${FLOWJIT_ANTLR_INCLUDE} needs a tool older than 4.10. "
                        "Install antlr4, or set FLOWJIT_ANTLR to such a tool.")
  endif()
  return()
endif()

file(READ ${FLOWJIT_ANTLR_INCLUDE}/Version.h header)
string(REGEX MATCH "VERSION_MINOR ([0-9]+).*VERSION_PATCH ([0-9]+)" found "${header}")
if(tool_version STREQUAL "4.${CMAKE_MATCH_1}")
  return()
endif()

# Maven knows 4.10.0 as 4.10.
string(REPLACE 4.10.0 4.10 version 4.${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
set(jar ${PROJECT_SOURCE_DIR}/build/antlr4-${version}-complete.jar)
if(NOT EXISTS ${jar})
  execute_process(COMMAND mvn --quiet --batch-mode dependency:copy
                          -Dartifact=org.antlr:antlr4:${version}:jar:complete
                          -DoutputDirectory=${PROJECT_SOURCE_DIR}/build
                  RESULT_VARIABLE failed OUTPUT_VARIABLE said)
  if(failed)
    message(FATAL_ERROR "${said}ANTLR's runtime needs the tool of version ${version}. "
                        "Install Maven, which fetches it, or set FLOWJIT_ANTLR to that tool.")
  endif()
endif()
set(antlr_tool java -jar ${jar})
