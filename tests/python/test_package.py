import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import flowjit

ROLLING = "rolling 2 total = sum(value)"
COUNTING = "time ts lag 0s | window tumble 10s count() | select count"
VALUES = {"value": [1, 2, 3]}


def at(seconds):
    return datetime.fromtimestamp(seconds, UTC)


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame(VALUES),
        pl.DataFrame(VALUES),
        pa.table(VALUES),
        pa.record_batch(VALUES),
        [{"value": value} for value in VALUES["value"]],
    ],
    ids=lambda data: type(data).__module__,
)
def test_gives_the_kind_that_it_takes(data):
    result = flowjit.run(ROLLING, data)
    assert type(result) is type(data)
    table = pa.Table.from_pylist(result) if isinstance(result, list) else pa.table(result)
    assert table.to_pydict() == {"value": [1, 2, 3], "total": [None, 3, 5]}


def test_a_parquet_file_streams(tmp_path):
    pq.write_table(pa.table(VALUES), tmp_path / "values.parquet")
    file = pq.ParquetFile(tmp_path / "values.parquet")
    reader = pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches(batch_size=1))
    assert flowjit.run(ROLLING, reader)["total"].to_pylist() == [None, 3, 5]


def test_no_rows():
    assert list(flowjit.run(ROLLING, pd.DataFrame(VALUES)[:0]).columns) == ["value", "total"]
    assert flowjit.run(ROLLING, []) == []
    assert flowjit.compile(ROLLING).finish() == []


def test_nan_is_null_only_in_pandas():
    values = {"value": [1.0, float("nan")]}
    query = "window global n = count(value)"
    assert flowjit.run(query, pd.DataFrame(values))["n"][0] == 1
    assert flowjit.run(query, pl.DataFrame(values))["n"][0] == 2


def test_ints_with_nulls_stay_exact_in_pandas():
    result = flowjit.run(ROLLING, pd.DataFrame({"value": [2**60, 1]}))
    assert result["total"].tolist() == [pd.NA, 2**60 + 1]


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7, 3, 5]),
        pd.Index(["a", "b", "c"], name="letter"),
        pd.date_range("2024-01-01", periods=3, unit="us"),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["letter", None]),
    ],
)
def test_a_pandas_index_stays_with_its_rows(index):
    result = flowjit.run(ROLLING + " | where value > 1", pd.DataFrame(VALUES, index))
    assert list(result.columns) == ["value", "total"]
    assert (list(result.index), result.index.names) == (list(index[1:]), index.names)


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-01-01", periods=3, freq="1ns", tz="Asia/Tokyo"),
        pd.period_range("2024-01", periods=3, freq="M", name="month"),
        pd.CategoricalIndex(list("aab")),
    ],
)
def test_a_result_lines_up_with_its_frame(index):
    frame = pd.DataFrame(VALUES, index)
    frame["total"] = flowjit.run(ROLLING, frame)["total"]
    assert frame["total"].tolist() == [pd.NA, 3, 5]


def test_a_pandas_index_can_be_the_time():
    frame = pd.DataFrame(VALUES, pd.date_range("2024-01-01", periods=3, freq="12h"))
    result = flowjit.run("time index | window tumble 1d total = sum(value)", frame)
    assert result["total"].tolist() == [3, 3]
    assert result["window_start"][1] == pd.Timestamp("2024-01-02")


def test_pandas_periods_and_missing_values():
    frame = pd.DataFrame({"month": pd.period_range("2024-02", periods=1, freq="M")})
    assert flowjit.run("select t = month + 0s", frame)["t"][0] == pd.Timestamp("2024-02-01")
    assert flowjit.run("select a, b", [{"a": pd.NA, "b": pd.NaT}]) == [{"a": None, "b": None}]


def test_a_mixed_pandas_column_matters_only_if_it_is_used():
    frame = pd.DataFrame({"value": [1, 2], "mixed": [1, "a"]})
    assert flowjit.run("select value", frame)["value"].tolist() == [1, 2]
    with pytest.raises(flowjit.DataError, match="row 2: column mixed"):
        flowjit.run("where mixed > 0", frame)


def test_a_mixed_field_of_rows_matters_only_if_it_is_used():
    rows = [{"value": 1, "mixed": 1}, {"value": 2, "mixed": "a"}]
    assert flowjit.run("select value", rows) == [{"value": 1}, {"value": 2}]
    stream = flowjit.compile("where mixed > 0")
    stream.push(rows[0])
    with pytest.raises(flowjit.DataError, match="row 3: column mixed"):
        stream.push(rows)


