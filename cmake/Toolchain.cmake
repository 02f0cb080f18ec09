# Compiler and linker settings for every target.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD ${FLOWJIT_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
# What later releases of a library offer in place of these, the earlier ones lack.
add_compile_options(-Wno-deprecated-declarations)
# A fused multiply-add would make float results depend on the CPU.
add_compile_options(-ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Collecting its garbage less often saves GCC a tenth of its time.
  add_compile_options(--param=ggc-min-expand=300)
  # GCC 12 reports these inside std::string and std::optional, on correct code.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict> -Wno-maybe-uninitialized)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    # And later ones these: for a reference that a call passes on, and inside fmt.
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-dangling-reference> -Wno-array-bounds)
  endif()
endif()

if(FLOWJIT_SANITIZE)
  add_compile_options(-fsanitize=${FLOWJIT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FLOWJIT_SANITIZE})
endif()

find_program(FLOWJIT_CCACHE ccache)
if(FLOWJIT_CCACHE)
  # With relative paths, other clones and the wheel's build share the cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${FLOWJIT_CCACHE})
endif()

# Linking LLVM statically takes the default linker ten times as long.
find_program(FLOWJIT_MOLD mold)
if(FLOWJIT_MOLD)
  add_link_options(-fuse-ld=mold)
endif()
