"""Outages through which a job with `idle` must count every row, on any host."""

import json
import signal
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from confluent_kafka import Producer
from harness import PATIENCE, running_cluster

COUNT = "input rows(ts: time) | time ts lag 1s idle 2s | window tumble 500ms n = count() | select n"


def now():
    return {"ts": datetime.now(UTC).isoformat()}


def freeze(broker):
    with broker.frozen():
        time.sleep(6)


def kill(broker):
    """It stays a leader, or in sync, until the controller misses its heartbeats."""
    broker.stop(signal.SIGKILL)


def restart(broker):
    broker.stop()
    time.sleep(4)
    broker.start()


# What befalls broker 2, the replicas of the topic with the leader first, and the topic's settings.
CLUSTER_OUTAGES = {
    "frozen follower": (freeze, [1, 2], {}),
    "dead follower": (kill, [1, 2], {}),
    "dead leader": (kill, [2, 1], {}),
    "too few replicas": (restart, [1, 2], {"min.insync.replicas": "2"}),
}


@contextmanager
def failing_cluster(folder, name):
    """Gives a topic, and the function that brings the outage about."""
    fault, replicas, config = CLUSTER_OUTAGES[name]
    with running_cluster(folder, 2) as brokers:
        yield brokers[0].topic(config=config, replicas=replicas), partial(fault, brokers[1])


class Sender(threading.Thread):
    """Writes a row every `seconds` until it is left. The partitions after the third stay empty."""

    def __init__(self, topic, seconds=0.1):
        super().__init__()
        self.topic, self.seconds, self.sent, self.stopping = topic, seconds, 0, threading.Event()
        settings = {"enable.idempotence": True, "retry.backoff.max.ms": 100}
        self.producer = Producer(topic.broker.settings | settings)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.join()

    def run(self):
        while not self.stopping.wait(self.seconds):
            partition = self.sent % min(3, self.topic.partitions)
            self.producer.produce(self.topic.name, json.dumps(now()), partition=partition)
            self.sent += 1


def ride_out(outage, topic, job, counted):
    """`job` runs COUNT on `topic`, and `counted()` adds up its results."""
    with Sender(topic) as sender:
        job.until(counted)
        outage()
        held_up = sender.sent + 10
        job.until(lambda: counted() > held_up)
    assert sender.producer.flush(PATIENCE) == 0
    job.until(lambda: counted() == sender.sent, lambda: f"{counted()} of {sender.sent} rows")
