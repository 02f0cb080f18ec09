"""Results that a topic would not take, or not keep."""

import csv
import json
from datetime import UTC, datetime, timedelta

import pytest


@pytest.fixture(params=["plain", "checkpointed"])
def write(request, start, tmp_path):
    """Writes rows to an address, and gives the job."""

    def write(rows, address, *more):
        (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
        if request.param == "checkpointed":
            more = (*more, "--checkpoint", tmp_path / "state")
        return start(f"select {', '.join(rows[0])}", tmp_path / "in.jsonl", "-o", address, *more)

    return write


def from_now(**span):
    return (datetime.now(UTC) + timedelta(**span)).strftime("%Y-%m-%dT%H:%M:%SZ")


def test_a_result_over_the_size_limit(broker, write, tmp_path):
    topic, rejects = broker.topic(config={"max.message.bytes": "2000"}), tmp_path / "rejects.csv"
    rows = [{"v": size * "x"} for size in range(1800, 2000)]
    said = write(rows[::-1], topic.url).end(1).said()
    assert f"topic {topic.name}: a message of 2007 bytes is too large" in said
    assert "raise the topic's max.message.bytes" in said
    assert 'the row: "{"v":"xxx' in said

    write(rows[::-1], topic.url, "--rejects", rejects).end()
    refused = [json.loads(each["row"]) for each in csv.DictReader(rejects.open())]
    assert refused + topic.rows() == rows[::-1]
    assert 70 < len(refused) < 140


def test_batches_fit_the_topic(broker, write):
    topic = broker.topic(config={"max.message.bytes": "1000"})
    rows = [{"n": n} for n in range(5000)]
    write(rows, topic.url).end()
    assert topic.rows() == rows


def test_raising_the_topics_limit_is_enough(broker, write):
    topic = broker.topic(config={"max.message.bytes": "3000000"})
    rows = [{"v": 2_000_000 * "x"}]
    write(rows, topic.url).end()
    assert topic.rows() == rows


def test_times_and_keys_that_the_broker_refuses(broker, write, tmp_path):
    config = {"cleanup.policy": "compact", "message.timestamp.before.max.ms": "86400000"}
    topic, rejects = broker.topic(config=config), tmp_path / "rejects.jsonl"
    times = [from_now(hours=2), from_now(days=-2), "1969-01-01T00:00:00Z", from_now()]
    rows = [{"ts": each, "k": "a"} for each in times] + [{"ts": from_now(), "k": None}]
    url = topic.url + "?time=ts&key=k"
    said = write(rows, url).end(1).said()
    assert f"its time, {times[0]}, is further in the future than the topic allows" in said

    write(rows, url, "--rejects", rejects).end()
    assert topic.rows() == [rows[3]]
    reasons = [json.loads(line)["reason"] for line in rejects.open()]
    remedies = ["timestamp.after.max.ms", "timestamp.before.max.ms", "before 1970", "no key"]
    assert all(remedy in reason for remedy, reason in zip(remedies, reasons, strict=True))


def test_a_time_that_retention_would_delete(broker, write):
    topic, rows = broker.topic(), [{"ts": from_now(days=-6)}, {"ts": from_now(days=-8)}]
    said = write(rows, topic.url + "?time=ts").end().said()
    assert f"its time, {rows[1]['ts']}, is older than the topic's retention" in said
    assert "raise the topic's retention.ms from 604800000" in said
    assert topic.rows() == rows
