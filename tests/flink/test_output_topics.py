"""Results that an output topic would refuse, or delete at once."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    ResourcePatternType,
    ResourceType,
)

QUERY = "input rows(id: int, k: string, ts: time, text: string) | select id, k, ts, text"
DAY = 86_400_000


def row(number, days=0, key="k", text=""):
    stamp = datetime.now(UTC) + timedelta(days=days)
    return {"id": number, "k": key, "ts": stamp.isoformat(), "text": text}


def rows_file(rows):
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return "rows.jsonl"


def test_what_the_topic_would_refuse_is_set_aside(submit, broker):
    limits = {"max.message.bytes": "2000", "cleanup.policy": "compact,delete"}
    limits |= {"retention.ms": str(DAY), "message.timestamp.before.max.ms": str(10 * DAY)}
    sink, rejects = broker.topic(config=limits), broker.topic(config={"max.message.bytes": "2000"})
    unfit = [
        row(-1, text="x" * 5000),
        row(-2, 1),
        row(-3, -11),
        row(-4, -40_000),
        row(-5, key=None),
    ]
    # Together these are far more than one batch may be.
    fit = [row(number, key=str(number), text="x" * 900) for number in range(100)] + [row(100, -2)]
    run = submit(
        QUERY,
        rows_file(unfit + fit),
        *["--output", f"{sink.url}?key=k&time=ts", "--rejects", rejects.url],
        settings="execution.checkpointing.interval: 300ms\n",
    ).succeeds()
    assert [each["id"] for each in sink.rows()] == list(range(101))
    reasons = {each["row"][:8]: each["reason"] for each in rejects.rows()}
    assert len(reasons) == 5
    assert "at most 2000; raise the topic's max.message.bytes" in reasons['{"id":-1']
    assert "raise the topic's message.timestamp.after.max.ms" in reasons['{"id":-2']
    assert "raise the topic's message.timestamp.before.max.ms" in reasons['{"id":-3']
    assert "before 1970" in reasons['{"id":-4']
    assert "key is null, and the topic is compacted" in reasons['{"id":-5']
    assert f'topic {sink.name}: row {{"id":100,' in run.said()
    assert "raise the topic's retention.ms" in run.said()


def test_otherwise_it_fails_the_job_though_the_topic_is_new(submit, broker):
    run = submit(QUERY, rows_file([row(7, 1)]), "--output", f"kafka://{broker.address}/new?time=ts")
    run.fails('topic new: row {"id":7,', "message.timestamp.after.max.ms", "--rejects")


def test_the_job_recovers_every_row_once_the_limit_is_raised(submit, broker):
    source, sink = broker.topic(partitions=2), broker.topic(config={"max.message.bytes": "1000"})
    query = """input rows(id: int, ts: time, text: string)
    time ts lag 0s | key by id | window tumble 1d text = max(text) | select id, text"""
    for partition in range(2):
        source.send([row(partition, text="x" * 2000), row(9, 2)], partition)
    settings = "execution.checkpointing.interval: 300ms\n"
    run = submit(query, source.url, "--output", sink.url, settings=settings)
    run.until(lambda: "raise the topic's max.message.bytes" in run.said())
    limit = ConfigEntry("max.message.bytes", "9000", incremental_operation=AlterConfigOpType.SET)
    raised = ConfigResource(ResourceType.TOPIC, sink.name, incremental_configs=[limit])
    broker.admin.incremental_alter_configs([raised])[raised].result()
    run.until(lambda: sorted(each["id"] for each in sink.rows()) == [0, 1])


def test_a_topic_whose_limits_are_secret_is_written(submit, broker):
    sink = broker.topic()
    anyone = [ResourceType.TOPIC, sink.name, ResourcePatternType.LITERAL, "User:*", "*"]
    acls = [
        AclBinding(*anyone, operation, AclPermissionType.ALLOW)
        for operation in [AclOperation.READ, AclOperation.WRITE]
    ]
    for created in broker.admin.create_acls(acls).values():
        created.result()
    run = submit(QUERY, rows_file([row(1)]), "--output", sink.url).succeeds()
    assert [each["id"] for each in sink.rows()] == [1]
    assert "allow DescribeConfigs" in run.said()