def test_pandas_bins_and_sparse_columns():
    frame = pd.DataFrame({"value": pd.arrays.SparseArray([1, 0, 7])})
    frame["bin"] = pd.cut([1, 0, 7], [0, 5, 10])
    frame["month"] = pd.Categorical(pd.period_range("2024-02", periods=3, freq="M"))
    assert flowjit.run(ROLLING, frame)["total"].tolist() == [pd.NA, 1, 7]
    result = flowjit.run("where value > 0 | let bin = trim(bin), month = month + 0s", frame)
    assert result["bin"].tolist() == ["(0, 5]", "(5, 10]"]
    assert result["month"].tolist() == [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-04-01")]


@pytest.mark.parametrize("data", [pd.DataFrame(index=range(3)), [{}, {}, {}]])
def test_rows_with_no_columns_still_count(data):
    result = flowjit.run("window global count()", data)
    assert pd.DataFrame(result)["count"].tolist() == [3]


def test_columns_of_one_name_are_kept_apart():
    frame = pd.DataFrame([[1, 2, 3]], columns=["value", "a", "a"])
    assert flowjit.run("where value > 0", frame).equals(frame)
    with pytest.raises(flowjit.QueryError, match="`a`"):
        flowjit.run("select a", frame)


def test_wrong_arguments_are_named():
    stream = flowjit.compile(ROLLING, memory_limit=1e9)
    with pytest.raises(TypeError, match="a time is a datetime"):
        stream.advance(watermark=5)
    with pytest.raises(TypeError, match="bytes"):
        stream.restore(5)
    with pytest.raises(flowjit.UsageError, match="param name is None"):
        flowjit.compile("param name: string select name", params={"name": None})


def test_files_imports_and_params(tmp_path):
    (tmp_path / "lib.flow").write_text("fn twice(x: int) = 2 * x")
    (tmp_path / "query.flow").write_text(
        'import "lib.flow" param n: int param d: duration param on: bool param t: time\n'
        "where on | select y = twice(value) + n, until = t + d"
    )
    params = {"n": 1, "d": timedelta(seconds=5), "on": True, "t": at(1)}
    result = flowjit.run(tmp_path / "query.flow", [{"value": 2}], params=params)
    assert result == [{"y": 5, "until": at(6)}]
    with pytest.raises(flowjit.UsageError, match="give Path"):
        flowjit.compile(str(tmp_path / "query.flow"))


def test_several_inputs_and_outputs():
    query = """
        table shops(id: int)
        from orders where amount < 0 into refunds
        from orders join shops on shop == shops.id | select region
    """
    orders = pl.DataFrame({"shop": [2, 1], "amount": [5, -1]})
    shops = pd.DataFrame({"id": [1, 2], "region": ["east", "west"]})
    result = flowjit.run(query, {"orders": orders, "shops": shops}, output=["", "refunds"])
    assert result[""].rows() == [("west",), ("east",)]
    assert result["refunds"].rows() == [(1, -1)]
    with pytest.raises(flowjit.UsageError, match="no data for the input shops"):
        flowjit.run(query, {"orders": orders})

    stream = flowjit.compile(query)
    assert stream.push({"shop": 1, "amount": 3}, "orders") == []
    stream.push([{"id": 1, "region": "east"}], "shops")
    assert stream.finish("shops") == [{"region": "east"}]


def test_errors_have_the_commands_message():
    with pytest.raises(flowjit.QueryError, match=r"(?s)1:7.*where valeu > 0.*value"):
        flowjit.run("where valeu > 0", pa.table(VALUES))
    with pytest.raises(flowjit.QueryError):
        flowjit.compile("window tumble")
    with pytest.raises(flowjit.DataError, match="overflow") as caught:
        flowjit.run("select y = value * 4611686018427387904", pa.table(VALUES))
    assert caught.value.row == 2
    with pytest.raises(TypeError, match="cannot read a bytes"):
        flowjit.run(ROLLING, b"value")
    with pytest.raises(TypeError, match="not a Table"):
        flowjit.run(pa.table(VALUES), ROLLING)
    with pytest.raises(flowjit.UsageError, match="cannot be read as a table"):
        flowjit.run(ROLLING, pa.chunked_array([[1]]))
    with pytest.raises(flowjit.MemoryLimitError, match="distinct value"):
        flowjit.run("distinct value", pa.table({"value": range(50_000)}), memory_limit=10_000)


def test_rejects():
    rejects = []
    table = pa.table({"x": ["1", "oops", "3"]})
    result = flowjit.run("input rows(x: int) select x", table, on_reject=rejects.append)
    assert result["x"].to_pylist() == [1, 3]
    assert [(each.input, each.row, "oops" in each.reason) for each in rejects] == [
        ("rows", 2, True)
    ]


def test_late_rows_warn_unless_sorted():
    rows = [{"ts": at(25)}, {"ts": at(5)}]
    with pytest.warns(flowjit.LateRowsWarning, match="1 late row.*lag 20s") as caught:
        assert flowjit.run(COUNTING, rows) == [{"count": 1}]
    assert caught[0].filename == __file__
    assert flowjit.run(COUNTING, rows, batch=True) == [{"count": 1}] * 2


def test_a_time_window_without_a_time_stage_warns():
    with pytest.warns(flowjit.ArrivalTimeWarning):
        flowjit.run("window tumble 1d count()", pa.table(VALUES))


def test_history_then_live_rows():
    stream = flowjit.compile(ROLLING)
    assert len(stream.push(pd.DataFrame(VALUES))) == 3
    assert stream.push({"value": 4, "extra": "ignored"}) == [{"value": 4, "total": 7}]
    assert stream.push({}) == [{"value": None, "total": None}]
    with pytest.raises(flowjit.DataError, match='"five" does not fit int'):
        stream.push({"value": "five"})
    with pytest.raises(flowjit.UsageError, match="no column value"):
        stream.push(pa.table({"other": [1]}))
    assert (stream.stats.rows_in, stream.stats.rows_out) == (6, 5)
    stream.finish()
    with pytest.raises(flowjit.UsageError, match="finished"):
        stream.push({"value": 1})


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo"])
def test_rows_one_at_a_time_give_what_a_list_gives(zone):
    first = {"b": True, "i": 1, "f": 0.5, "s": "a", "utc": at(1), "local": datetime(2024, 7, 1)}
    first |= {"d": Decimal("1.5"), "wait": timedelta(1), "a": {"b": 1}}
    changes = [{"b": False, "i": -(2**63), "f": 2, "s": "金\0额", "utc": at(-0.5)}, {"s": ""}]
    rows = [first | change for change in [{}, *changes, dict.fromkeys(first), {"f": float("inf")}]]
    for columns in ("b, i, f, s, utc, local", "i, d, wait", "i, a.b"):
        query = f'zone "{zone}" select {columns}'
        stream = flowjit.compile(query)
        assert [stream.push(row)[0] for row in rows] == flowjit.run(query, rows)


def test_advancing_time():
    stream = flowjit.compile(COUNTING)
    assert stream.push({"ts": at(1)}) == []
    assert stream.advance(watermark=at(10)) == [{"count": 1}]

    stream = flowjit.compile("window tumble 10s count() | select count", manual_clock=True)
    stream.advance(at(1003))
    stream.push({"value": 1})
    assert stream.next_deadline == at(1010)
    assert stream.advance(at(1010)) == [{"count": 1}]


def test_snapshot_and_restore():
    stream = flowjit.compile(ROLLING)
    stream.push({"value": 1})
    snapshot = stream.snapshot()

    resumed = flowjit.compile(ROLLING)
    with pytest.raises(flowjit.SnapshotError, match="damaged"):
        resumed.restore(snapshot[:-1])
    resumed.restore(snapshot)
    assert resumed.push({"value": 2}) == [{"value": 2, "total": 3}]
    with pytest.raises(flowjit.SnapshotError, match="different query"):
        flowjit.compile("rolling 3 total = sum(value)").restore(snapshot)


def test_threads_can_share_a_stream():
    stream = flowjit.compile("window global count()")
    threads = [
        threading.Thread(target=lambda: [stream.push({"x": 1}) for _ in range(100)])
        for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert stream.finish() == [{"count": 300}]


@pytest.mark.parametrize("modules", ["numba, flowjit", "flowjit, numba"])
def test_beside_numbas_llvm(modules):
    script = f"""
import {modules}
for step in (1, 2):
    value = numba.njit(lambda x: x * 10)(step)
    print(flowjit.run("select y = x + 1", [{{"x": value}}])[0]["y"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "11\n21\n"
