"""A followed file is rotated, while its job runs and while it is stopped."""

import contextlib
import gzip
import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from command import Live, append, files_under, read, run, wait_until, write

JOB = ["--output", "out.csv", "--checkpoint", "state"]


def rows(*numbers):
    return "".join(f"{n},a row of the log\n" for n in numbers)


def start_log(*numbers, name="log.csv"):
    return write(name, "n,text\n" + rows(*numbers))


def rotate(to, *numbers, name="log.csv"):
    os.rename(name, to)
    start_log(*numbers, name=name)


def compress(name):
    Path(name + ".gz").write_bytes(gzip.compress(Path(name).read_bytes()))
    os.remove(name)


def logrotate(*numbers, copy=False, compressed_from=9):
    for old in sorted(Path().glob("log.csv.*"), reverse=True):
        _, _, number, *ending = old.name.split(".")
        old.rename(".".join([f"log.csv.{int(number) + 1}", *ending]))
    (shutil.copy if copy else os.rename)("log.csv", "log.csv.1")
    start_log(*numbers)
    if os.path.exists(f"log.csv.{compressed_from}"):
        compress(f"log.csv.{compressed_from}")


def numbers_in(text):
    return [int(n) for n in text.split()[1:]]


def wait_for(last, output="out.csv"):
    wait_until(lambda: os.path.exists(output) and read(output).endswith(f"\n{last}\n"))


def follow_until(last, *inputs, crash=False):
    with Live("select n", *(inputs or ["log.csv"]), *JOB, "--follow") as live:
        wait_for(last)
        live.kill() if crash else live.stop()


def finish(*inputs):
    run("select n", *(inputs or ["log.csv"]), *JOB)
    return numbers_in(read("out.csv"))


def refusal(*inputs):
    before = files_under(".")
    message = run("select n", *(inputs or ["log.csv"]), *JOB, "--follow", status=1).stderr
    assert files_under(".") == before
    return message


@contextlib.contextmanager
def held_up(live):
    live.process.send_signal(signal.SIGSTOP)
    os.waitpid(live.process.pid, os.WUNTRACED)
    yield
    live.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def following(log, *words):
    with Live("select n", start_log(1, name=log), "--follow", *words) as live:
        live.out.expect("1\n")
        yield live


def second_writer(log):
    with following(log) as live:
        rotate(log + ".1", 5, name=log)
        for n in [2, 3]:
            time.sleep(0.5)
            append(log + ".1", rows(n))
        quiet_since = time.monotonic()
        live.out.expect("5\n")
        assert time.monotonic() - quiet_since > 4
        append(log + ".1", rows(4))
        live.err.expect("those rows are not read")
        assert numbers_in(live.stop()) == [1, 2, 3, 5]


def quick_rotations(log):
    with following(log) as live:
        with held_up(live):
            rotate(log + ".1", 2, name=log)
            os.rename(log + ".1", log + ".2")
            rotate(log + ".1", 3, name=log)
        live.out.expect("3\n")
        assert numbers_in(live.stop()) == [1, 2, 3]


def lost_middle(log):
    with following(log) as live:
        with held_up(live):
            append(log, rows(2))
            rotate(log + ".1", 3, name=log)
            rotate(log + "-elsewhere", 4, name=log)
            os.remove(log + "-elsewhere")
        assert numbers_in(live.wait(status=1)) == [1, 2]
        assert "rotated more than once" in live.err.text


def crash_while_waiting(log):
    output = log.replace("log", "out")
    words = [log, "-o", output, "--follow", "--checkpoint", log.replace("log.csv", "state")]
    start_log(1, name=log)
    with Live("select n", *words, "--checkpoint-every", "1ms") as live:
        wait_for(1, output)
        rotate(log + ".1", 4, name=log)
        append(log + ".1", rows(2))
        wait_for(2, output)
        live.kill()
    with Live("select n", *words) as live:
        live.err.expect("resuming")
        append(log + ".1", rows(3))
        wait_for(4, output)
        live.stop()
    assert numbers_in(read(output)) == [1, 2, 3, 4]


def test_the_old_file_is_read_until_it_is_quiet():
    """Each takes 5 s, so they run at once."""
    cases = [second_writer, quick_rotations, lost_middle, crash_while_waiting]
    with ThreadPoolExecutor(len(cases)) as pool:
        list(pool.map(lambda case: case(f"{case.__name__}/log.csv"), cases))


@pytest.mark.parametrize(
    "names", [[".3", ".2", ".1"], [".1", ".2", ".3"], ["-20240131", "-20240201", "-20240202"]]
)
def test_a_signal_just_after_rotations_loses_nothing(names):
    with following("log.csv") as live:
        with held_up(live):
            for n, name in enumerate(names):
                rotate("log.csv" + name, n + 3)
            append("log.csv" + names[0], rows(2))
            append("log.csv", rows(*range(6, 100_000)) + "100")
        assert numbers_in(live.stop()) == list(range(1, 100_000))
        assert "unfinished row" in live.err.text


