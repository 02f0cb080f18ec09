file(GLOB queries CONFIGURE_DEPENDS *.flow)
foreach(engine jit interpreter)
  add_test(NAME queries_${engine} COMMAND flowjit_cli test --engine ${engine} ${queries})
endforeach()
