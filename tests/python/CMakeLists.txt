# Python cannot load a sanitized library, so that is tested through the C++ wrapper and the command.
if(NOT FLOWJIT_SANITIZE)
  flowjit_pytest(python_package)
endif()
