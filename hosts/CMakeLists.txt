flowjit_add_folders(io cli python flink)
