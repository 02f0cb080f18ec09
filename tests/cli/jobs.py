"""A checkpointed job that is stopped, changed and started again."""

import re
from pathlib import Path

from command import Live, files_under, flowjit, read, run

JOB = ["--output", "out.csv", "--checkpoint", "state"]


def suspend(query, rows, *words, stdin=""):
    """Runs until the job has `rows` in all, and gives its messages."""
    with Live(query, *words, "--follow", "--metrics", "0") as live:
        live.send(stdin)
        live.err.expect("starting a new job|resuming from")
        live.url = re.findall(r"(http://[\d.:]+)/metrics", live.err.text)[-1]
        live.wait_for_rows(rows)
        live.stop()
        return live.err.text


def refused(query, *words, status=2):
    before = files_under(".")
    message = run(query, *words, status=status).stderr
    assert files_under(".") == before
    return message


def against(query, *words, status=0):
    before = files_under(".")
    done = flowjit("check", "-e", query, "--against", "state", *words, status=status)
    assert files_under(".") == before
    return done.stdout + done.stderr


def rows_of(name="out.csv"):
    return read(name).splitlines()[1:]


def last_column(name="out.csv"):
    return [row.rsplit(",", 1)[-1] for row in rows_of(name)]


def latest_checkpoint():
    return max(Path("state").glob("checkpoint-*[0-9]"))
