"""--checkpoint on a pipe: each row counts once, whether the pipe starts again or goes on."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from command import FLOWJIT, Live, read, run, wait_until, write

JOB = ["--output", "out.csv", "--checkpoint", "state"]
HEADER = "n,text\n"


def rows(first, end):
    return "".join(f"{n},a row of some length\n" for n in range(first, end))


def feed(text, last, ending="stop"):
    """With "crash", no checkpoint has the rows; with "kill", one has."""
    words = ["--checkpoint-every", "1us"] if ending == "kill" else []
    with Live("select n", *JOB, *words) as live:
        live.send(text)
        wait_until(lambda: os.path.exists("out.csv") and read("out.csv").endswith(f"\n{last}\n"))
        live.stop() if ending == "stop" else live.kill()


def finish(text):
    run("select n", *JOB, stdin=text)
    assert not list(Path("state").glob("pipe*"))
    return [int(n) for n in read("out.csv").split()[1:]]


@pytest.fixture(params=["stop", "kill", "crash"])
def ending(request):
    return request.param


@pytest.mark.parametrize("count", [3, 50_000])
def test_a_replay_is_skipped(ending, count):
    whole = "A title\n\n" + HEADER + rows(0, 3 * count)
    for part in [1, 2]:
        feed(whole[: whole.index(f"\n{part * count},") + 3], part * count - 1, ending)
    assert finish(whole) == list(range(3 * count))


@pytest.mark.parametrize("start", ["", HEADER, "\n"])
def test_new_rows_are_all_taken(ending, start):
    feed(HEADER + rows(0, 3), 2, ending)
    feed(start + rows(3, 6), 5, ending)
    assert finish(start + rows(6, 9)) == list(range(9))


def test_new_rows_may_have_another_header(ending):
    feed(HEADER + rows(0, 2), 1, ending)
    assert finish("text,n\na,2\n") == [0, 1, 2]


def test_short_new_rows_may_start_as_the_old_did(ending):
    feed("n\n1\n2\n", 2, ending)
    assert finish("n\n1\n3\n") == [1, 2, 1, 3]


@pytest.mark.parametrize("again", [HEADER + rows(0, 9), rows(3, 9)], ids=["all", "latest"])
def test_a_replay_after_new_rows(again):
    feed(HEADER + rows(0, 3), 2)
    feed(rows(3, 6), 5)
    assert finish(again) == list(range(9))


def test_the_last_rows_again_are_skipped(ending):
    feed(HEADER + rows(0, 20), 19, ending)
    assert finish(rows(12, 22)) == list(range(22))


@pytest.mark.parametrize("is_slow", [False, True])
def test_the_rows_since_the_checkpoint_may_be_sent_again(is_slow):
    feed(HEADER + rows(0, 20), 19)
    # These go on with the same stream, as its last rows come first.
    feed(rows(10, 9000), 8999, "crash")
    with Live("select n", *JOB) as live:
        live.err.expect("after 20 rows")
        if is_slow:
            wait_until(lambda: read("out.csv").endswith("\n8999\n"))
        with open(live.process.stdin.fileno(), "w", closefd=False) as pipe:
            pipe.write(rows(20, 10_000))
        live.end()
    assert read("out.csv").split()[1:] == [str(n) for n in range(10_000)]


@pytest.mark.parametrize("rest", [" of it\n", "2,whole\n"])
def test_an_unfinished_row_is_finished_or_left_out(ending, rest):
    feed(HEADER + rows(0, 2) + "2,half", 1, ending)
    assert finish(rest + rows(3, 4)) == [0, 1, 2, 3]


def test_a_named_pipe_goes_on_within_a_value(ending):
    os.mkfifo("pipe")
    words = ["pipe", *JOB, "--checkpoint-every", "5s" if ending == "crash" else "1us"]
    with open("pipe", "r+b", buffering=0) as pipe:
        for text, output in [(b"n\n1\n2", "n\n1\n"), (b"3\n", "n\n1\n23\n")]:
            with Live("select n", *words) as live:
                pipe.write(text)
                wait_until(
                    lambda want=output: os.path.exists("out.csv") and read("out.csv") == want
                )
                live.stop() if ending == "stop" else live.kill()


def test_a_quiet_pipe_does_not_hold_back_what_was_spooled():
    feed(HEADER + rows(0, 3), 2, "crash")
    write("out.csv", "n\n")
    feed("", 2)
    assert finish(HEADER + rows(0, 5)) == list(range(5))


@pytest.mark.parametrize(
    "again", [rows(0, 50), rows(0, 50) + rows(51, 200)], ids=["shorter", "edited"]
)
def test_a_doubtful_replay_is_refused_and_both_remedies_work(again):
    feed(HEADER + rows(0, 100), 99)
    message = run("select n", *JOB, stdin=HEADER + again, status=1).stderr
    assert "not clear whether its rows are new" in message
    feed("\n" + HEADER + rows(0, 2), 1)
    assert finish("") == [*range(100), 0, 1]


def test_rows_that_are_all_alike_are_doubtful_unless_they_come_as_a_file():
    row = '{"n": 1}\n'
    feed(5 * row, "1\n1\n1\n1\n1")
    assert "not clear" in run("select n", *JOB, stdin=8 * row, status=1).stderr
    with open(write("all.jsonl", 8 * row)) as file:
        assert finish(file) == 8 * [1]


def test_a_bad_row_may_be_mended_in_the_replay():
    run("select n", *JOB, stdin=HEADER + rows(0, 3) + "bad\n", status=1)
    assert finish(HEADER + rows(0, 5)) == list(range(5))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_cat_is_stopped_with_the_job(events, number):
    words = ["--output", "out.csv", "--checkpoint", "state", "--checkpoint-every", "1us"]
    # A second file keeps the pipe open until the signal.
    os.mkfifo("never")
    with (
        subprocess.Popen(["cat", events, "never"], stdout=subprocess.PIPE) as cat,
        subprocess.Popen([FLOWJIT, "run", "-e", "select n", *words], stdin=cat.stdout) as job,
    ):
        wait_until(lambda: os.path.exists("out.csv") and os.path.getsize("out.csv") > 100_000)
        job.send_signal(number)
        cat.kill()
    assert finish(read(events)) == list(range(150_000))
