"""Any number of threads gives the table of one."""

import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import flowjit

ROWS = 400_000


@pytest.fixture(scope="module")
def events():
    chance = np.random.default_rng(1)
    return pl.DataFrame(
        {
            "ts": (1_700_000_000_000 + np.arange(ROWS) * 10).astype("datetime64[ms]"),
            "user": pl.Series(chance.integers(0, 3000, ROWS)).cast(pl.String),
            "x": chance.normal(size=ROWS) * 10.0 ** chance.integers(-9, 9, ROWS),
            "n": np.arange(ROWS),
        }
    )


@pytest.mark.parametrize(
    "as_kind", [pl.DataFrame.clone, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow]
)
@pytest.mark.parametrize(
    "query",
    [
        "time ts | key by user | rolling 10m m = median(x), s = sum(x) | let big = n % 997 * 9300000000000000",
        "time ts | key by user | window session 30s m = median(x), kinds = count_distinct(n % 7)",
        'rolling 101 m = median(x), s = stddev(x) | where user != "7"',
    ],
)
def test_results_and_rejects_are_the_same(events, query, as_kind):
    data = as_kind(events)

    def outcome(threads):
        rejects = []
        result = flowjit.run(query, data, threads=threads, on_reject=rejects.append)
        return pl.DataFrame(result), rejects

    table, rejects = outcome(1)
    for threads in (3, 3, None):
        shared, shared_rejects = outcome(threads)
        assert_frame_equal(shared, table, check_exact=True)
        assert shared_rejects == rejects


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2"])
def test_a_wrong_number_is_refused(threads):
    with pytest.raises(flowjit.UsageError, match="threads is 1 or more"):
        flowjit.run("select x", [{"x": 1}], threads=threads)


COUNT_HELPERS = """
import os, sys, numpy as np, pyarrow as pa, flowjit

def helpers():
    names = [open(f"/proc/self/task/{task}/comm").read() for task in os.listdir("/proc/self/task")]
    return sum(name == "flowjit-helper\\n" for name in names)

def most_helpers(**options):
    seen = []
    query = "rolling 101 m = median(x) | let big = n // 399999 * 9223372036854775807 + n"
    flowjit.run(query, table, on_reject=lambda _: seen.append(helpers()), **options)
    return max(seen)

table = pa.table({"x": np.random.default_rng(1).random(400_000), "n": np.arange(400_000)})
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print(most_helpers(), most_helpers(threads=1), most_helpers(threads=3), flush=True)
if os.fork() == 0:
    print(most_helpers(threads=3), flush=True)
    os._exit(0)
os.wait()
"""


def test_helpers_follow_the_affinity_and_the_argument_also_after_a_fork():
    done = subprocess.run(
        [sys.executable, "-c", COUNT_HELPERS],
        capture_output=True,
        text=True,
        env=os.environ,
        check=True,
    )
    assert done.stdout.split() == ["0", "0", "2", "2"]
