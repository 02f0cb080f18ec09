# The jar's native library. Maven builds the rest; without a JDK there is nothing to do here.
find_program(javac javac NO_CACHE)
if(javac)
  file(REAL_PATH ${javac} javac)
  string(REGEX REPLACE "/bin/javac$" "" JAVA_HOME ${javac})
endif()
find_package(JNI QUIET OPTIONAL_COMPONENTS JVM)
if(NOT JNI_FOUND OR FLOWJIT_SANITIZE OR SKBUILD)
  return()
endif()

# It cuts plans and holds engines, which the C interface does not offer, so it has the library's
# code inside it.
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
add_library(flowjit_jni MODULE ${sources})
target_link_libraries(flowjit_jni PRIVATE flowjit_embed flowjit_io flowjit_partition JNI::JNI)
flowjit_shipped(flowjit_jni)
# Unlike a RUNPATH, an RPATH also finds the libraries that those beside it need.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
target_link_options(flowjit_jni PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined
                    LINKER:--disable-new-dtags)
set_target_properties(flowjit_jni PROPERTIES LINK_DEPENDS ${exports} BUILD_WITH_INSTALL_RPATH ON
                                             INSTALL_RPATH $ORIGIN)
add_custom_command(TARGET flowjit_jni POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -Dlibrary=$<TARGET_FILE:flowjit_jni>
                           -Dfolder=${PROJECT_BINARY_DIR}/flink-native -Dstrip=${CMAKE_STRIP}
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/bundle.cmake)

set(maven mvn --batch-mode --quiet --file ${CMAKE_CURRENT_SOURCE_DIR}/pom.xml
          -Dflowjit.build=${PROJECT_BINARY_DIR})
add_custom_target(flowjit_flink COMMAND ${maven} -Dmaven.test.skip package DEPENDS flowjit_jni
                  USES_TERMINAL)

if(FLOWJIT_TESTS)
  add_test(NAME flink COMMAND ${maven} package)
  set_tests_properties(flink PROPERTIES LABELS slow TIMEOUT 1200 FIXTURES_SETUP flink_jars)
endif()
