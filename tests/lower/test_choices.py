"""Each physical choice is made where it should be, and not where it should not."""

import os
import subprocess
from pathlib import Path

import pytest

# What the physical plan says of each choice.
PHRASES = {
    "tables": "a table for each window",
    "slices": "slices:",
    "sessions": "an entry for each session",
    "swept sessions": "busy sessions are swept",
    "keyed entries": "an entry for each key",
    "extremes": "can no longer pass the next `where`",
    "totals in each row": "two stacks: a row costs",
    "operands in each row": "each key's recent rows",
    "shared rows": "among the rows of an earlier stage",
    "recomputing": "recomputed at each row",
    "lanes": "a frame in lanes",
    "sort with a limit": "the rows that the limit lets through",
    "lookup": "a lookup",
    "asof's latest row": "each key's latest right row",
    "asof's ring": "each key's right rows",
    "early answers": "once the right side's next row is past it",
    "hopeless attempts": "only the oldest is kept",
    "shared loops": "many take a row at the cost of one",
    "logged rows": "totalled only for its result",
    "wide loop": "takes eight rows at once",
    "registers": "the loop keeps them in registers",
    "prefetching": "keys are prefetched",
    "quiet time": "the watermark is passed on only when",
    "exchange": "threads: rows are exchanged by k",
    "ranges": "threads: each takes a range of rows",
}

FLOWJIT = os.environ.get("FLOWJIT", Path(__file__).resolve().parents[2] / "build/bin/flowjit")
ROWS = "input e(ts: time, k: int, n: int, x: float, s: string, price: decimal(2))\nfrom e | "
TIMED = ROWS + "time ts lag 5s | "
KEYED = TIMED + "key by k | "
TABLE = "table t(k: int, v: int)\n"
QUOTES = "input quotes(ts: time, k: int, bid: int)\nfrom quotes | time ts lag 5s | "
PAIRED = QUOTES + "into q\n" + TIMED + "join q on k == q.k "
# The default trigger under another name: a choice goes by the body.
PUNCTUAL = """trigger punctual() {
  on element { if window_last <= watermark { fire }; set_event_timer(window_last) }
  on event_time { if now == window_last { fire } }
}
"""
WATCHFUL = "trigger watchful() { on element { if now - watermark > 1s { fire } } }\n"
HOP = KEYED + "window hop 1m slide 10s "
EACH = KEYED + "window tumble 1m each "

