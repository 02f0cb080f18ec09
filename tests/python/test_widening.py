"""A stream's inferred types widen at any time."""

from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pytest
from kinds import MAKERS, rows_of

import flowjit

KINDS = ["pandas", "polars", "pyarrow", "dicts"]
NANOS = 1_700_000_000 * 10**9
MANY = 1500


def again(query, stream, **options):
    resumed = flowjit.compile(query, **options)
    resumed.restore(stream.snapshot())
    return resumed


@pytest.mark.parametrize("kind", KINDS)
def test_every_widening_before_and_after_a_snapshot(kind):
    query = """key by k | window global n = count(), s = sum(x), m = max(blank),
        span = (max(t) - min(t)) / tick | sort by n"""
    row = {"k": 7, "x": 1, "blank": None, "t": pd.Timestamp(NANOS)}
    stream = flowjit.compile(query)
    stream.push(MAKERS[kind](pa.Table.from_pylist([row] * MANY)))
    finer = pa.array([NANOS + 1], pa.timestamp("ns"))
    for change in ({"x": [0.5]}, {"k": ["A7"]}, {"blank": [3]}, {"t": finer}):
        stream.push(MAKERS[kind](pa.table({name: [row[name]] for name in row} | change)))
        stream = again(query, stream)
    stream.push(MAKERS[kind](pa.Table.from_pylist([row])))
    assert rows_of(stream.finish())[1] == {"k": "7", "n": 1504, "s": 1503.5, "m": 3, "span": 1}


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
def test_single_rows_widen_several_columns_at_once(engine):
    query = "key by k | rolling all s = sum(x), b = last(blank) | select s, b"
    stream = flowjit.compile(query, engine=engine)
    for _ in range(MANY):
        stream.push({"k": 7, "x": 1, "blank": None})
    assert stream.push({"k": "A", "x": 0.5, "blank": True}) == [{"s": 0.5, "b": True}]
    assert stream.push({"k": 7, "x": 1})[0]["s"] == MANY + 1


@pytest.mark.parametrize("key", [2.0, 0.1, 1e15, 1e16, 1e22, 1e-4, 1e-7, -3.25, float("inf")])
def test_a_float_is_the_same_key_as_text(key):
    stream = flowjit.compile("key by k | rolling all n = count() | select n")
    assert [stream.push({"k": each})[0]["n"] for each in (key, "a", key)] == [1, 1, 2]


def test_held_rows_keep_their_labels_and_categories():
    stream = flowjit.compile("sort by x")
    sizes = pd.CategoricalDtype(["S", "L"], ordered=True)
    frames = [
        pd.DataFrame({"x": x, "size": pd.Categorical(["L"], dtype=sizes), "tags": [[x]]}, [label])
        for x, label in [(2, "a"), (0.5, "b")]
    ]
    for frame in frames:
        stream.push(frame)
    pd.testing.assert_frame_equal(stream.finish(), pd.concat(frames[::-1]))


@pytest.mark.parametrize("kind", KINDS)
def test_results_that_wait_are_returned_with_wider_ones(kind):
    stream = flowjit.compile("key by k | window count 1 y = sum(x * 2) | select k, y")
    with pytest.raises(flowjit.DataError, match="overflow"):
        stream.push(MAKERS[kind](pa.table({"k": [1, 1], "x": [1, 2**62]})))
    result = stream.push(MAKERS[kind](pa.table({"k": ["a"], "x": [2]})))
    rows = result.to_dict("records") if kind == "pandas" else rows_of(result)
    assert [(str(row["k"]), row["y"]) for row in rows] == [("1", 2), ("a", 4)]


def test_no_digit_is_lost():
    stream = flowjit.compile("sort by x")
    values = [1, 2**53 + 1, 0.5, Decimal("0.125")]
    for value in values:
        stream.push({"x": value})
    assert [row["x"] for row in stream.finish()] == sorted(values)


@pytest.mark.parametrize(
    ("query", "good", "bad"),
    [
        ("input rows(x: int) rolling all y = sum(x)", [1], 0.5),
        ('select y = substr("abc", x, 1)', [1], 0.5),
        ("rolling all y = sum(x)", [1], "a"),
        ("rolling all y = max(x)", [9, 10], "a"),
        ("rolling all y = last(x)", [1.5, "2.50"], "a"),
        ("rolling all y = last(x)", [1.5, 2], "a"),
        ("rolling all y = last(x)", [1, 2.5], "a"),
        ("rolling all y = sum(x)", [None], "a"),
        ("input rows(x: time) precision us select y = x + 0s", [datetime(2024, 1, 1)], 1.5j),
        ("rolling all y = min(x)", [datetime(1500, 1, 1)], pd.Timestamp(NANOS + 1)),
    ],
)
def test_what_cannot_widen_is_a_bad_row(query, good, bad):
    stream, undisturbed = flowjit.compile(query), flowjit.compile(query)
    for value in good:
        assert stream.push({"x": value}) == undisturbed.push({"x": value})
    for _ in range(2):
        with pytest.raises(flowjit.DataError, match="column x"):
            stream.push({"x": bad})
    assert stream.push({"x": good[0]}) == undisturbed.push({"x": good[0]})


def test_one_column_widens_though_another_cannot():
    rejects = []
    stream = flowjit.compile("rolling all a = sum(x), b = sum(y)", on_reject=rejects.append)
    stream.push({"x": 1, "y": 1})
    rows = stream.push([{"x": 0.5, "y": 1}, {"x": 1, "y": "word"}])
    assert ([row["a"] for row in rows], [each.row for each in rejects]) == ([1.5], [3])


def test_a_window_that_is_empty_takes_the_first_times_zone():
    query = "input rows(t: time) time t | window tumble 1d n = count()"
    stream = again(query, flowjit.compile(query))
    stream.push({"t": datetime(2024, 3, 7, 20, tzinfo=ZoneInfo("America/New_York"))})
    assert str(stream.finish()[0]["window_start"]) == "2024-03-07 00:00:00-05:00"


def test_open_windows_keep_their_zone():
    stream = flowjit.compile("time s | window tumble 1d m = max(t)")
    moment = datetime(2024, 3, 7, 20, tzinfo=ZoneInfo("America/New_York"))
    for value in (None, moment):
        stream.push({"s": 1_700_000_000, "t": value})
    (day,) = stream.finish()
    assert (day["window_start"].timestamp() % 86_400, day["m"]) == (0, moment)


def test_a_join_key_widens():
    stream = flowjit.compile("from a | join b on k == b.k | select y = b.y")
    stream.push({"k": 1, "y": "one"}, "b")
    rows = stream.push({"k": 2}, "a") + stream.push([{"k": 0.5}, {"k": 1}], "a")
    assert rows + stream.finish() == [{"y": "one"}]
