"""Polars, DuckDB and bottleneck, on rows that are already in each one's own memory."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import bottleneck  # type: ignore[import-untyped]
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
from measure import Measurement, Settings, Trials, best_time, digest_of

SECOND = 1_000_000
TOTAL = pl.col("value").sum().alias("total")

# Takes the data's folder, loads what it needs, and gives the work to be timed.
Peer = Callable[[Path], Callable[[], pl.DataFrame]]


@cache
def load(folder: Path, table: str) -> pl.DataFrame:
    types = {"ts": np.int64, "key": np.int64, "value": np.float64}
    frame = pl.DataFrame({n: np.fromfile(folder / f"{table}.{n}", t) for n, t in types.items()})
    return frame.cast({"ts": pl.Datetime("us")}).set_sorted("ts")


def connect() -> duckdb.DuckDBPyConnection:
    """With as many threads as Polars has."""
    return duckdb.connect(
        config={"threads": pl.thread_pool_size(), "preserve_insertion_order": False}
    )


def duckdb_tumble(table: str, seconds: int, folder: Path) -> Callable[[], pl.DataFrame]:
    database = connect()
    database.register("frame", load(folder, table).cast({"ts": pl.Int64}))
    database.execute("create table events as from frame")
    query = f"""select key, ts // {seconds * SECOND} as period, sum(value) as total, count(*) as n
                from events group by all"""
    return lambda: database.sql(query).pl(lazy=False)


def with_polars(query: Callable[..., pl.LazyFrame], *tables: str) -> Peer:
    def prepare(folder: Path) -> Callable[[], pl.DataFrame]:
        lazy = query(*(load(folder, table).lazy() for table in tables))
        return lambda: lazy.collect()

    return prepare


def tumble(every: str, events: pl.LazyFrame) -> pl.LazyFrame:
    return events.group_by("key", pl.col("ts").dt.truncate(every)).agg(TOTAL, n=pl.len())


def hop(events: pl.LazyFrame) -> pl.LazyFrame:
    windows = events.group_by_dynamic("ts", every="1s", period="1m", offset="-59s", group_by="key")
    return windows.agg(TOTAL)


def hop_over_slices(events: pl.LazyFrame) -> pl.LazyFrame:
    slices = events.group_by("key", pl.col("ts").dt.truncate("1s"), maintain_order=True)
    return hop(slices.agg(pl.col("value").sum()))


def session(events: pl.LazyFrame) -> pl.LazyFrame:
    time = pl.col("ts").to_physical()
    starts = (time.diff() >= 400_000) | (pl.col("key").diff() != 0)
    by_key = events.group_by("key").agg("ts", "value").explode("ts", "value")
    return by_key.group_by(number=starts.fill_null(True).cum_sum().set_sorted()).agg(
        pl.col("key").first(), TOTAL, start=time.first(), end=time.last() + 400_000
    )


def rolling(function: Callable[..., pl.Expr], rows: int, events: pl.LazyFrame) -> pl.LazyFrame:
    return events.select(total=function(pl.col("value"), rows))


def rolling_avg(events: pl.LazyFrame) -> pl.LazyFrame:
    return events.select("key", total=pl.col("value").rolling_mean_by("ts", "1m").over("key"))


def asof(events: pl.LazyFrame, quotes: pl.LazyFrame) -> pl.LazyFrame:
    pairs = events.drop("value").join_asof(quotes, on="ts", by="key", check_sortedness=False)
    return pairs.select("key", total="value")


def load_ads(folder: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    def numbers(table: str, *names: str) -> pl.DataFrame:
        return pl.DataFrame({n: np.fromfile(folder / f"{table}.{n}", np.int64) for n in names})

    events = numbers("ad_events", "ts", "ad_id")
    parts = ((folder / f"ad_events.event_type{part}").read_bytes() for part in ("", ".text"))
    types = pa.LargeStringArray.from_buffers(len(events), *map(pa.py_buffer, parts))
    return events.with_columns(event_type=pl.Series(types)), numbers("ads", "ad_id", "campaign_id")


def polars_yahoo(folder: Path) -> Callable[[], pl.DataFrame]:
    events, ads = (frame.lazy() for frame in load_ads(folder))
    views = events.filter(event_type="view").join(ads, on="ad_id")
    counts = views.group_by(pl.col("ts") // (10 * SECOND), key="campaign_id").agg(n=pl.len())
    return lambda: counts.collect()


def duckdb_yahoo(folder: Path) -> Callable[[], pl.DataFrame]:
    database = connect()
    for name, frame in zip(("events", "ads"), load_ads(folder), strict=True):
        database.register("frame", frame)
        database.execute(f"create table {name} as from frame")
    query = f"""select campaign_id as key, ts // {10 * SECOND} as period, count(*) as n
                from events join ads using (ad_id) where event_type = 'view' group by all"""
    return lambda: database.sql(query).pl(lazy=False)


def with_bottleneck(function: str, window: int, folder: Path) -> Callable[[], pl.DataFrame]:
    values = load(folder, "events")["value"].to_numpy()
    return lambda: pl.DataFrame({"total": getattr(bottleneck, function)(values, window)})


PEERS: dict[tuple[str, str], Peer] = {
    ("tumble", "duckdb"): partial(duckdb_tumble, "events", 10),
    ("tumble", "polars"): with_polars(partial(tumble, "10s"), "events"),
    ("many_keys", "duckdb"): partial(duckdb_tumble, "many_keys", 3600),
    ("many_keys", "polars"): with_polars(partial(tumble, "1h"), "many_keys"),
    ("hop", "polars"): with_polars(hop, "events"),
    ("hop", "polars_slices"): with_polars(hop_over_slices, "events"),
    ("session", "polars"): with_polars(session, "events"),
    ("rolling_sum", "bottleneck"): partial(with_bottleneck, "move_sum", 10),
    ("rolling_max", "bottleneck"): partial(with_bottleneck, "move_max", 1000),
    ("rolling_sum", "polars"): with_polars(partial(rolling, pl.Expr.rolling_sum, 10), "events"),
    ("rolling_max", "polars"): with_polars(partial(rolling, pl.Expr.rolling_max, 1000), "events"),
    ("rolling_avg", "polars"): with_polars(rolling_avg, "events"),
    ("yahoo", "duckdb"): duckdb_yahoo,
    ("yahoo", "polars"): polars_yahoo,
    ("asof", "polars"): with_polars(asof, "events", "quotes"),
}


def measure(prepare: Peer, settings: Settings) -> Measurement:
    seconds, results = best_time(prepare(settings.data), settings)
    return Measurement(seconds, digest_of(results))


def trials(job: str, settings: Settings) -> Trials:
    return {
        way: partial(measure, prepare, settings)
        for (each, way), prepare in PEERS.items()
        if each == job
    }
