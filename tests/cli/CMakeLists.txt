flowjit_pytest(cli)
