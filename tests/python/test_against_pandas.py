"""Random frames and joins give what pandas gives."""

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
    "var_pop(x)": lambda window, _: window.var(ddof=0),
    "stddev_pop(x)": lambda window, _: window.std(ddof=0),
    "skew(x)": lambda window, _: window.apply(lambda values: values.skew()),
    "kurtosis(x)": lambda window, _: window.apply(lambda values: values.kurt()),
    "mode(x)": lambda window, _: window.apply(lambda values: values.mode().min()),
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


def assert_same(query, frame, keyed, expected):
    """`expected` has a function of a key's rows, indexed by time, for each column."""
    got = flowjit.run(f"time ts {'| key by key' if keyed else ''} | {query}", frame)
    assert got.index.equals(frame.index)
    for _, group in frame.groupby("key") if keyed else [(None, frame)]:
        for column, compute in expected.items():
            np.testing.assert_allclose(
                got.loc[group.index, column].astype(float),
                compute(group.set_index("ts")),
                rtol=1e-7,
                atol=1e-5,  # pandas subtracts the values that leave, and keeps their residue.
                err_msg=f"{column} of {query}",
            )


def assert_same_frames(random, frame, clause, roll):
    chosen = [str(name) for name in random.choice(list(AGGREGATES), 3, replace=False)]
    results = ", ".join(f"r{index} = {name}" for index, name in enumerate(chosen))
    expected = {
        f"r{index}": lambda rows, name=name: AGGREGATES[name](roll(rows["x"]), rows["y"])
        for index, name in enumerate(chosen)
    }
    assert_same(f"rolling {clause} {results}", frame, random.random() < 0.5, expected)


@pytest.mark.parametrize("seed", range(40))
def test_rolling(seed):
    random = np.random.default_rng(seed)
    assert_same_frames(random, random_frame(random), *random_frame_clause(random))


@pytest.mark.parametrize("seed", range(24))
def test_frames_that_look_ahead(seed):
    random = np.random.default_rng(seed)
    frame, size = random_frame(random), int(random.integers(1, 25))
    least = int(random.integers(1, size + 1))
    window, options = size, {"center": True}
    if seed % 3 == 1:
        window = f"{size}s"
        options["closed"] = str(random.choice(["right", "left", "both", "neither"]))
    elif seed % 3 == 2:
        window, options = pd.api.indexers.FixedForwardWindowIndexer(window_size=size), {}
    clause = f"{window} centered" if options else f"{size} ahead"
    clause += f" min_rows {least}" + (f" closed {options['closed']}" if "closed" in options else "")
    assert_same_frames(random, frame, clause, lambda x: x.rolling(window, least, **options))


@pytest.mark.parametrize("seed", range(8))
def test_series(seed):
    random = np.random.default_rng(seed)
    frame, rows = random_frame(random), int(random.integers(1, 9))
    frame["ts"] += pd.to_timedelta(np.arange(ROWS), unit="ms")  # pandas sorts equal times freely.
    expected = {
        "later": lambda each: each["x"].shift(-rows),
        "filled": lambda each: each["x"].interpolate("time", limit_area="inside"),
        "decayed": lambda each: each["x"].ewm(halflife="7s", times=each.index).mean(),
        "place": lambda each: each["x"].rolling(rows + 2).rank(),
        "rise": lambda each: each["y"].rolling(9).cov(each["x"]) / each["x"].rolling(9).var(),
    }
    query = f"""rolling all later = next(x, {rows}), filled = interpolate(x),
                  decayed = decayed_avg(x, 7s)
                rolling {rows + 2} place = rank(x) | rolling 9 rise = slope(y, x)"""
    assert_same(query, frame, seed % 2 == 0, expected)


@pytest.mark.parametrize("seed", range(24))
def test_asof(seed):
    random = np.random.default_rng(seed)
    left, right = random_frame(random), random_frame(random)[["ts", "key", "y"]]
    direction = ("backward", "forward", "nearest")[seed % 3]
    is_keyed, is_strict, is_bounded = (bool(each) for each in random.random(3) < 0.5)
    query = f"""from r | time ts | into right
                from l | time ts | left join right {"on key == right.key" if is_keyed else ""}
                  asof {direction} {"strict" if is_strict else ""} {"within 3s" if is_bounded else ""}
                select found = right.y"""
    expected = pd.merge_asof(
        left[["ts", "key"]],
        right,
        on="ts",
        by="key" if is_keyed else None,
        direction=direction,
        allow_exact_matches=not is_strict,
        tolerance=pd.Timedelta("3s") if is_bounded else None,
    )
    got = flowjit.run(query, {"l": left, "r": right})
    np.testing.assert_array_equal(got["found"], expected["y"], err_msg=query)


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
