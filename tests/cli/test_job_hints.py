"""A job with checkpoints gets past what stopped it, by doing what the message says."""

import re

import pytest
from command import append, read, run, write
from jobs import JOB, last_column, rows_of, suspend

WORDS = ["in.csv", *JOB]
HOURLY = "time ts | window tumble 1h total = sum(n)"
EVERY_BATCH = ["--checkpoint-every", "1us"]


def stopped(query, first, later, *more):
    """The message of a job that has saved the `first` text, and fails in the `later`."""
    write("in.csv", first)
    suspend(query, first.count("\n") - 1, *WORDS, *more)
    append("in.csv", later)
    message = run(query, *WORDS, *more, status=1).stderr
    assert "--upgrade" in message
    return message


def at(*times):
    return "".join(f"2024-03-04T{time}:00Z,1\n" for time in times)


def test_a_lag_keeps_the_late_row():
    message = stopped(HOURLY, "ts,n\n" + at("09:10"), at("10:05", "09:50"))
    assert "--batch" not in message
    lag = re.search(r"`(lag \w+)` on the `time` stage", message)[1]
    run(HOURLY.replace("ts", f"ts {lag}"), *WORDS, "--upgrade")
    assert last_column() == ["2", "1"]


def test_late_into_keeps_a_row_that_the_saved_state_is_past():
    message = stopped(HOURLY, "ts,n\n" + at("09:10", "10:05"), at("09:50"))
    assert "keep such rows: send them elsewhere with `late into NAME`" in message
    query = HOURLY.replace("1h", "1h late into tardy")
    run(query, *WORDS, "--upgrade", "--output", "tardy=tardy.csv")
    assert last_column() == ["1", "1"] and rows_of("tardy.csv") == at("09:50").split()


def test_dropped_rows_are_told_of_with_the_flag():
    write("in.csv", "ts,n\n" + at("09:10", "10:05", "09:50"))
    assert "--upgrade" in suspend(HOURLY.replace("ts", "ts lag 1m"), 3, *WORDS)


@pytest.mark.parametrize(
    "query, first, later, total",
    [
        ("input data(n: int)\nwindow global t = sum(n)", "n\n1\n", "2.5\n", "3.5"),
        ("input data(n: int)\nwindow global t = count_distinct(n)", "n\n1\n", "x1\n1\n", "2"),
        ("input data(n: decimal(1))\nwindow global t = sum(n)", "n\n1.5\n", "0.25\n", "1.75"),
        ("input data(n: int)\nwindow global t = sum(n)", "n\n1\n", f"{2**63}\n", str(2**63 + 1)),
    ],
    ids=["float", "string", "scale", "range"],
)
def test_the_declaration_accepts_the_value(query, first, later, total):
    declaration = re.search(r"declare `(input .*?)`", stopped(query, first, later))[1]
    run(declaration + "\n" + query.split("\n")[1], *WORDS, "--upgrade")
    assert float(last_column()[0]) == float(total)


@pytest.mark.parametrize(
    "query, first, later, hint, option, last",
    [
        ("input d(v: int)", "v\n1\n", "gone\n", "--null gone", ["--null", "gone"], '""'),
        ("input d(v: float)", "v\n1\n", '"1,200"\n', "mark ,", ["--decimal-mark", ","], "1.2"),
        (
            "input d(v: time)",
            "v\n2024-03-04\n",
            "05/03/2024\n",
            "--date-order",
            ["--date-order", "dmy"],
            "2024-03-05T00:00:00Z",
        ),
        (
            "input d(v: time)",
            "v\n2024-03-04\n",
            "day 05 of 03 2024\n",
            "--time-format",
            ["--time-format", "day %d of %m %Y"],
            "2024-03-05T00:00:00Z",
        ),
    ],
    ids=["null", "mark", "order", "format"],
)
def test_the_option_reads_the_value(query, first, later, hint, option, last):
    query += "\nselect v"
    assert hint in stopped(query, first, later)
    run(query, *WORDS, *option, "--upgrade")
    assert rows_of()[1:] == [last]


