"""Lists, objects and bytes, from each kind of table."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from kinds import WAYS, rows_of

import flowjit

ORDERS = [
    {"id": 1, "user": {"name": "a", "age": 3}, "items": [{"sku": "p", "qty": 2}], "raw": b"\xff"},
    {"id": 2, "user": {"name": "b", "age": 4}, "items": [], "raw": None},
    {"id": 3, "user": None, "items": [{"sku": "q", "qty": 1}, {"sku": "p", "qty": 5}], "raw": b""},
    {"id": 4, "user": {"name": "a", "age": 3}, "items": None, "raw": b"a"},
]
TABLES = [list, pa.Table.from_pylist, pd.DataFrame, pl.DataFrame]


def plain(value):
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    return list(map(plain, value)) if getattr(value, "ndim", 0) or type(value) is list else value


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("make", TABLES)
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "unnest item = items | key by item.sku | window global sold = sum(item.qty)",
            [{"sku": "p", "sold": 7}, {"sku": "q", "sold": 1}],
        ),
        (
            "key by user | window global ids = collect(id) | where length(ids) > 1",
            [{"user": {"name": "a", "age": 3}, "ids": [1, 4]}],
        ),
        ("where length(items) == 1 | select h = hex(raw), raw", [{"h": "FF", "raw": b"\xff"}]),
        ("where id == 2 | drop user.age, items, raw", [{"id": 2, "user": {"name": "b"}}]),
        ("sort by id desc | where length(items) > 1", [ORDERS[2]]),
    ],
)
def test_they_are_values(query, expected, make, way):
    assert plain(rows_of(way(query, make(ORDERS)))) == expected


def test_a_map_and_json():
    table = pa.table({"m": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8()))})
    assert flowjit.run("select m.a, k = keys(m)", table).to_pylist() == [{"a": 1, "k": ["a"]}]
    rows = [{"xs": [1, "a", {"b": None}]}]
    query = 'select last = xs[-1], m = map(["n"], [length(xs)])'
    assert flowjit.run(query, rows) == [{"last": {"b": None}, "m": {"n": 3}}]


def test_a_list_is_a_param():
    query = "param ids: list(int) | where contains(ids, id) | select id"
    assert flowjit.run(query, ORDERS, params={"ids": [2, 9]}) == [{"id": 2}]


def test_a_later_shape_widens_a_stream():
    stream = flowjit.compile("unnest x = xs | window count 3 all = collect(x)")
    assert stream.push({"xs": [{"n": 1}]}) == []
    assert stream.push({"xs": [{"n": 0.5}]}) == []
    (row,) = stream.push({"xs": [{"n": 2, "s": "new"}]})
    assert row["all"] == [{"n": 1, "s": None}, {"n": 0.5, "s": None}, {"n": 2, "s": "new"}]


def test_a_value_that_does_not_fit_is_a_bad_row():
    with pytest.raises(flowjit.DataError, match=r"\[2\] is \"a\", which is not an int"):
        flowjit.run("input t(xs: list(int)) select n = list_sum(xs)", [{"xs": [1, "a"]}])


def test_a_path_is_a_table(tmp_path):
    pq.write_table(pa.Table.from_pylist(ORDERS), path := tmp_path / "orders.parquet")
    query = "unnest item = items | window global sold = sum(item.qty)"
    for given in (path, str(path), tmp_path):
        assert flowjit.run(query, given).to_pylist() == [{"sold": 8}]
