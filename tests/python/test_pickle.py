"""A stream that is pickled goes on as the first one does."""

import copy
import pickle
import subprocess
import sys

import pandas as pd
import pytest

import flowjit

QUERY = """param least: int = 0
           from quotes | time ts | into quote
           from trades | time ts | left join quote on k == quote.k asof forward
           where x > least | key by k | rolling 2 min_rows 1 total = sum(x), later = next(bid)"""


def at(*seconds):
    return pd.to_datetime(list(seconds), unit="s")


CALLS = [
    lambda s: s.push(pd.DataFrame({"ts": at(1, 2), "k": "a", "x": [1, 2], "note": "n"}), "trades"),
    lambda s: s.push(pd.DataFrame({"ts": at(1, 3), "k": "a", "bid": [0.5, 1.5]}), "quotes"),
    lambda s: s.push(
        pd.DataFrame({"ts": at(4, 5), "k": "a", "x": [3.5, 4], "note": "m"}), "trades"
    ),
    lambda s: s.push(pd.DataFrame({"ts": at(9), "k": "a", "bid": [2.5]}), "quotes"),
    lambda s: s.finish(),
]


@pytest.mark.parametrize("made", range(len(CALLS)))
@pytest.mark.parametrize("clone", [lambda s: pickle.loads(pickle.dumps(s)), copy.deepcopy])
def test_after_any_call(made, clone):
    stream = flowjit.compile(QUERY, params={"least": 1})
    for call in CALLS[:made]:
        call(stream)
    other, rows = clone(stream), 0
    for call in CALLS[made:]:
        expected = call(stream)
        pd.testing.assert_frame_equal(call(other), expected)
        rows += len(expected)
    assert rows > 0


def test_in_another_process_without_the_query_s_files(tmp_path):
    (tmp_path / "lib.flow").write_text("fn twice(x: int) = 2 * x")
    (tmp_path / "q.flow").write_text('import "lib.flow"\nrolling all total = sum(twice(x))')
    stream = flowjit.compile(tmp_path / "q.flow")
    stream.push({"x": 1})
    saved = pickle.dumps(stream)
    for name in ("lib.flow", "q.flow"):
        (tmp_path / name).unlink()
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).push({'x': 2}))"
    done = subprocess.run(
        [sys.executable, "-c", code], input=saved, capture_output=True, check=False
    )
    assert done.stdout == b"[{'x': 2, 'total': 6}]\n", done.stderr
