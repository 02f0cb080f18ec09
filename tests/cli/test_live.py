"""Pipes and followed files: results come while the input is still open."""

import os
import re
import signal
import socket
import time
import urllib.error

import pytest
from command import Live, read, run, wait_until, write

HOURLY = "time ts | window tumble 1h total = sum(n) | select total"
PAIRS = "window count 2 total = sum(n)"


def test_a_result_comes_as_soon_as_it_is_due():
    with Live(HOURLY) as live:
        live.send("ts,n\n2024-03-04T09:10:00Z,1\n2024-03-04T09:20:00Z,2\n2024-03-04T10:00:00Z,4\n")
        live.out.expect("total\n3\n")
        live.send("2024-03-04T11:00")
        live.send(":00Z,8\n")
        live.out.expect("4\n")
        assert live.end() == "total\n3\n4\n8\n"


def test_an_output_file_is_kept_current():
    with Live(PAIRS, "--output", "out.jsonl") as live:
        live.send('{"n":1}\n{"n":2}\n')
        wait_until(lambda: os.path.exists("out.jsonl") and os.path.getsize("out.jsonl") == 12)
        live.end()


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
@pytest.mark.parametrize(
    "query",
    [
        "window count 9 timeout 200ms after first total = sum(n)",
        "time ts idle 100ms | window tumble 1s total = sum(n)",
        "time ts | window tumble 1d trigger every_clock(200ms) total = sum(n)",
    ],
)
def test_timers_fire_while_no_input_comes(query, engine):
    with Live(query + " | select total", "--engine", engine) as live:
        live.send("ts,n\n2024-03-04T09:00:00.900Z,5\n")
        live.out.expect("total\n5\n")


def test_a_quiet_input_does_not_stall_another():
    os.mkfifo("quiet.csv")
    query = """input a(ts: time, n: int) input b(ts: time, n: int)
        from b | time ts idle 100ms | into other
        from a | time ts idle 100ms | union other | window tumble 1s total = sum(n) | select total"""
    with Live(query, "-i", "a=-", "-i", "b=quiet.csv") as live, open("quiet.csv", "w"):
        live.send("ts,n\n2024-03-04T09:00:00.900Z,5\n")
        live.out.expect("total\n5\n")


def test_a_quiet_input_without_idle_is_named():
    query = """input a(ts: time) input b(ts: time)
        from b | time ts | into other
        from a | time ts | union other"""
    write("b.csv", "ts\n2024-03-04T10:00:00Z\n")
    with Live(query, "-i", "a=-", "-i", "b=b.csv") as live:
        live.send("ts\n2024-03-04T09:00:00Z\n")
        live.err.expect("no row comes from stdin, so the other rows and the watermark wait")


