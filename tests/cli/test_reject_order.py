"""With several inputs, a resumed job's rejects are byte for byte those of an undisturbed run."""

import os
import signal
from pathlib import Path

import pytest
from command import Live, files_under, run, wait_until

DECLARED = "input a(ts: int, n: int) input b(ts: int, n: int)\n"
# Overflows in one row of 997.
CHECKED = "where n % 997 > 0 or (n + 2) * 9223372036854775807 < 0"
TIMED = f"from b | time ts | {CHECKED} | into r\nfrom a | time ts | {CHECKED} | union r"
JOBS = {
    "by time": (TIMED, []),
    "sorted": (TIMED, ["--batch"]),
    "by arrival": (f"from a | union b | {CHECKED}", []),
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    for name, step, every in [("a", 2, 701), ("b", 3, 1201)]:
        lines = (
            f"{1_700_000_000 + n * step},{n}\n" if n % every else "bad\n"
            for n in range(1, 300_000 // step)
        )
        (folder / name).write_text("ts,n\n" + "".join(lines))
    return [f"--input={name}={folder / name}" for name in "ab"]


def newest_checkpoint():
    return max((int(path.name[-10:]) for path in Path("state").glob("*-*[0-9]")), default=0)


@pytest.mark.parametrize("job", JOBS)
def test_stops_do_not_change_the_rejects(inputs, job):
    query = DECLARED + JOBS[job][0]
    words = [*inputs, *JOBS[job][1], "--output", "out/rows.csv", "--rejects", "out/bad.csv"]
    os.mkdir("out")
    run(query, *words)
    undisturbed = files_under("out")
    rejects = undisturbed[Path("out/bad.csv")]
    assert rejects.count(b"overflow") > 200 and b",\n" not in rejects

    words += ["--checkpoint", "state"]
    for number in 2 * [signal.SIGKILL] + [signal.SIGTERM]:
        goal = newest_checkpoint() + 9
        with Live(query, *words, "--checkpoint-every", "1us", "--threads=1") as live:
            wait_until(lambda goal=goal: newest_checkpoint() >= goal, pause=0.001)
            live.stop(number, status=0 if number == signal.SIGTERM else -number)
    assert "resuming" in run(query, *words).stderr
    assert files_under("out") == undisturbed
