"""Submits the job jar as `flink run` does, and compares its rows with the command's."""

import csv
import gzip
import json
import subprocess
from pathlib import Path

import pytest
from flink_run import FLOWJIT
from harness import ROOT

ORDERS = ROOT / "examples/data/orders.csv"
HOURLY = """zone "Asia/Kolkata"
input orders(ts: time, shop: string, amount: decimal(2))
time ts | key by shop | window tumble 1h orders = count(), total = sum(amount)"""


def from_command(query, *arguments):
    command = [FLOWJIT, "run", "-e", query, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def parts(folder):
    return [part.read_text().splitlines() for part in Path(folder).glob("part-*")]


def test_files_are_read_in_turn_as_the_command_reads_them(submit):
    header, *lines = ORDERS.read_text().splitlines()
    Path("in").mkdir()
    Path("in/_SUCCESS").write_text("not rows")
    Path("in/a.csv").write_text("\n".join([header, *lines[:1000]]))
    Path("in/b.csv.gz").write_bytes(gzip.compress("\n".join([header, *lines[1000:2000]]).encode()))
    saved_by_excel = "\r\n".join(["\ufeff" + header, *lines[2000:]]).replace(",", ";")
    Path("in/c.csv").write_text(saved_by_excel.replace(".", ","))
    query = "param n: int = 1\ntime ts | key by shop | window count n timeout 1d max(amount)"
    submit(query, "in", "--output", "out", "--param", "n=100").succeeds()
    header, *expected = from_command(query, ORDERS, "--param", "n=100")
    assert {part[0] for part in parts("out")} == {header}
    assert sorted(line for part in parts("out") for line in part[1:]) == sorted(expected)


def test_types_follow_the_query(submit):
    Path("w.jsonl").write_text('{"w": "9.5"}\n{"w": "lost"}\n{"w": "100.25"}\n')
    submit("window global max(w)", "w.jsonl", "--output", "out", "--null", "lost").succeeds()
    assert parts("out") == [["max_w", "100.25"]]


def test_bad_rows_stop_the_job_or_are_set_aside(submit):
    Path("n.jsonl").write_text('{"a": {"n": 1}}\n{"a": {"n": "two"}}\n{"a": {"n": 3}}\n{}\n')
    query = "input rows(a.n: int) | select m = a.n * 4000000000000000000"
    stopped = submit(query, "n.jsonl", "--output", "stopped")
    stopped.fails('n.jsonl:2: column "a.n": "two" is not an int')
    submit(query, "n.jsonl", "--output", "out", "--rejects", "bad", "--format", "jsonl").succeeds()
    assert parts("out") == [['{"m":4000000000000000000}', '{"m":null}']]
    rejected = sorted(json.loads(line)["row"] for part in parts("bad") for line in part)
    assert rejected == ["a.n=3", '{"a": {"n": "two"}}']


@pytest.mark.parametrize(
    ("query", "source", "message"),
    [
        ("select amout", ORDERS, "query.flow:1:8: error: there is no column `amout`"),
        ("select n", "absent.csv", "cannot read absent.csv"),
        ("select n", "kafka://127.0.0.1:1/t", "a topic's columns are not inferred"),
        (HOURLY, "kafka://127.0.0.1:1/t", "-Dexecution.checkpointing.interval"),
    ],
    ids=["query", "file", "columns", "checkpoints"],
)
def test_mistakes_are_reported_before_the_job_starts(submit, query, source, message):
    done = submit(query, source, "--output", "out").fails(message)
    assert "Job has been submitted" not in done.said()


def test_from_topic_to_topic(submit, broker):
    source, sink = broker.topic(partitions=5), broker.topic(config={"retention.ms": "-1"})
    orders = list(csv.DictReader(ORDERS.read_text().splitlines()))
    # One after another, so that a watermark shared by partitions would make most rows late.
    for partition in range(5):
        source.send(orders[partition::5], partition)
    submit(
        HOURLY,
        f"{source.url}?stop=end",
        "--output",
        f"{sink.url}?key=shop&time=window_end",
        settings="execution.checkpointing.interval: 200ms\n",
    ).succeeds()
    messages = sink.messages()
    expected = from_command(HOURLY, ORDERS, "--format", "jsonl")
    assert sorted(message.value().decode() for message in messages) == sorted(expected)
    assert all(each.key().decode() == json.loads(each.value())["shop"] for each in messages)
    assert {each.timestamp()[1] % 3_600_000 for each in messages} == {1_800_000}
