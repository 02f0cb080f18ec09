"""What operators see of a job: its lag, in metrics and in Kafka's own tools."""

import os

from confluent_kafka import Consumer


def test_lag_by_partition(broker, start):
    topic = broker.topic(2)
    topic.send({"ts": 1704067200 + second} for second in range(10000))
    job = start("time ts", topic.url, "--metrics", "0")
    job.until(lambda: job.figure("input_rows_total"))
    # The empty partition keeps the other from being read.
    unread = 10000 - job.figure("input_rows_total")
    assert job.figure("consumer_lag_messages") == unread > 0
    assert job.figure('partition_lag_messages{input="input",partition="0"}') == unread
    assert job.figure('partition_lag_messages{input="input",partition="1"}') == 0
    topic.send([{"ts": 1704067200 + 10000}], partition=1)
    job.until(lambda: job.figure("input_rows_total") == 10001)
    job.until(lambda: job.figure("consumer_lag_messages") == 0)


def test_lag_grows_while_the_job_is_held_up(broker, start, tmp_path):
    topic, pipe = broker.topic(), tmp_path / "pipe"
    os.mkfifo(pipe)
    topic.send([{"text": 500_000 * "x"}])
    job = start("select text", topic.url, "-o", pipe, "--metrics", "0")
    with pipe.open() as reader:
        assert reader.read(6) == "text\nx"
        topic.send([{"text": "more"}] * 7)
        job.until(lambda: job.figure("consumer_lag_messages") == 7)


def test_a_group_follows_the_checkpoints(broker, start, tmp_path):
    topic, output = broker.topic(2), tmp_path / "out.csv"
    url = f"{topic.url}?group={topic.name}"
    topic.send([{"v": 1}, {"v": 2}])
    state = ["--checkpoint", tmp_path / "state", "--checkpoint-every", "100ms"]
    job = start("select v", url, "-o", output, *state, "--metrics", "0")

    def committed():
        return [offset for _, offset in sorted(broker.group_offsets(topic.name).items())]

    job.until(lambda: committed() == [2, 0])
    assert job.figure("checkpoints_total") >= 2
    assert 0 < job.figure("checkpoint_duration_seconds") < job.figure("checkpoint_seconds_total")
    topic.send([{"v": 3}], partition=1)
    job.until(lambda: output.read_text() == "v\n1\n2\n3\n")
    job.stop()
    assert committed() == [2, 1]

    topic.send([{"v": 4}])
    topic.grow(3)
    topic.send([{"v": 5}], partition=2)
    job = start("select v | sort by v", url + "&start=committed&stop=end").end()
    assert job.lines() == ["v", "4", "5"]


def test_a_group_with_running_consumers_is_refused(broker, start, tmp_path):
    topic = broker.topic()
    topic.send([{"v": 1}])
    member = Consumer(broker.settings | {"group.id": topic.name, "auto.offset.reset": "earliest"})
    member.subscribe([topic.name])
    assert member.poll(30).value()
    job = start("select v", f"{topic.url}?group={topic.name}", "--checkpoint", tmp_path / "state")
    assert "the group has running consumers" in job.end(1).said()
    member.close()
