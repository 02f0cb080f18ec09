"""The indicators give what TA-Lib gives."""

import numpy as np
import pandas as pd
import pytest
import talib

import flowjit

ROWS = 3000


@pytest.mark.parametrize("seed", range(10))
def test_indicators(seed):
    random = np.random.default_rng(seed)
    period = int(random.choice([2, 3, 14, 50, 200]))
    close = (100 + random.normal(0, 1, ROWS).cumsum()).round(seed % 3)
    bars = pd.DataFrame(
        {
            "symbol": random.integers(0, 1 + seed % 4, ROWS),
            "high": close + random.random(ROWS),
            "low": close - random.random(ROWS),
            "close": close,
        }
    )
    query = f"""{"key by symbol" if seed % 4 else ""}
                rolling all ema = ema(close, {period}), rsi = rsi(close, {period}),
                  atr = atr(high, low, close, {period})"""

    got = flowjit.run(query, bars)

    for _, own in got.groupby("symbol"):
        high, low, close = (own[name].to_numpy() for name in ("high", "low", "close"))
        np.testing.assert_allclose(own["ema"], talib.EMA(close, period), rtol=1e-11)
        np.testing.assert_allclose(own["rsi"], talib.RSI(close, period), atol=1e-9)
        np.testing.assert_allclose(own["atr"], talib.ATR(high, low, close, period), rtol=1e-11)


def test_a_price_that_never_moves():
    bars = pd.DataFrame({"close": [5.0] * 6 + [6.0]})
    got = flowjit.run("rolling all rsi = rsi(close, 3)", bars)
    np.testing.assert_array_equal(got["rsi"], talib.RSI(bars["close"].to_numpy(), 3))
