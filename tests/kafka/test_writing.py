import os
import random
import signal
import threading

import pytest
from confluent_kafka import Producer
from harness import KEEP

KILLS = int(os.environ.get("FLOWJIT_KILLS", "4"))


@pytest.fixture
def orders(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text('ts,shop,v\n2024-01-01T00:00:01Z,"a,b",1.5\n2024-01-01T00:00:02Z,,2\n')
    return path


def test_json_values_with_keys_and_times(broker, start, orders):
    topic = broker.topic(config=KEEP)
    start("select ts, shop, v", orders, "-o", topic.url + "?key=shop&time=ts").end()
    assert [(each.key(), each.timestamp()[1], each.value()) for each in topic.messages()] == [
        (b"a,b", 1704067201000, b'{"ts":"2024-01-01T00:00:01Z","shop":"a,b","v":1.5}'),
        (None, 1704067202000, b'{"ts":"2024-01-01T00:00:02Z","shop":null,"v":2.0}'),
    ]


def test_csv_values(broker, start, orders):
    topic = broker.topic()
    start("select shop, v", orders, "-o", topic.url + "?format=csv").end()
    assert [each.value() for each in topic.messages()] == [b'"a,b",1.5', b",2.0"]


def test_a_row_of_nulls_reads_back(broker, start, tmp_path):
    rows = ['{"s":null,"t":null}', '{"s":"","t":null}', '{"s":"a","t":"b"}']
    (tmp_path / "rows.jsonl").write_text("\n".join(rows))
    url = broker.topic().url + "?format=csv"
    start("select s, t", tmp_path / "rows.jsonl", "-o", url).end()
    again = start("select s, t", url + "&columns=s,t&stop=end", "--format=jsonl")
    assert again.end().lines() == rows


def test_a_key_goes_where_a_java_client_would_send_it(broker, start, tmp_path):
    ours, theirs, keys = broker.topic(5), broker.topic(5), tmp_path / "keys.csv"
    keys.write_text("k\n" + "".join(f"{key}\n" for key in range(20)))
    start("select k", keys, "-o", ours.url + "?key=k").end()
    producer = Producer(broker.settings | {"partitioner": "murmur2"})
    for key in range(20):
        producer.produce(theirs.name, "", key=str(key))
    producer.flush()
    assert {each.key(): each.partition() for each in ours.messages()} == {
        each.key(): each.partition() for each in theirs.messages()
    }


def test_a_stalled_broker_stops_the_reading(broker, start, tmp_path):
    topic, pipe = broker.topic(), tmp_path / "pipe"
    os.mkfifo(pipe)
    job = start("select v", pipe, "-o", topic.url)
    rows, written = 20_000, 0

    def write():
        nonlocal written
        while written < rows:
            writer.write(4000 * "x" + "\n")
            written += 1

    with pipe.open("w") as writer:
        print("v\nfirst", file=writer, flush=True)
        job.until(topic.messages)
        broker.process.send_signal(signal.SIGSTOP)
        thread = threading.Thread(target=write)
        thread.start()
        thread.join(3)
        stalled_at = written
        broker.process.send_signal(signal.SIGCONT)
        thread.join()
    job.end()
    assert stalled_at < rows * 0.6
    assert len(topic.messages()) == rows + 1


class Relay:
    """A job from one topic to two, and the results that it owes for the rows sent."""

    QUERY = """
        time ts | into rows
        from rows | key by k | window count 5 total = sum(n), last = max(n) | select k, total, last
        from rows | where n % 10 == 0 | select n | into tenths"""

    def __init__(self, broker, start, folder):
        self.source, self.sums, self.tenths = broker.topic(2), broker.topic(3), broker.topic()
        self.sent = 0
        arguments = [self.source.url, "-o", self.sums.url + "?key=k"]
        arguments += ["-o", f"tenths={self.tenths.url}", "--checkpoint", folder / "state"]
        self.start = lambda *more: start(self.QUERY, *arguments, "--checkpoint-every", *more)

    def send(self, count):
        for partition in range(2):
            numbers = range(self.sent + partition, self.sent + count, 2)
            rows = ({"ts": 1704067200 + n, "k": n % 7, "n": n} for n in numbers)
            self.source.send(rows, partition)
        self.sent += count

    def check(self, job):
        # The last row waits for one from the other partition.
        numbers = range(self.sent - 1)
        sums = {
            key: [
                (sum(batch), batch[-1])
                for first in range(0, len(numbers), 5)
                if len(batch := numbers[key::7][first : first + 5]) == 5
            ]
            for key in range(7)
        }
        job.until(lambda: len(self.sums.rows()) >= sum(map(len, sums.values())))
        job.until(lambda: len(self.tenths.rows()) >= len(numbers[::10]))
        job.stop()
        rows = self.sums.rows()
        for key, expected in sums.items():
            assert [(row["total"], row["last"]) for row in rows if row["k"] == key] == expected
        assert [row["n"] for row in self.tenths.rows()] == list(numbers[::10])


def test_each_result_is_seen_once_whenever_the_run_is_killed(broker, start, tmp_path, monkeypatch):
    monkeypatch.setenv("FLOWJIT_MORSEL_ROWS", "16")
    relay, chance = Relay(broker, start, tmp_path), random.Random(1)

    def written():
        return len(relay.tenths.messages("read_uncommitted"))

    for kill in range(KILLS):
        before = written()
        # With a long interval results are uncommitted; with a short one a commit is under way.
        job = relay.start("1h" if kill % 4 == 1 else "1ms", f"--threads={1 + (kill + 1) % 3}")
        relay.send(200)
        job.until(lambda before=before: written() > before)
        timer = threading.Timer(chance.uniform(0, 0.3), job.kill)
        timer.start()
        while timer.is_alive():
            relay.send(50)
    relay.check(relay.start("50ms"))
    assert written() > len(relay.tenths.rows()), "no kill left anything to undo"


def test_a_finished_job_adds_nothing(broker, start, orders, tmp_path):
    topic = broker.topic()
    command = ["select v", orders, "-o", topic.url, "--checkpoint", tmp_path / "state"]
    start(*command).end()
    assert "has finished" in start(*command).end().said()
    assert topic.rows() == [{"v": 1.5}, {"v": 2.0}]


def test_a_broker_restart_is_ridden_out(broker, start, tmp_path):
    relay, copies = Relay(broker, start, tmp_path), broker.topic()
    relay.send(200)
    job = relay.start("50ms")
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    plain = start("select n", pipe, "-o", copies.url)
    with pipe.open("w") as writer:
        print("n\n0", file=writer, flush=True)
        plain.until(copies.rows)
        job.until(relay.tenths.rows)
        relay.send(2000)
        broker.stop()
        print("1\n2", file=writer)
    broker.start()
    relay.send(200)
    relay.check(job)
    plain.end()
    assert copies.rows() == [{"n": n} for n in range(3)]
