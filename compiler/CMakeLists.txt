flowjit_add_folders(plan syntax check optimize interpret lower codegen jit api)
