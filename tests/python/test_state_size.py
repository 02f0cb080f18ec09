"""State grows with the rows that are held, and stops near the memory limit."""

import re

import numpy as np
import pyarrow as pa
import pytest

import flowjit

DAY = 86_400


def at_seconds(seconds, **columns):
    return pa.table({"ts": (1_709_251_200 + seconds).astype("datetime64[s]"), **columns})


def megabytes_held(error):
    return float(re.search(r"rows \(([\d.]+) MB\)", str(error))[1])


def state_after(query, table):
    stream = flowjit.compile(query)
    stream.push(table)
    return stream.stats.state_bytes


@pytest.mark.parametrize("days", [2, 30, 90])
def test_four_spans_hold_their_rows_once(days):
    random, rows = np.random.default_rng(1), 1400 * days
    seconds, cards = np.sort(random.integers(0, days * DAY, rows)), random.integers(0, 5000, rows)
    table = at_seconds(
        seconds, card=np.char.add("4111-2222-33", cards.astype(str)), amount=random.random(rows)
    )
    query = "time ts | key by card | " + " | ".join(
        f"rolling {span} s{span} = sum(amount), a{span} = avg(amount), m{span} = max(amount)"
        for span in ("5m", "1h", "1d", "30d")
    )
    held = cards[seconds > seconds[-1] - 30 * DAY]
    assert state_after(query, table) <= 32 * len(held) + 200 * len(set(held))


@pytest.mark.parametrize("aggregate", ["count_distinct(u)", "median(u)"])
def test_a_hop_holds_a_value_for_its_row_and_not_for_each_window(aggregate):
    table = at_seconds(np.arange(10_000), u=np.arange(10_000))
    assert state_after(f"time ts | window hop 1h slide 1s {aggregate}", table) < 1000 * 3600


@pytest.mark.parametrize("stage", ["key by u | window global count()", "rolling 999999 sum(u)"])
def test_state_does_not_double_past_the_memory_limit(stage):
    stream = flowjit.compile(stage, memory_limit=8_000_000)
    with pytest.raises(flowjit.MemoryLimitError) as caught:
        stream.push(pa.table({"u": np.arange(1_000_000)}))
    assert megabytes_held(caught.value) <= 8.5


def test_the_memory_limit_holds_within_one_batch():
    # Each row goes to 3,600 windows.
    query = "time ts | window hop 1h slide 1s trigger every_rows(1000000) count_distinct(u)"
    stream = flowjit.compile(query, memory_limit=8_000_000)
    with pytest.raises(flowjit.MemoryLimitError) as caught:
        stream.push(at_seconds(np.arange(10_000), u=np.arange(10_000)))
    assert 7 <= megabytes_held(caught.value) <= 8.5
