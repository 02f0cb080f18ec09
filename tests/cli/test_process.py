"""`process` and `match` under the command: traces, limits, long keys, state and upgrades."""

import csv
import re

import pytest
from command import append, flowjit, run, write
from jobs import JOB, against, refused, rows_of, suspend

ORDERS = ["orders.csv", *JOB]
MORE = "2024-03-04T10:20:00Z,south,100\n2024-03-04T10:30:00Z,north,50\n"
TOTALS = """time ts | key by shop
process {
  state seen: list(int)
  state due: timer
  on element { append(seen, amount); due = due ?? now + 2h }
  on due { emit total = list_sum(seen); clear }
}"""
RISE = """time ts | key by shop
match small(amount < 30)+ then large(amount > 30) within 2h with total = sum(small.amount)"""


def state(*words):
    return list(csv.DictReader(flowjit("state", "state", *words).stdout.splitlines()))


def events_of(query, key):
    return re.findall(rf"\[{key}\]: (.*)", run(query, "orders.csv", "--trace").stderr)


def test_a_trace_shows_handlers_and_state():
    assert events_of(TOTALS, "south") == [
        "`on element` at 2024-03-04T09:20:00Z",
        "state: seen = [5], due = 2024-03-04T11:20:00Z",
        "`on due` at 2024-03-04T11:20:00Z",
        "emits total = 5",
        "state: none is kept",
    ]


@pytest.mark.parametrize(
    ("pattern", "why"),
    [
        ("a(amount > 5) then b(amount < 5)", "attempt 1 matches"),
        ("a(amount > 5) then b(amount < 5)", "ends: it overlaps the match of attempt 1"),
        ("a(amount > 5) then b(amount < 5) within 1m", "has passed while it waits for `b`"),
        ("strict a(amount == 10) then b(amount < 5)", "ends: .*`strict`"),
        ("a(amount == 10) then no x(amount == 20) then b(amount < 5)", "ends: .*`no x`"),
    ],
)
def test_a_trace_tells_what_became_of_an_attempt(pattern, why):
    events = events_of(f"time ts | key by shop | match {pattern} with count()", "north")
    assert events[0] == "attempt 1 starts, and takes the row at 2024-03-04T09:10:00Z as `a`"
    assert any(re.search(why, event) for event in events), events


def run_on_one_key(rows, stage, status=0):
    """The rows have n from 1 on, a millisecond apart."""
    write("in.csv", "user,n\n" + "".join(f"u1,{n}\n" for n in range(1, rows + 1)))
    return run(f"time from_epoch(n, 1ms) | key by user | {stage}", "in.csv", status=status)


# Were each row offered to each attempt, none of these would end within the tests' patience.
@pytest.mark.parametrize(
    ("rows", "pattern", "result"),
    [
        (100_001, "failed(n <= 100000){3} then passed(n > 100000) within 1h", "1,4"),
        (100_001, "failed(n <= 100000)+ then passed(n > 100000) within 1m", "40001,60001"),
        (1_000_001, "strict hot(n <= 1000000)+ then cool(n > 1000000)", "1,1000001"),
        (
            1_000_001,
            "strict hot(n > 0) then warm(n <= 1000000)* then cool(n > 1000000) within 1d",
            "1,1000001",
        ),
    ],
)
def test_a_long_run_of_one_key(rows, pattern, result):
    done = run_on_one_key(rows, f"match {pattern} with min(n), count()")
    assert done.stdout.splitlines()[1:] == [f"u1,{result}"]


@pytest.mark.parametrize(
    ("rest", "items"),
    [
        ("b(n == 300001) then c(n > 300001)", "median(a.n)"),
        ("b(n > 300001 and n > a.n)", "avg(a.n)"),
    ],
)
def test_attempts_that_leave_a_loop_together(rest, items):
    done = run_on_one_key(300_002, f"match a(n <= 300000)+ then {rest} within 1h with {items}")
    assert done.stdout.splitlines()[1:] == ["u1,150000.5"]


