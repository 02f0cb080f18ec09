flowjit_add_folders(base runtime compiler optimize api python installs io cli queries stdlib docs properties nexmark bench fuzz)
