"""The Nexmark and Yahoo examples give what DuckDB, or a plain loop, gives on the same events."""

import collections
import datetime
import functools
import itertools
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
INPUTS = ["people", "auctions", "bids", "side"]
VIEWS, *PARTS = re.split(r"^-- (q\d+)$", (HERE / "expected.sql").read_text(), flags=re.MULTILINE)
EXPECTED = dict(zip(PARTS[::2], PARTS[1::2], strict=True))


def run(query, inputs, result):
    options = [f"--input={name}={path}" for name, path in inputs.items()]
    command = [os.environ["FLOWJIT"], "run", query, *options, "--output", result]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def assert_same_rows(database, result, expected_sql):
    expected = database.sql(expected_sql)
    types = [str(each) for each in expected.types]
    got = database.read_csv(str(result), header=True, dtype=types).order("all").fetchall()
    wanted = expected.order("all").fetchall()
    assert wanted, "these events do not exercise the query"
    assert len(got) == len(wanted)
    for row, wanted_row in zip(got, wanted, strict=True):
        assert row == tuple(
            pytest.approx(value, rel=1e-12) if isinstance(value, float) else value
            for value in wanted_row
        )


# Full windows over two minutes, and mostly empty ones over all the hours of a day.
@pytest.fixture(scope="module", params=[100, 0.125], ids=["busy", "quiet"])
def auction(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nexmark")
    generator = EXAMPLES / "nexmark/generate.py"
    options = ["--events=12000", f"--per-second={request.param}"]
    subprocess.run([sys.executable, generator, folder, *options], check=True)
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute("set timezone = 'UTC'")
        for name in INPUTS:
            database.execute(f"create table {name} as from '{folder / name}.csv'")
        for name in INPUTS[:3]:
            database.execute(f"alter table {name} alter ts type timestamp")
        database.execute("alter table auctions alter expires type timestamp")
        database.execute(VIEWS)
        yield folder, database


@pytest.mark.parametrize("name", [f"q{number}" for number in range(23)])
def test_nexmark(name, auction):
    folder, database = auction
    query = EXAMPLES / f"nexmark/{name}.flow"
    named = re.findall(r"^(?:from|join) (\w+)", query.read_text(), flags=re.MULTILINE)
    result = folder / f"{name}.csv"
    run(query, {each: folder / f"{each}.csv" for each in INPUTS if each in named}, result)
    if name == "q12":
        totals = database.sql(f"select bidder, sum(bid_count) from '{result}' group by all")
        result = folder / "q12_totals.csv"
        totals.to_csv(str(result))
    assert_same_rows(database, result, EXPECTED[name])


def falls_then_rises(bids):
    steps = "." + "".join(
        "d" if b[1] < a[1] else "u" if b[1] > a[1] else "=" for a, b in itertools.pairwise(bids)
    )
    for found in re.finditer("d+u", steps):
        first, end = found.span()
        yield bids[first - 1][0], bids[end - 2][0], bids[end - 1][0], end - first - 1


def low_runs(bids, overlapping):
    """The bids from `first` to before `last` keep the mean low, and with `last` it is high."""
    runs = []
    for first in range(len(bids)):
        means = (
            statistics.fmean(p for _, p in bids[first : end + 1]) for end in range(first, len(bids))
        )
        last = next((first + n for n, mean in enumerate(means) if mean >= 10000), first)
        if last > first:
            runs.append((last, first))
    taken = -1
    for last, first in sorted(runs):
        if overlapping or first > taken:
            taken = last
            yield (
                bids[first][0],
                bids[last - 1][0],
                statistics.fmean(p for _, p in bids[first:last]),
            )


def drops(bids):
    taken = -1
    for last, (time, price) in enumerate(bids):
        for first in range(taken + 1, last):
            began, start = bids[first]
            if (
                price < start - 50
                and time - began <= datetime.timedelta(seconds=5)
                and all(between > start - 50 for _, between in bids[first + 1 : last])
            ):
                taken = last
                yield time, start - price
                break


PATTERNS = {
    "cep0": falls_then_rises,
    "cep1": functools.partial(low_runs, overlapping=False),
    "cep2": functools.partial(low_runs, overlapping=True),
    "cep3": drops,
}


@pytest.mark.parametrize("auction", [100], indirect=True)
@pytest.mark.parametrize("name", PATTERNS)
def test_patterns(name, auction):
    folder, database = auction
    result = folder / f"{name}.csv"
    run(EXAMPLES / f"nexmark/{name}.flow", {"bids": folder / "bids.csv"}, result)
    by_key = collections.defaultdict(list)
    for *key, time, price in database.sql("select auction, bidder, ts, price from bids").fetchall():
        by_key[tuple(key)].append((time, price))
    wanted = [(*key, *row) for key, bids in by_key.items() for row in PATTERNS[name](bids)]
    assert len(wanted) > 100
    types = [
        "timestamp" if isinstance(value, datetime.datetime) else "double" for value in wanted[0]
    ]
    got = database.read_csv(str(result), header=True, dtype=types).fetchall()
    assert sorted(got) == sorted(wanted)


def test_yahoo(tmp_path):
    ads, events = EXAMPLES / "yahoo/ads.csv", EXAMPLES / "yahoo/events.jsonl"
    run(EXAMPLES / "yahoo/views.flow", {"ads": ads, "events": events}, tmp_path / "views.csv")
    expected = f"""
        select campaign_id, epoch_ms(event_time // 10000 * 10000) as start,
          start + interval 10 second, count(*)
        from '{events}' join '{ads}' using (ad_id) where event_type = 'view' group by all"""
    assert_same_rows(duckdb.connect(), tmp_path / "views.csv", expected)
