"""After kill -9 at any moment and the same command again, every file is that of an undisturbed run
on one thread. FLOWJIT_KILLS sets the number of kills, and FLOWJIT_SEED their moments."""

import gzip
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from command import FLOWJIT, PATIENCE, files_under, run, wait_until

KILLS = int(os.environ.get("FLOWJIT_KILLS", "24"))
JOBS = {
    "windows, late rows, rejects and a plot": (
        """time ts lag 1s | where n % 5003 > 0 or n * 9223372036854775807 < 0 | key by key
           window count 3 timeout 10s late into slow total = sum(x), latest = last(n)""",
        "events.csv -o out/main.csv -o slow=out/late.jsonl --rejects out/bad.csv --plot out/p.svg",
    ),
    "several files, compressed": (
        "key by key | rolling 20 mean = avg(x), most = max(x)",
        "first.csv.gz second.csv --output out/main.csv.zst",
    ),
    "a join into sessions": (
        """input a(n: int) input b(n: int)
           from b | time ts lag 3s | into right
           from a | time ts lag 3s | left join right on key == right.key within -2s .. 2s
           key by key | window session 5s pairs = count(right.n), middle = median(x)""",
        "--input a=events.csv --input b=second.csv --output out/main.jsonl",
    ),
}


def newest_checkpoint():
    return max((path.name for path in Path("state").glob("checkpoint-*[0-9]")), default="")


def start_afresh():
    for folder in ["out", "state"]:
        shutil.rmtree(folder, ignore_errors=True)
        os.mkdir(folder)


def run_and_kill(command, chance):
    """False if the run ended first."""
    before = newest_checkpoint()
    command = [*command, f"--threads={chance.choice([1, 2, 3, 8])}"]
    environment = os.environ | {"FLOWJIT_MORSEL_ROWS": chance.choice(["100", "1000"])}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            # Most kills come once rows flow, however long the start takes; some during the start.
            if chance.random() < 0.85:
                wait_until(
                    lambda: newest_checkpoint() != before or process.poll() is not None, pause=0.001
                )
            time.sleep(chance.uniform(0, 0.04))
        finally:
            process.kill()
        messages = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode in (0, -signal.SIGKILL) and "damaged" not in messages, messages
    return process.returncode != 0


@pytest.mark.parametrize("job", JOBS)
def test_kills_lose_and_repeat_nothing(job, events):
    chance = random.Random(os.environ.get("FLOWJIT_SEED", "") + job)
    os.symlink(events, "events.csv")
    header, *rows = Path(events).read_bytes().splitlines(keepends=True)
    Path("first.csv.gz").write_bytes(gzip.compress(b"".join([header, *rows[:75_000]]), 1))
    Path("second.csv").write_bytes(b"".join([header, *rows[75_000:]]))

    query, words = JOBS[job][0], JOBS[job][1].split()
    start_afresh()
    run(query, *words, "--threads=1")
    undisturbed = files_under("out")
    assert all(data.count(b"\n") > 10 for data in undisturbed.values())

    words += ["--checkpoint", "state", "--checkpoint-every", "1ms"]
    kills = -(-KILLS // len(JOBS))
    while kills > 0:
        start_afresh()
        while kills > 0:
            if not run_and_kill([FLOWJIT, "run", "-e", query, *words], chance):
                break
            kills -= 1
        assert "without the last" not in run(query, *words).stderr
        assert files_under("out").keys() == undisturbed.keys()
        assert [path for path, data in undisturbed.items() if path.read_bytes() != data] == []
