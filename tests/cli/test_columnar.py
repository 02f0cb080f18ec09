"""Parquet and Arrow, against the programs that users read and write them with."""

import json
import subprocess
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import FLOWJIT, Live, read, run, wait_until, write
from pyarrow import feather

NOON = datetime(2024, 3, 1, 12, 0, 0, 123000, UTC)
# Each has its type, a value, and that value in JSON.
TYPES = {
    "b": (pa.bool_(), True, True),
    "i8": (pa.int8(), -8, -8),
    "u32": (pa.uint32(), 2**32 - 1, 2**32 - 1),
    "i64": (pa.int64(), -(2**63), -(2**63)),
    "f32": (pa.float32(), 1.5, 1.5),
    "f64": (pa.float64(), 0.1, 0.1),
    "d": (pa.decimal128(9, 2), Decimal("-1.25"), -1.25),
    "s": (pa.string(), "é" * 20, "é" * 20),
    "raw": (pa.binary(), b"\xff\0", "/wA="),
    "day": (pa.date32(), date(2024, 3, 1), "2024-03-01T00:00:00Z"),
    "ms": (pa.timestamp("ms", "UTC"), NOON, "2024-03-01T12:00:00.123Z"),
    "naive": (pa.timestamp("us"), NOON.replace(tzinfo=None), "2024-03-01T12:00:00.123Z"),
    "clock": (pa.time64("us"), time(0, 1), 60),
    "xs": (pa.list_(pa.int32()), [1, None], [1, None]),
    "xss": (pa.list_(pa.list_(pa.string())), [["a"], [], None], [["a"], [], None]),
    "o": (
        pa.struct([("at", pa.timestamp("ms", "UTC")), ("ds", pa.list_(pa.decimal128(5, 1)))]),
        {"at": NOON, "ds": [Decimal("0.5")]},
        {"at": "2024-03-01T12:00:00.123Z", "ds": [0.5]},
    ),
}
ARROWS_OWN = {
    "u64": (pa.uint64(), 2**64 - 1, 2**64 - 1),
    "span": (pa.duration("ms"), timedelta(seconds=-1.5), -1.5),
    "wide": (pa.decimal256(40, 1), Decimal("2.5"), 2.5),
    "fixed": (pa.binary(2), b"ab", "YWI="),
    "large": (pa.large_list(pa.large_string()), ["a"], ["a"]),
    "pair": (pa.list_(pa.float64(), 2), [1.0, 2.0], [1.0, 2.0]),
    "m": (pa.map_(pa.int32(), pa.string()), [(1, "a")], {"1": "a"}),
    "code": (pa.dictionary(pa.int8(), pa.string()), "c", "c"),
    "none": (pa.null(), None, None),
}


def table_of(types):
    return pa.table(
        {name: pa.array([value, None], kind) for name, (kind, value, _) in types.items()}
    )


def rows_in(*words, query="where true"):
    return list(map(json.loads, run(query, *words, "--format=jsonl").stdout.splitlines()))


def as_json(types):
    return [{name: each[2] for name, each in types.items()}, dict.fromkeys(types)]


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=1)


def write_by_duckdb(table, path):
    duckdb.from_arrow(table).write_parquet(path)


@pytest.mark.parametrize(
    ("name", "save", "types"),
    [
        ("in.parquet", pq.write_table, TYPES | ARROWS_OWN),
        ("in.feather", feather.write_feather, TYPES | ARROWS_OWN),
        ("in.arrows", write_stream, TYPES | ARROWS_OWN),
        ("in.parquet", lambda table, path: pl.from_arrow(table).write_parquet(path), TYPES),
        ("in.arrow", lambda table, path: pl.from_arrow(table).write_ipc(path), TYPES),
        ("in.parquet", write_by_duckdb, TYPES | {"m": ARROWS_OWN["m"]}),
    ],
)
def test_others_files_are_read(name, save, types):
    save(table_of(types), name)
    assert rows_in(name) == as_json(types)
    piped = [FLOWJIT, "run", "-e", "select s, n = length(xs)"]
    result = subprocess.run(piped, input=Path(name).read_bytes(), capture_output=True, check=True)
    assert result.stdout.decode() == f's,n\n{"é" * 20},2\n"",\n'


def test_duckdbs_own_types():
    duckdb.sql(
        """copy (select '01234567-89ab-cdef-0123-456789abcdef'::uuid id, '{"a": [1]}'::json j,
             'b'::enum('a', 'b') e, interval 90 second wait, 2::hugeint big) to 'in.parquet'"""
    )
    assert rows_in("in.parquet") == [
        {
            "id": "01234567-89ab-cdef-0123-456789abcdef",
            "j": {"a": [1]},
            "e": "b",
            "wait": 90,
            "big": 2,
        }
    ]


def test_others_read_our_files():
    types = {
        name: TYPES[name] for name in ("b", "i64", "f64", "d", "s", "raw", "ms", "xs", "xss", "o")
    }
    table = table_of(types | {"m": ARROWS_OWN["m"]})
    pq.write_table(table, "in.parquet")
    for name in ("out.parquet", "out.arrow", "out.arrows"):
        run("where true", "in.parquet", "-o", name)
    plain = table.drop_columns("m").to_pylist()
    for found in (
        pq.read_table("out.parquet"),
        feather.read_table("out.arrow"),
        pa.ipc.open_stream("out.arrows").read_all(),
        pa.table(duckdb.sql("from 'out.parquet'")),
    ):
        assert found.to_pylist() == table.to_pylist()
    for frame in (pl.read_parquet("out.parquet"), pl.read_ipc("out.arrow")):
        assert frame.drop("m").to_dicts() == plain


