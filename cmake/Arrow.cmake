# flowjit_apache_arrow: Apache's libarrow and libparquet, which Debian lacks and pyarrow's wheel has.

set(FLOWJIT_PYARROW "" CACHE PATH "The folder of an installed pyarrow. By default pip fetches one")

set(pyarrow_version 27.0.0)

set(pyarrow ${FLOWJIT_PYARROW})
if(NOT pyarrow)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  # All presets share it.
  set(fetched ${PROJECT_SOURCE_DIR}/build/pyarrow-${pyarrow_version})
  set(pyarrow ${fetched}/pyarrow)
  if(NOT EXISTS ${fetched}/complete)
    execute_process(COMMAND ${Python3_EXECUTABLE} -m pip install --quiet --no-compile --no-deps
                            --only-binary :all: --python-version 3.11 --upgrade
                            --target ${fetched} pyarrow==${pyarrow_version}
                    RESULT_VARIABLE failed ERROR_VARIABLE said)
    if(failed)
      message(FATAL_ERROR "${said}Parquet needs the libraries in pyarrow ${pyarrow_version}. "
                          "Install python3-pip, or set FLOWJIT_PYARROW to pyarrow's folder.")
    endif()
    file(TOUCH ${fetched}/complete)
  endif()
endif()

file(GLOB FLOWJIT_ARROW_LIBRARIES ${pyarrow}/libparquet.so.* ${pyarrow}/libarrow.so.*)
if(NOT FLOWJIT_ARROW_LIBRARIES)
  message(FATAL_ERROR "${pyarrow} has no libarrow. Set FLOWJIT_PYARROW to pyarrow's folder.")
endif()
file(GLOB FLOWJIT_ARROW_LICENCES ${pyarrow}-*.dist-info/licenses/*.txt)

add_library(flowjit_apache_arrow INTERFACE)
target_include_directories(flowjit_apache_arrow SYSTEM INTERFACE ${pyarrow}/include)
target_link_libraries(flowjit_apache_arrow INTERFACE ${FLOWJIT_ARROW_LIBRARIES})
