"""When a partition counts as quiet, and when it is waited for."""

import json
import threading
import time

import pytest
from confluent_kafka import Producer
from harness import WINDOWS, at, running_cluster

COUNT = "window tumble 1s n = count() | select n"


def counted(job):
    return sum(map(int, job.lines()[1:]))


def ride_out_a_freeze(start, topic, broker):
    """Gives what the job said."""
    rows = 101
    producer = Producer(topic.broker.settings | {"enable.idempotence": True})
    producer.list_topics(topic.name)
    job = start(
        f"input data(ts: time) time ts lag 1s idle 2s | {COUNT}", topic.url, "--metrics", "0"
    )

    def send(numbers):
        for n in numbers:
            row = json.dumps({"ts": f"2024-01-01T00:00:{n / 10:04.1f}Z"})
            producer.produce(topic.name, row, partition=n % topic.partitions)
            time.sleep(0.1)

    send(range(topic.partitions))
    job.until(lambda: job.figure("input_rows_total"))
    sender = threading.Thread(target=send, args=[range(topic.partitions, rows)])
    sender.start()
    job.until(lambda: counted(job) > 0)
    with broker.frozen():
        time.sleep(6)
    sender.join()
    job.until(lambda: counted(job) == rows)
    said = job.stop().said()
    assert "late" not in said
    return said


def test_an_outage_is_not_silence(broker, start):
    said = ride_out_a_freeze(start, broker.topic(3), broker)
    assert "is not answering" in said
    assert "answers again" in said


def test_nor_is_that_of_a_follower(start, tmp_path):
    """The leader answers, but its high watermark waits for the follower."""
    with running_cluster(tmp_path, 2) as brokers:
        topic = brokers[0].topic()
        ride_out_a_freeze(start, topic, topic.follower(brokers))


def test_an_open_transaction_is_not_silence(broker, start):
    topic = broker.topic(2)
    topic.send(at(1, 25))
    producer = topic.transaction(at(2), partition=1)
    job = start(f"time ts idle 200ms | {WINDOWS}", topic.url)
    time.sleep(2)
    producer.commit_transaction()
    job.shows("second,n", "0,2")


def test_an_idle_input_with_an_old_last_row_holds_no_other_back(broker, start):
    old, new = broker.topic(), broker.topic()
    old.send([{"ts": "2020-01-01T00:00:00Z", "v": 0}])
    new.send(at(1, 2, 11, 25))
    query = f"""input old(ts: time) input new(ts: time)
        from old | time ts idle 1s | into timed
        from new | time ts idle 100ms | union timed | {WINDOWS}"""
    job = start(query, "--input", f"old={old.url}", "--input", f"new={new.url}")
    job.shows("second,n", "0,1", "0,2", "10,1")


def test_a_partition_that_holds_the_others_is_named(broker, start):
    topic = broker.topic(3)
    topic.send(at(1, 12), partition=0)
    topic.send(at(2, 13), partition=2)
    job = start(f"time ts | {WINDOWS}", topic.url, "--metrics", "0")
    job.says(f"no row comes from partition 1 of topic {topic.name}, so")
    assert "add `idle`" in job.said()
    assert job.figure("watermark_lag_seconds") > 1


@pytest.mark.parametrize("delay", [0, 0.3])
def test_a_new_partitions_first_rows_are_not_late(broker, start, monkeypatch, delay):
    topic = broker.topic()
    topic.send(at(1))
    monkeypatch.setattr(broker.proxy, "delay", delay)
    job = start("time ts | window tumble 1s v = max(v) | select v", topic.far_url)
    topic.send(at(2))
    job.shows("v", "1")
    topic.grow(2)
    topic.send(at(3), partition=1)
    topic.send(at(4, 6))
    topic.send(at(5, 7), partition=1)
    job.shows("v", "1", "2", "3", "4", "5")


def test_a_partition_added_while_the_job_is_stopped(broker, start, tmp_path):
    topic, output = broker.topic(), tmp_path / "out.csv"
    command = ["time ts | select v", topic.url, "-o", output, "--checkpoint", tmp_path / "state"]
    topic.send(at(1))
    job = start(*command)
    job.until(lambda: output.exists() and output.read_text() == "v\n1\n")
    job.stop()
    topic.grow(2)
    topic.send(at(3, 5))
    topic.send(at(2, 4), partition=1)
    start(*command).until(lambda: output.read_text() == "v\n1\n2\n3\n4\n")