def test_json_keeps_its_objects_in_parquet_and_they_spread_in_csv():
    write("in.jsonl", '{"a": {"b": 1, "xs": [2]}, "odd": [1, "x"]}\n')
    run("where true", "in.jsonl", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["a"].to_pylist() == [{"b": 1, "xs": [2]}]
    assert rows_in("out.parquet") == [{"a": {"b": 1, "xs": [2]}, "odd": [1, "x"]}]
    assert run("drop odd", "out.parquet").stdout == "a.b,a.xs\n1,[2]\n"
    assert rows_in("out.parquet", query="unnest a.xs drop odd") == [{"a": {"b": 1, "xs": 2}}]


def test_a_written_file_widens_with_its_column():
    write("in.csv", "n\n" + "1\n" * 30000 + "0.5\n")
    run("where true", "in.csv", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["n"].to_pylist() == [1.0] * 30000 + [0.5]


def test_only_the_needed_columns_are_read():
    table = pa.table({"a": range(1000), "b": range(1000)})
    pq.write_table(table, "in.parquet", compression="zstd")
    data = bytearray(Path("in.parquet").read_bytes())
    start = pq.read_metadata("in.parquet").row_group(0).column(1).dictionary_page_offset
    data[start : start + 200] = b"\xff" * 200
    Path("in.parquet").write_bytes(data)
    assert run("window global sum(a)", "in.parquet").stdout == "sum_a\n499500\n"
    assert "in.parquet" in run("window global sum(b)", "in.parquet", status=1).stderr


@pytest.mark.parametrize("name", ["in.parquet", "in.arrow", "in.arrows"])
def test_a_cut_file_is_named(name):
    run("where true", write("in.csv", "n\n" + "1\n" * 1000), "-o", name)
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[: len(data) // 2])
    said = run("window global sum(n)", name, status=1).stderr
    assert name in said and "cut" in said


def test_a_type_that_flow_lacks_matters_only_if_it_is_used():
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    feather.write_feather(pa.table({"n": [1], "u": union}), "in.arrow")
    assert rows_in("in.arrow", query="drop u") == [{"n": 1}]
    said = run("where true", "in.arrow", status=1).stderr
    assert 'in.arrow: column "u" cannot be read' in said and "`drop`" in said


def test_a_file_cannot_claim_to_hold_packed_values():
    field = pa.field("x", pa.large_binary(), metadata={"flowjit:packed": "\x0a\x00\x02\x00"})
    feather.write_feather(pa.table([[b"\xff" * 4]], schema=pa.schema([field])), "in.arrow")
    assert rows_in("in.arrow") == [{"x": "/////w=="}]


def test_a_folder_with_hive_names_and_growing_schemas():
    for day, table in [(1, {"n": [1]}), (2, {"n": [2.5], "s": ["x"]})]:
        Path(f"in/day={day}").mkdir(parents=True)
        pq.write_table(pa.table(table), f"in/day={day}/part.parquet")
    assert rows_in("in") == [{"n": 1, "s": None, "day": 1}, {"n": 2.5, "s": "x", "day": 2}]


def test_a_killed_job_writes_each_row_once():
    count = 400_000
    table = pa.table({"n": range(count), "k": [n % 3 for n in range(count)]})
    Path("in").mkdir()
    pq.write_table(table, "in/a.parquet", row_group_size=5000)
    query = "rolling all total = sum(n)"
    job = ["in", "-o", "out/k={k}/part.parquet", "--checkpoint", "state", "--checkpoint-every=1ms"]
    for _ in range(3):
        before = len(list(Path().glob("out/*/part*")))
        with Live(query, *job, "--follow") as live:
            wait_until(
                lambda before=before: len(list(Path().glob("out/*/part*"))) > before or before > 6
            )
            live.kill()
    run(query, *job)
    found = duckdb.sql("select n, k, total from 'out/*/*.parquet' order by n").fetchall()
    assert found == [(n, n % 3, n * (n + 1) // 2) for n in range(count)]
    assert not list(Path().glob("out/*/.*"))


@pytest.mark.parametrize("extension", ["csv", "jsonl.gz", "parquet"])
def test_a_value_in_a_path_stays_one_name(extension):
    values = ["a/b", "..", ".", "", "é %41", "x=y", "_hidden", "\n", "n" * 400, None]
    write("in.jsonl", "".join(json.dumps({"k": k, "n": n}) + "\n" for n, k in enumerate(values)))
    run("where true", "in.jsonl", "-o", f"out/k={{k}}/part.{extension}")
    assert [len(path.parts) for path in Path("out").rglob("part*")] == [3] * len(values)
    assert [row["k"] for row in rows_in("out", query="sort by n")] == values


def test_many_paths_need_few_open_files():
    write("in.csv", "k,n\n" + "".join(f"{n % 700},{n}\n" for n in range(7000)))
    command = f"ulimit -n 64; {FLOWJIT} run -e 'where true' in.csv -o 'out/{{k}}.csv'"
    subprocess.run(["sh", "-c", command], check=True)
    assert read("out/5.csv") == "k,n\n" + "".join(f"5,{n}\n" for n in range(5, 7000, 700))


def test_a_path_with_a_time_or_an_unknown_column():
    write("in.csv", "ts\n2024-03-01 09:00\n")
    run("where true", "in.csv", "-o", "out/{ts:%Y-%m}.csv")
    assert read("out/2024-03.csv") == "ts\n2024-03-01T09:00:00Z\n"
    assert "day" in run("where true", "in.csv", "-o", "out/{day}.csv", status=2).stderr
