"""--checkpoint on files: what is resumed, and what is refused."""

import gzip
import os
import re
import shutil
import struct
import zlib
from pathlib import Path

import pytest
from command import Live, append, file_size_limit, files_under, read, run, wait_until, write

DAILY = "param least: int = 0\ntime ts\nwhere amount > least\nwindow tumble 1d total = sum(amount)"
JOB = ["orders.csv", "--output", "out.csv", "--checkpoint", "state"]
MORE = "2024-03-04T23:00:00Z,south,100\n2024-03-05T01:00:00Z,south,7\n"


def checkpoints():
    return sorted(Path("state").glob("checkpoint-*[0-9]"))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return tmp_path_factory.mktemp("suspended") / "job"


@pytest.fixture
def suspended(saved):
    """A job that was stopped at noon. Its input has grown since."""
    if saved.exists():
        shutil.copytree(saved, ".", dirs_exist_ok=True)
        return
    with Live(DAILY, *JOB, "--follow", "--metrics", "0") as live:
        live.wait_for_rows(4)
        live.stop()
        assert "suspended" in live.err.text
    assert read("out.csv") == "window_start,window_end,total\n"
    append("orders.csv", MORE)
    shutil.copytree(".", saved)


def resume(query=DAILY, *more):
    done = run(query, *JOB, *more)
    assert [line.split(",")[2] for line in read("out.csv").split()] == ["total", "136", "7"]
    return done.stderr


def refusal(query=DAILY, words=JOB, status=1):
    before = files_under(".")
    message = run(query, *words, status=status).stderr
    assert files_under(".") == before
    return message


def test_a_waiting_batch_survives_a_restart(suspended):
    assert "after 4 rows" in resume()
    assert len(checkpoints()) == 2


def test_comments_layout_and_threads_do_not_count(suspended):
    resume("# A comment.\n" + DAILY.replace("\nwhere", " |  where"), "--threads=3")


def test_a_finished_job_adds_nothing(suspended):
    resume()
    assert re.fullmatch("note: this job has finished.*\n", refusal(status=0))
    append("orders.csv", MORE)
    assert f"without the last {len(MORE)} bytes of orders.csv" in refusal(status=0)


@pytest.mark.parametrize(
    "query, more, differences",
    [
        (DAILY.replace("1d", "2d"), [], ["tumble 1d", "tumble 2d"]),
        (DAILY + "\nlimit 5", [], ["limit 5"]),
        ('zone "Asia/Tokyo"\n' + DAILY, [], ["Asia/Tokyo"]),
        (DAILY, ["--param", "least=3"], ["least", "3"]),
        (DAILY, ["--batch"], ["--batch"]),
        (DAILY, ["--delimiter", ";"], ["--delimiter ;"]),
        ("select other", [], ["other"]),
    ],
)
def test_another_job_is_refused_with_what_differs(suspended, query, more, differences):
    message = refusal(query, JOB + more, status=2)
    assert all(difference in message for difference in differences), message


def test_another_output_is_refused(suspended):
    words = ["orders.csv", "--output", "other.csv", "--checkpoint", "state"]
    assert "--output out.csv" in refusal(words=words, status=2)


@pytest.mark.parametrize(
    "name, change, message",
    [
        ("orders.csv", lambda text: text[:40], "shortened"),
        ("orders.csv", lambda text: text.replace("north,20", "north,90"), "replaced"),
        ("out.csv", lambda text: "", "shortened"),
        ("out.csv", lambda text: text.upper(), "replaced"),
    ],
)
def test_a_changed_file_is_refused(suspended, name, change, message):
    write(name, change(read(name)))
    stderr = refusal()
    assert name in stderr and message in stderr


def test_a_removed_output_is_refused(suspended):
    os.remove("out.csv")
    assert "out.csv" in refusal()


def test_a_second_process_is_refused():
    with Live(DAILY, *JOB, "--follow") as live:
        wait_until(checkpoints)
        assert "another process" in run(DAILY, *JOB, status=1).stderr
        live.kill()
    append("orders.csv", MORE)
    resume()


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize("damage", [flip_a_bit, lambda data: data[:-9], lambda data: b""])
def test_damage_goes_back_to_the_one_before(suspended, damage):
    latest = checkpoints()[-1]
    latest.write_bytes(damage(latest.read_bytes()))
    assert f"{latest} is damaged" in resume()


