"""The jobs that go from file to file through the flowjit command."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import frames
import polars as pl
from measure import (
    Digest,
    Failure,
    Measurement,
    Settings,
    Trials,
    best_time,
    digest_of,
    fastest,
    output_of,
)

QUERY = "time ts | key by key | window tumble 10s total = sum(value), n = {}"
# What is counted, in Flow and in SQL.
COUNTS = {
    "csv": ("count()", "count(*)"),
    "jsonl": ("count()", "count(*)"),
    "parquet": ("count()", "count(*)"),
    "csv_distinct": ("count_distinct(value)", "count(distinct value)"),
}

UNNEST = """unnest item = items | key by key = item.key
    window global total = sum(item.quantity * item.value), n = sum(item.quantity)"""

# A child's peak memory starts at its parent's, so a small parent starts the command.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""


def launch(command: Sequence[str | Path], settings: Settings) -> Measurement:
    wall, cpu, peak = output_of([sys.executable, "-S", "-c", LAUNCHER, *command]).split()[-3:]
    return Measurement(
        float(cpu if settings.cpu_time else wall), figures={"peak_bytes": float(peak)}
    )


def events_file(path: Path, rows: int) -> Path:
    events = frames.load(path.parent, "events").head(rows)
    text = events.with_columns(
        pl.col("ts").dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ"), key=pl.format("key{}", "key")
    )
    if path.suffix == ".parquet":
        text.with_columns(events["ts"]).write_parquet(path)
    else:
        (text.write_csv if path.suffix == ".csv" else text.write_ndjson)(path)
    os.sync()  # Or the disk would be busy with this while a checkpoint waits for it.
    return path


def orders_file(path: Path, rows: int) -> Path:
    """Each event is an item of an order, which has one to nine of them."""
    events = frames.load(path.parent, "events").head(rows).with_row_index()
    number = pl.col("index")
    starts = (number.hash(1) % 3 == 0) | (number % 9 == 0)
    item = pl.struct(key=pl.format("key{}", "key"), quantity=number.hash(2) % 9 + 1, value="value")
    orders = events.group_by(id=starts.cum_sum(), maintain_order=True).agg(
        pl.col("ts").first().dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ"), items=item
    )
    orders.write_ndjson(path)
    os.sync()
    return path


def result_of(source: Path, way: str) -> Path:
    return source.with_name(way + (".csv" if source.suffix == ".parquet" else source.suffix))


def digest_of_file(path: Path) -> Digest:
    results = pl.read_csv(path) if path.suffix == ".csv" else pl.read_ndjson(path)
    return digest_of(results.with_columns(pl.col("key").str.strip_prefix("key").cast(pl.Int64)))


def with_flowjit(source: Path, way: str, arguments: list[str], settings: Settings) -> Measurement:
    result = result_of(source, way)

    def once() -> Measurement:
        shutil.rmtree(settings.data / "checkpoints", ignore_errors=True)
        result.unlink(missing_ok=True)
        run: list[str | Path] = [settings.bin / "flowjit", "run", *arguments, source]
        return launch([*run, "--output", result], settings)

    best = fastest(once() for _ in range(settings.repeats))
    if result.read_bytes() != result_of(source, "flowjit").read_bytes():
        raise Failure(f"{result} is not what one thread gives without checkpoints")
    return replace(best, digest=digest_of_file(result))


def tumble_in_sql(source: Path, count: str) -> str:
    columns = "columns = {ts: timestamp, key: varchar, value: double}"
    reader = {".csv": f"read_csv($source, {columns})", ".parquet": "read_parquet($source)"}
    return f"""
        select key, make_timestamp(period * 10000000) as window_start,
          window_start + interval 10 second as window_end, total, n
        from (
          select key, epoch_us(ts) // 10000000 as period, sum(value) as total, {count} as n
          from {reader.get(source.suffix, f"read_ndjson($source, {columns})")}
          group by all)"""


UNNEST_IN_SQL = """
    select item.key, sum(item.quantity * item.value) as total, sum(item.quantity) as n
    from (
      select unnest(items) as item
      from read_ndjson($source,
        columns = {items: 'struct(key varchar, quantity bigint, value double)[]'}))
    group by all"""


def with_duckdb(source: Path, select: str, settings: Settings) -> Measurement:
    result = result_of(source, "duckdb")
    statement = (
        f"copy ({select}) to $result (format {'csv' if result.suffix == '.csv' else 'json'})"
    )
    paths = {"source": str(source), "result": str(result)}
    seconds, _ = best_time(lambda: frames.connect().execute(statement, paths), settings)
    return Measurement(seconds, digest_of_file(result))


def measure_start_up(command: list[str | Path], settings: Settings) -> Measurement:
    return fastest(launch(command, settings) for _ in range(3 * settings.repeats))


def trials(job: str, settings: Settings) -> Trials:
    if job == "start_up":
        source = events_file(settings.data / "twenty.csv", 20)
        commands: dict[str, list[str | Path]] = {
            "flowjit": [settings.bin / "flowjit", "run", "-e", QUERY.format("count()"), source],
            "import_polars": [sys.executable, "-c", "import polars"],
        }
        return {way: partial(measure_start_up, each, settings) for way, each in commands.items()}
    if job == "unnest":
        source = orders_file(settings.data / "orders.jsonl", settings.rows)
        query, select = ["-e", UNNEST], UNNEST_IN_SQL
    elif job in COUNTS:
        source = events_file(settings.data / f"events.{job.partition('_')[0]}", settings.rows)
        in_flow, in_sql = COUNTS[job]
        query, select = ["-e", QUERY.format(in_flow)], tumble_in_sql(source, in_sql)
    else:
        return {}
    ways = {"flowjit": ["--threads=1"]}
    if job == "csv":
        checkpoints = ["--threads=1", f"--checkpoint={settings.data / 'checkpoints'}"]
        ways["checkpoints"] = [*checkpoints, "--checkpoint-every=1s"]
        ways["many_checkpoints"] = [*checkpoints, "--checkpoint-every=100ms"]
    if source.suffix == ".csv" and not settings.cpu_time:
        ways["two_threads"] = ["--threads=2"]
    return {
        **{way: partial(with_flowjit, source, way, query + ways[way], settings) for way in ways},
        "duckdb": partial(with_duckdb, source, select, settings),
    }
