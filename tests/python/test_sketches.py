"""The sketches against exact values, and their memory."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import flowjit

SHAPES = {
    "normal": lambda random, rows: random.normal(0, 1, rows),
    "heavy tail": lambda random, rows: random.lognormal(0, 8, rows),
    "few": lambda random, rows: random.integers(-3, 4, rows) * 1.0,
    "tiny": lambda random, rows: random.random(rows) * 1e-200,
}


@pytest.mark.parametrize("kind", [pl.Int64, pl.Float64, pl.String])
def test_the_count_has_a_standard_error_under_a_hundredth(kind):
    sizes = np.geomspace(3000, 200_000, 60).astype(int)
    values = pl.DataFrame({"k": np.repeat(np.arange(len(sizes)), sizes)}).with_row_index("x")
    query = "key by k | window global n = approx_count_distinct(x) | sort by k"
    errors = flowjit.run(query, values.cast({"x": kind}))["n"].to_numpy() / sizes - 1
    assert np.sqrt(np.mean(errors**2)) < 0.01
    assert abs(errors.mean()) < 0.004


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rows", [1, 11, 20_001])
def test_a_quantile_is_within_a_hundredth(shape, rows):
    values, fractions = SHAPES[shape](np.random.default_rng(rows), rows), [0, 0.1, 0.5, 0.9, 1]
    wanted = ", ".join(f"q{at} = approx_quantile(x, {q})" for at, q in enumerate(fractions))
    got = flowjit.run(f"window global {wanted}", pl.DataFrame({"x": values})).row(0)
    np.testing.assert_allclose(got, np.quantile(values, fractions), rtol=0.01)


def test_merged_sketches_equal_one_of_all_the_values():
    random = np.random.default_rng(0)
    times = pd.to_datetime(np.sort(random.integers(0, 40, 60_000)), unit="s")
    rows = pd.DataFrame({"ts": times, "x": random.normal(0, 9, len(times))})
    both = "n = approx_count_distinct(x), q = approx_quantile(x, 0.7)"
    for hop in flowjit.run(f"time ts | window hop 30s slide 10s {both}", rows).itertuples():
        inside = rows[rows["ts"].between(hop.window_start, hop.window_end, "left")]
        whole = flowjit.run(f"window global {both}", inside[::-1])
        assert (hop.n, hop.q) == (whole["n"][0], whole["q"][0])


@pytest.mark.parametrize("sketch", ["approx_count_distinct(x)", "approx_quantile(x, 0.5)"])
def test_memory_is_flat_from_one_million_values_to_ten(sketch):
    stream, random, sizes = (
        flowjit.compile(f"window global r = {sketch}"),
        np.random.default_rng(0),
        [],
    )
    for _ in range(10):
        stream.push(pl.DataFrame({"x": random.lognormal(0, 1, 1_000_000)}))
        sizes.append(stream.stats.state_bytes)
    assert sizes[-1] <= 1.1 * sizes[0] < 100_000
