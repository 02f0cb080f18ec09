"""When a partition counts as quiet, and when it is waited for."""

import time

import outages
import pytest
from harness import WINDOWS, at

COUNT = "window tumble 1s n = count() | select n"


def counted(job):
    return sum(map(int, job.lines()[1:]))


def said_through(outage, topic, start):
    job = start(outages.COUNT, topic.url)
    outages.ride_out(outage, topic, job, lambda: counted(job))
    said = job.stop().said()
    assert "late" not in said
    return said


def test_an_outage_is_not_silence(broker, start):
    said = said_through(lambda: outages.freeze(broker), broker.topic(3), start)
    assert "is not answering" in said
    assert "answers again" in said


@pytest.mark.parametrize("name", outages.CLUSTER_OUTAGES)
def test_nor_is_that_of_one_broker_in_a_cluster(start, tmp_path, name):
    with outages.failing_cluster(tmp_path, name) as (topic, outage):
        said_through(outage, topic, start)


def test_a_topic_that_never_pauses_gives_results(broker, start):
    """Its types are inferred without a whole sample."""
    topic = broker.topic()
    with outages.Sender(topic, seconds=0.02):
        job = start(f"time ts | {COUNT}", topic.url)
        job.until(lambda: counted(job))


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
