"""The way to a schema registry, and JSON values that are framed by one."""

import json

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from harness import free_ports
from registry import context, record, refusal

ROW = record(v="int")


def test_json_has_the_types_of_its_schema(broker, registry, start, column_types):
    topic = broker.topic()
    item = {"type": "object", "properties": {"qty": {"type": "integer"}}}
    registry.client.register_schema("item", Schema(json.dumps(item), "JSON"))
    properties = {
        "price": {"type": "number"},
        "code": {"type": ["string", "null"]},
        "at": {"type": "string", "format": "date-time"},
        "items": {"type": "array", "items": {"$ref": "item.json"}},
        "tags": {"type": "object", "additionalProperties": {"$ref": "#/$defs/tag"}},
        "count": {"oneOf": [{"type": "null"}, {"type": "integer"}]},
        "parent": {"$ref": "#"},
    }
    text = json.dumps({"title": "Row", "properties": properties, "$defs": {"tag": {"enum": ["x"]}}})
    schema = Schema(text, "JSON", [SchemaReference("item.json", "item", 1)])
    row = {"price": 1, "code": "2024-01-31", "at": "2024-01-31T12:00:00Z", "items": [{"qty": 2}]}
    row |= {"tags": {"a": "x"}, "count": None, "parent": {"price": 2}, "unlisted": True}
    topic.send([JSONSerializer(schema, registry.client)(row, context(topic))])
    assert column_types(registry.address(topic)) == {
        "price": "float",
        "code": "string",
        "at": "time",
        "items": "list({qty: int})",
        "tags": "map(string, string)",
        "count": "int",
        "parent": "json",
        "unlisted": "bool",
    }
    assert start("where true", registry.address(topic), "--format=jsonl").end().rows() == [row]


def test_framed_messages_without_a_registry(broker, registry, start):
    topic = broker.topic()
    topic.send(registry.avro(topic, ROW, {"v": 1}))
    for query in ["select v", "input t(v: int) | select v"]:
        said = start(query, topic.url).end(1).said()
        assert f"{topic.name}[0]:0: it is not JSON" in said and "add registry=URL" in said


def test_tls_and_passwords(broker, registry, start, tmp_path):
    source, sink, settings = broker.topic(), broker.topic(), tmp_path / "settings"
    source.send(registry.avro(source, ROW, {"v": 1}))
    registry.use_tls(broker.certificate, broker.key, asks_for_certificate=True)
    registry.need_password("me:right/horse")
    trust = f"schema.registry.ssl.ca.location={broker.certificate}\n"
    tls = f"""{trust}schema.registry.ssl.certificate.location={broker.certificate}
schema.registry.ssl.key.location={broker.key}
"""

    def run(lines, url, *more, status=0):
        settings.write_text(lines)
        job = start("select v", url, "--kafka-config", settings, *more).end(status)
        assert "horse" not in job.said() and "Basic b" not in job.said()
        return job

    url = registry.address(source)
    assert "schema.registry.ssl.ca.location" in run("", url, status=1).said()
    assert "schema.registry.ssl.certificate.location" in run(trust, url, status=1).said()
    assert "basic.auth.user.info" in run(tls, url, status=1).said()
    assert "status 401" in run(tls + "basic.auth.user.info=me:wrong-horse", url, status=1).said()
    lines = f"{tls}basic.auth.credentials.source=USER_INFO\nbasic.auth.user.info=me:right/horse\n"
    assert run(lines, url).lines() == ["v", "1"]
    lines += f"schema.registry.url={registry.url}"
    assert run(lines, source.url + "?stop=end&format=avro").lines() == ["v", "1"]

    registry.url = registry.url.replace("//", "//me:right/horse@")
    state = tmp_path / "state"
    run(tls, registry.address(source), "-o", registry.address(sink, ""), "--checkpoint", state)
    assert len(sink.messages()) == 1
    assert all(b"horse" not in file.read_bytes() for file in state.iterdir())

    registry.authorization = "Bearer a-horse"
    assert run(tls + "bearer.auth.token=a-horse", url).lines() == ["v", "1"]


def test_an_outage_is_waited_out(broker, registry, start, tmp_path):
    topic, rejects = broker.topic(), tmp_path / "rejects.jsonl"
    nowhere = f"http://127.0.0.1:{free_ports(1)}"
    never = start("select v", f"{topic.url}?registry={nowhere}")

    topic.send(registry.avro(topic, ROW, {"v": 1}))
    url = f"{topic.url}?registry={nowhere},{registry.url}"
    command = ["select v", url, "--rejects", rejects, "--checkpoint", tmp_path / "state"]
    job = start(*command)
    job.shows("v", "1")
    later = registry.avro(topic, record(v="long"), {"v": 2})
    registry.failure = refusal(50001, "Error in the backend data store")
    topic.send(later)
    job.says("HTTP status 500, Error in the backend data store; waiting for it")
    job.stop()

    registry.failure = 404, "a proxy's page"
    job = start(*command)
    job.says("HTTP status 404; waiting for it")
    registry.failure = None
    job.until(lambda: job.lines()[-1:] == ["2"])
    job.says("answers again")

    later = registry.avro(topic, record(v=["null", "long"]), {"v": 3})
    registry.failure = refusal(40301, "User is denied operation")
    topic.send(later)
    assert "refuses to give schema 3: HTTP status 403" in job.end(1).said()
    assert rejects.read_text() == ""
    assert f"registry at {nowhere} is not answering" in never.end(1).said()


def test_schemas_are_not_registered_if_the_settings_say_so(broker, registry, start, tmp_path):
    topic, rows, settings = broker.topic(), tmp_path / "rows.csv", tmp_path / "settings"
    rows.write_text("v\n1\n")
    settings.write_text("auto.register.schemas=false")
    output = registry.address(topic, "subject=a/b")
    said = start("select v", rows, "-o", output, "--kafka-config", settings).end(1).said()
    assert not registry.schemas
    registry.add("a/b", {"schema": said.split("the schema: ")[1].strip()})
    start("select v", rows, "-o", output, "--kafka-config", settings).end()
    assert registry.avro_rows(topic) == [{"v": 1}]


@pytest.mark.parametrize(
    ("options", "line", "message"),
    [
        ("format=avro", "", "avro values need a schema; add registry=URL or schema=FILE"),
        ("format=csv&registry=http://127.0.0.1:1", "", "csv values have no schema"),
        ("registry=file:///me:horse@a", "", "a registry's URL is http://HOST:PORT"),
        ("registry=http://me:a&horse@127.0.0.1:1", "", "write & as %26"),
        ("subject=a", "", "subject needs registry=URL"),
        ("schema=a.txt", "", "add format=avro, protobuf or json"),
        ("schema=a.avsc&message=A", "", "message is for a Protobuf schema"),
        ("schema=a.avsc&framing=yes", "", "framing must be confluent or none"),
        ("stop=end", "basic.auth.user.info=horse", "settings:1: basic.auth.user.info must be"),
        ("stop=end", "schema.registry.ssl.truststore.type=JKS", "must be PEM"),
        ("stop=end", "schema.registry.horse=1", "the registry's settings are"),
    ],
)
def test_wrong_options(start, tmp_path, options, line, message):
    (tmp_path / "settings").write_text(line)
    url = f"kafka://127.0.0.1:1/any?{options}"
    said = start("select v", url, "--kafka-config", tmp_path / "settings").end(2).said()
    assert message in said and "horse" not in said
