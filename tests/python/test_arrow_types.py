"""What pandas, Polars, pyarrow and DuckDB really produce goes in unchanged in meaning."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import flowjit

NOON = datetime(2024, 7, 1, 12, tzinfo=UTC)
BEFORE_1970 = datetime(1969, 12, 31, 23, 59, 59, tzinfo=UTC)
TEXTS = ["", "short", "a text too long to stay inside a view", "金额"]
MONEY = [Decimal("-1.25"), Decimal("9999.99")]


def run(array, query="select x"):
    return flowjit.run(query, pa.table({"x": array}))[0].to_pylist()


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (pa.bool_(), [True, False, False]),
        *[(kind, [-128, 127]) for kind in (pa.int8(), pa.int16(), pa.int32(), pa.int64())],
        (pa.uint8(), [0, 255]),
        (pa.uint16(), [65535]),
        (pa.uint32(), [2**32 - 1]),
        (pa.uint64(), [2**63 - 1]),
        (pa.float16(), [-1.5, 2.0**-24, float("inf")]),
        (pa.float32(), [0.25, -3.0]),
        (pa.float64(), [0.1, 1e300]),
        *[
            (kind(9, 2), MONEY)
            for kind in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256)
        ],
        (pa.decimal128(5, -2), [Decimal(1200)]),
        *[(kind, TEXTS) for kind in (pa.string(), pa.large_string(), pa.string_view())],
        (pa.dictionary(pa.int8(), pa.string()), TEXTS),
        (pa.dictionary(pa.uint32(), pa.float64()), [0.5, 2.0]),
        *[
            (pa.timestamp(unit, "Asia/Tokyo"), [NOON, BEFORE_1970])
            for unit in ("s", "ms", "us", "ns")
        ],
        *[(pa.duration(unit), [timedelta(seconds=-90)]) for unit in ("s", "ms", "us", "ns")],
    ],
    ids=str,
)
@pytest.mark.parametrize("nulls", [[], [None]], ids=["full", "nulls"])
def test_types_with_slices_and_chunks(kind, values, nulls):
    expected = (values + nulls) * 23
    array = pa.array(expected, kind)
    chunks = pa.chunked_array([array[:3], array[3:3], array[3:11], array[11:]])
    assert run(chunks, "rolling 1 y = last(x) | select y") == expected


def test_more_rows_than_a_slice():
    expected = [None if row == 40_001 else row for row in range(50_000)]
    assert run(pa.array([0, *expected], pa.int32())[1:], "select y = x + 0") == expected


def test_nulls_move_between_the_columns_of_large_batches():
    stream = flowjit.compile("select total = a + b")
    for null_in in ("a", "b", "ab", "", "a"):
        a = [None if "a" in null_in and row % 3 == 0 else row for row in range(1000)]
        b = [None if "b" in null_in and row % 5 == 0 else 7 * row for row in range(1000)]
        expected = [None if None in pair else sum(pair) for pair in zip(a, b, strict=True)]
        assert stream.push(pa.table({"a": a, "b": b}))["total"].to_pylist() == expected


def test_unaligned_buffers():
    buffer = pa.py_buffer(b"\0" + (7).to_bytes(8, "little") * 2)[1:]
    assert run(pa.Array.from_buffers(pa.int64(), 2, [None, buffer]), "select y = x + 0") == [7, 7]


def test_nested_structs_with_null_and_sliced_parents():
    rows = [{"a": {"b": 1}}, None, {"a": None}, {"a": {"b": 4}}, {"a": {"b": None}}]
    assert run(pa.array(rows)[1:], "select y = x.a.b + 0") == [None, None, 4, None]


def test_nanoseconds_round_down():
    assert run(pa.array([1999, -1], pa.timestamp("ns")), "select y = to_epoch(x, 1us)") == [1, -1]


def test_dates_and_naive_times_are_in_the_querys_zone():
    query = 'zone "Europe/Berlin" select y = string(x)'
    assert run([datetime(2024, 7, 1, 12)], query) == ["2024-07-01T12:00:00+02:00"]
    for kind in (pa.date32(), pa.date64()):
        assert run(pa.array([date(2024, 1, 1)], kind), query) == ["2024-01-01T00:00:00+01:00"]


def test_naive_times_come_back_naive():
    assert run([datetime(2024, 7, 1, 12)], 'zone "Asia/Tokyo" select y = x + 0s') == [
        datetime(2024, 7, 1, 12)
    ]


def test_new_times_are_in_the_querys_zone():
    table = pa.table({"ts": pa.array([NOON], pa.timestamp("s", "Asia/Tokyo"))})
    for prefix, zone in [("", "Asia/Tokyo"), ('zone "Europe/Berlin" ', "Europe/Berlin")]:
        result = flowjit.run(prefix + "let later = ts + 1s", table)
        assert [field.type.tz for field in result.schema] == ["Asia/Tokyo", zone]


def test_a_time_of_day_is_a_duration():
    assert run([time(1, 30)], "select y = x + 0s") == [timedelta(minutes=90)]


@pytest.mark.parametrize(
    ("values", "declared", "expected"),
    [
        (["2024-07-01 12:00:00", "", None], "time", [NOON, None, None]),
        ([0.1, 19.99, 1e20], "decimal(2)", [Decimal("0.1"), Decimal("19.99"), 10**20]),
        (pa.array([19.99], pa.float32()), "decimal(2)", [Decimal("19.99")]),
        ([1, None], "float", [1.0, None]),
        ([3.0, None], "int", [3, None]),
        ([7], "decimal(3)", [7]),
        (MONEY, "decimal(4)", MONEY),
        (MONEY, "float", [-1.25, 9999.99]),
        (pa.array([2**64 - 1], pa.uint64()), "decimal(0)", [2**64 - 1]),
        ([12], "string", ["12"]),
        ([1.5], "duration", [timedelta(seconds=1.5)]),
        ([0, 1], "bool", [False, True]),
        (pa.nulls(2), "int", [None, None]),
    ],
)
def test_converts_to_the_declared_type(values, declared, expected):
    assert run(values, f"input rows(x: {declared}) select x") == expected


@pytest.mark.parametrize(
    ("values", "declared", "words"),
    [
        ([1.0, 2.5], "int", "row 2 of rows: column x: 2.5 does not fit int"),
        ([0.125], "decimal(2)", r"input rows\(x: float\)"),
        (["soon"], "time", '"soon" does not fit time'),
        (pa.array([2**63], pa.uint64()), "int", "9223372036854775808"),
        (pa.array([2**62], pa.timestamp("s")), "time", "years 1 to 9999"),
        (pa.array([2**62], pa.timestamp("us")), "time", "years 1 to 9999"),
        (pa.array([10**50], pa.decimal256(60, 0)), "decimal(0)", "out of range"),
    ],
)
def test_a_value_that_does_not_fit_is_a_bad_row(values, declared, words):
    with pytest.raises(flowjit.DataError, match=words):
        run(values, f"input rows(x: {declared}) select x")


def test_a_column_that_cannot_be_read_matters_only_if_it_is_used():
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    table = pa.table({"x": [1], "tags": union})
    assert flowjit.run("select x", table).to_pylist() == [{"x": 1}]
    with pytest.raises(flowjit.QueryError, match="it holds unions"):
        flowjit.run("distinct tags", table)


def test_duckdb():
    relation = duckdb.sql(
        """select 2::hugeint as big, interval 2 day + interval 3 second as wait,
                  'b'::enum('a', 'b') as kind, 1.5 as price, {'y': 3::tinyint} as nested"""
    )
    assert flowjit.run(
        "select big, wait = wait + 0s, kind, price, nested.y", relation
    ).to_pylist() == [
        {"big": 2, "wait": timedelta(2, 3), "kind": "b", "price": Decimal("1.5"), "y": 3}
    ]


def test_polars():
    frame = pl.DataFrame(
        {"text": TEXTS, "kind": pl.Series(TEXTS, dtype=pl.Categorical), "ts": [NOON] * 4}
    )[1:]
    for given in (frame, frame.lazy()):
        assert flowjit.run("where true", given).rows() == frame.rows()


def test_polars_128_bit_integers_are_decimals():
    frame = pl.DataFrame({"x": pl.Series([2**100, None], dtype=pl.Int128)})
    assert flowjit.run("select y = x + 1", frame).rows() == [(2**100 + 1,), (None,)]
    with pytest.raises(flowjit.QueryError, match="more than 38 digits"):
        flowjit.run(
            "select y = x + 1", pl.DataFrame({"x": pl.Series([2**127 - 1], dtype=pl.Int128)})
        )
