"""Any number of threads gives the bytes of one."""

import os
import re
import time
from pathlib import Path

import pytest
from command import Live, files_under, flowjit, run

KEYED = "time ts lag 2s | key by key | "


def share_at_once(monkeypatch, morsel_rows=700):
    monkeypatch.setenv("FLOWJIT_MORSEL_ROWS", str(morsel_rows))


def outcome(query, *words, threads, status=0):
    os.makedirs("out", exist_ok=True)
    done = run(query, *words, f"--threads={threads}", status=status)
    return done.stdout, done.stderr, files_under("out")


@pytest.mark.parametrize(
    "query, plan",
    [
        (KEYED + "rolling 70 m = median(x) | let big = n % 1000 * 9300000000000000", "by key"),
        (KEYED + "window tumble 20s kinds = count_distinct(n % 50)", "by key"),
        (KEYED + "window session 4s c = count() | key by c | window tumble 1m sum(c)", "by c"),
        ("rolling 50 s = stddev(x) | let big = n % 1000 * 9300000000000000", "a range of rows"),
    ],
)
def test_results_rejects_and_late_rows_are_the_same(events, monkeypatch, query, plan):
    assert re.search(f"threads: .*{plan}", flowjit("explain", "-e", query, events).stdout)
    words = [events, "--output=out/main.csv.zst", "--rejects=out/bad.csv"]
    alone = outcome(query, *words, threads=1)
    assert outcome(query, *words, threads=4) == alone
    share_at_once(monkeypatch)
    assert outcome(query, *words, threads=3) == alone


def test_a_bad_row_cuts_the_output_at_the_same_place(events, monkeypatch):
    query = "key by key | rolling 90 middle = median(x) | let big = n * 131762457669353"
    alone = outcome(query, events, threads=1, status=1)
    assert alone[0].count("\n") == 70_002
    share_at_once(monkeypatch)
    assert outcome(query, events, threads=4, status=1) == alone


def test_the_memory_limit_is_for_all_threads(events, monkeypatch):
    share_at_once(monkeypatch)
    words = ["key by n | window global count()", events, "--threads=4"]
    assert run(*words, "--memory-limit=40MB").stdout.count("\n") == 150_001
    assert "`window global count()` holds" in run(*words, "--memory-limit=3MB", status=1).stderr


def test_an_idle_job_wakes_no_helper(monkeypatch):
    share_at_once(monkeypatch, 10)
    query = "input rows(k: int) | key by k | rolling 3 n = count()"
    with Live(query, "--threads=4") as live:
        live.send("k\n" + "".join(f"{row % 50}\n" for row in range(2000)) + "-1\n")
        live.out.expect("-1,1\n")
        tasks = Path(f"/proc/{live.process.pid}/task").iterdir()
        helpers = [task for task in tasks if (task / "comm").read_text() == "flowjit-helper\n"]
        assert len(helpers) == 3

        def turns_on_a_core():
            time.sleep(0.3)
            return [(task / "schedstat").read_text() for task in helpers]

        turns_on_a_core()
        assert turns_on_a_core() == turns_on_a_core()
