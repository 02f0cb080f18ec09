"""The jobs, and what is asked of each."""

from collections.abc import Callable
from dataclasses import dataclass

import everyday
import other_data
import rollfun
import series
from measure import Measurement

STREAMS = {
    "count_timeout": "keyed `count 1000 timeout 1d`, sum",
    "own_trigger": "count or timeout with a user's trigger",
    "tumble": "keyed `tumble 10s`, sum and count",
    "many_keys": "`tumble 1h`, 1M keys",
    "hop": "keyed `hop 1m slide 1s`",
    "session": "keyed `session 400ms`",
    "rolling_sum": "`rolling 10`, sum",
    "rolling_max": "`rolling 1000`, max",
    "rolling_avg": "keyed `rolling 1m`, avg",
    "yahoo": "Yahoo Streaming Benchmark",
    "asof": "`asof` join",
    "q5": "Nexmark q5",
    "q7": "Nexmark q7",
    "q8": "q8 on one stream that is merged already",
    "q8_two_inputs": "Nexmark q8",
    "q11": "Nexmark q11",
    "small_large": "`process`: small payment, then a large one",
    "small_large_many": "the same, 1M keys",
    "failures": "`match`: three failures, then a success",
    "failures_many": "the same, 1M keys",
    **{f"cep{number}": f"Nexmark's CEP q{number}" for number in range(4)},
    "in_flink_count": "inside Flink: count or timeout",
    "in_flink_hop": "inside Flink: hop",
    "csv": "CSV to CSV, keyed `tumble 10s`",
    "jsonl": "the same as JSON lines",
    "parquet": "the same from Parquet",
    "unnest": "`unnest` of JSON lines, keyed sums",
    "csv_distinct": "the CSV job with `count_distinct`",
    "start_up": "a 20-row file, start to exit",
}
EVERYDAY, OTHER_DATA, ROLLFUN, SERIES = (
    {job.__name__: title for job, title in module.JOBS.items()}
    for module in (everyday, other_data, rollfun, series)
)
JOBS = EVERYDAY | OTHER_DATA | ROLLFUN | SERIES | STREAMS
PROCESSES = ["small_large", "small_large_many"]
NEXMARK_CEP = ["cep0", "cep1", "cep2", "cep3"]
PATTERNS = ["failures", "failures_many", *NEXMARK_CEP]

# The page's table leaves out the jobs that others repeat, and those with a section of their own.
_UNLISTED = {"own_trigger", "rolling_sum", "rolling_max", "asof", "q8", "csv_distinct", "start_up"}
_UNLISTED |= {"parquet", "unnest", *PROCESSES, *PATTERNS}
SECTIONS = {
    "Everyday jobs, from Python": list(EVERYDAY),
    "Other data and joins, from Python": list(OTHER_DATA),
    "db-benchmark's `rollfun`, from Python": list(ROLLFUN),
    "Streams from C++, and files": [job for job in STREAMS if job not in _UNLISTED],
}

NEXMARK = {"q5", "q7", "q8", "q8_two_inputs", "q11", *NEXMARK_CEP}

PEERS = {
    "by_hand": "hand-written C++",
    "built_in": "the built-in form",
    "flink": "Flink",
    "flink_process": "Flink, process function",
    "duckdb": "DuckDB",
    "polars": "Polars",
    "polars_slices": "Polars, sliced by hand",
    "bottleneck": "bottleneck",
    "numbagg": "numbagg",
    "pandas": "pandas",
    "talib": "TA-Lib",
}
YARDSTICKS = {"by_hand", "built_in"}  # Not products that a user could choose.

