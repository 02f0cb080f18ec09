flowjit_add_folders(base runtime compiler api python installs io cli queries properties nexmark bench fuzz)
