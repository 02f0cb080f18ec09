"""Schemas that change within a topic."""

import json

from registry import record

OLD = record({"name": "note", "type": "string", "default": "-"}, shop="string", n="int")
NEW = record(
    {"name": "store", "type": "bytes", "aliases": ["shop"]},
    {"name": "n", "type": "double"},
    {"name": "due", "type": {"type": "int", "logicalType": "date"}, "default": 1},
)
OLD_ROW = {"shop": "a", "n": 1, "note": "x"}
NEW_ROW = {"store": b"b", "n": 2.5, "due": 2}
DAY_2, DAY_3 = "1970-01-02T00:00:00Z", "1970-01-03T00:00:00Z"


def test_the_columns_are_those_of_all_the_schemas(broker, registry, start):
    topic = broker.topic()
    topic.send(registry.avro(topic, OLD, OLD_ROW) + registry.avro(topic, NEW, NEW_ROW))
    url = registry.address(topic)
    lines = start("where true", url).end().lines()
    assert lines == ["store,n,due,note", f"YQ==,1.0,{DAY_2},x", f"Yg==,2.5,{DAY_3},-"]
    assert start("select shop", url).end().lines() == ["shop", "YQ==", "Yg=="]


def test_a_running_job_follows_a_new_schema(broker, registry, start):
    topic = broker.topic()
    old = registry.avro(topic, OLD, OLD_ROW)
    # The subject tells the columns of a topic that is still empty.
    fixed = start("where true", registry.address(topic, ""))
    fixed.shows("shop,n,note")
    job = start("where true", registry.address(topic, ""), "--format=jsonl")
    topic.send(old)
    job.until(job.lines)
    topic.send(registry.avro(topic, NEW, NEW_ROW) + old)
    job.until(lambda: len(job.lines()) == 3)
    assert job.rows() == [
        OLD_ROW,
        {"shop": "b", "n": 2.5, "note": "-", "due": DAY_3},
        OLD_ROW | {"due": DAY_2},
    ]
    assert f'{topic.name}[0]:1: column "n" widens to float' in job.said()
    fixed.shows("shop,n,note", "a,1,x", "b,2.5,-", "a,1.0,x")
    fixed.says('new field "due" is left out')


def test_names_and_defaults_outlast_a_checkpoint(broker, registry, start, tmp_path):
    topic, out = broker.topic(), tmp_path / "out.csv"
    topic.send(registry.avro(topic, OLD, OLD_ROW))
    command = ["key by shop | rolling all total = sum(n) | select shop, note, total"]
    command += [registry.address(topic, ""), "-o", out, "--checkpoint", tmp_path / "state"]

    def run_until(lines):
        job = start(*command)
        job.until(lambda: out.exists() and len(out.read_text().splitlines()) == lines)
        job.stop()

    run_until(2)
    topic.send(registry.avro(topic, NEW, NEW_ROW | {"store": b"a"}))
    run_until(3)
    newest = record({"name": "site", "type": "string", "aliases": ["store"]}, n="long")
    topic.send(registry.avro(topic, newest, {"site": "a", "n": 4}))
    run_until(4)
    assert out.read_text().splitlines()[1:] == ["a,x,1", "a,-,3.5", "a,-,7.5"]


def test_a_record_inside_a_message_changes(broker, registry, start):
    topic = broker.topic()
    old = record(item=record(name="Item", sku="string"))
    item = record(
        {"name": "code", "type": "string", "aliases": ["sku"]},
        {"name": "qty", "type": "int", "default": 1},
        name="Item",
    )
    topic.send(registry.avro(topic, old, {"item": {"sku": "a"}}))
    job = start("select item", registry.address(topic, ""), "--format=jsonl")
    job.until(job.lines)
    topic.send(registry.avro(topic, record(item=item), {"item": {"code": "b", "qty": 2}}))
    job.until(lambda: len(job.lines()) == 2)
    assert [row["item"] for row in job.rows()] == [{"sku": "a"}, {"sku": "b", "qty": 2}]
    rows = start("select item", registry.address(topic), "--format=jsonl").end().rows()
    assert [row["item"] for row in rows] == [{"code": "a", "qty": 1}, {"code": "b", "qty": 2}]


def test_partitions_that_are_merged_by_time_lose_no_row(broker, registry, start):
    topic = broker.topic(2)
    at = {"type": "long", "logicalType": "timestamp-millis"}
    old = record(at=at, n="int")
    [first] = registry.avro(topic, old, {"at": 0, "n": 1})
    new = registry.add("other", {"schema": json.dumps(record(at=at, n="double"))})
    topic.send([first] * 30_000, 0)
    # Past the sample, at the time 0 and with the value 0.5.
    topic.send([first] * 30_000 + [bytes([0, 0, 0, 0, new]) + bytes(7) + b"\xe0\x3f", first], 1)
    query = "time at | key by k = kafka_partition | window tumble 1d s = sum(n) | select k, s"
    job = start(query, registry.address(topic), "--threads=2").end()
    assert sorted(job.lines()[1:]) == ["0,30000.0", "1,30001.5"]
    assert "widens to float" in job.said()