@pytest.mark.parametrize("deleted", [False, True])
def test_a_suspension_just_after_a_rotation_loses_nothing(deleted):
    with Live("select n", start_log(1), *JOB, "--follow") as live, open("log.csv", "a") as old:
        wait_for(1)
        rotate("log.csv.1", 3)
        if deleted:
            os.remove("log.csv.1")
            print(rows(2), end="", file=old, flush=True)
        live.stop()
        if not deleted:
            old.write(rows(2))
    assert finish() == [1, 2, 3]


@pytest.fixture(params=["suspended", "crashed"])
def stopped(request):
    """After a crash, the only checkpoint is from before the first row."""
    os.utime(start_log(-1, name="log.csv.1"), (1e9, 1e9))
    start_log(1)
    follow_until(1, crash=request.param == "crashed")
    time.sleep(0.02)  # Files' times move in steps.
    append("log.csv", rows(2))


@pytest.mark.parametrize("rotations", [1, 3])
@pytest.mark.parametrize(
    "style", [{}, {"copy": True}, {"compressed_from": 1}, {"compressed_from": 2}], ids=str
)
def test_the_same_command_goes_on_after_logrotate(stopped, rotations, style):
    if style.get("compressed_from") == 1:
        compress("log.csv.1")
        os.utime("log.csv.1.gz", (1e9, 1e9))
    for n in range(rotations):
        logrotate(n + 3, **style)
    assert finish() == list(range(1, rotations + 3))


@pytest.mark.parametrize(
    "names",
    [
        ["log.csv.2", "log.csv.3"],
        ["log.csv-20240131", "log.csv-20240201"],
        ["log-2024-01-31.csv", "log-2024-02-01.csv"],
        ["log.csv.31-01-2024", "log.csv.01-02-2024"],
        ["yesterday.csv"],
    ],
    ids=str,
)
def test_rotated_files_may_have_other_names(stopped, names):
    for n, name in enumerate(names):
        rotate(name, n + 3)
        time.sleep(0.02)
    assert finish() == list(range(1, len(names) + 3))


def test_the_new_file_need_not_be_there_yet(stopped):
    os.rename("log.csv", "log.csv.2")
    compress("log.csv.2")
    with Live("select n", "log.csv", *JOB, "--follow") as live:
        wait_for(2)
        start_log(3)
        wait_for(3)
        live.stop()
    assert finish() == [1, 2, 3]


@pytest.mark.parametrize("first", [["log.csv"], ["log.csv.1", "log.csv"]], ids=str)
@pytest.mark.parametrize("later", [["log.csv"], ["log.csv.1", "log.csv"]], ids=str)
def test_naming_the_rotated_file_does_not_tie_the_job_to_it(first, later):
    start_log(name="log.csv.1")
    start_log(1)
    follow_until(1, *first)
    logrotate(2, copy=True)
    follow_until(2, "log.csv.1", "log.csv")
    logrotate(3, copy=True)
    logrotate(4, copy=True, compressed_from=1)
    follow_until(4, *later)
    logrotate(5)
    assert finish(*later) == [1, 2, 3, 4, 5]


def test_a_file_that_was_moved_away_must_be_named():
    follow_until(1, start_log(1))
    append("log.csv", rows(2))
    os.mkdir("old")
    rotate("old/monday.csv", 3)
    assert "name the rotated file before it" in refusal()
    follow_until(3, "old/monday.csv", "log.csv")
    shutil.rmtree("old")
    logrotate(4)
    assert finish() == [1, 2, 3, 4]


def test_a_missing_middle_file_is_refused():
    follow_until(1, start_log(1))
    for n in [2, 3, 4]:
        logrotate(n)
    os.remove("log.csv.2")
    assert "numbered 2 between log.csv.3 and log.csv.1 is missing" in refusal()
    write("log.csv.2", "")
    assert finish() == [1, 3, 4]


def test_a_middle_file_with_another_kind_of_name_must_be_named():
    follow_until(1, start_log(1))
    time.sleep(0.02)
    rotate("log.csv.1", 2)
    rotate("log.csv-20240131", 3)
    assert "give `log.csv.1 log.csv-20240131 log.csv`" in refusal()
    assert finish("log.csv.1", "log.csv-20240131", "log.csv") == [1, 2, 3]


@pytest.mark.parametrize("backup", ["log.csv.bak", "log.csv.old", "log.csv.1"])
def test_an_edited_file_beside_its_backup_is_no_rotation(backup):
    follow_until(3, start_log(1, 2, 3))
    shutil.copy("log.csv", backup)
    start_log(1, 2, 7, 4)
    assert "replaced or edited" in refusal()
    start_log(1, 2, 3, 4)
    assert finish() == [1, 2, 3, 4]


def test_a_rotation_while_an_earlier_file_is_read():
    write("first.csv", "n,text\n" + rows(1) + "bad\n")
    words = ["first.csv", start_log(3), *JOB, "--follow", "--checkpoint-every", "1us"]
    run("select n", *words, status=1)
    start_log(1, 2, name="first.csv")
    logrotate(4)
    assert finish("first.csv", "log.csv") == [1, 2, 3, 4]
