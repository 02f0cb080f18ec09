"""Seeded tables such as users bring: text keys, some much busier than others, and spare columns."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import duckdb
import frames
import numpy as np
import polars as pl

START = 1_709_251_200_000_000  # 1 March 2024, in microseconds.
DAY = 86_400_000_000


class Tables:
    """Each is made when it is first needed, from a seed of its own."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self._random = np.random.default_rng()

    def _seed(self, seed: int) -> np.random.Generator:
        self._random = np.random.default_rng(seed)
        return self._random

    def _times(self, days: int) -> pl.Series:
        offsets = np.sort(self._random.integers(0, days * DAY, self.rows))
        return pl.Series(START + offsets).cast(pl.Datetime("us")).set_sorted()

    def _skewed(self, prefix: str, count: int) -> pl.Series:
        numbers = (count ** self._random.random(self.rows)).astype(np.int64)
        return prefix + pl.Series(np.minimum(numbers, count - 1)).cast(pl.String)

    @cached_property
    def ticks(self) -> pl.DataFrame:
        random = self._seed(1)
        price = 100 + random.normal(0, 0.01, self.rows).cumsum()
        columns = {"ts": self._times(1), "sym": self._skewed("S", 3000), "price": price}
        return pl.DataFrame({**columns, "size": random.integers(1, 500, self.rows)})

    @cached_property
    def quotes(self) -> pl.DataFrame:
        bid = self._seed(2).random(self.rows)
        return pl.DataFrame({"ts": self._times(1), "sym": self._skewed("S", 3000), "bid": bid})

    @cached_property
    def payments(self) -> pl.DataFrame:
        random = self._seed(3)
        card = "4111-2222-33" + pl.Series(random.integers(0, 200_000, self.rows)).cast(pl.String)
        amount = random.gamma(2, 30, self.rows)
        return pl.DataFrame({"ts": self._times(90), "card": card, "amount": amount})

    @cached_property
    def visits(self) -> pl.DataFrame:
        ms = self._seed(4).gamma(2, 40, self.rows)
        user, page = self._skewed("user-8f3a2c1e-", 1_000_000), self._skewed("/api/v2/items/", 200)
        return pl.DataFrame({"ts": self._times(7), "user": user, "page": page, "ms": ms})

    @cached_property
    def series(self) -> pl.DataFrame:
        return self.ticks.select(x="price").with_columns(y=self._seed(5).random(self.rows))

    @cached_property
    def wide(self) -> pl.DataFrame:
        random = self._seed(6)
        return pl.DataFrame({f"c{index}": random.random(self.rows // 5) for index in range(40)})

    @cached_property
    def orders(self) -> pl.DataFrame:
        self._seed(7)
        return pl.DataFrame({"ts": self._times(1), "id": self._random.permutation(self.rows)})

    @cached_property
    def receipts(self) -> pl.DataFrame:
        """One for each order, up to 20 seconds after it."""
        random = self._seed(8)
        delay = pl.Series(random.integers(0, 20_000_000, self.rows)).cast(pl.Duration("us"))
        paid = random.gamma(2, 30, self.rows)
        return self.orders.with_columns(pl.col("ts") + delay, paid=paid).sort("ts")

    def _zipf(self, rows: int, step: int, offset: int) -> dict[str, pl.Series]:
        """As puzpuzpuz/window-join-bench describes its tables: even steps, and 1,000 symbols."""
        weights = 1 / np.arange(1, 1001) ** 2
        numbers = self._random.choice(1000, rows, p=weights / weights.sum())
        # A price is at an even time and a trade at an odd one, so that a peer can tell them apart.
        times = START + np.arange(rows) * step + 2 * self._random.integers(-10, 11, rows) + offset
        return {
            "ts": pl.Series(times).cast(pl.Datetime("us")).set_sorted(),
            "sym": "S" + pl.Series(numbers).cast(pl.String).str.zfill(4),
        }

    @cached_property
    def trades(self) -> pl.DataFrame:
        self._seed(10)
        return pl.DataFrame(self._zipf(self.rows, 1728, 1))

    @cached_property
    def prices(self) -> pl.DataFrame:
        bid, ask = self._seed(11).random((2, 3 * self.rows)) * 10 + 5
        return pl.DataFrame({**self._zipf(3 * self.rows, 576, 0), "bid": bid, "ask": ask})

    @cached_property
    def bars(self) -> pl.DataFrame:
        ticks = self.ticks.select("sym", close="price")
        above, below = self._seed(12).random((2, self.rows)) / 50
        return ticks.with_columns(high=pl.col("close") + above, low=pl.col("close") - below)

    @cached_property
    def walk(self) -> pl.DataFrame:
        """As db-benchmark describes its `rollfun` data: two ids that rise with gaps, and values."""
        random, rows = self._seed(9), self.rows
        dense, sparse = (
            np.sort(random.choice(int(rows * spread), rows, replace=False)) for spread in (1.1, 2)
        )
        return pl.DataFrame(
            {
                "id2": pl.Series(dense).set_sorted(),
                "id3": pl.Series(sparse).set_sorted(),
                "v1": random.normal(0, 0.0005, rows).cumsum() + 10,
                "v2": random.integers(1, 6, rows),
                "weights": random.normal(1, 0.1, rows),
            }
        )


def in_duckdb(query: str, **tables: pl.DataFrame) -> Callable[[], Any]:
    """The tables are copied to DuckDB's own storage in the first call, which is not timed."""
    databases: list[duckdb.DuckDBPyConnection] = []

    def run() -> Any:
        if not databases:
            databases.append(database := frames.connect())
            database.execute("set enable_progress_bar = false")
            database.execute("set preserve_insertion_order = true")  # For `rowid`.
            for name, table in tables.items():
                database.register("given", table)
                database.execute(f"create table {name} as from given")
            database.execute("set preserve_insertion_order = false")
        return databases[0].sql(query).to_arrow_table()

    return run