def test_an_encoding_reads_the_value():
    write("in.csv", "v\nplain\n")
    suspend("select v", 1, *WORDS)
    with open("in.csv", "wb") as file:
        file.write(b"v\nplain\ncaf\xe9\n")
    assert "--encoding windows-1252" in run("select v", *WORDS, status=1).stderr
    run("select v", *WORDS, "--encoding", "windows-1252", "--upgrade")
    assert read("out.csv") == "v\nplain\ncafé\n"


def test_another_delimiter_is_for_a_new_job():
    write("in.csv", "a,b\n1,2\n")
    suspend("select a", 1, *WORDS)
    append("in.csv", "1,2,3\n")
    assert "only a new job" in run("select a", *WORDS, status=1).stderr


def test_nanoseconds_can_be_declared():
    write("in.csv", "ts,n\n" + at("09:10"))
    suspend("precision us\n" + HOURLY, 1, *WORDS)
    append("in.csv", "2024-03-04T09:20:00.000000001Z,1\n")
    run("precision ns\n" + HOURLY, *WORDS, "--upgrade")
    assert last_column() == ["2"]


def test_a_field_that_was_left_out_is_declared():
    words = [write("in.jsonl", '{"n":1}\n'), "--checkpoint", "state"]
    suspend("where n > 0", 1, *words)
    append("in.jsonl", '{"n":2,"tip":5}\n')
    assert "with `input`, and go on with --upgrade" in suspend("where n > 0", 2, *words)
    append("in.jsonl", '{"n":3,"tip":6}\n')
    done = run("input data(tip: int)\nwhere n > 0", *words, "--upgrade")
    assert done.stdout == "n,tip\n3,6\n"


def test_a_wider_expression_gets_past_an_overflow():
    assert "overflow" in stopped("select v = n * 2", "n\n1\n", f"{2**62}\n")
    run("select v = decimal(n, 0) * 2", *WORDS, "--upgrade")
    assert last_column() == ["2", str(2**63)]


@pytest.mark.parametrize(
    "query, hint, old, new",
    [
        ("key by n | window global count()", "add `expire`", "by n", "by n expire 1s"),
        ("key by n | window count 5 slide 1 count()", "add `expire`", "by n", "by n expire 1s"),
        ("key by n | window tumble 1d count()", "shorter windows", "1d", "1s"),
        ("key by n | window tumble 1s count()", "less `lag`", "lag 3s", "lag 1h"),
        ("key by n | rolling 3 c = count()", "add `expire`", "by n", "by n expire 1s"),
        ("rolling 99999 m = max(-n), s = sum(x)", "fewer rows", "99999", "9"),
        ("sort by ts", "less `lag`", "lag 3s", "lag 1h"),
        ("distinct n", "`within`", "distinct n", "distinct n within 1s"),
        ("where n >= 0 | sort by x", "filter the rows", "n >= 0", "n % 100 == 0"),
    ],
)
def test_the_remedy_meets_the_memory_limit(events, query, hint, old, new):
    write("in.csv", "".join(read(events).splitlines(keepends=True)[:60_000]))
    query = f"time ts lag 3s | {query}"
    before, after = query, query.replace(old, new)
    if "lag" in hint:
        before, after = after, before
    words = [*WORDS, *EVERY_BATCH, "--memory-limit"]
    message = run(before, *words, "1MB", status=1).stderr
    flags = re.search(hint + r"[^;]* with (--upgrade( --discard \d+)?)", message)[1]
    limit = "1MB" if "--discard" in flags else "1800kB"
    assert "after 0 rows" not in run(after, *words, limit, *flags.split()).stderr


def test_a_batch_cannot_become_a_stream(events):
    words = [events, *JOB, "--batch", "--memory-limit", "1MB"]
    assert "start again, and use `lag`" in run(HOURLY, *words, status=1).stderr
