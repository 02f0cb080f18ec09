"""A snapshot goes on under a changed query."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from kinds import MAKERS, rows_of

import flowjit

KINDS = ["pandas", "polars", "pyarrow", "dicts"]
START = 1_700_000_000
FIRST_RELEASE = "time ts lag 1h | key by shop | rolling all total = sum(order.amount)"


def upgraded(stream, query, **options):
    new = flowjit.compile(query, **options)
    new.restore(stream.snapshot(), upgrade=True)
    return new, new.restore_report


def made(kind, **columns):
    return MAKERS[kind](pa.table(columns))


@pytest.mark.parametrize("kind", KINDS)
def test_state_is_kept_and_an_unread_column_can_be_read(kind):
    stream = flowjit.compile("key by k | window global s = sum(x)")
    stream.push(made(kind, k=["a"], x=[1], y=[5]))
    query = "where y > 5 | key by k | window global s = sum(x), m = max(y)"
    stream, report = upgraded(stream, query)
    assert report[0].startswith("keeps stage") and "  keeps `sum(x)`" in report
    stream.push(made(kind, k=["a", "a", "b"], x=[10, 100, 1000], y=[5, 6, 7]))
    early, late = rows_of(stream.finish())
    assert (early, late) == ({"k": "a", "s": 101, "m": None}, {"k": "b", "s": 1000, "m": 7})
    assert type(late["m"]) is int


@pytest.mark.parametrize("kind", KINDS)
def test_held_rows_keep_what_they_carry(kind):
    stream = flowjit.compile("sort by x")
    stream.push(made(kind, x=[2], tags=[["b"]], note=["two"]))
    stream, _ = upgraded(stream, "sort by x | let y = x * 2")
    stream.push(made(kind, x=[1], tags=[["a"]], note=["one"]))
    assert rows_of(stream.finish()) == [
        {"x": 1, "tags": ["a"], "note": "one", "y": 2},
        {"x": 2, "tags": ["b"], "note": "two", "y": 4},
    ]


@pytest.mark.parametrize(
    "old", ["time t lag 5s | rolling all s = sum(x)", "time t | rolling all s = sum(x)"]
)
def test_labels_and_categories_outlast_a_change_of_lag(old):
    sizes = pd.Categorical(["L", "S", "L", "S"], ["S", "L"], ordered=True)
    frame = pd.DataFrame({"t": range(START, START + 4), "x": 1, "size": sizes}, list("abcd"))
    stream = flowjit.compile(old)
    parts = [stream.push(frame[:2])]
    new = "time t lag 9s | rolling all s = sum(x)" if "lag" not in old else old.replace("5s", "1s")
    stream, report = upgraded(stream, new)
    assert not any("flowjit:" in line for line in report)
    parts += [stream.push(frame[2:]), stream.finish()]
    result = pd.concat([part for part in parts if len(part)])
    pd.testing.assert_frame_equal(result, frame.assign(s=[1, 2, 3, 4]))


def test_a_column_that_was_not_read_orders_as_its_categories():
    sizes = pd.Categorical(["L", "S"], ["S", "L"], ordered=True)
    frame = pd.DataFrame({"x": [1, 2], "size": sizes})
    stream = flowjit.compile("rolling all s = sum(x)")
    stream.push(frame)
    stream, _ = upgraded(stream, "rolling all s = sum(x) | sort by size")
    stream.push(frame)
    assert stream.finish()["s"].to_dict() == {1: 6, 0: 4}


@pytest.mark.parametrize("kind", KINDS)
def test_results_not_yet_returned_get_the_new_columns(kind):
    query = "time t | rolling all s = sum(x) | select s, "
    stream = flowjit.compile(query + "x")
    with pytest.raises(flowjit.DataError, match="late"):
        stream.push(made(kind, t=[START + 5, START], x=[1, 10]))
    with pytest.raises(flowjit.SnapshotError, match="results of the main output"):
        upgraded(stream, query + "x | into other", output="other")
    stream, _ = upgraded(stream, query + "y = x * 2")
    result = stream.push(made(kind, t=[START + 6], x=[100]))
    assert rows_of(result) == [{"s": 1, "y": None}, {"s": 101, "y": 200}]


@pytest.mark.parametrize("kind", KINDS)
def test_a_table_is_added_and_then_read_again(kind):
    rates = made(kind, k=["a"], rate=[2], fee=[7])
    sums = "rolling all s = sum(x)"
    stream = flowjit.compile(sums)
    stream.push(made(kind, k=["a"], x=[1]))
    joined = f"table r() from a | {sums} | join r on k == r.k | select s, y = r."
    for column, expected in [("rate", {"s": 2, "y": 2}), ("fee", {"s": 3, "y": 7})]:
        stream, report = upgraded(stream, joined + column)
        assert "reads the table r from its start" in report
        stream.push(rates, "r")
        stream.finish("r")
        assert rows_of(stream.push(made(kind, k=["a"], x=[1]), "a")) == [expected]


@pytest.mark.parametrize("kind", KINDS)
def test_an_added_input_has_the_columns_of_its_first_push(kind):
    stream = flowjit.compile("from a | sort by x")
    stream.push(made(kind, x=[2], note=["old"]))
    stream, _ = upgraded(stream, "from a | union b | sort by x")
    stream, _ = upgraded(stream, "from a | union b | sort by x")
    stream.push(made(kind, x=[1], note=["new"]), "b")
    assert rows_of(stream.finish()) == [{"x": 1, "note": "new"}, {"x": 2, "note": "old"}]


def test_a_key_that_no_dict_has_had_can_be_read():
    stream = flowjit.compile("rolling all s = sum(x)")
    stream.push({"x": 1, "order": {"id": 1}})
    stream, report = upgraded(stream, "rolling all s = sum(x) | select s, y = z + order.id")
    assert "expects the column `z`, which it has not seen" in report
    assert stream.push({"x": 1, "z": 3, "order": {"id": 2}}) == [{"s": 2, "y": 5}]


def test_a_refusal_says_what_would_work():
    stream = flowjit.compile("rolling 3 a = sum(x) | rolling 4 b = sum(x)")
    stream.push({"x": 1, "y": 1})
    saved = stream.snapshot()
    with pytest.raises(flowjit.SnapshotError, match="hint: upgrade=True would work"):
        flowjit.compile("rolling 3 a = sum(y) | rolling 4 b = sum(x)").restore(saved)
    with pytest.raises(flowjit.SnapshotError, match="upgrade=True would not work"):
        flowjit.compile("select y = x + 1s").restore(saved)
    other = flowjit.compile("rolling 1 c = sum(x) | select c")
    with pytest.raises(flowjit.SnapshotError, match=r"(?s)alone would not.*add discard=\[1, 2\]$"):
        other.restore(saved)
    with pytest.raises(flowjit.SnapshotError, match=r"add discard=\[1, 2\]$"):
        other.restore(saved, upgrade=True, discard=[1])
    for wrong in ({"discard": [1]}, {"upgrade": True, "discard": [-1]}):
        with pytest.raises(flowjit.UsageError, match="discard"):
            other.restore(saved, **wrong)
    other.restore(saved, upgrade=True, discard=[1, 2])
    assert sum(line.startswith("drops stage") for line in other.restore_report) == 2
    assert other.push({"x": 5}) == [{"c": 5}]


@pytest.mark.parametrize("kind", KINDS)
def test_a_snapshot_of_the_first_release_upgrades_and_widens(kind):
    saved = (Path(__file__).parent / "snapshots/0.1.0/held_rows").read_bytes()
    query = FIRST_RELEASE + " | select total, y = total + tip"
    stream = flowjit.compile(query)
    with pytest.raises(flowjit.SnapshotError, match="upgrade=True would work"):
        stream.restore(saved)
    stream.restore(saved, upgrade=True)
    assert "  keeps `sum(order.amount)`" in stream.restore_report
    noon = pd.Timestamp("2024-03-01 12:00")
    first = stream.push(made(kind, ts=[noon], shop=["north"], order=[{"amount": 0.5}], tip=[1]))
    assert rows_of(first) == [{"total": 1, "y": None}, {"total": 3, "y": None}]
    resumed = flowjit.compile(query)
    resumed.restore(stream.snapshot())
    assert resumed.finish() == [{"total": 3.5, "y": 4.5}]


def test_only_a_stream_holds_rows_that_a_later_filter_drops():
    query, table = "sort by x | where x < 2", pa.table({"x": range(100_000)})
    assert len(flowjit.run(query, table, memory_limit=200_000)) == 2
    assert len(flowjit.assign(query, table, memory_limit=200_000)) == len(table)
    stream = flowjit.compile(query)
    stream.push(table[:5])
    assert len(upgraded(stream, "sort by x | where x < 4")[0].finish()) == 4


def test_a_single_dict_gives_an_added_input_its_columns():
    stream = flowjit.compile("input a(x: int) from a | sort by x")
    stream.push({"x": 2, "note": "old"})
    stream, _ = upgraded(stream, "input a(x: int) input b(x: int) from a | union b | sort by x")
    stream.push({"x": 1, "note": "new"}, "b")
    assert stream.finish() == [{"x": 1, "note": "new"}, {"x": 2, "note": "old"}]
