"""What the command says of late rows, and that each remedy which it names works."""

import re

import pytest
from command import read, run, write

WINDOW = " | window tumble 1m n = count() | select n"
ROWS = "ts\n2024-03-04 10:00\n2025-03-04 10:00:03\n2024-03-04 10:01\n2024-03-04 10:02\n"


@pytest.fixture(params=["jit", "interpreter"])
def engine(request):
    return f"--engine={request.param}"


def test_a_row_far_ahead_is_named_in_the_notice(engine):
    notice = run("time ts lag 5s" + WINDOW, write("rows.csv", ROWS), engine).stderr
    assert "2 late rows were dropped: rows.csv:3 moved time far ahead, to 2025-03-04" in notice
    assert "`ahead 1h`" in notice
    lag = re.search(r"`(lag \w+)`", notice)[1]
    assert lag == "lag 400d"
    for query, counts in [(f"time ts {lag}", 4), ('where ts < "2025-01-01" | time ts', 3)]:
        result = run(query + WINDOW, "rows.csv", engine)
        assert (result.stdout, result.stderr) == ("n\n" + "1\n" * counts, "")


def test_and_in_the_error(engine):
    error = run("time ts" + WINDOW, write("rows.csv", ROWS), engine, status=1).stderr
    assert "rows.csv:4: the row is late" in error
    assert "rows.csv:3 moved time far ahead" in error


def test_ahead_sets_a_row_from_the_future_aside(engine):
    write("rows.csv", ROWS.replace("2025", "2225"))
    result = run("time ts ahead 1h" + WINDOW, "rows.csv", "--rejects", "bad.csv", engine)
    assert result.stdout == "n\n1\n1\n1\n"


def test_rejects_take_the_late_rows(engine):
    result = run("time ts" + WINDOW, write("rows.csv", ROWS), "--rejects", "bad.csv", engine)
    assert result.stdout == "n\n1\n1\n"
    lines = re.findall(r"rows.csv,(\d),,,.the row is late", read("bad.csv"))
    assert lines == ["4", "5"]
