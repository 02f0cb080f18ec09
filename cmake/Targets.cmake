# Each folder is one static library or one test program, made of all its .cpp files.

# Adds each folder directly below this one that has a CMakeLists.txt.
function(flowjit_add_folders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  list(TRANSFORM lists REPLACE "/CMakeLists.txt$" "")
  foreach(folder ${lists})
    add_subdirectory(${folder})
  endforeach()
endfunction()

# flowjit_library(NAME DEPENDENCY...) also takes the folders below that have no CMakeLists.txt.
function(flowjit_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
  file(GLOB lists */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    file(GLOB theirs ${folder}/*.cpp)
    list(REMOVE_ITEM sources ${theirs})
  endforeach()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC fmt::fmt ${ARGN})
endfunction()

# flowjit_test(NAME DEPENDENCY...)
function(flowjit_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  # Optimizing GoogleTest's macros triples the build time and gains nothing.
  target_compile_options(${name} PRIVATE -O0 -U_FORTIFY_SOURCE)
  target_compile_definitions(${name} PRIVATE FLOWJIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE GTest::gtest_main fmt::fmt ${ARGN})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

# flowjit_pytest(NAME [PYTEST_ARGUMENT...]) runs pytest in the current folder. Tests find the
# command in $FLOWJIT and on the PATH, and can import the Python package.
function(flowjit_pytest name)
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND ${PROJECT_SOURCE_DIR}/build/venv/bin/python -m pytest -q -p no:cacheprovider ${ARGN})
  set(environment
      PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
      FLOWJIT=set:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/flowjit
      FLOWJIT_LIBRARY=set:${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libflowjit.so
      PYTHONPATH=set:${PROJECT_SOURCE_DIR}/hosts/python)
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED python_tools
                                          ENVIRONMENT_MODIFICATION "${environment}")
endfunction()

# flowjit_shipped(TARGET) marks a program or a library that users install.
function(flowjit_shipped name)
  # What is linked in stays private, so that a process can hold another LLVM or libstdc++. The
  # others shorten the time that it takes to load.
  target_link_options(${name} PRIVATE LINKER:--exclude-libs=ALL LINKER:--gc-sections
                                      LINKER:--as-needed)
  if(FLOWJIT_PORTABLE)
    target_link_options(${name} PRIVATE -static-libstdc++)
  endif()
endfunction()

# flowjit_embed_text(TARGET NAME FILE...) makes `#include "NAME"` a string literal of those files.
function(flowjit_embed_text target name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(all "")
  foreach(file ${ARGN})
    file(READ ${file} text)
    string(APPEND all "${text}\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/${name} CONTENT "R\"flow(@all@)flow\"\n" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

# flowjit_cold(TARGET) marks code that runs once for a query, and not for its rows. This level builds
# in little over half the time, and LLVM's share of compiling a query hides the difference.
function(flowjit_cold name)
  target_compile_options(${name} PRIVATE -Og)
endfunction()
