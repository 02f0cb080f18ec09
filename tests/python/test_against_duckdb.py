"""Random window joins, and spans that lie ahead, give what DuckDB gives."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from test_against_pandas import random_frame

import flowjit

AGGREGATES = {
    "count(r.x)": "count(r.x)",
    "sum(r.x)": "sum(r.x)",
    "avg(r.x where r.y > 0)": "avg(r.x) filter (r.y > 0)",
    "min(r.x)": "min(r.x)",
    "max(r.y)": "max(r.y)",
    "median(r.x)": "median(r.x)",
    "stddev_pop(r.x)": "stddev_pop(r.x)",
    "count_distinct(r.key)": "count(distinct r.key)",
    "arg_max(r.x, r.y)": "arg_max(r.x, r.y)",
}


def assert_same(got, sql, **frames):
    with duckdb.connect() as database:
        for name, frame in frames.items():
            database.register(name, frame.reset_index(names="id"))
        expected = database.sql(sql).df()
    pd.testing.assert_frame_equal(
        got[list(expected)].astype(float), expected.astype(float), rtol=1e-9, atol=1e-9
    )


@pytest.mark.parametrize("seed", range(24))
def test_window_join(seed):
    random = np.random.default_rng(seed)
    left, right = random_frame(random), random_frame(random)
    low = int(random.integers(-30, 10))
    high = low + int(random.integers(1, 30))
    closed = str(random.choice(["both", "left", "right", "neither"]))
    chosen = [str(name) for name in random.choice(list(AGGREGATES), 3, replace=False)]
    condition = str(random.choice(["key == r.key", "key == r.key and r.y < 1", "r.y < 1"]))
    query = f"""from right | time ts | into r
                from left | time ts | join r on {condition} within {low}s .. {high}s closed {closed}
                  with {", ".join(f"a{at} = {name}" for at, name in enumerate(chosen))}"""
    sql = f"""select {", ".join(f"{AGGREGATES[name]} a{at}" for at, name in enumerate(chosen))}
              from l left join r on {condition.replace("key ==", "l.key =")}
                and epoch(r.ts - l.ts) {">=" if closed in ("both", "left") else ">"} {low}
                and epoch(r.ts - l.ts) {"<=" if closed in ("both", "right") else "<"} {high}
              group by l.id order by l.id"""
    assert_same(flowjit.run(query, {"left": left, "right": right}), sql, l=left, r=right)


@pytest.mark.parametrize("seed", range(6))
def test_span_ahead(seed):
    random = np.random.default_rng(seed)
    frame, span = random_frame(random), int(random.integers(1, 30))
    query = f"time ts | key by key | rolling {span}s ahead n = count(), most = max(y)"
    sql = f"""select count(*) n, max(r.y) most from l join l r
                on l.key = r.key and r.id >= l.id and epoch(r.ts - l.ts) < {span}
              group by l.id order by l.id"""
    assert_same(flowjit.run(query, frame), sql, l=frame)
