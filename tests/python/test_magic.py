"""`%%flow` in an IPython shell."""

import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell

import flowjit


@pytest.fixture
def shell(tmp_path):
    shell = InteractiveShell(ipython_dir=str(tmp_path))
    shell.run_line_magic("load_ext", "flowjit")
    shell.user_ns["df"] = pd.DataFrame({"k": ["a", "b"], "x": [1, 2]})
    shell.user_ns["names"] = pd.DataFrame({"k": ["b"], "name": ["bee"]})
    return shell


@pytest.mark.parametrize(("line", "start"), [("df", ""), ("", "from df"), ("rows=df", "from rows")])
def test_it_gives_the_result(shell, line, start):
    done = shell.run_cell(f"%%flow {line}\n{start} rolling all total = sum(x)")
    assert list(done.result["total"]) == [1, 3]


def test_inputs_params_and_functions_come_from_the_notebook(shell):
    shell.run_cell("least = 1\ndef loud(text: str) -> str: return text.upper()")
    cell = """%%flow --into found --param least --param mark=! --function loud
              param least: int
              param mark: string
              table names
              from df | where x > least | join names on k == names.k
              select said = f"{loud(name)}{mark}" """
    assert shell.run_cell(cell).result is None
    assert list(shell.user_ns["found"]["said"]) == ["BEE!"]


@pytest.mark.parametrize(
    ("line", "query", "words"),
    [
        ("", "select x", "as in `%%flow df`"),
        ("", "from gone", "no variable gone"),
        ("-x", "", "usage"),
    ],
)
def test_mistakes_are_named(shell, line, query, words):
    with pytest.raises(flowjit.UsageError, match=words):
        shell.run_cell_magic("flow", line, query or "select x")