def test_overlapping_attempts_share_their_rows():
    done = run_on_one_key(
        200_001,
        """match a(n <= 200000)+ then b(n > 200000) overlapping with rows = count(a)
        window global count(), sum(rows)""",
    )
    assert done.stdout.splitlines()[1:] == [f"200000,{200_000 * 200_001 // 2}"]


@pytest.mark.parametrize(
    ("rows", "stage", "remedy"),
    [
        (2_000_001, "match a(true) then b(n < 0) overlapping with count()", "`within`"),
        (
            1001,
            """process { state xs: list(bool)
              on element { for i in range(0, 10000) { append(xs, true) }; emit n } }""",
            "`remove`",
        ),
    ],
)
def test_a_limit_names_the_key_and_the_remedy(rows, stage, remedy):
    error = run_on_one_key(rows, stage, status=1).stderr.split("error:")[1]
    assert "u1" in error and remedy in error


def test_state_lists_variables_and_timers():
    suspend(TOTALS, 4, *ORDERS)
    [row] = state("--key", "south")
    assert (row["seen"], row["timer due"]) == ("[5]", "2024-03-04T11:20:00Z")


def test_state_lists_attempts():
    suspend(RISE, 4, *ORDERS)
    [row] = state("--key", "south")
    assert "sum(small.amount): 5" in row["attempts with 1 or more of small"]


def test_an_upgrade_keeps_variables_and_timers_by_name():
    suspend(TOTALS, 4, *ORDERS)
    append("orders.csv", MORE)
    query = TOTALS.replace("state seen", "state later: int = 0 state seen")
    query = query.replace("append(", "later += 1000; append(").replace("(seen);", "(seen) + later;")
    assert "later" in against(query)
    run(query, *ORDERS, "--upgrade")
    assert rows_of() == ["north,1081", "south,1105"]


def test_an_upgrade_keeps_attempts_under_another_condition():
    suspend(RISE, 4, *ORDERS)
    append("orders.csv", MORE)
    run(RISE.replace("> 30", "> 60"), *ORDERS, "--upgrade")
    assert rows_of() == ["south,5"]


def test_an_added_aggregate_is_null_for_attempts_that_had_begun():
    suspend(RISE, 4, *ORDERS)
    append("orders.csv", MORE + "2024-03-04T10:40:00Z,north,7\n2024-03-04T10:50:00Z,north,70\n")
    renamed = ["orders.csv", "--output", "new.csv", "--checkpoint", "state", "--upgrade"]
    run(RISE + ", least = min(small.amount)", *renamed)
    assert rows_of("new.csv") == ["south,5,", "north,31,", "north,7,7"]


@pytest.mark.parametrize("conditions", [("", " and count(a) > 0"), (" and count(a) > 0", "")])
def test_rows_that_attempts_have_yet_to_total_outlast_an_upgrade(conditions):
    """With a condition that reads the attempt, the rows are kept in another form."""
    before, after = (
        f"time from_epoch(n, 1s) | match a(n < 40)+ then b(n == 40{more}) then c(n > 40) within 1h"
        " with median(a.n), rows = count(a)"
        for more in conditions
    )
    write("in.csv", "n\n" + "".join(f"{n}\n" for n in range(1, 21)))
    suspend(before, 20, "in.csv", *JOB)
    append("in.csv", "".join(f"{n}\n" for n in range(21, 42)))
    run(after, "in.csv", *JOB, "--upgrade")
    assert rows_of() == ["20.0,39"]


def test_another_pattern_needs_a_discard():
    suspend(RISE, 4, *ORDERS)
    assert "--discard" in refused(RISE.replace(")+", "){2}"), *ORDERS, "--upgrade")


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
def test_attempts_outlast_a_wider_type(engine):
    write("wide.csv", "v\n" + "0\n" * 300_000 + "1\n0.5\n9\n")
    query = "where v > 0 | match a(v < 5)+ then b(v > 5) with total = sum(v)"
    assert run(query, "wide.csv", "--engine", engine).stdout == "total\n10.5\n"