def test_damage_to_both_stops_the_run(suspended):
    for path in checkpoints():
        path.write_bytes(flip_a_bit(path.read_bytes()))
    assert "no sound one before it" in refusal()


def test_a_torn_pending_checkpoint_is_ignored(suspended):
    write(f"state/checkpoint-{int(checkpoints()[-1].name[-10:]) + 1:010}.pending", "flowck")
    assert "damaged" not in resume()
    assert not list(Path("state").glob("*.pending"))


def test_a_later_format_is_refused(suspended):
    latest = checkpoints()[-1]
    body = b"flowckpt" + struct.pack("<I", 99) + latest.read_bytes()[12:-4]
    latest.write_bytes(body + struct.pack("<I", zlib.crc32(body)))
    assert "upgrade" in refusal()


def test_a_pipe_goes_on_with_its_next_rows_and_cannot_go_back():
    words = ["--output", "out.csv", "--checkpoint", "state"]
    with Live(DAILY, *words, "--metrics", "0") as live:
        live.send(read("orders.csv"))
        live.wait_for_rows(4)
        live.stop()
    latest = checkpoints()[-1]
    sound = latest.read_bytes()
    latest.write_bytes(flip_a_bit(sound))
    assert "would lose the rows" in refusal(words=words)
    latest.write_bytes(sound)
    run(DAILY, *words, stdin=MORE)
    assert read("out.csv") == run(DAILY, stdin=read("orders.csv") + MORE).stdout


def test_a_suspended_compressed_output_is_whole_and_ends_as_an_undisturbed_one():
    words = ["orders.csv", "--output", "out.csv.gz", "--checkpoint", "state"]
    append("orders.csv", MORE[:9])
    with Live("select amount", *words, "--follow", "--metrics", "0") as live:
        live.wait_for_rows(4)
        live.stop()
    assert gzip.decompress(Path("out.csv.gz").read_bytes()) == b"amount\n10\n5\n20\n1\n"
    append("orders.csv", MORE[9:])
    run("select amount", *words)
    run("select amount", "orders.csv", "--output", "whole.csv.gz")
    assert Path("out.csv.gz").read_bytes() == Path("whole.csv.gz").read_bytes()


def test_stdout_is_not_promised_exactly_once():
    assert "may repeat" in run(DAILY, "orders.csv", "--checkpoint", "state").stderr


def test_a_wall_clock_timer_fires_after_a_restart():
    query = "window count 9 timeout 1s after first total = sum(amount)"
    with Live(query, *JOB, "--follow", "--metrics", "0") as live:
        live.wait_for_rows(4)
        live.stop()
    with Live(query, *JOB, "--follow"):
        wait_until(lambda: read("out.csv") == "total\n36\n")


@pytest.mark.parametrize("remedy", ["mend", "reject"])
def test_a_job_gets_past_a_bad_row(suspended, remedy):
    good = read("orders.csv")
    append("orders.csv", "bad\n")
    assert "orders.csv:8" in run(DAILY, *JOB, status=1).stderr
    if remedy == "mend":
        write("orders.csv", good)
    resume(DAILY, *(["--rejects", "rejects.csv"] if remedy == "reject" else []))


def test_a_full_disk_leaves_the_checkpoints_as_they_were(suspended):
    before = files_under("state")
    number = int(checkpoints()[-1].name[-10:]) + 1
    os.symlink("/dev/full", f"state/checkpoint-{number:010}.pending")
    assert "No space left" in run(DAILY, *JOB, status=1).stderr
    assert files_under("state") == before
    resume()


GROWING = "time ts lag 3s\nkey by n\nwindow global total = sum(x)\nwhere n % 100 == 0"


@pytest.mark.parametrize(
    "query, more, limit, message",
    [
        (GROWING, [], 2_000_000, "cannot write state/checkpoint-"),
        ("select n, x", [], 1_000_000, "cannot write out.csv"),
        (GROWING, ["--memory-limit", "4MB"], None, "window global"),
    ],
    ids=["checkpoint", "output", "memory"],
)
def test_running_out_of_room_loses_nothing(events, query, more, limit, message):
    words = [events, "--output", "out.csv", "--checkpoint", "state", "--checkpoint-every", "1us"]
    failed = run(query, *words, *more, preexec_fn=limit and file_size_limit(limit), status=1)
    assert message in failed.stderr
    resumed = run(query, *words[:-2]).stderr
    assert "resuming" in resumed and "after 0 rows" not in resumed
    assert read("out.csv") == run(query, events).stdout
