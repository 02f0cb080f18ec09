# Each query here starts with the command that runs it, and expected/ has what that prints.
flowjit_pytest(examples test_examples.py)

flowjit_add_folders()