def test_rows_that_wait_in_a_pipe_are_not_silence():
    with Live("time ts idle 500ms | window tumble 1s n = count() | select n") as live:
        live.send("ts\n2024-03-04T09:00:00Z\n2024-03-04T09:00:01Z\n")
        live.out.expect("n\n1\n")
        live.process.send_signal(signal.SIGSTOP)
        live.send("2024-03-04T09:00:01.5Z\n")
        time.sleep(2)
        live.process.send_signal(signal.SIGCONT)
        live.out.expect("2\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_flushes_the_open_windows(number):
    with Live(PAIRS) as live:
        live.send("n\n1\n2\n4\n")
        live.out.expect("3\n")
        live.send("8\n16\n3")
        assert live.stop(number) == "total\n3\n12\n16\n"
        assert "unfinished row" in live.err.text


def test_a_signal_before_any_row():
    with Live(PAIRS, "--metrics", "0") as live:
        live.get()
        assert live.stop() == "total\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_on_a_file_fires_nothing_more(events, number):
    with Live(
        "select n | into rows\nfrom rows | window global count()",
        events,
        "-o",
        "rows=-",
        "-o",
        "count.csv",
    ) as live:
        live.out.expect("n\n0\n")
        rows = live.stop(number, status=128 + number).split()[1:]
        assert rows == [str(n) for n in range(len(rows))] and len(rows) < 150_000
        assert read("count.csv") == "count\n"
        assert "results are incomplete" in live.err.text


def test_limit_ends_the_run_while_the_pipe_is_open():
    with Live("limit 2") as live:
        live.send("n\n1\n2\n3\n")
        assert live.wait() == "n\n1\n2\n"


def test_a_reader_that_has_gone_ends_a_quiet_run():
    with Live("select n") as live:
        live.send("n\n1\n")
        live.out.expect("1\n")
        live.process.stdout.close()
        assert live.process.wait(timeout=20) == 0


def test_a_wrong_query_is_refused_before_any_row_comes():
    with Live("select x = sqr(n)") as live:
        live.wait(status=2)
        assert "did you mean `sqrt`?" in live.err.text


def test_a_writer_that_the_signal_has_stopped_within_a_row():
    with Live(PAIRS) as live:
        live.send("n\n1\n2\n4\n3")
        live.out.expect("3\n")
        live.process.send_signal(signal.SIGINT)
        assert live.end() == "total\n3\n4\n"


def test_a_stray_quote_holds_a_pipe_up_only_for_a_moment():
    with (
        Live("select n", "--rejects", "first.csv") as first,
        Live("select n", "--rejects", "later.csv") as later,
        Live("select n", "--rejects", "stopped.csv") as stopped,
        Live("select n") as slow,
    ):
        slow.send('n,text\n1,a\n2,"two\nlines\n')
        first.send('n,text\n1,"open\n2,b\n3,c\n')
        for live in [later, stopped]:
            live.send('n,text\n1,a\n2,"open\n3,c\n')
            live.out.expect("1\n")
        assert stopped.stop() == "n\n1\n3\n"
        first.out.expect("n\n2\n3\n")
        later.out.expect("3\n")
        slow.send('and more"\n')
        assert slow.end() == "n\n1\n2\n"


def test_metrics_tell_of_a_running_query():
    query = 'time ts lag 0s | key by k | window tumble 1h n = count(where k != "\\\\")'
    words = ["--metrics", "0", "--rejects", "r.csv", "--checkpoint", "state", "-o", "out.csv"]
    with Live(query, *words) as live:
        live.send("ts,k\n2024-03-04 09:00,a\n2024-03-04 10:00,a\n2024-03-04 10:01,b\n")
        live.send("bad\n2024-03-04 08:00,a\n")
        live.wait_for_rows(4)
        for name in ["output_rows", 'late_rows_total{fate="dropped"', "rejected_rows"]:
            assert live.metric(name) == 1, name
        assert live.metric("state_keys") == 2
        for name in ["state_timers", "state_bytes", "watermark_lag", "checkpoint_age"]:
            assert live.metric(name) > 0, name
        label = r'\w+="([^"\\]|\\["\\n])*"'
        for line in live.get().splitlines():
            assert re.fullmatch(rf"# .*|flowjit_\w+({{{label}(,{label})*}})? [\d.e+-]+", line)
        with pytest.raises(urllib.error.HTTPError, match="404"):
            live.get("/orders.csv")


def listening_address(process):
    """As /proc spells it, such as 0100007F."""
    folder = f"/proc/{process.pid}"
    sockets = {os.readlink(f"{folder}/fd/{name}") for name in os.listdir(f"{folder}/fd")}
    with open(f"{folder}/net/tcp") as table:
        rows = [line.split() for line in table]
    return [row[1][:8] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


def test_metrics_listen_on_loopback_alone():
    with Live("select n", "--metrics", "0") as live:
        live.send("n\n1\n")
        live.out.expect("1\n")
        assert listening_address(live.process) == ["0100007F"]


def test_metrics_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        done = run("select shop", "orders.csv", "--metrics", port, status=1)
    assert f"127.0.0.1:{port}" in done.stderr
