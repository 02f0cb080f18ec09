"""Window joins, `asof` in each direction, frames that look ahead, and indicators."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import pandas as pd
import polars as pl
import talib
from calls import Call
from polars import col
from tables import Tables

SIDES = ("bid", "ask")


def window_query(seconds: int) -> str:
    wanted = ", ".join(
        f"{kind}_{side} = {kind}(price.{side})" for side in SIDES for kind in ("avg", "min", "max")
    )
    return f"""from p | time ts | into price
               from t | time ts
               join price on sym == price.sym within -{seconds}s .. {seconds}s with {wanted}"""


def window_join(tables: Tables) -> Call:
    """DuckDB is left out: its `range` frames take a hundred times as long as Polars' here."""
    trades, prices = tables.trades, tables.prices

    def with_polars() -> pl.DataFrame:
        # A trade goes among the prices at the end of its range, since Polars' frames look back.
        ends = trades.select(col("ts") + pl.duration(seconds=1), "sym")
        both = pl.concat([prices, ends], how="diagonal").sort("ts", maintain_order=True)
        wanted = {
            f"{kind}_{side}": getattr(col(side), name)()
            for side in SIDES
            for kind, name in (("avg", "mean"), ("min", "min"), ("max", "max"))
        }
        frames = both.rolling("ts", period="2s", closed="both", group_by="sym")
        found = frames.agg(is_trade=col("bid").last().is_null(), **wanted).filter("is_trade")
        return found.drop("is_trade").with_columns(col("ts") - pl.duration(seconds=1))

    data = {"t": trades, "p": prices}
    wider = {"wider_range": (window_query(100), data)}
    return Call(window_query(1), data, {"polars": with_polars}, ["ts"], variations=wider)


def quote_at(tables: Tables, direction: Literal["backward", "forward", "nearest"]) -> Call:
    # Polars breaks ties in another way than pandas does, so the times leave none.
    quotes = tables.quotes.with_columns(col("ts").dt.truncate("4us").set_sorted())
    quotes = quotes.unique("ts", maintain_order=True)
    odd = col("ts").dt.truncate("2us") + pl.duration(microseconds=1)
    ticks = tables.ticks.with_columns(odd.set_sorted())
    query = f"""from q | time ts | into quote
                from t | time ts | left join quote on sym == quote.sym asof {direction}
                select ts, sym, price, bid"""
    peers = {
        "polars": lambda: ticks.drop("size").join_asof(
            quotes, on="ts", by="sym", strategy=direction, check_sortedness=False
        )
    }
    return Call(query, {"t": ticks, "q": quotes}, peers)


def asof_backward(tables: Tables) -> Call:
    return quote_at(tables, "backward")


def asof_forward(tables: Tables) -> Call:
    return quote_at(tables, "forward")


def asof_nearest(tables: Tables) -> Call:
    return quote_at(tables, "nearest")


def forward_returns(tables: Tables) -> Call:
    ticks, change = tables.ticks, col("price").shift(-1).over("sym") / col("price") - 1
    peers = {"polars": lambda: ticks.with_columns(r=change)}
    return Call("key by sym | rolling all r = next(price) / price - 1", ticks, peers)


def centered_mean(tables: Tables) -> Call:
    series = tables.series
    peers = {"polars": lambda: series["x"].rolling_mean(101, center=True)}
    return Call("rolling 101 centered r = avg(x) | select r", series, peers)


INDICATORS: dict[str, tuple[Callable[..., Any], list[str]]] = {
    "ema": (talib.EMA, ["close"]),
    "rsi": (talib.RSI, ["close"]),
    "atr": (talib.ATR, ["high", "low", "close"]),
}


def of_one_series(tables: Tables, name: str) -> Call:
    bars, (indicator, columns) = tables.bars, INDICATORS[name]
    peers = {"talib": partial(indicator, *(bars[each].to_numpy() for each in columns), 14)}
    return Call(f"rolling all r = {name}({', '.join(columns)}, 14) | select r", bars, peers)


def ema(tables: Tables) -> Call:
    return of_one_series(tables, "ema")


def rsi(tables: Tables) -> Call:
    return of_one_series(tables, "rsi")


def atr(tables: Tables) -> Call:
    return of_one_series(tables, "atr")


def keyed_indicators(tables: Tables) -> Call:
    bars = tables.bars.to_pandas()

    def with_talib() -> pd.DataFrame:
        columns = {each: bars[each].to_numpy() for each in ("high", "low", "close")}
        results = {name: bars["close"].to_numpy().copy() for name in INDICATORS}
        for rows in bars.groupby("sym", sort=False).indices.values():
            own = {each: values[rows] for each, values in columns.items()}
            for name, (indicator, read) in INDICATORS.items():
                results[name][rows] = indicator(*(own[each] for each in read), 14)
        return bars.assign(**results)

    wanted = (f"{name} = {name}({', '.join(read)}, 14)" for name, (_, read) in INDICATORS.items())
    return Call(f"key by sym | rolling all {', '.join(wanted)}", bars, {"talib": with_talib})


JOBS = {
    window_join: "window join of trades and prices",
    asof_backward: "`asof backward`",
    asof_forward: "`asof forward`",
    asof_nearest: "`asof nearest`",
    forward_returns: "each symbol's forward returns",
    centered_mean: "`rolling 101 centered` mean",
    ema: "`ema` of one series",
    rsi: "`rsi` of one series",
    atr: "`atr` of one series",
    keyed_indicators: "all three for 3,000 symbols, on a pandas frame",
}
