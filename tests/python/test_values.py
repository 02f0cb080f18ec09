"""Each value keeps its meaning: zones, nulls, mixed types, text and nanoseconds."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from kinds import MAKERS, WAYS, rows_of, streamed

import flowjit

NEW_YORK = ZoneInfo("America/New_York")
NANOS = 1_700_000_000_000_000_000


def one_by_one(query, rows, **options):
    stream = flowjit.compile(query, **options)
    return [result for row in rows for result in stream.push(row)] + stream.finish()


def column(query, values, way=flowjit.run):
    return [row["y"] for row in way(query, [{"x": value} for value in values])]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", set(MAKERS) - {"duckdb"})
def test_the_zone_is_the_time_columns(kind, way):
    times = [datetime(2024, 3, 7, hour, tzinfo=NEW_YORK) for hour in (18, 20)]
    table = pa.table({"other": pa.array(times, pa.timestamp("us", "Asia/Tokyo")), "t": times})
    query = 'time t | where other > "2024-01-01" | window tumble 1d n = count()'
    (day,) = rows_of(way(query, MAKERS[kind](table)))
    assert (str(day["window_start"]), day["n"]) == ("2024-03-07 00:00:00-05:00", 2)
    assert len(way('zone "UTC" ' + query, MAKERS[kind](table))) == 2
    assert [row["h"] for row in rows_of(way("select h = hour(t)", MAKERS[kind](table)))] == [18, 20]


def test_a_declared_time_gives_its_zone_when_it_comes():
    stream = flowjit.compile("input rows(t: time) select h = hour(t)")
    stream.snapshot()
    assert stream.push({"t": datetime(2024, 3, 7, 18, tzinfo=NEW_YORK)}) == [{"h": 18}]


def test_a_param_is_read_in_that_zone():
    rows = [{"t": datetime(2024, 3, 7, hour, tzinfo=NEW_YORK)} for hour in (18, 20)]
    params = {"until": np.datetime64("2024-03-07T19")}
    assert flowjit.run("param until: time where t < until", rows, params=params) == rows[:1]


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("zone", ["Europe/Berlin", "+05:30", "-08"])
def test_times_without_a_zone_come_back_so_in_any_year(kind, zone):
    times = [datetime(year, 7, 1, 12) for year in (1950, 2024, 2040, 2200)]
    result = flowjit.run(f'zone "{zone}" select y = x + 1h', MAKERS[kind](pa.table({"x": times})))
    assert [row["y"] for row in rows_of(result)] == [time.replace(hour=13) for time in times]


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("zone", ["+05:30", "+0530"])
def test_a_zone_that_is_an_offset(kind, zone):
    table = pa.table({"x": [datetime(2024, 7, 1, 20, tzinfo=UTC)]})
    (row,) = rows_of(flowjit.run(f'zone "{zone}" select y = floor(x, 1d)', MAKERS[kind](table)))
    assert row["y"] == datetime(2024, 7, 1, 18, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "watermark", [datetime(2024, 1, 2), np.datetime64("2024-01-02"), pd.Timestamp("2024-01-02")]
)
def test_advancing_in_a_zone_that_is_an_offset(watermark):
    stream = flowjit.compile('zone "+05:30" time t | window tumble 1d n = count() | select n')
    stream.push({"t": np.datetime64("2024-01-01T12:00")})
    assert stream.advance(watermark=datetime(2024, 1, 1, 23, 59)) == []
    assert stream.advance(watermark=watermark) == [{"n": 1}]


def test_the_hour_that_a_clock_shows_twice():
    query = 'zone "Europe/Berlin" select y = to_epoch(x, 1m) % 1440'
    times = [datetime(2024, 10, 27, 2, minute) for minute in (0, 45, 0, 45)]
    assert column(query, times) == [0, 45, 60, 105]
    # A stream cannot know that later rows will settle its first ones.
    with pytest.warns(flowjit.LocalTimeWarning):
        assert column(query, times, one_by_one) == [0, 45, 60, 105]
    with pytest.warns(flowjit.LocalTimeWarning) as caught:
        assert column(query, times[:1]) == [0]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("way", [flowjit.run, one_by_one])
@pytest.mark.parametrize("null", [float("nan"), np.float32("nan"), pd.NA, pd.NaT, Decimal("NaN")])
def test_nan_in_a_dict_is_null(null, way):
    assert column("rolling all y = sum(x)", [null, 1, null, 3], way) == [None, 1, 1, 4]
    assert column("select y = x", [null, "a", null], way) == [None, "a", None]
    assert column('select y = x ?? "b"', ["a", null], way) == ["a", "b"]


@pytest.mark.parametrize("dtype", ["float64", "Float64", "double[pyarrow]", "float[pyarrow]"])
def test_nan_in_any_pandas_column_is_null(dtype):
    values = pa.array([1, float("nan"), None], pa.float32() if "float[" in dtype else pa.float64())
    series = pd.Series(pd.arrays.ArrowExtensionArray(values))
    frame = (series if "pyarrow" in dtype else series.astype(dtype)).to_frame("x")
    assert rows_of(flowjit.run("window global n = count(x), s = sum(x)", frame)) == [
        {"n": 1, "s": 1}
    ]


@pytest.mark.parametrize("way", [flowjit.run, one_by_one])
def test_times_of_every_class_in_one_column(way):
    times = [
        date(2024, 1, 1),
        datetime(2024, 1, 1, 13, 30),
        datetime(2024, 1, 1, 13, tzinfo=UTC),
        pd.Timestamp("2024-01-01 13:00", tz=NEW_YORK),
        datetime(2024, 1, 1, 13, tzinfo=timezone(timedelta(hours=-1))),
        np.datetime64("2024-01-01T05"),
        np.datetime64("2024-02"),
        pd.Period("2024-01-01 07:00", "h"),
        "2024-01-01 09:00",
    ]
    hours = column('zone "Asia/Tokyo" select y = hour(x)', times, way)
    assert hours == [0, 13, 22, 3, 23, 5, 0, 7, 9]


@pytest.mark.parametrize("way", [flowjit.run, one_by_one])
def test_numbers_of_every_class_in_one_column(way):
    assert column("rolling all y = sum(x)", [10, np.int8(1), 2.5, "3"], way) == [10, 11, 13.5, 16.5]
    large = [2**53 + 1, 0.5, 2**53]
    assert column("window global y = count_distinct(x)", large, way) == [3]
    assert column(f"select y = x == {2**53 + 1}", large, way) == [True, False, False]
    money = [1, Decimal("0.1"), Decimal("0.25")]
    assert column("window global y = sum(x)", money, way) == [Decimal("1.35")]
    spans = [timedelta(1), np.timedelta64(2, "h"), pd.Timedelta("-3s")]
    assert column("select y = x / 1s", spans, way) == [86_400, 7200, -3]


@pytest.mark.parametrize("way", [flowjit.run, one_by_one])
@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([1, 2, "1"], r"'1' does not fit int; `input rows\(x: string\)`"),
        (["1", "a", 1], "1 does not fit string"),
        ([1, 2, True], "True does not fit int"),
        ([1, 2, [1]], r"\[1\] does not fit int"),
        (["a", "b", "\ud800"], "does not fit string"),
    ],
)
def test_a_value_of_another_type_is_a_bad_row(values, words, way):
    with pytest.raises(flowjit.DataError, match=f"(?s)row 3: column x: .*{words}"):
        column("distinct x | select y = x", values, way)
    rejects = []
    rows = [{"x": value} for value in values]
    assert way("distinct x", rows, on_reject=rejects.append) == rows[:2]
    assert [each.row for each in rejects] == [3]


@pytest.mark.parametrize("way", [flowjit.run, streamed])
@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize(
    ("texts", "greatest"),
    [
        (["9.5", "n/a", "100.25", "20"], 100.25),
        (["n/a", "", "9", "10"], 10),
        (["2024-01-01T10:00+09:00", "2024-01-01T02:00Z"], datetime(2024, 1, 1, 2, tzinfo=UTC)),
        (["pear", "apple", "n/a", "10"], "pear"),
        (["09", "010"], "09"),
    ],
)
def test_text_is_ordered_as_what_it_holds(texts, greatest, kind, way):
    data = MAKERS[kind](pa.table({"x": texts}))
    assert rows_of(way("window global y = max(x)", data)) == [{"y": greatest}]


@pytest.mark.parametrize("way", [flowjit.run, one_by_one])
@pytest.mark.parametrize(
    "keys",
    [
        ["9", "10"],
        ["9.50", "10.00"],
        ["9.5", "10"],
        ["2024-01-01", "2040-07-01"],
        ["2024-01-01T09:00Z", "2024-01-01T10:00Z"],
    ],
)
def test_keys_that_are_ordered_as_numbers_or_times_stay_text(keys, way):
    query = 'zone "Asia/Tokyo" key by x | window global count() | sort by x | select y = x'
    assert column(query, keys[::-1], way) == keys


def test_a_later_frame_can_widen_a_type():
    stream = flowjit.compile("rolling all s = sum(x)")
    stream.push(pd.DataFrame({"x": [1, 2]}))
    assert stream.push(pd.DataFrame({"x": [0.5, np.nan]}))["s"].tolist() == [3.5, 3.5]


def test_numbers_widen_in_a_union():
    inputs = {"a": pd.DataFrame({"x": np.int8([1])}), "b": pd.DataFrame({"x": [0.5]})}
    result = flowjit.run("from a | union b", inputs)["x"]
    assert (result.dtype, result.tolist()) == ("float64", [1, 0.5])


def test_ordered_text_that_does_not_fit():
    assert column("sort by x | select y = x", ["10", "9"]) == ["9", "10"]
    assert column("input rows(x: string) window global y = max(x)", ["10", "9"]) == ["9"]
    with pytest.raises(flowjit.DataError, match='row 2: column x: "oops" does not fit'):
        column("window global y = max(x)", ["9.5", "oops", "100.25"])
    with pytest.raises(flowjit.QueryError, match=r"(?s)needs it as text.*float\(x\).*x: string"):
        column("sort by x | select y = upper(x)", ["10", "9"])
    with pytest.raises(flowjit.QueryError, match="two spellings"):
        column("distinct x | sort by x | select y = x", ["3.1", "3.10"])


@pytest.mark.parametrize(
    "values", [[9.5, 100.25], [9, 10], ["9", "10"], ["a", "b"], [date(999, 1, 1), date(2024, 1, 1)]]
)
def test_a_column_that_starts_with_nulls(values):
    assert column("sort by x desc | select y = x", [None, *values], one_by_one) == [
        *values[::-1],
        None,
    ]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([NANOS, NANOS + 1], pa.timestamp("ns")),
        pa.array([NANOS, NANOS + 1], pa.timestamp("ns", "Asia/Tokyo")).dictionary_encode(),
        pa.array([NANOS, NANOS + 1]),
        pa.array([Decimal(NANOS + each).scaleb(-9) for each in (0, 1)]),
        pa.array(["2023-11-14T22:13:20Z", "2023-11-14T22:13:20.000000001Z"]),
    ],
    ids=lambda values: str(values.type),
)
@pytest.mark.parametrize("way", [flowjit.run, streamed])
@pytest.mark.parametrize("kind", ["pandas", "polars", "pyarrow", "dicts"])
def test_nanoseconds_anywhere_count(kind, way, values):
    table = pa.table({"t": values.take([0] * (5000 if way is flowjit.run else 3) + [1])})
    query = "time t | window global y = (max(row_time()) - min(row_time())) / tick"
    assert rows_of(way(query, MAKERS[kind](table))) == [{"y": 1}]


def test_nanoseconds_of_other_kinds():
    times = [np.datetime64(NANOS, "ns"), np.datetime64(NANOS + 1, "ns")]
    assert column("window global y = count_distinct(x)", times, one_by_one) == [2]
    assert column("window global y = sum(x)", [pd.Timedelta(1)] * 2) == [pd.Timedelta(2)]
    rows = [{"t": pd.Timestamp(NANOS)}]
    for params in ({"at": times[1], "d": timedelta()}, {"at": times[0], "d": pd.Timedelta(1)}):
        query = "param at: time param d: duration where t < at + d"
        assert flowjit.run(query, rows, params=params) == rows
    frame = pd.DataFrame({"t": times})
    assert len(flowjit.run("time t | window tumble 1ns count()", frame)) == 2
    parts = pa.table({"t": pa.array(times).take([0] * 5000 + [1])}).to_reader(max_chunksize=500)
    assert rows_of(flowjit.run("window global n = count_distinct(t)", parts)) == [{"n": 2}]


def test_microseconds_stay_unless_a_time_that_is_read_is_finer():
    frame = pd.DataFrame({"t": pd.to_datetime([NANOS]), "unread": pd.to_datetime([1])})
    frame["seconds"] = 1_700_000_000.1234567
    for time in ("t", "seconds"):
        assert flowjit.run(f"time {time} | let step = tick", frame)["step"][0].value == 1000
    dropped = flowjit.run("precision us select y = unread + 0s", frame)
    assert dropped["y"][0] == pd.Timestamp(0)


def test_extension_types_are_read_as_what_they_mean():
    months = pa.array(pd.period_range("2024-02", periods=2, freq="M"))
    flags = pa.array([2, 0], pa.int8()).cast(pa.bool8())
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 2)))
    ids = pa.array([bytes(16)] * 2, pa.uuid())
    other = pa.array([1, 2]).cast(pa.opaque(pa.int64(), "money", "postgres"))
    table = pa.table({"m": months, "ok": flags, "id": ids, "tensor": tensors, "other": other})
    for data in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        result = flowjit.run("where ok | select y = month(m), z = substr(id, 1, 9)", data)
        assert rows_of(result) == [{"y": 2, "z": "00000000-"}]
    for name in ("tensor", "other"):
        with pytest.raises(flowjit.QueryError, match=f"`{name}` cannot be read.*extension"):
            flowjit.run(f"where {name} > 0", table)


@pytest.mark.parametrize("way", [flowjit.run, streamed])
def test_relations_of_one_connection(way):
    connection = duckdb.connect()
    sizes = {"a": 2_100_000, "b": 7, "c": 1_100_000}
    inputs = {name: connection.sql(f"from range({size})") for name, size in sizes.items()}
    result = way("from a | union b | union c | window global n = count()", inputs)
    assert rows_of(result) == [{"n": sum(sizes.values())}]


def test_hour_stamps_are_not_taken_for_epoch_seconds():
    stamps = pd.DataFrame({"t": [2022061422, 2022061500]})
    for data in (stamps, stamps.astype(float), stamps.to_dict("records")):
        with pytest.raises(flowjit.DataError, match="%Y%m%d%H.*from_epoch"):
            flowjit.run("time t", data)
    parsed = 'time parse_time(string(int(t)), "%Y%m%d%H")'
    for time, expected in [(parsed, 2022), ("time from_epoch(t, 1s)", 2034)]:
        assert flowjit.run(time + " | select y = year(row_time())", stamps)["y"][0] == expected
    assert len(flowjit.run("time t", pd.DataFrame({"t": [2022061422, 2022061599]}))) == 2
