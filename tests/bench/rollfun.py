"""The ten `rollfun` questions of db-benchmark, written from their description in pull request 9 of
duckdblabs/db-benchmark. A frame is a thousandth of the rows, unless the question says otherwise."""

from collections.abc import Callable
from functools import partial
from typing import Any

import bottleneck  # type: ignore[import-untyped]
import numbagg
import polars as pl
from calls import Call
from polars import col
from tables import Tables, in_duckdb


def over_rows(walk: pl.DataFrame, rows: int, aggregate: str) -> Callable[[], Any]:
    sql = f"""select if(rowid >= {rows - 1}, {aggregate} over (order by rowid rows {rows - 1} preceding),
                null) r
              from walk order by rowid"""
    return in_duckdb(sql, walk=walk)


def plain(tables: Tables, name: str, share: int = 1000) -> Call:
    walk, rows = tables.walk, tables.rows // share
    array, in_flow = walk["v1"].to_numpy(), "avg" if name == "mean" else name
    peers: dict[str, Callable[[], Any]] = {
        "polars": partial(getattr(walk["v1"], f"rolling_{name}"), rows),
        "bottleneck": partial(getattr(bottleneck, f"move_{name}"), array, rows),
        "duckdb": over_rows(walk, rows, f"{in_flow}(v1)"),
    }
    if name == "mean":
        peers["numbagg"] = partial(numbagg.move_mean, array, window=rows)
    return Call(f"rolling {rows} r = {in_flow}(v1) | select r", walk, peers)


def roll_mean(tables: Tables) -> Call:
    return plain(tables, "mean")


def roll_small(tables: Tables) -> Call:
    return plain(tables, "mean", 10_000)


def roll_big(tables: Tables) -> Call:
    return plain(tables, "mean", 100)


def roll_min(tables: Tables) -> Call:
    return plain(tables, "min")


def roll_median(tables: Tables) -> Call:
    return plain(tables, "median")


def roll_several(tables: Tables) -> Call:
    walk, middle = tables.walk, tables.rows // 1000
    sizes = {"a": middle - 50, "b": middle + 50}
    wanted = {name + value: (value, sizes[name]) for name in sizes for value in ("v1", "v2")}
    arrays = {value: walk[value].to_numpy() for value in ("v1", "v2")}
    stages = [f"rolling {sizes[name]} {name}v1 = avg(v1), {name}v2 = avg(v2)" for name in sizes]

    def each(mean: Callable[..., Any]) -> dict[str, Any]:
        return {name: mean(arrays[value], window=rows) for name, (value, rows) in wanted.items()}

    means = {name: col(value).rolling_mean(rows) for name, (value, rows) in wanted.items()}
    peers: dict[str, Callable[[], Any]] = {
        "polars": lambda: walk.select(**means),
        "bottleneck": partial(each, bottleneck.move_mean),
        "numbagg": partial(each, numbagg.move_mean),
    }
    return Call(" | ".join([*stages, f"select {', '.join(wanted)}"]), walk, peers)


def roll_weighted(tables: Tables) -> Call:
    walk, rows = tables.walk, tables.rows // 1000
    values, weights = walk["v1"].to_numpy(), walk["weights"].to_numpy()

    def ratio(total: Callable[..., Any]) -> Any:
        return total(values * weights, window=rows) / total(weights, window=rows)

    mean = (col("v1") * col("weights")).rolling_sum(rows) / col("weights").rolling_sum(rows)
    peers: dict[str, Callable[[], Any]] = {
        "polars": lambda: walk.select(r=mean),
        "bottleneck": partial(ratio, bottleneck.move_sum),
        "numbagg": partial(ratio, numbagg.move_sum),
    }
    return Call(f"rolling {rows} r = weighted_avg(v1, weights) | select r", walk, peers)


def uneven(tables: Tables, index: str) -> Call:
    walk, span = tables.walk, tables.rows // 1000
    sql = f"""select avg(v1) over (order by {index} range {span - 1} preceding) r
              from walk order by {index}"""
    peers = {
        "polars": lambda: walk.select(r=col("v1").rolling_mean_by(index, f"{span}i")),
        "duckdb": in_duckdb(sql, walk=walk),
    }
    return Call(
        f"time from_epoch({index}, 1s) | rolling {span}s r = avg(v1) | select r", walk, peers
    )


def roll_dense(tables: Tables) -> Call:
    return uneven(tables, "id2")


def roll_sparse(tables: Tables) -> Call:
    return uneven(tables, "id3")


def roll_regression(tables: Tables) -> Call:
    walk, rows = tables.walk, tables.rows // 1000
    x, y = walk["v1"].to_numpy(), walk["v2"].to_numpy()
    peers = {
        "polars": lambda: walk.select(r=pl.rolling_corr("v1", "v2", window_size=rows) ** 2),
        "numbagg": lambda: numbagg.move_corr(x, y, window=rows) ** 2,
        "duckdb": over_rows(walk, rows, "regr_r2(v2, v1)"),
    }
    query = f"rolling {rows} r = pow(corr(v1, v2), 2) | select r"
    return Call(query, walk, peers, tolerance=1e-6)


JOBS = {
    roll_mean: "mean",
    roll_small: "mean, a tenth of the frame",
    roll_big: "mean, ten times the frame",
    roll_min: "min",
    roll_median: "median",
    roll_several: "two means over two frames",
    roll_weighted: "weighted mean",
    roll_dense: "mean over a span of dense ids",
    roll_sparse: "mean over a span of sparse ids",
    roll_regression: "R squared",
}
