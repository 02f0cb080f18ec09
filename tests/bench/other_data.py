"""Jobs on data in other forms than everyday.py has, and the other joins."""

import uuid

import numpy as np
import polars as pl
from calls import Call
from everyday import period
from polars import col
from tables import Tables, in_duckdb


def pandas_frame(tables: Tables) -> Call:
    frame = tables.ticks.to_pandas()
    mean = col("price").rolling_mean(20).over("sym")

    def with_pandas() -> object:
        return frame.assign(m=frame.groupby("sym")["price"].rolling(20).mean().droplevel(0))

    def with_polars() -> object:
        return frame.assign(m=pl.from_pandas(frame[["sym", "price"]]).select(mean)[:, 0].to_numpy())

    peers = {"pandas": with_pandas, "polars": with_polars}
    return Call("key by sym | rolling 20 m = avg(price)", frame, peers)


def hourly_sums(ticks: pl.DataFrame, keys: list[str]) -> Call:
    listed = ", ".join(keys)
    sql = f"""select {listed}, date_trunc('hour', ts) window_start, sum(size) v, max(price) h
              from ticks group by all"""
    peers = {
        "polars": lambda: ticks.group_by(*keys, period("1h")).agg(
            v=col("size").sum(), h=col("price").max()
        ),
        "duckdb": in_duckdb(sql, ticks=ticks),
    }
    query = f"time ts | key by {listed} | window tumble 1h v = sum(size), h = max(price)"
    return Call(query, ticks, peers, [*keys, "window_start"])


def categorical(tables: Tables) -> Call:
    return hourly_sums(tables.ticks.cast({"sym": pl.Categorical}), ["sym"])


def compound_key(tables: Tables) -> Call:
    ticks = tables.ticks.with_columns(venue=pl.format("venue {}", col("size") % 8))
    return hourly_sums(ticks, ["sym", "venue"])


def narrow_types(tables: Tables) -> Call:
    ticks = tables.ticks.with_columns(col("sym").str.slice(1))
    return hourly_sums(
        ticks.cast({"sym": pl.Int16, "price": pl.Float32, "size": pl.Int32}), ["sym"]
    )


def uuid_key(tables: Tables) -> Call:
    random = np.random.default_rng(0)
    ids = pl.Series([str(uuid.UUID(bytes=random.bytes(16))) for _ in range(200_000)])
    payments = tables.payments.with_columns(card=ids[random.integers(0, len(ids), tables.rows)])
    peers = {"polars": lambda: payments.with_columns(r=col("amount").cum_sum().over("card"))}
    return Call("key by card | rolling all r = sum(amount)", payments, peers)


def nulls(tables: Tables) -> Call:
    series = tables.series.with_columns(x=pl.when(col("y") > 0.1).then("x"))
    peers = {"polars": lambda: series["x"].rolling_mean(100, min_samples=50)}
    return Call("rolling 100 min_rows 50 r = avg(x) | select r", series, peers)


def lookup(tables: Tables) -> Call:
    payments = tables.payments
    cards = payments.select(col("card").unique(maintain_order=True)).with_row_index("holder")
    query = "table cards\nfrom payments | left join cards on card == cards.card"
    peers = {"polars": lambda: payments.join(cards, on="card", how="left", maintain_order="left")}
    return Call(query, {"payments": payments, "cards": cards}, peers)


def distinct(tables: Tables) -> Call:
    visits = tables.visits
    peers = {"polars": lambda: visits.unique("user", keep="first", maintain_order=True)}
    return Call("distinct user", visits, peers)


def within(tables: Tables) -> Call:
    orders, receipts = tables.orders, tables.receipts
    query = """from r | time ts | into receipt
               from o | time ts | join receipt on id == receipt.id within 0s .. 10s
               select ts, id, paid"""
    is_soon = col("ts_right").is_between(col("ts"), col("ts") + pl.duration(seconds=10))
    sql = """select o.ts, o.id, paid from o join r
             on o.id = r.id and r.ts between o.ts and o.ts + interval 10 second"""
    pairs = orders.lazy().join(receipts.lazy(), on="id").filter(is_soon).drop("ts_right")
    peers = {"polars": lambda: pairs.collect(), "duckdb": in_duckdb(sql, o=orders, r=receipts)}
    return Call(query, {"o": orders, "r": receipts}, peers, ["id"])


JOBS = {
    pandas_frame: "a keyed mean on a pandas frame",
    categorical: "hourly sums by a categorical",
    compound_key: "hourly sums by two texts",
    narrow_types: "hourly sums of 16 and 32-bit columns",
    uuid_key: "running sums by UUID",
    nulls: "`rolling 100` mean, a tenth null",
    lookup: "a lookup among 200,000 cards",
    distinct: "each user's first row",
    within: "`within` join of orders and receipts",
}
