flowjit_add_folders(check)
