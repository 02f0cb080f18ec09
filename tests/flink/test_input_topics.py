"""The job jar loses no row of a topic, whatever happens to the cluster."""

import signal
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import outages
import pytest
from confluent_kafka import Consumer, TopicPartition
from harness import running_broker

CHECKPOINTS = "execution.checkpointing.interval: 300ms\n"
NOON = datetime(2024, 3, 4, 12, tzinfo=UTC)


def at(seconds):
    return {"ts": (NOON + timedelta(seconds=seconds)).isoformat()}


def counted(topic):
    return sum(row["n"] for row in topic.rows())


def committed(topic, group):
    offsets = topic.broker.group_offsets(group).items()
    return {partition: offset for (name, partition), offset in offsets if name == topic.name}


def ride_out(outage, source, submit):
    """Gives the run, and the topic of its counts."""
    sink = source.broker.topic(replicas=[1])
    run = submit(outages.COUNT, source.url, "--output", sink.url)
    outages.ride_out(outage, source, run, lambda: counted(sink))
    return run, sink


def test_idle_takes_neither_an_outage_nor_an_open_transaction_for_silence(submit, broker):
    source = broker.topic(partitions=4)
    run, sink = ride_out(lambda: outages.freeze(broker), source, submit)
    before = counted(sink)
    transaction = source.transaction([outages.now()])
    time.sleep(5)
    transaction.commit_transaction()
    run.until(lambda: counted(sink) == before + 1)


@pytest.mark.parametrize("name", outages.CLUSTER_OUTAGES)
def test_nor_the_outage_of_one_broker_in_a_cluster(submit, tmp_path, name):
    with outages.failing_cluster(tmp_path, name) as (source, outage):
        ride_out(outage, source, submit)


def test_a_new_partition_is_waited_for_and_another_topic_is_refused(submit, broker, tmp_path):
    source, sink = broker.topic(), broker.topic()
    query = "input rows(ts: time) | time ts lag 0s | window tumble 1s n = count()"
    source.send([at(0), at(1)])
    run = submit(query, f"{source.url}?group=growth", "--output", sink.url, settings=CHECKPOINTS)
    # One of the two tasks has no partition, and holds nothing back.
    run.until(lambda: counted(sink) == 1)

    source.grow(3)
    run.until(lambda: len(broker.admin.list_topics().topics[source.name].partitions) == 3)
    source.send([at(2)], 1)
    source.send([at(100)], 0)
    source.send([at(3), at(100)], 2)
    run.until(lambda: counted(sink) == 2)
    source.send([at(100)], 1)
    run.until(lambda: counted(sink) == 4)
    run.until(lambda: committed(source, "growth") == {0: 3, 1: 2, 2: 2})

    run.process.send_signal(signal.SIGSTOP)  # So that it never finds the topic missing.
    source.delete()
    source.create()
    for partition in range(3):
        source.send([at(200)] * 5, partition)
    run.process.send_signal(signal.SIGCONT)
    run.fails(f"topic {source.name}: it was deleted and made again")

    again = {"settings": CHECKPOINTS, "checkpoint": run.last_checkpoint()}
    submit(query, source.url, "--output", sink.url, **again).fails("deleted and made again")
    (tmp_path / "other").mkdir()
    with running_broker(tmp_path / "other") as other:
        namesake = other.topic(partitions=3, name=source.name)
        submit(query, namesake.url, "--output", sink.url, **again).fails("of another cluster")


def test_idle_goes_on_after_a_restore_and_deleted_offsets_fail_the_job(submit, broker):
    old, recent, sink = broker.topic(), broker.topic(partitions=2), broker.topic()
    query = """input old(ts: time)
    input recent(ts: time)
    from old | time ts lag 0s idle 3s | into early
    from recent | time ts lag 0s idle 3s | union early | window tumble 1m n = count()"""
    inputs = ["--input", f"old={old.url}?group=idle", "--input", f"recent={recent.url}?group=idle"]

    def start(*more, after=None):
        checkpoint = after and after.last_checkpoint()
        arguments = [*inputs, "--output", sink.url, *more]
        return submit(query, *arguments, settings=CHECKPOINTS, checkpoint=checkpoint)

    old.send([at(-10_000_000)])
    recent.send([at(59)])
    first = start()
    first.until(lambda: committed(old, "idle") and committed(recent, "idle") == {0: 1, 1: 0})
    first.kill()
    second = start(after=first)
    second.until(lambda: counted(sink) == 2)
    second.kill()

    recent.send([at(600), at(601), at(659)], 1)
    [deleted] = broker.admin.delete_records([TopicPartition(recent.name, 1, 2)]).values()
    deleted.result()
    loss = "offsets 0 to 1 of partition 1 were deleted before they were read"
    start(after=second).fails(loss, "auto.offset.reset=earliest")
    Path("kafka.properties").write_text("auto.offset.reset=earliest\n")
    last = start("--kafka-config", "kafka.properties", after=second)
    last.until(lambda: counted(sink) == 3)
    assert loss in last.said()


def test_from_a_groups_offsets_to_the_high_watermark_with_tombstones(submit, broker):
    source, sink = broker.topic(partitions=2), broker.topic()
    source.send([{"n": 0}, {"n": 1}])
    source.send([{"n": 2}, None, ""], 1, key="k")
    consumer = Consumer(broker.settings | {"group.id": "ends"})
    consumer.commit(offsets=[TopicPartition(source.name, 0, 1)], asynchronous=False)
    consumer.close()
    transaction = source.transaction([{"n": 3}])
    source.send([{"n": 4}])

    query = "input rows(n: int) | select n, kafka_deleted"
    address = f"{source.url}?group=ends&start=committed&stop=end"
    run = submit(query, address, "--output", sink.url, settings=CHECKPOINTS)
    run.until(lambda: len(sink.rows()) == 3)
    source.send([{"n": 5}])
    transaction.commit_transaction()
    run.succeeds()
    found = [(row["n"], row["kafka_deleted"]) for row in sink.rows()]
    assert sorted(found, key=str) == [(1, False), (2, False), (3, False), (4, False), (None, True)]
    assert committed(source, "ends") == {0: 4, 1: 3}


def test_a_second_time_stage_cannot_tell_partitions_apart(submit, broker):
    query = """input rows(ts: time) | time ts | into once
    from rows | time ts lag 1s | union once | window tumble 1m count()"""
    source = broker.topic(partitions=3)
    submit(query, f"{source.url}?stop=end", "--output", "out").fails("share one `time` stage")
