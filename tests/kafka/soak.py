"""Runs an exactly-once job through kills, freezes, broker restarts and added partitions, and
compares its results with those of a replay. It is too long for CI.

    build/venv/bin/python tests/kafka/soak.py [--seed N] [--minutes M] [--brokers B]
"""

import argparse
import json
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from confluent_kafka import Producer
from harness import Job, running_cluster, until

QUERY = """
    input events(ts: int, k: int, n: int)
    time ts lag 1s idle 5s | where k >= 0 | into rows
    from rows | key by k | window count 7 timeout 3s rows = count(), last = max(n), total = sum(n)
    from rows | window tumble 1s rows = count(), total = sum(n) | into seconds"""
MOST_PARTITIONS = 24


class Sender(threading.Thread):
    """Writes rows with the present time to every partition that it is told of."""

    def __init__(self, topic, seed):
        super().__init__()
        self.topic, self.partitions, self.chance = topic, topic.partitions, random.Random(seed)
        settings = {"enable.idempotence": True, "reconnect.backoff.max.ms": 200}
        self.producer = Producer(topic.broker.settings | settings)
        self.sent, self.stopping = 0, False

    def send(self, partition, ahead=0, **row):
        row["ts"] = time.time_ns() // 1000 + ahead
        self.producer.produce(self.topic.name, json.dumps(row), partition=partition)

    def run(self):
        while not self.stopping:
            self.send(self.sent % self.partitions, k=self.chance.randrange(20), n=self.sent)
            self.sent += 1
            self.producer.poll(0.002)
        # Closes every window.
        for partition in range(self.partitions):
            self.send(partition, ahead=3600 * 10**6, k=-1, n=0)
        assert self.producer.flush(60) == 0


class Soak:
    def __init__(self, brokers, folder, seed):
        self.brokers, self.folder, self.chance = brokers, folder, random.Random(seed)
        broker = brokers[0]
        self.source, self.batches, self.seconds = broker.topic(2), broker.topic(3), broker.topic()
        self.sender, self.runs, self.faults = Sender(self.source, seed), [], Counter()
        self.jobs = [self.start(), self.start()]

    def run_command(self, *arguments):
        folder = self.folder / f"run{len(self.runs)}"
        folder.mkdir()
        self.runs.append(Job(folder, QUERY, arguments))
        return self.runs[-1]

    def start(self):
        outputs = ["-o", self.batches.url + "?key=k", "-o", f"seconds={self.seconds.url}"]
        state = ["--checkpoint", self.folder / "state", "--checkpoint-every", "200ms", "--standby"]
        return self.run_command(self.source.url + "?group=soak", *outputs, *state)

    def kill_job(self):
        self.jobs.pop(0).kill()
        self.jobs.append(self.start())

    def freeze_job(self):
        for how, seconds in [(signal.SIGSTOP, self.chance.uniform(1, 8)), (signal.SIGCONT, 0)]:
            for job in self.jobs:
                job.process.send_signal(how)
            time.sleep(seconds)

    def freeze_broker(self):
        with self.chance.choice(self.brokers).frozen():
            time.sleep(self.chance.uniform(1, 8))

    def restart_broker(self):
        broker = self.chance.choice(self.brokers)
        broker.stop(self.chance.choice([signal.SIGTERM, signal.SIGKILL]))
        broker.start()

    def add_partition(self):
        if self.source.partitions == MOST_PARTITIONS:
            return
        self.source.grow(self.source.partitions + 1)

        def known():
            found = self.sender.producer.list_topics(self.source.name).topics[self.source.name]
            return len(found.partitions) == self.source.partitions

        until(known)
        self.sender.partitions = self.source.partitions

    def disturb(self, minutes):
        faults = [self.kill_job, self.kill_job, self.freeze_job, self.freeze_broker]
        faults += [self.restart_broker, self.add_partition]
        deadline = time.monotonic() + 60 * minutes
        while time.monotonic() < deadline:
            time.sleep(self.chance.uniform(0, 3))
            fault = self.chance.choice(faults)
            self.faults[fault.__name__] += 1
            fault()
            self.replace_ended_jobs()

    def replace_ended_jobs(self):
        """As a supervisor would, if no broker answered while one started."""
        for job in [job for job in self.jobs if job.process.poll() is not None]:
            print("a run ended by itself:", job.said().splitlines()[-1])
            self.faults["ended by itself"] += 1
            self.jobs.remove(job)
            self.jobs.append(self.start())

    def await_rows(self, topic, count):
        until(lambda: self.replace_ended_jobs() or len(topic.rows()) >= count, patience=90)
        return topic.rows()

    def compare(self):
        files = [self.folder / "batches.jsonl", self.folder / "seconds.jsonl"]
        self.run_command(
            self.source.url + "?stop=end", "-o", files[0], "-o", f"seconds={files[1]}"
        ).end()
        for topic, file in zip([self.batches, self.seconds], files, strict=True):
            expected = [json.loads(line) for line in file.read_text().splitlines()]
            assert sum(row["rows"] for row in expected) == self.sender.sent
            found = self.await_rows(topic, len(expected))
            for rows in [expected, found]:
                rows.sort(key=lambda row: row.get("k", 0))
            assert found == expected
            print(f"{topic.name}: {len(found)} results, as in the replay")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--brokers", type=int, default=1)
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="flowjit-soak-"))
    print("the runs' messages are in", folder)
    with running_cluster(folder, arguments.brokers) as brokers:
        soak = Soak(brokers, folder, arguments.seed)
        soak.sender.start()
        try:
            soak.disturb(arguments.minutes)
            soak.sender.stopping = True
            soak.sender.join()
            print(f"{soak.sender.sent} rows;", dict(soak.faults))
            soak.compare()
        finally:
            soak.sender.stopping = True
            for job in soak.jobs:
                job.kill()


if __name__ == "__main__":
    main()
