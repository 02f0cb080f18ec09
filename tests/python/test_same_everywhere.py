"""A frame, its rows as dicts and its CSV give the same result, for generated data and queries."""

import csv
import io
import os
import random
import subprocess
import warnings
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import flowjit

CASES = int(os.environ.get("FLOWJIT_CASES", 40))
ROWS = 40
# A day on which Berlin's clocks go forward, and one that pyarrow's rules for zones do not reach.
DAYS = ["2024-03-30 18:00", "2040-07-01 18:00", "1999-12-31 18:00"]


def make_frame(draw):
    def with_nulls(values, null=None):
        share = draw.choice([0, 0.2])
        return [null if draw.random() < share else value for value in values]

    def some(make):
        return [make() for _ in range(ROWS)]

    step = draw.choice([1, 1000, 10**9])
    offsets = sorted(some(lambda: draw.randrange(20) * 3600 * 10**9 + draw.randrange(3) * step))
    is_disordered = draw.random() < 0.5
    for _ in range(5 * is_disordered):
        at = draw.randrange(ROWS - 3)
        offsets[at], offsets[at + 3] = offsets[at + 3], offsets[at]
    times = pd.Timestamp(draw.choice(DAYS), tz="UTC") + pd.to_timedelta(offsets)
    zone = draw.choice(["UTC", "Europe/Berlin", "America/New_York", "+05:30"])
    is_naive = draw.random() < 0.4
    times = times.tz_convert(zone)
    columns = {
        "id": range(ROWS),
        "t": times.tz_localize(None) if is_naive else times,
        "k": with_nulls(some(lambda: draw.choice(["north", "south", "a,b", "金"]))),
        "n": pd.array(with_nulls(some(lambda: draw.randrange(-5, 20))), "Int64"),
        "x": with_nulls(some(lambda: draw.randrange(-40, 400) / 4), np.nan),
        "big": pd.array(with_nulls(some(lambda: 2**53 + draw.randrange(4))), "Int64"),
        "ok": pd.array(with_nulls(some(lambda: draw.random() < 0.5)), "boolean"),
        "text": with_nulls(some(lambda: str(draw.randrange(1, 200))), "n/a"),
    }
    return pd.DataFrame(columns, draw.sample(range(99), ROWS)), zone, is_naive, is_disordered


def make_query(draw, is_disordered):
    number = draw.choice(["n", "x", "big", "n + x"])
    ordered = draw.choice(["n", "x", "big", "t", "k", "text"])
    totals = [f"sum({number})", "count(x)", f"min({ordered})", f"max({ordered})"]
    totals += ["count_distinct(big)", f"arg_max(id, {ordered})", "last(k)", "count(where ok)"]
    totals = ", ".join(f"a{at} = {each}" for at, each in enumerate(draw.sample(totals, 2)))
    time = "time t" + (draw.choice([" lag 1d", " lag 1h"]) if is_disordered else "")
    stages = [
        time,
        draw.choice(["where x > 10", "where ok or n is null", f"where big != {2**53 + 1}", ""]),
        draw.choice(["key by k", "key by big", "key by h = hour(t) // 6", ""]),
    ]
    kept = "select id, t, k, big, x"
    return " | ".join(filter(None, stages)) + draw.choice(
        [
            f" | window tumble {draw.choice(['1d', '5h'])} {totals}",
            f" | window session 1h {totals}",
            f" | window global each {totals} | {kept}, a0, a1",
            f" | rolling {draw.choice(['3', '2h', 'all'])} {totals} | {kept}, a0, a1",
            f" | rolling all gap = (t - previous(t)) / 1s, d = day(t) | {kept}, gap, d",
            f" | top 3 by {ordered} desc | {kept}, rank",
            f" | sort by {ordered} | distinct t | {kept}",
        ]
    )


def as_text(value, zone):
    """As the command writes it, but with times and numbers in one spelling."""
    if pd.isna(value):
        return ""
    if isinstance(value, datetime):
        moment = pd.Timestamp(value)
        return (moment if moment.tzinfo else moment.tz_localize(zone)).value
    return str(value).lower() if isinstance(value, bool) else str(value)


def from_command(query, frame):
    done = subprocess.run(
        [os.environ["FLOWJIT"], "run", "-e", query],
        input=frame.to_csv(index=False),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return [
        {
            name: pd.Timestamp(text).value if text[10:11] == "T" else text
            for name, text in row.items()
        }
        for row in csv.DictReader(io.StringIO(done.stdout))
    ]


@pytest.mark.parametrize("seed", range(CASES))
def test_a_frame_its_rows_and_its_csv_agree(seed):
    draw = random.Random(seed)
    frame, zone, is_naive, is_disordered = make_frame(draw)
    query = make_query(draw, is_disordered)
    # CSV has offsets, but no zone for the query to take.
    zoned = f'zone "{zone}" {query}'
    query = zoned if is_naive or draw.random() < 0.3 else query
    rows = frame.to_dict("records")
    with warnings.catch_warnings(action="ignore", category=flowjit.LateRowsWarning):
        result = flowjit.run(query, frame)
        stream = flowjit.compile(query)
        live = [each for row in rows for each in stream.push(row)] + stream.finish()
        results = [result.to_dict("records"), flowjit.run(query, rows), live]
    expected = from_command(zoned, frame)
    for each in results:
        texts = [{name: as_text(value, zone) for name, value in row.items()} for row in each]
        assert texts == expected, query
    if "id" in result:
        assert list(result.index) == list(frame.index[result["id"]])
