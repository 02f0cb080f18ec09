import json
import os
import time

from confluent_kafka import Producer, TopicPartition
from harness import KEEP, WINDOWS, at


def test_json_values_and_what_comes_with_them(broker, start):
    topic = broker.topic(2, KEEP)
    topic.send([{"a": {"b": 1.5}}, None], partition=1, key="é", timestamp=1704067200123)
    topic.send(['{\n  "a": {"b": 2}\n}'], partition=1, timestamp=1704067201000)
    query = "select a.b, kafka_key, kafka_time, kafka_partition, kafka_offset"
    job = start(query, topic.url + "?stop=end").end()
    assert job.lines()[1:] == [
        "1.5,é,2024-01-01T00:00:00.123Z,1,0",
        "2.0,,2024-01-01T00:00:01Z,1,2",
    ]
    assert "without a value are skipped" in job.said()


def test_csv_values(broker, start):
    topic = broker.topic()
    topic.send(['"a,b",1', "c,2\r\nd,3\n"], key="k")
    url = topic.url + "?stop=end&format=csv"
    expected = ["k,v,kafka_key", '"a,b",2,k', "c,4,k", "d,6,k"]
    query = "select k, v = v * 2, kafka_key"
    assert start(query, url + "&columns=k,v").end().lines() == expected
    assert start(f"input data(k: string, v: int)\n{query}", url).end().lines() == expected
    assert "columns=a,b,c" in start(query, url).end(2).said()


def test_a_bad_message_is_named_or_set_aside(broker, start, tmp_path):
    topic = broker.topic()
    topic.send([{"v": 1}, "{oops", {"v": 3}])
    url, rejects = topic.url + "?stop=end", tmp_path / "rejects.jsonl"
    assert f"{topic.name}[0]:1: it is not valid JSON" in start("select v", url).end(1).said()
    assert start("select v", url, "--rejects", rejects).end().lines() == ["v", "1", "3"]
    assert json.loads(rejects.read_text())["row"] == "{oops"


def test_a_column_widens_in_every_partition(broker, start):
    topic, results = broker.topic(2), broker.topic()
    for partition in range(2):
        # Either partition alone fills the sample with ints.
        topic.send([{"v": 1}] * 40_000 + [{"v": 0.25}, {"v": 1}], partition)
    job = start("window global s = sum(v)", topic.url + "?stop=end", "-o", results.url).end()
    assert job.said().count('"v" widens to float') == 1
    assert start("select s", results.url + "?stop=end").end().lines() == ["s", "80002.5"]


def test_aborted_messages_are_not_read(broker, start):
    topic = broker.topic()
    producer = Producer(broker.settings | {"transactional.id": topic.name})
    producer.init_transactions()
    for value in range(4):
        producer.begin_transaction()
        producer.produce(topic.name, json.dumps({"v": value}))
        producer.flush()
        producer.abort_transaction() if value % 2 else producer.commit_transaction()
    assert start("select v", topic.url + "?stop=end").end().lines() == ["v", "0", "2"]


def test_start_positions(broker, start):
    topic = broker.topic(2, KEEP)
    for value in range(3):
        topic.send([{"v": value}], timestamp=1704067200000 + 1000 * value)

    def from_(place):
        return start("select v", f"{topic.url}?stop=end&start={place}").end().lines()[1:]

    assert from_("earliest") == ["0", "1", "2"]
    assert from_("2024-01-01T01:00:01+01:00") == ["1", "2"]
    assert from_("2030-01-01") == from_("latest") == []

    job = start("select v", topic.url + "?start=latest")
    job.until(lambda: topic.send([{"v": 9}]) or job.lines()[1:])
    assert set(job.stop().lines()) == {"v", "9"}


def test_partitions_merge_by_time(broker, start):
    topic = broker.topic(4)
    for partition in range(3):
        times = range(partition, 30000, 3)
        topic.send(({"ts": 1704067200 + time, "v": time} for time in times), partition)
    job = start("time ts | select v", topic.url + "?stop=end").end()
    assert job.lines()[1:] == [str(time) for time in range(30000)]


def test_a_quiet_partition_holds_the_watermark(broker, start):
    topic = broker.topic(2)
    topic.send(at(1, 2, 11, 25), partition=0)
    topic.send(at(3, 12), partition=1)
    job = start(f"time ts | {WINDOWS}", topic.url)
    job.shows("second,n", "0,3")
    topic.send(at(13, 26), partition=1)
    job.shows("second,n", "0,3", "10,3")
    assert job.stop().lines()[3:] == ["20,2"]


def test_idle_ends_the_wait_for_an_empty_partition(broker, start):
    topic = broker.topic(2)
    topic.send(at(1, 2, 11, 19))
    start(f"time ts idle 500ms | {WINDOWS}", topic.url).shows("second,n", "0,2", "10,2")


def test_the_end_is_past_an_open_transaction(broker, start):
    topic = broker.topic()
    topic.send([{"v": 1}])
    producer = topic.transaction([{"v": 2}])
    topic.send([{"v": 3}])
    job = start("select v", topic.url + "?stop=end")
    job.says(f"{topic.name}[0] has an open transaction at offset 1")
    topic.send([{"v": 4}])
    producer.commit_transaction()
    assert job.end().lines() == ["v", "1", "2", "3"]


def test_many_partitions_are_not_asked_about_in_turn(broker, start):
    topic = broker.topic(100)
    topic.send([{"v": 1}], partition=99)
    before = broker.proxy.answers
    assert start("select v", topic.far_url + "?stop=end").end().lines() == ["v", "1"]
    assert broker.proxy.answers - before < 100


def test_a_checkpoint_resumes_each_partition(broker, start, tmp_path):
    topic, output = broker.topic(2), tmp_path / "out.csv"
    command = [f"time ts | {WINDOWS}", topic.url, "-o", output, "--checkpoint", tmp_path / "state"]

    def run_until(lines):
        job = start(*command)
        job.until(lambda: output.exists() and output.read_text().count("\n") >= lines)
        return job.stop()

    topic.send(at(1, 11), partition=0)
    topic.send(at(2, 12), partition=1)
    assert "suspended" in run_until(2).said()
    topic.send(at(13, 21), partition=0)
    topic.send(at(22), partition=1)
    run_until(3)
    assert output.read_text() == "second,n\n0,2\n10,3\n"

    other = broker.topic(2)
    assert f"that was {topic.name}" in start(command[0], other.url, *command[2:]).end(1).said()

    topic.send(at(31, 32))
    for deletion in broker.admin.delete_records([TopicPartition(topic.name, 0, 5)]).values():
        deletion.result()
    assert "the broker no longer has it" in start(*command).end(1).said()


def test_a_stalled_output_stops_the_fetching(broker, start, tmp_path):
    topic, pipe = broker.topic(), tmp_path / "pipe"
    count = 60_000
    topic.send({"n": n, "text": 5000 * "x"} for n in range(count))
    os.mkfifo(pipe)
    job = start("select n, text", topic.url + "?stop=end", "--output", pipe)
    with pipe.open() as reader:
        assert reader.readline() == "n,text\n"
        time.sleep(2)
        assert job.peak_megabytes() < 250, "the topic holds 300"
        assert [int(line.split(",")[0]) for line in reader] == list(range(count))
    job.end()
