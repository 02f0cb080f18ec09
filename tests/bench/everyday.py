"""Everyday jobs, on Polars frames."""

import bottleneck  # type: ignore[import-untyped]
import polars as pl
from calls import Call
from polars import col
from tables import Tables, in_duckdb


def period(size: str) -> pl.Expr:
    return col("ts").dt.truncate(size).alias("window_start")


def bars(tables: Tables) -> Call:
    ticks, price, size = tables.ticks, col("price"), col("size")
    query = """time ts | key by sym | window tumble 1m o = first(price), h = max(price),
               l = min(price), c = last(price), v = sum(size), w = sum(price * size) / sum(size)"""
    sql = """select sym, date_trunc('minute', ts) window_start, arg_min(price, rowid) o,
               max(price) h, min(price) l, arg_max(price, rowid) c, sum(size) v,
               sum(price * size) / sum(size) w
             from ticks group by all"""
    ends = {"o": price.first(), "h": price.max(), "l": price.min(), "c": price.last()}
    sums = {"v": size.sum(), "w": (price * size).sum() / size.sum()}
    peers = {
        "polars": lambda: ticks.group_by("sym", period("1m")).agg(**ends, **sums),
        "duckdb": in_duckdb(sql, ticks=ticks),
    }
    return Call(query, ticks, peers, ["sym", "window_start"])


def features(tables: Tables) -> Call:
    payments, amount, spans = tables.payments, col("amount"), ["5m", "1h", "1d", "30d"]
    query = "time ts | key by card | " + " | ".join(
        f"rolling {span} s{span} = sum(amount), a{span} = avg(amount), m{span} = max(amount)"
        for span in spans
    )
    ways = {"s": amount.rolling_sum_by, "a": amount.rolling_mean_by, "m": amount.rolling_max_by}
    columns = {name + span: ways[name]("ts", span).over("card") for span in spans for name in ways}
    return Call(query, payments, {"polars": lambda: payments.with_columns(**columns)})


def bollinger(tables: Tables) -> Call:
    ticks, price = tables.ticks, col("price")
    columns = {"m": price.rolling_mean(20).over("sym"), "s": price.rolling_std(20).over("sym")}
    query = "key by sym | rolling 20 m = avg(price), s = stddev(price)"
    return Call(query, ticks, {"polars": lambda: ticks.with_columns(**columns)}, tolerance=1e-6)


def returns(tables: Tables) -> Call:
    ticks = tables.ticks
    peers = {"polars": lambda: ticks.with_columns(r=col("price").pct_change().over("sym"))}
    return Call("key by sym | rolling all r = price / previous(price) - 1", ticks, peers)


def stddev(tables: Tables) -> Call:
    x, array = tables.series["x"], tables.series["x"].to_numpy()
    peers = {
        "bottleneck": lambda: bottleneck.move_std(array, 100, ddof=1),
        "polars": lambda: x.rolling_std(100),
    }
    return Call("rolling 100 r = stddev(x) | select r", tables.series, peers, tolerance=1e-6)


def median(tables: Tables) -> Call:
    x, array = tables.series["x"], tables.series["x"].to_numpy()
    peers = {
        "bottleneck": lambda: bottleneck.move_median(array, 101),
        "polars": lambda: x.rolling_median(101),
    }
    return Call("rolling 101 r = median(x) | select r", tables.series, peers)


def highest(tables: Tables) -> Call:
    x, array = tables.series["x"], tables.series["x"].to_numpy()
    peers = {
        "bottleneck": lambda: bottleneck.move_max(array, 1000),
        "polars": lambda: x.rolling_max(1000),
    }
    return Call("rolling 1000 r = max(x) | select r", tables.series, peers)


def corr(tables: Tables) -> Call:
    series = tables.series
    peers = {"polars": lambda: series.select(r=pl.rolling_corr("x", "y", window_size=100))}
    return Call("rolling 100 r = corr(x, y) | select r", series, peers, tolerance=1e-6)


def ewma(tables: Tables) -> Call:
    x = tables.series["x"]
    peers = {"polars": lambda: x.ewm_mean(alpha=0.1, adjust=False)}
    return Call("rolling all r = ewma(x, 0.1) | select r", tables.series, peers)


def sum_of_ten(tables: Tables) -> Call:
    series, array = tables.series, tables.series["x"].to_numpy()
    peers = {
        "bottleneck": lambda: bottleneck.move_sum(array, 10),
        "polars": lambda: series.with_columns(r=col("x").rolling_sum(10)),
    }
    return Call("rolling 10 r = sum(x)", series, peers)


def wide(tables: Tables) -> Call:
    table = tables.wide
    query = "rolling 60 " + ", ".join(f"m{name} = avg({name})" for name in table.columns)
    peers = {"polars": lambda: table.with_columns(pl.all().rolling_mean(60).name.prefix("m"))}
    return Call(query, table, peers)


