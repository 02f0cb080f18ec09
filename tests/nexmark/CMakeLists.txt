flowjit_pytest(nexmark)
