flowjit_pytest(docs)
