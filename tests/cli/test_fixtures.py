"""The committed checkpoints of every release still open, and give the undisturbed rows."""

import csv
import os
import re
import shutil

import pytest
from command import read, run
from stages import FIXTURES, QUERIES, checkpoint_options, input_options

SAVED = sorted(FIXTURES.glob("*/*.checkpoint"))


def test_every_kind_of_stage_has_a_checkpoint():
    assert {path.stem for path in SAVED} == set(QUERIES), "run tests/cli/stages.py"


@pytest.mark.parametrize("saved", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_resumes(saved):
    query = QUERIES[saved.stem]
    shutil.copytree(FIXTURES / "inputs", ".", dirs_exist_ok=True)
    os.mkdir("state")
    shutil.copy(saved, "state/checkpoint-0000000002")
    shutil.copy(saved.with_suffix(".csv"), "output.csv")
    before = read("output.csv")
    messages = run(query, *checkpoint_options(query)).stderr
    assert int(re.search(r"resuming from state, after (\d+) rows", messages)[1]) >= 29
    after = read("output.csv")
    assert after.startswith(before) and after != before
    # By their fields, as release 0.1.0 wrote a row of nulls without quotes.
    undisturbed = run(query, *input_options(query)).stdout
    assert list(csv.reader(after.splitlines())) == list(csv.reader(undisturbed.splitlines()))
