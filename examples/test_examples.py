import re
import shlex
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
QUERIES = sorted(HERE.glob("*.flow"))


def run(command):
    done = subprocess.run(command, cwd=HERE.parent, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
@pytest.mark.parametrize("query", QUERIES, ids=lambda path: path.stem)
def test_prints_its_expected_rows(query, engine):
    command = re.search(r"^#   (flowjit run .*)$", query.read_text(), re.MULTILINE)[1]
    expected = (HERE / "expected" / f"{query.stem}.csv").read_text()
    assert run([*shlex.split(command), "--engine", engine]) == expected


def test_their_own_tests_pass():
    run(["flowjit", "test", *(query for query in QUERIES if "\ntest " in query.read_text())])


def test_they_are_formatted():
    run(["flowjit", "fmt", "--check", *QUERIES])
