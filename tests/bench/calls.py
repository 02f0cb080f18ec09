"""Times a whole call of `flowjit.run` and of each peer, and compares their values."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from measure import Failure, Measurement, Settings, Trials, best_time
from polars.testing import assert_frame_equal

import flowjit


@dataclass(frozen=True)
class Call:
    query: str
    data: Any
    # Each gives a table with some of flowjit's columns, or an array that is its column `r`.
    peers: Mapping[str, Callable[[], Any]]
    # What to sort the results by before they are compared, if their order is open.
    order: list[str] = field(default_factory=list)
    # Peers that subtract a leaving row drift by more than rounding.
    tolerance: float = 1e-9
    # Other queries and data, whose times are set beside this one's.
    variations: Mapping[str, tuple[str, Any]] = field(default_factory=dict)


def as_frame(result: Any) -> pl.DataFrame:
    if isinstance(result, np.ndarray | pl.Series):
        result = {"r": result}
    frame = pl.from_pandas(result) if isinstance(result, pd.DataFrame) else pl.DataFrame(result)
    return frame.with_columns(
        pl.selectors.numeric().cast(pl.Float64).fill_nan(None),
        pl.selectors.categorical().cast(pl.String),
    )


def compare(call: Call, theirs: Any) -> None:
    expected = as_frame(theirs)
    ours = as_frame(flowjit.run(call.query, call.data)).select(expected.columns)
    if call.order:
        ours, expected = ours.sort(call.order), expected.sort(call.order)
    try:
        assert_frame_equal(ours, expected, rel_tol=call.tolerance, abs_tol=call.tolerance)
    except AssertionError as error:
        raise Failure(f"its values are not flowjit's: {error}") from None


def trials(call: Call, settings: Settings) -> Trials:
    ours = partial(flowjit.run, call.query, call.data, threads=1)
    compared: set[str] = set()

    @cache
    def first_seconds() -> float:
        start = time.perf_counter()
        ours()
        return time.perf_counter() - start

    def with_flowjit() -> Measurement:
        figures = {"first_seconds": first_seconds()}
        return Measurement(best_time(ours, settings)[0], figures=figures)

    def with_peer(name: str) -> Measurement:
        # This also lets a peer compile its code and load its tables.
        if name not in compared:
            compare(call, call.peers[name]())
            compared.add(name)
        return Measurement(best_time(call.peers[name], settings)[0])

    def varied(name: str) -> Measurement:
        work = partial(flowjit.run, *call.variations[name], threads=1)
        return Measurement(best_time(work, settings)[0])

    return {
        "flowjit": with_flowjit,
        **{name: partial(with_peer, name) for name in call.peers},
        **{name: partial(varied, name) for name in call.variations},
    }
