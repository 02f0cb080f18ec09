"""Random rolling queries give what pandas gives."""

import numpy as np
import pandas as pd
import pytest

import flowjit

ROWS = 300
AGGREGATES = {
    "sum(x)": lambda window, _: window.sum(),
    "avg(x)": lambda window, _: window.mean(),
    "min(x)": lambda window, _: window.min(),
    "max(x)": lambda window, _: window.max(),
    "var(x)": lambda window, _: window.var(),
    "stddev(x)": lambda window, _: window.std(),
    "median(x)": lambda window, _: window.median(),
    "quantile(x, 0.3)": lambda window, _: window.quantile(0.3),
    "cov(x, y)": lambda window, other: window.cov(other),
}


def random_frame(random):
    whole = random.random() < 0.3
    values = random.integers(-999, 999, ROWS) if whole else random.normal(5, 100, ROWS)
    if not whole:
        values[random.random(ROWS) < random.choice([0, 0.1, 0.6])] = np.nan
    return pd.DataFrame(
        {
            "ts": pd.to_datetime(random.integers(0, 4, ROWS).cumsum(), unit="s"),
            "key": random.choice(list("abc"), ROWS),
            "x": values,
            "y": random.normal(0, 1, ROWS),
        }
    )


def random_frame_clause(random):
    """A `rolling` stage's frame and options, and the same for pandas."""
    size = int(random.integers(1, 25))
    kind = random.choice(["rows", "span", "all"], p=[0.45, 0.45, 0.1])
    least = int(random.integers(1, size + 1)) if random.random() < 0.5 else None
    options = "" if least is None else f" min_rows {least}"
    if kind == "all":
        return "all" + options, lambda series: series.expanding(least or 1)
    closed = str(random.choice(["right", "left", "both", "neither"]))
    window = size if kind == "rows" else f"{size}s"
    return (
        f"{window}{options} closed {closed}",
        lambda series: series.rolling(window, min_periods=least, closed=closed),
    )


@pytest.mark.parametrize("seed", range(40))
def test_rolling(seed):
    random = np.random.default_rng(seed)
    frame = random_frame(random)
    clause, roll = random_frame_clause(random)
    keyed = random.random() < 0.5
    chosen = [str(name) for name in random.choice(list(AGGREGATES), 3, replace=False)]
    results = ", ".join(f"r{index} = {name}" for index, name in enumerate(chosen))
    query = f"time ts {'| key by key' if keyed else ''} | rolling {clause} {results}"

    got = flowjit.run(query, frame)

    for _, group in frame.groupby("key") if keyed else [(None, frame)]:
        timed = group.set_index("ts")
        for index, name in enumerate(chosen):
            np.testing.assert_allclose(
                got.loc[group.index, f"r{index}"].astype(float),
                AGGREGATES[name](roll(timed["x"]), timed["y"]),
                rtol=1e-7,
                atol=1e-5,  # pandas subtracts the values that leave, and keeps their residue.
                err_msg=query,
            )


SHAPES = {
    "rising": lambda _: np.arange(5000.0),
    "falling": lambda _: -np.arange(5000.0),
    "tied": lambda random: random.integers(0, 4, 5000).astype(float),
    "sawtooth": lambda _: np.arange(5000.0) % 211,
    "random": lambda random: random.normal(0, 1, 5000),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("fraction", [0, 0.1, 0.5, 1])
def test_quantiles_of_long_frames(shape, fraction):
    frame = pd.DataFrame({"x": SHAPES[shape](np.random.default_rng(1))})
    got = flowjit.run(f"rolling 150 q = quantile(x, {fraction})", frame)
    np.testing.assert_allclose(got["q"].astype(float), frame["x"].rolling(150).quantile(fraction))
