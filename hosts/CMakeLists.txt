flowjit_add_folders()