# For each choice, the queries that get it, and near misses that do not.
CASES = {
    "tables": (
        [
            KEYED + "window tumble 1m sum(n)",
            KEYED + "window hop 1m slide 1m sum(n)",
            HOP + 'all = string_agg(s, "")',
        ],
        [HOP + "sum(n)", KEYED + "window session 1m sum(n)", KEYED + "window count 5 sum(n)"],
    ),
    "slices": (
        [
            HOP + "count(), sum(x), min(s), first(n), var(x), w = weighted_avg(x, n)",
            HOP + "a = sum(n), unread = median(x) | select a",
            PUNCTUAL + HOP + "trigger punctual() sum(n)",
            TIMED + "window cumulate 1h step 1m sum(n)",
            HOP + "lateness 1m sum(n)",
            HOP + "trigger every(30s) sum(n)",
            HOP + "median(x), count_distinct(n)",
        ],
        [
            KEYED + "window tumble 1m sum(n)",
            HOP + "trigger every_rows(3) sum(n)",
            HOP + "level = ewma(x, 0.5)",
            HOP + "each sum(n)",
        ],
    ),
    "sessions": ([KEYED + "window session (n * 1s) sum(n)"], [KEYED + "window global sum(n)"]),
    "swept sessions": (
        [KEYED + "window session 1m sum(n)", KEYED + "window session (2 * 30s) sum(n)"],
        [KEYED + "window session (n * 1s) sum(n)"],
    ),
    "keyed entries": (
        [KEYED + "window global sum(n)", KEYED + "window count 5 timeout 1m after last sum(n)"],
        [KEYED + "window count 5 timeout 1m sum(n)"],
    ),
    "extremes": (
        [
            EACH + "m = max(n) | where n == m",
            EACH + "m = min(x) | where m == x and n > 0",
            EACH + "m = max(x) | where x >= m * 0.9",
            EACH + "m = min(n) | where k <= m",
        ],
        [
            EACH + "m = max(n)",
            EACH + "m = max(n) | where n < m",
            EACH + "m = max(n) | where k == m",
            EACH + "m = sum(n) | where n == m",
            EACH + "m = max(n where x > 0) | where n == m",
            EACH + "m = max(n) | where n == m or x > 0",
            EACH + "m = max(n) | where int(s) > 0 and n == m",
            EACH + "m = max(n) | into w\nfrom w | where n == m | union w",
        ],
    ),
    "totals in each row": (
        [KEYED + "rolling 9 max(s)", KEYED + "window count 9 slide 2 sum(x)"],
        [
            KEYED + "rolling all max(s)",
            KEYED + "rolling 9 p = previous(x)",
            KEYED + "rolling 9 sum(x)",
        ],
    ),
    "operands in each row": (
        [KEYED + "rolling 9 sum(x)", TIMED + "rolling 1m max(x)", ROWS + "rolling 9 median(x)"],
        [KEYED + "rolling all sum(x)", ROWS + "rolling 9 sum(x)"],
    ),
    "shared rows": (
        [KEYED + "rolling 1m a = sum(x) | let y = x * 2 | rolling 9 b = max(y)"],
        [
            KEYED + "rolling 1m a = sum(x) | where x > 0 | rolling 1h b = sum(x)",
            KEYED + "rolling 1m a = sum(x) | key by s | rolling 1h b = sum(x)",
            KEYED + "rolling 1m a = sum(n) | rolling 1h b = sum(n)",
        ],
    ),
    "recomputing": (
        [KEYED + "rolling 9 level = ewma(x, 0.5)"],
        [KEYED + "rolling all level = ewma(x, 0.5)", KEYED + "rolling 9 w = weighted_avg(x, n)"],
    ),
    "lanes": (
        [
            ROWS + "rolling 9 count(), sum(n), avg(x), min(x), stddev(x), c = corr(x, n), max(ts)",
            ROWS + "where n > 0 | rolling 9 min_rows 1 d = x - avg(x * 2 where k > 0)",
            TIMED + "rolling 9 a = sum(x), unread = median(x) | select a",
        ],
        [
            ROWS + "key by k | rolling 9 sum(x)",
            ROWS + "rolling all sum(x)",
            ROWS + "rolling 9 closed left sum(x)",
            ROWS + "rolling 9 sum(x), p = previous(x)",
            ROWS + "rolling 9 sum(price)",
            ROWS + "rolling 9 median(x)",
        ],
    ),
    "sort with a limit": (
        [ROWS + "sort by x | limit 3", ROWS + "sort by x | where n > 0 | limit 3"],
        [
            ROWS + "sort by x",
            ROWS + "limit 3 | sort by x",
            ROWS + "sort by x | distinct k | limit 3",
            ROWS + "sort by x | into sorted\nfrom sorted | limit 3 | union sorted",
        ],
    ),
    "lookup": ([TABLE + ROWS + "left join t on k == t.k"], [PAIRED, PAIRED + "within 0s .. 1m"]),
    "registers": (
        [ROWS + "rolling all e = ema(x, 9)", ROWS + "rolling all sum(n)"],
        [KEYED + "rolling all e = ema(x, 9)", ROWS + "rolling all max(s)"],
    ),
    "asof's latest row": (
        [PAIRED + "asof", PAIRED + "and q.bid > 0 asof", PAIRED + "and q.ts < ts asof"],
        [PAIRED + "and q.bid > n asof within 1m"],
    ),
    "asof's ring": (
        [PAIRED + "and q.bid > n asof within 1m"],
        [PAIRED + "asof within 1m", PAIRED + "and q.bid > 0 asof", PAIRED + "and n > 0 asof"],
    ),
    "early answers": (
        [PAIRED + "asof", QUOTES + "where bid > 0 | into q\n" + TIMED + "join q on k == q.k asof"],
        [
            QUOTES + stage + " | into q\n" + TIMED + "join q on k == q.k asof"
            for stage in ["key by k | window tumble 1m max(bid)", "rolling 3 max(bid)"]
        ],
    ),
    "hopeless attempts": (
        [
            KEYED + "match a(n > 0) then b(n < 0) with a.x",
            KEYED + "match a(n > 0)+ then b(n < 0) within 1m with sum(x)",
        ],
        [
            KEYED + "match a(n > 0) then b(n < 0) overlapping with a.x",
            KEYED + "match a(n > 0) then b(n < a.n) with a.x",
            KEYED + "match a(n > 0) then no b(n < 0) within 1m with a.x",
        ],
    ),
    "shared loops": (
        [
            KEYED + "match a(n > 0)+ then b(n < 0) overlapping with sum(x)",
            KEYED + "match a(n > 0) then b(n == 0)* then c(n < 0) within 1m with count(b)",
            KEYED + "match a(n > 0)+ then b(n < 0 and s != a.s) within 1m with count(a)",
        ],
        [
            KEYED + "match a(n > 0){3} then b(n < 0) with sum(x)",
            KEYED + "match a(n > 0)+ then b(n < avg(a.n)) overlapping with sum(x)",
        ],
    ),
    "logged rows": (
        [
            KEYED + "match a(n > 0)+ then b(n < 0) overlapping with median(x)",
            KEYED + "match a(n > 0)+ then b(n < 0) then c(n == 0) within 1m with sum(x)",
        ],
        [
            KEYED + "match a(n > 0)+ then b(n < 0) within 1m with median(x)",
            KEYED + "match a(n > 0)+ then b(n < 0) then c(n == 0) within 1m with sum(n)",
            KEYED + "match a(n > 0)+ then b(n < 0) then c(n == 0) with sum(x)",
            KEYED + "match a(n > 0)+ then b(n < 0) then c(n == a.n) within 1m with sum(x)",
        ],
    ),
    "wide loop": (
        [
            ROWS + "select m = n + 1",
            ROWS + 'where n > 0 and starts_with(s, "a") | select s',
            ROWS + "time ts | rolling 9 a = sum(n * 2) | select a",
            ROWS + "rolling all e = ema(x, 9), total = sum(n)",
            ROWS + "where x > 0 | key by k | window count 5 sum(n)",
        ],
        [
            ROWS + "select k, s",
            ROWS + 'where lower(s) == "a"',
            ROWS + "limit 3 | select x",
            ROWS + "rolling all e = ema(x, 9) | key by k | window count 5 sum(e)",
            ROWS + f"where n in {tuple(range(20))} | select x",
        ],
    ),
    "prefetching": (
        [
            KEYED + "window tumble 1m sum(n)",
            HOP + "sum(n)",
            ROWS + "key by s | rolling 9 sum(x)",
            ROWS + "distinct k",
            TABLE + ROWS + "join t on k == t.k",
        ],
        [
            TIMED + "window tumble 1m sum(n)",
            TIMED + "key by m = n % 7 | window tumble 1m sum(n)",
            TIMED + "window tumble 1m each | key by k | window tumble 1h sum(n)",
            HOP + "level = ewma(x, 0.5)",
            PAIRED,
        ],
    ),
    "quiet time": (
        [KEYED + "window tumble 1m sum(n)", HOP + "sum(n)", KEYED + "window session 1m sum(n)"],
        [
            KEYED + "window tumble 1m lateness 1m sum(n)",
            WATCHFUL + KEYED + "window tumble 1m trigger watchful() sum(n)",
            KEYED + "rolling 9 sum(x)",
            PAIRED + "asof",
        ],
    ),
    "exchange": (
        [
            KEYED + "window tumble 1m fill 1h sum(n)",
            KEYED + "window tumble 1m trigger every(10s) count_distinct(s)",
            KEYED + "rolling 64 median(x) | sort by x | limit 3",
            KEYED + "top 3 by x",
            TIMED + "distinct k",
            PAIRED + "asof",
            PAIRED + "within 0s .. 1s",
        ],
        [
            TIMED + "window tumble 1m sum(n)",
            KEYED + "rolling 64 median(x) | limit 3",
            KEYED + "where x > 0",
        ],
    ),
    "ranges": (
        [
            ROWS + "where x > 0 | let y = x * n",
            ROWS + "rolling 64 median(x), stddev(x)",
            TABLE + ROWS + "join t on k == t.k",
        ],
        [
            ROWS + "rolling all sum(x)",
            ROWS + "where x > 0 | rolling 64 median(x)",
            ROWS + "key by k | rolling 64 median(x)",
            ROWS + "limit 3",
        ],
    ),
}


def physical_plan(query):
    done = subprocess.run([FLOWJIT, "explain", "-e", query], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split("== Physical plan ==")[1]


@pytest.mark.parametrize("choice", PHRASES)
def test_it_is_made_only_where_it_should_be(choice):
    chosen, not_chosen = CASES[choice]
    assert [
        query for query in chosen + not_chosen if PHRASES[choice] in physical_plan(query)
    ] == chosen
