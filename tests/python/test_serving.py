"""Features are served as they were trained, a row at a time, with keys out of order."""

import numpy as np
import pandas as pd
import pytest

import flowjit

FEATURES = "orders = count(), spent = sum(amount), largest = max(amount)"
ADDED = "usual = avg(amount)"
TRAINING = f"""from orders | time ts | into past
               from labels | time ts
               join past on user == past.user within -7d .. 0s closed left with {FEATURES}, {ADDED}"""
SERVING = "time ts | key by user expire 30d | rolling 7d closed left " + FEATURES


def history(random, rows=1500):
    hours = np.sort(random.integers(0, 24 * 60, rows))
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "ts": pd.Timestamp("2024-03-01", tz="UTC") + pd.to_timedelta(hours, unit="h"),
            "user": random.integers(0, 40, rows),
            "amount": random.integers(100, 9999, rows) / 100,
        }
    )


@pytest.mark.parametrize("seed", range(3))
def test_there_is_no_skew(seed):
    random = np.random.default_rng(seed)
    orders = history(random)
    labels = orders[["id", "ts", "user"]]
    trained = flowjit.run(TRAINING, {"orders": orders, "labels": labels}).set_index("id")

    # Each user's rows come in order, but up to three days behind another's.
    delay = pd.to_timedelta(random.integers(0, 72, 40)[orders["user"]], unit="h")
    arrivals = orders.iloc[np.argsort(orders["ts"] + delay, kind="stable")]
    assert not arrivals["ts"].is_monotonic_increasing
    stream, served = flowjit.compile(SERVING), []
    for number, order in enumerate(arrivals.to_dict("records")):
        if number in (500, 1000):
            saved, is_upgrade = stream.snapshot(), number == 1000
            stream = flowjit.compile(f"{SERVING}, {ADDED}" if is_upgrade else SERVING)
            stream.restore(saved, upgrade=is_upgrade)
        (answer,) = stream.push(order)
        assert answer["id"] == order["id"]
        served.append(answer)

    columns = ["orders", "spent", "largest"]
    for answers, compared in ((served, columns), (served[1000:], ["usual"])):
        got = pd.DataFrame(answers).set_index("id")[compared].astype(float)
        pd.testing.assert_frame_equal(
            got, trained.loc[got.index, compared].astype(float), rtol=1e-12
        )


def test_a_file_sorted_by_key_and_then_time_just_runs():
    orders = history(np.random.default_rng(0))
    by_key = orders.sort_values(["user", "ts"], kind="stable")
    query = f"time ts | key by user | rolling 7d {FEATURES}"
    pd.testing.assert_frame_equal(
        flowjit.run(query, by_key).sort_index(), flowjit.run(query, orders)
    )


def test_many_keys_one_after_another():
    """There are more of them than the stage remembers once they are idle."""
    keys = 150_000
    rows = pd.DataFrame(
        {"k": np.repeat(np.arange(keys), 2), "ts": pd.to_datetime([0, 100] * keys, unit="s")}
    )
    got = flowjit.run("time ts | key by k | rolling 10s n = count()", rows)
    assert (got["n"] == 1).all()
    assert len(got) == len(rows)


def test_a_row_behind_its_own_key_is_late():
    stream = flowjit.compile("time ts | key by k | rolling 1h n = count() | select n")
    rows = [{"k": k, "ts": f"2024-03-01 09:0{minute}"} for k, minute in ("a5", "b1", "b2", "a4")]
    assert [stream.push(row) for row in rows[:3]] == [[{"n": 1}], [{"n": 1}], [{"n": 2}]]
    with pytest.raises(flowjit.DataError, match="late"):
        stream.push(rows[3])


def test_a_process_knows_which_of_its_last_keys_have_had_a_later_row():
    stream = flowjit.compile("time ts | key by k | process { on element { emit seen = true } }")
    keys = np.arange(60_000)
    stream.push(pd.DataFrame({"k": keys, "ts": pd.to_datetime(keys, unit="s")}))

    def is_late(key, second):
        try:
            stream.push({"k": key, "ts": pd.Timestamp(second, unit="s")})
        except flowjit.DataError:
            return True
        return False

    assert is_late(50_000, 49_999)
    assert not is_late(50_001, 50_001)
    assert not is_late(-1, 50_000)
    assert is_late(30_000, 29_999)
