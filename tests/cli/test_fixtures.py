"""The committed checkpoints of every release still open, and give the undisturbed rows."""

import csv
import gzip
import os
import re
import shutil
from pathlib import Path

import pytest
from command import read, run, write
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
    # Slices and `fill` give the keys of a window in another order, which the language leaves open.
    arranged = sorted if re.search("window hop| fill ", query) else list
    assert arranged(csv.reader(after.splitlines())) == arranged(
        csv.reader(undisturbed.splitlines())
    )


def log(first, end):
    return "n,text\n" + "".join(f"{n},{1000 * 'x'}\n" for n in range(first, end))


@pytest.mark.parametrize("inputs", [["log.csv"], ["log.csv.1", "log.csv"]], ids=str)
@pytest.mark.parametrize("compressed", [False, True])
def test_a_followed_job_of_the_first_release_goes_on_after_a_rotation(inputs, compressed):
    """It had read log(0, 2) as log.csv.1 and log(2, 1045) as log.csv, and written one zstd frame."""
    shutil.copytree(FIXTURES / "0.1.0/followed", "state")
    os.rename("state/out.csv.zst", "out.csv.zst")
    write("log.csv.2", log(0, 2))
    if compressed:
        Path("log.csv.1.gz").write_bytes(gzip.compress(log(2, 1050).encode()))
    else:
        write("log.csv.1", log(2, 1050))
    write("log.csv", log(1050, 1052))
    done = run("select n, text", *inputs, "--output", "out.csv.zst", "--checkpoint", "state")
    assert "after 1,045 rows" in done.stderr
    assert run("select n, text", "out.csv.zst").stdout == log(0, 1052)