def percentiles(tables: Tables) -> Call:
    visits, ms = tables.visits, col("ms")
    query = """time ts | key by page
               window tumble 1h a = median(ms), b = quantile(ms, 0.95), c = quantile(ms, 0.99)"""
    sql = """select page, window_start, q[1] a, q[2] b, q[3] c from (
               select page, date_trunc('hour', ts) window_start, quantile_cont(ms, [.5, .95, .99]) q
               from visits group by all)"""
    ranks = {"a": ms.median(), "b": ms.quantile(0.95, "linear"), "c": ms.quantile(0.99, "linear")}
    peers = {
        "polars": lambda: visits.group_by("page", period("1h")).agg(**ranks),
        "duckdb": in_duckdb(sql, visits=visits),
    }
    return Call(query, visits, peers, ["page", "window_start"])


def uniques(tables: Tables) -> Call:
    visits = tables.visits
    sql = """select page, date_trunc('day', ts) window_start, count(distinct user) n
             from visits group by all"""
    peers = {
        "polars": lambda: visits.group_by("page", period("1d")).agg(n=col("user").n_unique()),
        "duckdb": in_duckdb(sql, visits=visits),
    }
    query = "time ts | key by page | window tumble 1d n = count_distinct(user)"
    return Call(query, visits, peers, ["page", "window_start"])


def sessions(tables: Tables) -> Call:
    visits, ts, gap = tables.visits, col("ts"), pl.duration(minutes=30)
    number = (ts.diff() >= gap).fill_null(True).cum_sum().over("user")
    columns = {"window_start": ts.min(), "window_end": ts.max() + gap, "n": pl.len()}
    sql = """select user, min(ts) window_start, max(ts) + interval 30 minute window_end, count(*) n,
               arg_min(page, ts) entry
             from (select *, sum(starts) over (partition by user order by ts) number from (
               select *, coalesce(
                 ts - lag(ts) over (partition by user order by ts) >= interval 30 minute, true)::int starts
               from visits))
             group by user, number"""
    peers = {
        "polars": lambda: (
            visits.group_by("user", number=number)
            .agg(**columns, entry=col("page").first())
            .drop("number")
        ),
        "duckdb": in_duckdb(sql, visits=visits),
    }
    query = "time ts | key by user | window session 30m n = count(), entry = first(page)"
    return Call(query, visits, peers, ["user", "window_start"])


def top_users(tables: Tables) -> Call:
    visits, order = tables.visits, ["n", "user"]
    sql = """select user, date_trunc('hour', ts) window_start, count(*) n from visits group by 1, 2
             qualify row_number() over (partition by window_start order by n desc, user desc) <= 10"""
    peers = {
        "polars": lambda: (
            visits.group_by("user", period("1h"))
            .len("n")
            .group_by("window_start")
            .agg(col(order).top_k_by(order, 10))
            .explode(order)
        ),
        "duckdb": in_duckdb(sql, visits=visits),
    }
    query = "time ts | key by user | window tumble 1h n = count() | top 10 by n desc, user desc"
    return Call(query, visits, peers, ["window_start", "user"])


def latest_quote(tables: Tables) -> Call:
    ticks, quotes = tables.ticks, tables.quotes
    query = """from q | time ts | into quote
               from t | time ts | left join quote on sym == quote.sym asof
               select ts, sym, price, bid"""
    peers = {
        "polars": lambda: ticks.drop("size").join_asof(
            quotes, on="ts", by="sym", check_sortedness=False
        )
    }
    return Call(query, {"t": ticks, "q": quotes}, peers)


def slow_pages(tables: Tables) -> Call:
    visits, is_wanted = tables.visits, col("page").str.starts_with("/api/v2/items/1")
    peers = {"polars": lambda: visits.filter(col("ms") > 50, is_wanted)}
    return Call('where ms > 50 and starts_with(page, "/api/v2/items/1")', visits, peers)


def small_frame(tables: Tables) -> Call:
    small = tables.ticks.head(1000)
    peers = {"polars": lambda: small.with_columns(m=col("price").rolling_mean(20).over("sym"))}
    return Call("key by sym | rolling 20 m = avg(price)", small, peers)


JOBS = {
    bars: "one-minute bars for 3,000 symbols",
    features: "sum, mean and max over four spans, 200,000 cards",
    bollinger: "mean and deviation of each symbol's last 20",
    returns: "each symbol's returns",
    stddev: "`rolling 100` deviation",
    median: "`rolling 101` median",
    highest: "`rolling 1000` max",
    corr: "`rolling 100` correlation",
    ewma: "exponential mean",
    sum_of_ten: "`rolling 10` sum",
    wide: "`rolling 60` means of 40 columns",
    percentiles: "hourly percentiles for each page",
    uniques: "daily distinct users for each page",
    sessions: "sessions of 1M users",
    top_users: "each hour's top ten users",
    latest_quote: "`asof` join",
    slow_pages: "a filter on a number and a text",
    small_frame: "a keyed mean on 1,000 rows",
}