# The least that flowjit's speed may be, as a multiple of the peer's.
RATIOS = {
    ("count_timeout", "by_hand"): 0.8,
    ("count_timeout", "flink"): 50,
    ("count_timeout", "flink_process"): 50,
    ("own_trigger", "built_in"): 0.9,
    ("tumble", "by_hand"): 0.8,
    ("tumble", "duckdb"): 4,
    ("many_keys", "duckdb"): 2,
    ("hop", "polars"): 50,
    ("hop", "polars_slices"): 50,
    ("session", "polars"): 4,
    ("rolling_sum", "bottleneck"): 1,
    ("rolling_max", "bottleneck"): 2,
    ("rolling_avg", "polars"): 3,
    ("yahoo", "by_hand"): 0.8,
    ("asof", "polars"): 1,
    **{(query, "flink"): 20 for query in [*NEXMARK, *PATTERNS]},
    **{(job, "by_hand"): 0.6 for job in PROCESSES},
    **{(job, "flink_process"): 10 for job in PROCESSES},
    ("in_flink_count", "flink"): 2,
    ("in_flink_hop", "flink"): 10,
    ("csv", "duckdb"): 2.5,
    ("jsonl", "duckdb"): 2,
    ("parquet", "duckdb"): 1,
    ("unnest", "duckdb"): 1,
    **{(job, peer): 1 for job in EVERYDAY | OTHER_DATA | ROLLFUN | SERIES for peer in PEERS},
    ("window_join", "polars"): 3,
    **{(job, "talib"): 0.7 for job in series.INDICATORS},
    ("keyed_indicators", "talib"): 3,
}


@dataclass(frozen=True)
class Bound:
    """A figure worked out from one way of running a job, and from flowjit's usual way."""

    title: str
    way: str
    figure: Callable[[Measurement, Measurement, int], float]  # The way, the usual, the rows.
    limit: float | None
    unit: str = "x"
    is_least: bool = False

    def holds(self, value: float) -> bool:
        if self.limit is None:
            return True
        return value >= self.limit if self.is_least else value <= self.limit


def slowdown(way: Measurement, usual: Measurement, _: int) -> float:
    return way.seconds / usual.seconds


def speed_up(way: Measurement, usual: Measurement, _: int) -> float:
    return usual.seconds / way.seconds


def growth(name: str) -> Callable[[Measurement, Measurement, int], float]:
    return lambda way, usual, _: way.figures[name] / max(usual.figures[name], 1e-9)


def milliseconds(way: Measurement, _usual: Measurement, _rows: int) -> float:
    return way.seconds * 1000


def nanoseconds_a_row(way: Measurement, _usual: Measurement, rows: int) -> float:
    return way.seconds / rows * 1e9


def bytes_a_key(way: Measurement, _usual: Measurement, _rows: int) -> float:
    return way.figures["state_bytes"] / way.figures["state_keys"]


def peak_megabytes(way: Measurement, _usual: Measurement, _rows: int) -> float:
    return way.figures["peak_bytes"] / 1e6


# For every job that has the variation. "No more" is allowed a tenth, for noise.
VARIATIONS = [
    Bound("time, 5% out of order", "disordered", slowdown, 1.5),
    Bound("time, 5% null", "nullable", slowdown, 1.5),
    Bound("time, 10x the rows", "more_rows", slowdown, 11),
    Bound("state, 10x the rows", "more_rows", growth("state_bytes"), 1.1),
    Bound("time, 100x the window", "longer_window", growth("push_seconds"), 1.1),
]

BOUNDS = [
    ("window_join", Bound("window join, time at 100 s", "wider_range", slowdown, 1.1)),
    ("count_timeout", Bound("one row a push", "row_by_row", nanoseconds_a_row, 200, " ns")),
    ("many_keys", Bound("state for each of 1M keys", "flowjit", bytes_a_key, 100, " bytes")),
    ("many_keys", Bound("saving 1M keys", "save", milliseconds, 300, " ms")),
    ("many_keys", Bound("restoring 1M keys", "restore", milliseconds, 300, " ms")),
    ("csv", Bound("CSV job, peak memory", "flowjit", peak_megabytes, 200, " MB")),
    ("parquet", Bound("Parquet job, peak memory", "flowjit", peak_megabytes, 300, " MB")),
    ("unnest", Bound("`unnest` job, peak memory", "flowjit", peak_megabytes, 300, " MB")),
    ("csv", Bound("CSV job, speed with `--threads 2`", "two_threads", speed_up, 1.6, "x", True)),
    ("csv_distinct", Bound("the same, with `count_distinct`", "two_threads", speed_up, None)),
    ("csv", Bound("CSV job, time with a checkpoint every second", "checkpoints", slowdown, 1.1)),
    ("csv", Bound("the same, ten times a second", "many_checkpoints", slowdown, None)),
    ("start_up", Bound(JOBS["start_up"], "flowjit", milliseconds, 60, " ms")),
    ("start_up", Bound("the same, as a share of `import polars`", "import_polars", speed_up, 1)),
]
