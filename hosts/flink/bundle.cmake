# Puts `library` in `folder` with every library that a Flink machine may lack, and lists them.
file(GET_RUNTIME_DEPENDENCIES MODULES ${library} RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+)\\.so")
file(REMOVE_RECURSE ${folder})
file(MAKE_DIRECTORY ${folder})
foreach(path ${library} ${needed})
  cmake_path(GET path FILENAME name)
  execute_process(COMMAND ${strip} --strip-unneeded -o ${folder}/${name} ${path}
                  COMMAND_ERROR_IS_FATAL ANY)
  file(APPEND ${folder}/files.txt "${name}\n")
endforeach()
