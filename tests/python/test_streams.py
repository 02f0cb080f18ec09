"""Bad rows, hints, old snapshots, forks and Ctrl-C."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from kinds import MAKERS, rows_of

import flowjit

START = 1_700_000_000
SUMS = "time t | rolling all s = sum(x) | select s"


def table(times, values):
    return pa.table({"t": [START + time for time in times], "x": values})


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
@pytest.mark.parametrize("kind", MAKERS)
def test_a_push_stops_at_a_late_row(kind, engine):
    stream = flowjit.compile(SUMS, engine=engine)
    with pytest.raises(
        flowjit.DataError, match="(?s)late.*2 rows of the push were taken"
    ) as caught:
        stream.push(MAKERS[kind](table([1, 5, 4, 6], [1, 10, 100, 1000])))
    assert (caught.value.row, caught.value.taken) == (3, 2)
    result = stream.push(MAKERS[kind](table([6], [1000])))
    assert [row["s"] for row in rows_of(result)] == [1, 11, 1011]
    assert (stream.stats.rows_in, stream.stats.rejected_rows) == (4, 1)


@pytest.mark.parametrize("bad_at", [0, 5, 4096, 20_000, 140_000])
@pytest.mark.parametrize(
    "query",
    [
        "let y = x * 2 | rolling 3 s = sum(y)",
        "rolling 3 s = sum(x), m = min(x) | let y = m * 2 + x * 2",
        "input rows(x: int) key by k = x % 2 | rolling all s = count() | let y = x * 2",
    ],
)
def test_the_rest_of_a_push_can_be_pushed_again(query, bad_at):
    values = list(range(bad_at + 10))
    values[bad_at] = 2**62
    frame = pd.DataFrame({"x": values})
    stream = flowjit.compile(query)
    with pytest.raises(flowjit.DataError, match="overflow") as caught:
        stream.push(frame)
    assert caught.value.taken == bad_at
    expected = flowjit.run(query, frame, on_reject=lambda _: None)
    pd.testing.assert_frame_equal(stream.push(frame[bad_at + 1 :]), expected)


def test_results_before_a_bad_row_outlast_a_snapshot_and_a_change_of_kind():
    stream = flowjit.compile(SUMS)
    with pytest.raises(flowjit.DataError, match="1 row of the push was taken"):
        stream.push(table([5, 4], [1, 10]).to_pandas().set_axis(["a", "b"]))
    resumed = flowjit.compile(SUMS)
    resumed.restore(stream.snapshot())
    assert stream.push({"t": START + 6, "x": 100}) == [{"s": 1}, {"s": 101}]
    result = resumed.push(table([6], [100]).to_pandas().set_axis(["c"]))
    assert result["s"].to_dict() == {"a": 1, "c": 101}


def test_a_bad_row_that_was_held_is_named_when_it_fails():
    stream = flowjit.compile("time t lag 2s | rolling all s = count() | select y = x * 2")
    stream.push(table([1, 2], [2**62, 1]))
    with pytest.raises(flowjit.DataError, match="(?s)row 1: overflow.*1 row of the push was taken"):
        stream.push(table([5, 6], [2**62, 3]))
    with pytest.raises(flowjit.DataError, match="row 3: overflow"):
        stream.finish()
    assert rows_of(stream.finish()) == [{"y": 2}]


def test_rows_that_waited_for_another_input_are_not_lost_to_a_bad_one():
    stream = flowjit.compile("table t() from a | join t on k == t.k | select y = x * 2")
    stream.push([{"k": 1, "x": x} for x in (1, 2**62, 2**62, 3)], "a")
    stream.push({"k": 1}, "t")
    with pytest.raises(flowjit.DataError, match="(?s)row 2 of a: overflow.*also row 3 of a"):
        stream.finish("t")
    assert stream.finish() == [{"y": 2}, {"y": 6}]


def test_hints_are_spelled_as_in_python():
    late = table([5, 4], [1, 2])
    with pytest.raises(flowjit.DataError, match="(?s)first with batch=True.*on_reject=") as caught:
        flowjit.run(SUMS, late)
    assert "--" not in str(caught.value)
    assert len(flowjit.run(SUMS, late, batch=True)) == 2
    with pytest.raises(flowjit.QueryError, match='params={"n": VALUE}'):
        flowjit.run("param n: int where x > n", late)
    with pytest.raises(flowjit.MemoryLimitError, match="in place of batch=True"):
        flowjit.run(SUMS, table(range(50_000), range(50_000)), batch=True, memory_limit=10_000)
    with pytest.raises(flowjit.SnapshotError, match="batch=True"):
        flowjit.compile("input a(t: int, x: int) " + SUMS).restore(
            flowjit.compile("input a(t: int, x: int) " + SUMS, batch=True).snapshot()
        )


def test_a_snapshot_of_the_first_release_opens():
    stream = flowjit.compile("time ts lag 1h | key by shop | rolling all total = sum(order.amount)")
    stream.restore((Path(__file__).parent / "snapshots/0.1.0/held_rows").read_bytes())
    noon = pd.Timestamp("2024-03-01 12:00")
    first = stream.push({"ts": noon, "shop": "north", "order": {"amount": 4}})
    assert [(row["ts"].hour, row["total"]) for row in first] == [(9, 1), (9, 3)]
    again = flowjit.compile("time ts lag 1h | key by shop | rolling all total = sum(order.amount)")
    again.restore(stream.snapshot())
    assert again.finish() == [{"ts": noon, "shop": "north", "order.amount": 4, "total": 7}]


def test_any_damage_to_a_snapshot_is_found():
    stream = flowjit.compile("sort by x")
    stream.push({"x": 1, "tags": ["a"]})
    saved = stream.snapshot()
    for at in range(0, len(saved), 7):
        for damaged in (
            saved[:at] + bytes([saved[at] ^ 1]) + saved[at + 1 :],
            saved[: at + 1][:-1],
        ):
            with pytest.raises(flowjit.SnapshotError):
                stream.restore(damaged)
    assert stream.finish() == [{"x": 1, "tags": ["a"]}]


def output_of(script):
    command = [sys.executable, "-W", "ignore", "-c", script]
    return subprocess.check_output(command, text=True, timeout=200)


def test_a_child_that_is_forked_beside_a_run_can_run():
    script = """
