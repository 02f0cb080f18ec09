"""flowjit state."""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest
from command import Live, files_under, flowjit, wait_until, write
from jobs import JOB, latest_checkpoint, suspend
from stages import FIXTURES

DAILY = "time ts lag 5m | key by shop | window tumble 1d sum(amount)"


def state(*words):
    return list(csv.DictReader(flowjit("state", "state", *words).stdout.splitlines()))


def stages():
    return [row for row in state() if row["part"] == "stage"]


def test_the_summary_has_positions_and_counts():
    suspend(DAILY, 4, "orders.csv", *JOB)
    before = files_under(".")
    assert flowjit("state", "state").stdout.splitlines()[2:] == [
        "input,,,4,0,2024-03-04T10:00:00Z,line 6",
        "stage,2,window tumble 1d by shop,,2,2024-03-04T10:00:00Z,",
        f"output,,,0,,,out.csv at byte {os.path.getsize('out.csv')}",
    ]
    assert files_under(".") == before


def test_a_stage_has_a_row_for_each_window_and_key():
    suspend('zone "Asia/Tokyo"\n' + DAILY, 4, "orders.csv", *JOB)
    rows = state("--stage", "2")
    assert [(row["shop"], row["sum(amount)"]) for row in rows] == [("north", "31"), ("south", "5")]
    assert rows[0]["window_start"] == "2024-03-04T00:00:00+09:00"
    assert state("--stage", "2", "--key", "south") == rows[1:]
    assert state("--key", "south") == [{"stage": "2", **rows[1]}]
    line = flowjit("state", "state", "--key", "south", "--format", "jsonl").stdout
    assert json.loads(line)["sum(amount)"] == 5
    assert "nothing is held" in flowjit("state", "state", "--key", "east").stderr
    assert "no stage 7" in flowjit("state", "state", "--stage", "7", status=2).stderr


def test_large_sums_are_exact_and_long_lists_are_cut():
    write("in.csv", "a,b,n\n" + "".join(f"x,,{2**62 + n}\n" for n in range(20)))
    suspend("key by a, b | window global avg(n), count_distinct(n)", 20, "in.csv", *JOB)
    [row] = state("--key", "x,null")
    assert row["sum(n)"] == str(sum(2**62 + n for n in range(20)))
    assert row["distinct(n)"].endswith(", and 12 more]")


def test_it_works_beside_a_running_job():
    with Live(DAILY, "orders.csv", *JOB, "--follow", "--checkpoint-every", "1ms"):
        wait_until(lambda: list(Path("state").glob("checkpoint-*[0-9]")))
        wait_until(lambda: stages()[0]["held"] == "2")


@pytest.mark.parametrize("saved", sorted(FIXTURES.glob("0.1.0/*.checkpoint")), ids=lambda p: p.stem)
def test_each_record_of_the_first_release_is_listed(saved):
    os.mkdir("state")
    shutil.copy(saved, "state/checkpoint-0000000002")
    events = next(row for row in state() if row["name"] == "events")
    assert int(events["rows"]) > 0 and events["position"].startswith("line ")
    for stage in stages():
        assert stage["held"] == "0" or len(state("--stage", stage["number"])) == int(stage["held"])


def test_an_empty_or_damaged_folder_is_told_of():
    assert "no folder state" in flowjit("state", "state", status=1).stderr
    os.mkdir("state")
    assert "holds no checkpoint" in flowjit("state", "state", status=1).stderr
    suspend(DAILY, 4, "orders.csv", *JOB)
    latest_checkpoint().write_bytes(b"flowckpt")
    assert "damaged, so this is the one before" in flowjit("state", "state").stderr
    for path in Path("state").iterdir():
        path.write_bytes(path.read_bytes()[:-1])
    assert "no sound one" in flowjit("state", "state", status=1).stderr
