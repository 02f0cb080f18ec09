"""A result that is an input row has that row's label, and `assign` puts it beside that row."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from kinds import MAKERS, WAYS, rows_of

import flowjit

COLUMNS = {
    "id": range(6),
    "k": list("abaaba"),
    "x": [5, 1, 4, 4, 9, 2],
    "t": pd.to_datetime([3, 1, 2, 6, 4, 5], unit="s"),
}
INDEXES = {
    "default": pd.RangeIndex(6),
    "stepped": pd.RangeIndex(20, 2, -3, name="n"),
    "duplicates": pd.Index([7, 7, -1, 7, 3, 3], dtype="int32"),
    "text": pd.Index(list("zyxzyx"), name="letter"),
    "times": pd.date_range("2040-07-01", periods=6, freq="1ns", tz="Europe/Berlin"),
    "periods": pd.period_range("2024-01", periods=6, freq="M"),
    "categories": pd.CategoricalIndex(list("pqppqr")),
    "levels": pd.MultiIndex.from_product([["u", "v"], [2.5, 1.0, 0.0]], names=["side", None]),
    "panel": pd.MultiIndex.from_product(
        [["u", "v"], pd.date_range("2024", periods=3, tz="Asia/Tokyo")]
    ),
    "gaps": pd.MultiIndex.from_arrays([["u", None] * 3, [1, 2, None] * 2]),
    "floats": pd.Index([0.5, np.nan, 1, 2, 3, 4], dtype="float32"),
    "mixed": pd.Index([1, "a", (2, 3), 2.5, b"b", "a"]),
}
QUERIES = {
    "let y = x + 1": [0, 1, 2, 3, 4, 5],
    "where x > 3": [0, 2, 3, 4],
    "where x > 100": [],
    "sort by x desc": [4, 0, 2, 3, 5, 1],
    "key by k | top 1 by x": [5, 1],
    "process { state m: int = 0; on element { if x > m { m = x; emit * } } }": [0, 4],
    "distinct x | limit 4": [0, 1, 2, 4],
    "time t lag 5s | rolling all s = sum(x)": [1, 2, 0, 4, 5, 3],
    "key by k | window global each s = sum(x)": [0, 2, 3, 5, 1, 4],
    "from a | where x > 4 | into big from a | where x < 2 | union big | sort by id": [0, 1, 4],
    "from a | join a on x == a.x | sort by id": [0, 1, 2, 2, 3, 3, 4, 5],
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("query", QUERIES)
def test_every_stage_keeps_labels(query, way):
    frame = pd.DataFrame(COLUMNS, INDEXES["duplicates"])
    result = way(query + " | select id", frame)
    pd.testing.assert_frame_equal(result, frame.iloc[QUERIES[query], :1])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("query", ["let y = x", "where x > 3", "sort by x desc"])
@pytest.mark.parametrize("index", INDEXES)
def test_every_index_keeps_its_type(index, query, way):
    frame = pd.DataFrame(COLUMNS, INDEXES[index])
    expected = frame.iloc[QUERIES.get(query, slice(None))]
    pd.testing.assert_frame_equal(way(query, frame)[list(frame)], expected, check_freq=False)


@pytest.mark.parametrize("way", WAYS)
def test_sorted_inputs_and_late_rows_keep_labels(way):
    frame = pd.DataFrame(COLUMNS, list("uvwxyz"))
    assert list(way("time t | rolling all s = sum(x)", frame, batch=True).index) == list("vwuyzx")
    late = way("time t | rolling all late into old s = sum(x)", frame, output="old")
    pd.testing.assert_frame_equal(late, frame.loc[list("vwyz")])


@pytest.mark.parametrize("way", WAYS)
def test_labels_come_from_each_side_of_a_union_and_the_left_of_a_join(way):
    a = pd.DataFrame({"k": [1, 3], "tags": [["a"], []]}, ["p", "q"])
    b = pd.DataFrame({"k": [2, 3], "size": np.int8([5, 6])}, ["r", "s"])
    both = way("from a | union b | sort by k", {"a": a, "b": b})
    assert list(both.index) == list("prqs")
    assert both["tags"].tolist() == [["a"], None, [], None]
    assert (both["size"].tolist(), both["size"].dtype) == ([pd.NA, 5, pd.NA, 6], "Int8")
    joined = way("table a() from b | left join a on k == a.k", {"b": b, "a": a})
    assert (list(joined.index), joined["tags"].tolist()) == (["r", "s"], [None, []])


def test_rows_that_a_window_made_have_no_label():
    query = "from a | window global x = sum(x) | into total from a | union total | sort by x"
    result = flowjit.run(query, pd.DataFrame({"x": [2, 1]}, ["p", "q"]))
    assert (list(result.index[:2]), pd.isna(result.index[2])) == (["q", "p"], True)


def test_rejected_rows_do_not_shift_labels():
    frame = pd.DataFrame({"x": ["1", "oops", "3"]})
    result = flowjit.run("select y = int(x)", frame, on_reject=lambda _: None)
    assert result["y"].to_dict() == {0: 1, 2: 3}


def test_a_key_that_was_the_index_is_the_index_again():
    frame = pd.DataFrame(COLUMNS).set_index("k")
    result = flowjit.run("key by k | window global s = sum(x) | sort by k", frame)
    pd.testing.assert_series_equal(result["s"], frame.groupby("k")["x"].sum().rename("s"))


def test_a_result_does_not_share_its_values_with_the_frame():
    frame = pd.DataFrame({"x": [1.0, 2.0]})
    result = flowjit.run("let y = x, z = x + 1", frame)
    result.loc[0, ["x", "z"]] = 7
    result.index.name = result.columns.name = "changed"
    assert (frame["x"][0], result["y"][0], result["z"][0]) == (1, 1, 7)
    assert frame.index.name is frame.columns.name is None


def test_held_labels_keep_their_dtype():
    frame, stream = (
        pd.DataFrame({"x": [2, 1]}, pd.Index(["a", "b"], object)),
        flowjit.compile("sort by x"),
    )
    stream.push(frame)
    pd.testing.assert_frame_equal(stream.finish(), frame[::-1])


def test_labels_of_different_kinds_in_one_stream():
    stream = flowjit.compile("sort by x")
    stream.push(pd.DataFrame({"x": [3]}, [10]))
    stream.push({"x": 2})
    stream.push(pd.DataFrame({"x": [1]}, ["a"]))
    assert list(stream.finish().index) == ["a", None, 10]


@pytest.mark.parametrize("kind", MAKERS)
def test_assign_gives_the_frame_back(kind):
    table = pa.table({"x": [3, 1, 2], "name": ["c", "a", "b"], "tags": [[1], [], [2]]})
    query = "sort by x | where x > 1 | rolling all s = sum(x) | select s, name = upper(name)"
    assert rows_of(flowjit.assign(query, MAKERS[kind](table))) == [
        {"x": 3, "name": "C", "tags": [1], "s": 5},
        {"x": 1, "name": None, "tags": [], "s": None},
        {"x": 2, "name": "B", "tags": [2], "s": 2},
    ]


@pytest.mark.parametrize("index", INDEXES)
def test_assign_does_what_pandas_does(index):
    frame = pd.DataFrame(COLUMNS, INDEXES[index])
    result = flowjit.assign("key by k | window global each s = sum(x) | let y = s - x", frame)
    total = frame.groupby("k")["x"].transform("sum").to_numpy()
    pd.testing.assert_frame_equal(result, frame.assign(s=total, y=total - frame["x"].to_numpy()))
    assert list(frame) == list(COLUMNS)


def test_assign_adds_joined_columns():
    shops = pd.DataFrame({"id": [1], "kind": pd.Categorical(["mall"])})
    orders = pl.DataFrame({"shop": [2, 1]})
    query = "table shops() from orders | join shops on shop == shops.id"
    result = flowjit.assign(query, {"shops": shops, "orders": orders})
    assert result.rows() == [(2, None, None), (1, 1, "mall")]


def test_assign_needs_one_result_for_a_row():
    frame = pd.DataFrame(COLUMNS)
    assert flowjit.assign("let y = x", frame[:0]).shape == (0, 5)
    with pytest.raises(flowjit.UsageError, match="write `each`"):
        flowjit.assign("window global s = sum(x)", frame)
    with pytest.raises(flowjit.UsageError, match="row 3 has several results"):
        flowjit.assign("from a | join a on x == a.x", frame)
