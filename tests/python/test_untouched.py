"""A column that the query does not assign comes back as it went in."""

import enum
import weakref
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from kinds import MAKERS, WAYS, resumed, rows_of, streamed
from polars.testing import assert_frame_equal

import flowjit

TIMES = pd.to_datetime(["2040-07-01 12:00", "2024-03-31 02:30", None, "1999-01-01 00:00"])
SIZES = ["lo", "hi", None, "mid"]
ORDER = ["lo", "mid", "hi"]
IDS = [UUID(int=3), UUID(int=1), None, UUID(int=2)]

PANDAS_KEYS = {
    "int8": np.int8([4, 3, 2, 1]),
    "float32": np.float32([0.1, 2, np.nan, 4]),
    "Int16": pd.array([1, None, 3, 4], "Int16"),
    "Float32": pd.array([1, None, 3, 4], "Float32"),
    "boolean": pd.array([True, None, False, True]),
    "str": SIZES,
    "string": pd.array(SIZES, "string"),
    "object": pd.Series(SIZES, dtype=object),
    "backed": pd.array([1, None, 3, 4], "int32[pyarrow]"),
    "ordered": pd.Categorical(SIZES, [*ORDER, "unused"], ordered=True),
    "numbered": pd.Categorical([3, 1, 2, 1]),
    "bins": pd.cut([1, 7, 99, 2], [0, 5, 10]),
    "zoned": TIMES.tz_localize("Asia/Tokyo").as_unit("s"),
    "nanos": pd.to_datetime([1, 2, 3, 1_700_000_000_000_000_001]),
    "days": [date(2024, 1, 1), None, date(2040, 7, 1), date(1, 1, 2)],
    "spans": pd.to_timedelta([1, 2, None, 4], "s").as_unit("ms"),
    "months": pd.period_range("2024-01", periods=4, freq="M"),
    "money": [Decimal("1.50"), None, Decimal("2.25"), Decimal("-3.00")],
    "ids": IDS,
}
PANDAS_OTHERS = {
    "naive": TIMES,
    "uint64": np.uint64([2**64 - 1, 0, 1, 2]),
    "lists": [["a"], [], None, [1, [2]]],
    "arrays": [np.arange(2), np.arange(3.0), None, np.arange(0)],
    "objects": [{"a": 1, "b": {"c": (1, 2)}}, None, {}, {"a": "x"}],
    "mixed": [1, "a", 2.5, b"\xff"],
    "huge": [2**200, 1, None, -(2**70)],
    "complex": np.array([1j, 2, 3, 4]),
    "intervals": pd.interval_range(0, 4),
    "sparse": pd.arrays.SparseArray([0, 1, 0, 2]),
    "surrogates": pd.Series(["\ud800", "a", None, "b"], dtype=object),
    "backed lists": pd.array([[1], None, [], [2]], pd.ArrowDtype(pa.list_(pa.int8()))),
    "none": [None] * 4,
}
ARROW_KEYS = {
    "uint8": pa.array([1, None, 3, 4], pa.uint8()),
    "float32": pa.array([0.1, None, 3, 4], pa.float32()),
    "string": pa.array(SIZES),
    "view": pa.array(SIZES, pa.string_view()),
    "dictionary": pa.array(SIZES).dictionary_encode(),
    "decimal": pa.array(PANDAS_KEYS["money"], pa.decimal64(9, 2)),
    "date": pa.array(PANDAS_KEYS["days"]),
    "zoned": pa.array(PANDAS_KEYS["zoned"]),
    "time": pa.array([time(1), None, time(2), time(23, 59)], pa.time32("s")),
    "bool8": pa.array([1, 0, None, 1], pa.int8()).cast(pa.bool8()),
    "uuid": pa.array([each and each.bytes for each in IDS], pa.uuid()),
    "json": pa.array(["1", "{}", None, "[]"], pa.json_()),
    "period": pa.array(PANDAS_KEYS["months"]),
}
ARROW_OTHERS = {
    "nan": pa.array([float("inf"), None, -0.0, 1]),
    "nanos": pa.array([1, 2, None, 3], pa.timestamp("ns", "+05:30")),
    "far": pa.array([2**40, 0, None, 1], pa.duration("s")),
    "months": pa.array([(1, 2, 3), None, (0, 0, 0), (0, 1, 0)], pa.month_day_nano_interval()),
    "bytes": pa.array([b"\xff", b"", None, b"a"]),
    "struct": pa.array([{"a": 1, "b": [2]}, None, {"a": None, "b": None}, {"a": 4, "b": []}]),
    "map": pa.array([[("a", 1)], None, [], [("b", 2)]], pa.map_(pa.string(), pa.int8())),
    "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(16.0).reshape(4, 2, 2)),
    "runs": pa.RunEndEncodedArray.from_arrays([3, 4], ["a", "b"]),
    "none": pa.nulls(4),
}
POLARS_KEYS = {
    "int8": pl.Series([1, None, 3, 4], dtype=pl.Int8),
    "enum": pl.Series(SIZES, dtype=pl.Enum(ORDER)),
    "categorical": pl.Series(SIZES, dtype=pl.Categorical),
    "date": pl.Series(PANDAS_KEYS["days"]),
    "zoned": pl.Series(PANDAS_KEYS["zoned"].as_unit("ms")),
    "wide": pl.Series([2**100, None, 1, 2], dtype=pl.Int128),
}
POLARS_OTHERS = {
    "widest": pl.Series([2**127 - 1, None, 1, 2], dtype=pl.Int128),
    "nanos": pl.Series([1, 2, None, 3]).cast(pl.Datetime("ns")),
    "array": pl.Series([[1, 2]] * 4, dtype=pl.Array(pl.Int8, 2)),
    "struct": pl.Series([{"a": 1}, None, {"a": None}, {"a": 4}]),
    "lists": pl.Series([["a"], None, [], ["b"]]),
}
X = [2, 4, 1, 3]
ZONE = 'zone "Europe/Berlin" '
QUERIES = {
    "rolling 2 y = sum(x)": [0, 1, 2, 3],
    "where x > 1": [0, 1, 3],
    "sort by x": [2, 0, 3, 1],
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("query", QUERIES)
def test_pandas(query, way):
    frame = pd.DataFrame({"x": X} | PANDAS_KEYS | PANDAS_OTHERS)
    result = way(ZONE + query, frame).drop(columns="y", errors="ignore")
    pd.testing.assert_frame_equal(result, frame.iloc[QUERIES[query]])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("query", QUERIES)
def test_pyarrow(query, way):
    table = pa.table({"x": X} | ARROW_KEYS | ARROW_OTHERS)
    result = way(ZONE + query, table).select(table.column_names)
    assert result.schema == table.schema
    assert result.to_pylist() == [table.to_pylist()[row] for row in QUERIES[query]]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("query", QUERIES)
def test_polars(query, way):
    frame = pl.DataFrame({"x": X} | POLARS_KEYS | POLARS_OTHERS)
    assert_frame_equal(way(ZONE + query, frame).select(frame.columns), frame[QUERIES[query]])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("query", QUERIES)
def test_dicts(query, way):
    noon = datetime(2024, 7, 1, 12)
    columns = {
        "x": X,
        "numbers": [1, 2.5, 2**53 + 1, Decimal("1.10")],
        "times": [noon, noon.date(), noon.replace(tzinfo=ZoneInfo("Asia/Tokyo")), "soon"],
        "offsets": [noon.replace(tzinfo=timezone(timedelta(hours=each))) for each in (1, 2, -3, 1)],
        "nested": PANDAS_OTHERS["objects"],
        "others": [None, {1, 2}, np.float32(0.1), pd.Timestamp(1)],
        7: [True, 1, "1", None],
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    result = [{name: row[name] for name in columns} for row in way(ZONE + query, rows)]
    assert repr(result) == repr([rows[row] for row in QUERIES[query]])


@pytest.mark.parametrize("query", ["where x % 2 == 1", "sort by x | where x % 2 == 1"])
def test_a_table_that_is_read_in_parts(query):
    columns = {name: ARROW_OTHERS[name].take([0, 1, 2, 3] * 2000) for name in ("struct", "map")}
    table = pa.table({"x": range(8000)} | columns)
    assert flowjit.run(query, table.to_reader(max_chunksize=300)) == table.take(
        list(range(1, 8000, 2))
    )
    assert flowjit.run("limit 1500", table.to_reader(max_chunksize=300)) == table[:1500]


KEYED = ZONE + "key by k | window global x = min(x) | sort by x"


@pytest.mark.parametrize("way", [flowjit.run, resumed])
@pytest.mark.parametrize("name", PANDAS_KEYS)
def test_pandas_keys(name, way):
    frame = pd.DataFrame({"k": PANDAS_KEYS[name], "x": range(4)})
    expected = frame.drop_duplicates("k").reset_index(drop=True)
    pd.testing.assert_frame_equal(way(KEYED, frame), expected)


@pytest.mark.parametrize("name", ARROW_KEYS)
def test_pyarrow_keys(name):
    table = pa.table({"k": ARROW_KEYS[name], "x": range(4)})[:3]
    result = flowjit.run(KEYED, table)
    assert (result.schema, result.to_pylist()) == (table.schema, table.to_pylist())


@pytest.mark.parametrize("name", POLARS_KEYS)
def test_polars_keys(name):
    frame = pl.DataFrame({"k": POLARS_KEYS[name], "x": range(4)})
    assert_frame_equal(flowjit.run(KEYED, frame), frame)


@pytest.mark.parametrize("keys", [IDS, PANDAS_KEYS["days"], [2**53 + 1, 2**53, 0.1, None]])
def test_keys_of_dicts(keys):
    rows = [{"k": key, "x": x} for x, key in enumerate(keys)]
    assert repr(flowjit.run(KEYED, rows)) == repr(rows)


@pytest.mark.parametrize("way", WAYS)
def test_names_are_the_frames(way):
    frame = pd.DataFrame({"Close": [1, 2], 0: [3, 4], (1, "a"): [5, 6]}).rename_axis(columns="n")
    pd.testing.assert_frame_equal(way("where close > 0 and `0` > 0", frame), frame)
    result = way("select CLOSE, `0`, open = close", frame)
    assert list(result) == ["Close", 0, "open"]
    assert list(way("key by close | window global count()", frame)) == ["Close", "count"]
    joined = way("from a | join a on close == a.close | select a.close", frame)
    assert list(joined) == ["a_Close"]


@pytest.mark.parametrize("way", [flowjit.run, streamed])
@pytest.mark.parametrize("kind", MAKERS)
def test_an_object_stays_whole_when_a_field_is_read(kind, way):
    rows = [
        {"bid": {"price": 2, "at": {"venue": "x"}}},
        {"bid": {"price": 1, "at": {"venue": "y"}}},
    ]
    table = pa.Table.from_pylist(rows)
    assert rows_of(way("sort by bid.price", MAKERS[kind](table))) == rows[::-1]
    result = way("where bid.price > 1 | select bid, bid.at.venue", MAKERS[kind](table))
    assert rows_of(result) == [rows[0] | {"venue": "x"}]
    with pytest.raises(flowjit.QueryError, match="such as `.price`"):
        way("where bid > 1", MAKERS[kind](table))


def ordered_sizes(kind):
    sizes = ["mid", "hi", None, "lo"]
    if kind == "polars":
        return pl.DataFrame({"size": pl.Series(sizes, dtype=pl.Enum(ORDER)), "id": range(4)})
    frame = pd.DataFrame({"size": pd.Categorical(sizes, ORDER, ordered=True), "id": range(4)})
    if kind == "duckdb":
        return duckdb.connect().from_df(frame)
    return frame if kind == "pandas" else pa.table(frame)


OWN = """aggregate greatest(x: string) {
  state best: string
  on element { if best is null or x > best { best = x } }
  result best
}"""


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", ["pandas", "polars", "pyarrow", "duckdb"])
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("window global y = max(size)", ["hi"]),
        ("window global y = arg_min(id, size)", [3]),
        ("rolling 2 min_rows 1 y = min(size)", ["mid", "mid", "hi", "lo"]),
        ('where size >= "mid" | select y = id', [0, 1]),
        ('select y = max(size, "mid")', ["mid", "hi", None, "mid"]),
        ("rolling all y = size > previous(size)", [None, True, None, None]),
        ("sort by size | select y = id", [3, 0, 1, 2]),
        ('let s = size ?? "lo" | top 1 by s desc | select y = id', [1]),
        ("key by size | window global y = min(id) | sort by size desc", [1, 0, 3, 2]),
        (OWN + " window global y = greatest(size)", ["hi"]),
    ],
)
def test_ordered_categories(query, expected, kind, way):
    assert [row["y"] for row in rows_of(way(query, ordered_sizes(kind)))] == expected


