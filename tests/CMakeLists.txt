flowjit_add_folders(base runtime compiler api io cli queries properties nexmark bench fuzz)
