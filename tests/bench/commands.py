"""The jobs that go from file to file through the flowjit command."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import frames
import polars as pl
from measure import (
    Digest,
    Measurement,
    Measurements,
    Settings,
    Wanted,
    best_time,
    digest_of,
    fastest,
    output_of,
)

JOBS = ("csv", "jsonl", "start_up")
QUERY = "time ts | key by key | window tumble 10s total = sum(value), n = count()"

# A child's peak memory starts at its parent's, so a small parent starts the command.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""


def launch(command: Sequence[str | Path]) -> Measurement:
    seconds, peak = output_of([sys.executable, "-S", "-c", LAUNCHER, *command]).split()[-2:]
    return Measurement(float(seconds), figures={"peak_bytes": float(peak)})


def write_events(path: Path, rows: int) -> None:
    events = frames.load(path.parent, "events").head(rows)
    text = events.with_columns(
        pl.col("ts").dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ"), key=pl.format("key{}", "key")
    )
    (text.write_csv if path.suffix == ".csv" else text.write_ndjson)(path)


def digest_of_file(path: Path) -> Digest:
    results = pl.read_csv(path) if path.suffix == ".csv" else pl.read_ndjson(path)
    return digest_of(results.with_columns(pl.col("key").str.strip_prefix("key").cast(pl.Int64)))


def with_flowjit(source: Path, result: Path, options: list[str], settings: Settings) -> Measurement:
    def once() -> Measurement:
        shutil.rmtree(settings.data / "checkpoints", ignore_errors=True)
        result.unlink(missing_ok=True)
        run: list[str | Path] = [settings.bin / "flowjit", "run", "-e", QUERY, source]
        return launch([*run, "--output", result, *options])

    best = fastest(once() for _ in range(settings.repeats))
    return replace(best, digest=digest_of_file(result))


def with_duckdb(source: Path, result: Path, settings: Settings) -> Measurement:
    reader, form = ("read_csv", "csv") if source.suffix == ".csv" else ("read_ndjson", "json")
    statement = f"""
        copy (
          select key, make_timestamp(period * 10000000) as window_start,
            window_start + interval 10 second as window_end, total, n
          from (
            select key, epoch_us(ts) // 10000000 as period, sum(value) as total, count(*) as n
            from {reader}($source, columns = {{ts: timestamp, key: varchar, value: double}})
            group by all)
        ) to $result (format {form})"""
    paths = {"source": str(source), "result": str(result)}
    by_wall_clock = replace(settings, cpu_time=False)
    seconds, _ = best_time(lambda: frames.connect().execute(statement, paths), by_wall_clock)
    return Measurement(seconds, digest_of_file(result))


def measure_files(job: str, wanted: Wanted, settings: Settings) -> Measurements:
    source = settings.data / f"events.{job}"
    write_events(source, settings.rows)
    ways = {"flowjit": ["--threads=1"]}
    if job == "csv":
        checkpoints = [f"--checkpoint={settings.data / 'checkpoints'}", "--checkpoint-every=1s"]
        ways |= {"two_threads": ["--threads=2"], "checkpoints": ["--threads=1", *checkpoints]}
    results = {way: settings.data / f"{way}.{job}" for way in ways if way in wanted}
    found = {(job, way): with_flowjit(source, results[way], ways[way], settings) for way in results}
    if len({path.read_bytes() for path in results.values()}) > 1:
        raise SystemExit(f"these should be the same: {', '.join(map(str, results.values()))}")
    if "duckdb" in wanted:
        found[job, "duckdb"] = with_duckdb(source, settings.data / f"duckdb.{job}", settings)
    return found


def measure_start_up(settings: Settings) -> Measurements:
    source = settings.data / "twenty.csv"
    write_events(source, 20)
    commands: dict[str, list[str | Path]] = {
        "flowjit": [settings.bin / "flowjit", "run", "-e", QUERY, source],
        "import_polars": [sys.executable, "-c", "import polars"],
    }
    return {
        ("start_up", way): fastest(launch(command) for _ in range(3 * settings.repeats))
        for way, command in commands.items()
    }


def measure(job: str, wanted: Wanted, settings: Settings) -> Measurements:
    if job not in JOBS:
        return {}
    return measure_start_up(settings) if job == "start_up" else measure_files(job, wanted, settings)