import os, signal, threading, flowjit
query = "key by k | window global s = sum(x)"
def run():
    return flowjit.run(query, [{"k": 1, "x": 2}], engine=engine)
engine, done = "jit", False
run()
def keep_running():
    while not done:
        run()
threading.Thread(target=keep_running).start()
statuses = []
for turn in range(40):
    engine = ("jit", "interpreter")[turn % 2]
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(run()[0]["s"])
    statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
done = True
print(set(statuses))
"""
    assert output_of(script) == "{2}\n"


def test_a_child_is_told_of_a_stream_that_was_in_use():
    script = """
import os, threading, flowjit
inside, forked = threading.Event(), threading.Event()
stream = flowjit.compile("select y = int(x)", on_reject=lambda _: (inside.set(), forked.wait()))
threading.Thread(target=stream.push, args=[{"x": "a"}]).start()
inside.wait()
if os.fork() == 0:
    try:
        stream.finish()
    except flowjit.UsageError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
forked.set()
"""
    assert "was using this stream" in output_of(script)


def test_ctrl_c_is_seen_while_compiling():
    script = """
import os, signal, sys, threading, time, flowjit
totals = ", ".join(f"s{n} = stddev(x * {n})" for n in range(1000))
def interrupt():
    while not any(
        frame.f_code.co_name == "between_forks" and frame.f_locals["function"].__name__ == "flowjit_compile"
        and time.sleep(0.2) is None and frame in sys._current_frames().values()
        for frame in sys._current_frames().values()
    ):
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt, daemon=True).start()
try:
    flowjit.run(f"key by k | rolling 9 {totals}", [{"k": 1, "x": 1.0}])
except KeyboardInterrupt:
    print("still compiling:", any(each.name == "flowjit" for each in threading.enumerate()))
print(flowjit.run("select y = x + 1", [{"x": 1}]))
"""
    assert output_of(script) == "still compiling: True\n[{'y': 2}]\n"


def test_a_bad_row_does_not_let_a_join_answer_early():
    stream = flowjit.compile("""
        input q(t: int, bid: string)
        input trades(t: int)
        from q | time from_epoch(t, 1s) | select k = 1, bid = int(bid) | into quote
        from trades | time from_epoch(t, 1s) | select k = 1
        left join quote on k == quote.k asof | select bid""")
    stream.push([{"t": 0, "bid": "1"}, {"t": 9, "bid": "x"}], "q")
    assert stream.push({"t": 5}, "trades") == []
    with pytest.raises(flowjit.DataError):
        stream.push({"t": 20}, "trades")
    assert stream.push({"t": 3, "bid": "2"}, "q") + stream.finish() == [{"bid": 2}] * 2
