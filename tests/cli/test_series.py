"""Stages that wait for later rows, and order by key, under the command."""

import csv
from pathlib import Path

import pytest
from command import flowjit, run
from stages import BOTH, FIXTURES, KEYED, TIMED, checkpoint_options, input_options, stop_half_way

WINDOW_JOIN = BOTH + "join q on key == q.key within -1m .. 30s with most = max(q.bid)"
CENTERED = KEYED + "rolling 5 centered total = sum(n)"
QUERIES = [
    WINDOW_JOIN + ", median(q.bid), approx_count_distinct(q.bid)",
    BOTH + "left join q on key == q.key asof forward within 1m",
    BOTH + "left join q asof nearest strict",
    CENTERED + ", later = next(price, 2), filled = interpolate(if ok then n else null)",
    TIMED + "key by key expire 40s | rolling 1m ahead mode(n), skew(x)",
    KEYED + "rolling all e = ema(x, 3), r = rsi(x, 3), rank(n), q = approx_quantile(x, 0.5)",
]


def copy_inputs():
    for name in ("events.csv", "quotes.csv"):
        Path(name).write_bytes((FIXTURES / "inputs" / name).read_bytes())


def resumed(query, *options):
    copy_inputs()
    done = run(query, *checkpoint_options(query), *options)
    return done, Path("output.csv").read_text()


@pytest.mark.parametrize("query", QUERIES)
def test_a_resumed_job_gives_the_rows_of_one_run(query):
    stop_half_way(query)
    assert list(csv.DictReader(flowjit("state", "state").stdout.splitlines()))
    assert resumed(query)[1] == run(query, *input_options(query)).stdout


@pytest.mark.parametrize("query", QUERIES)
def test_a_trace_and_the_standard_layout_change_no_row(query):
    copy_inputs()
    rows = run(query, *input_options(query), "--engine", "interpreter").stdout
    traced = run(query, *input_options(query), "--trace")
    assert (traced.stdout, bool(traced.stderr)) == (rows, True)
    Path("q.flow").write_text(query)
    flowjit("fmt", "q.flow")
    laid_out = Path("q.flow").read_text()
    assert run(laid_out, *input_options(query), "--engine", "interpreter").stdout == rows


@pytest.mark.parametrize(
    ("query", "added"), [(WINDOW_JOIN, ", least = min(q.bid)"), (CENTERED, ", least = min(n)")]
)
def test_an_added_aggregate_is_null_or_whole(query, added):
    stop_half_way(query + " | select ts, least = 0")
    copy_inputs()
    query += added + " | select ts, least"
    options = [each.replace("output.csv", "new.csv") for each in checkpoint_options(query)]
    run(query, *options, "--upgrade")
    later = Path("new.csv").read_text().splitlines()[1:]
    whole = run(query, *input_options(query)).stdout.splitlines()[-len(later) :]
    assert all(each == own or each.endswith(",") for each, own in zip(later, whole, strict=True))
    assert later[-10:] == whole[-10:]


def test_an_edit_that_cannot_take_a_null_state_is_refused():
    query = (
        KEYED + "rolling all a = own(n)\naggregate own(v: int) {{ state s: int = 0 {} result s }}"
    )
    stop_half_way(query.format("on element { s = null }"))
    edited = query.format("on element { s += v }")
    done = run(edited, *checkpoint_options(edited), "--upgrade", status=2)
    assert "`own.s(n)` was null" in done.stderr
    assert "--discard" in done.stderr