def test_categories_that_cannot_be_ordered():
    frame = ordered_sizes("pandas")
    with pytest.raises(flowjit.QueryError, match='"huge" is not one of the ordered categories'):
        flowjit.run('where size < "huge"', frame)
    frame["other"] = frame["size"].cat.reorder_categories(ORDER[::-1])
    with pytest.raises(flowjit.QueryError, match="different ordered categories"):
        flowjit.run("where size < other", frame)
    stream = flowjit.compile("rolling all m = max(size)")
    stream.push(frame)
    with pytest.raises(flowjit.DataError, match='"huge" is not one of'):
        stream.push({"size": "huge"})
    with pytest.raises(flowjit.UsageError, match="not in the order that they were"):
        stream.push(frame.assign(size=frame["other"]))


def test_bins_and_numbers_order_as_their_categories_do():
    frame = pd.DataFrame({"bin": pd.cut([7, 20, 1], [0, 5, 10, 50])})
    frame["grade"] = pd.Categorical([1, 2, 3], [3, 1, 2], ordered=True)
    for name in frame:
        assert list(flowjit.run(f"sort by {name}", frame).index) == [2, 0, 1]


class Color(enum.Enum):
    RED = object()


class Payload:
    pass


def test_objects_of_any_class_pass():
    row = {"x": 1.5, "color": Color.RED, "payload": Payload(), "call": lambda: 0}
    assert flowjit.run("sort by x", [row]) == flowjit.compile("where x > 0").push(row) == [row]
    stream = flowjit.compile("sort by x")
    stream.push({"x": 1, "zone": UTC})
    with pytest.raises(flowjit.UsageError, match="cannot hold a timezone"):
        stream.snapshot()
    assert stream.finish() == [{"x": 1, "zone": UTC}]


@pytest.mark.parametrize("query", ["where x > 0", "top 1 by x"])
def test_a_stream_keeps_only_the_rows_that_its_query_holds(query):
    stream, sizes = flowjit.compile(query), []
    for turn in range(3):
        values = np.arange(2000.0) + turn
        alive = weakref.ref(values)
        stream.push(pd.DataFrame({"x": values, "tags": [[turn]] * 2000}, copy=False))
        del values
        assert alive() is None
        sizes.append(len(stream.snapshot()))
    assert sizes[0] == sizes[2] < 5000


def test_categories_that_change_between_pushes_lose_no_value():
    stream = flowjit.compile("sort by x")
    stream.push(pd.DataFrame({"x": [2], "kind": pd.Categorical(["a"])}))
    stream.push(pd.DataFrame({"x": [1], "kind": pd.Categorical(["b"])}))
    assert stream.finish()["kind"].tolist() == ["b", "a"]
