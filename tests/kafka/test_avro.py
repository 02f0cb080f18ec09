"""Avro values, read and written."""

import base64
import io
import json
import struct
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import fastavro
from confluent_kafka.schema_registry import Schema, SchemaReference, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from harness import rejects_in
from registry import context, record

NOON = datetime(2024, 1, 31, 12, 0, 0, 123000, UTC)
ID = UUID("12345678-9abc-def0-1234-56789abcdef0")


def logical(base, name, **details):
    plain = (
        {"type": "fixed", "name": name, "size": base} if isinstance(base, int) else {"type": base}
    )
    return plain | {"logicalType": name} | details


def array(items):
    return {"type": "array", "items": items}


def bare(schema, row):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, row)
    return out.getvalue()


# A field's type and value, its column's type, and that column as JSON.
SCALARS = {
    "flag": ("boolean", True, "bool", True),
    "small": ("int", -(2**31), "int", -(2**31)),
    "large": ("long", 2**63 - 1, "int", 2**63 - 1),
    "single": ("float", 1.5, "float", 1.5),
    "real": ("double", float("-inf"), "float", "-inf"),
    "text": ("string", 'NA "é"\n', "string", 'NA "é"\n'),
    "digits": ("string", "007", "string", "007"),
    "blob": ("bytes", b"\xff\x00", "bytes", "/wA="),
    "pair": ({"type": "fixed", "name": "Pair", "size": 2}, b"ab", "bytes", "YWI="),
    "suit": ({"type": "enum", "name": "Suit", "symbols": ["A", "B"]}, "B", "string", "B"),
    "price": (
        logical("bytes", "decimal", precision=38, scale=2),
        Decimal("-" + "9" * 36 + ".05"),
        "decimal(2)",
        Decimal("-" + "9" * 36 + ".05"),
    ),
    "rate": (
        logical(4, "decimal", precision=8, scale=4),
        Decimal("-0.0128"),
        "decimal(4)",
        Decimal("-0.0128"),
    ),
    "id": (logical("string", "uuid"), ID, "string", str(ID)),
    "packed_id": (logical(16, "uuid"), ID.bytes, "string", str(ID)),
    "day": (logical("int", "date"), date(1969, 12, 31), "time", "1969-12-31T00:00:00Z"),
    "opens": (logical("int", "time-millis"), time(9, 0, 0, 5000), "duration", Decimal("32400.005")),
    "closes": (logical("long", "time-micros"), time(0, 0, 1), "duration", 1),
    "millis": (logical("long", "timestamp-millis"), NOON, "time", "2024-01-31T12:00:00.123Z"),
    "micros": (logical("long", "timestamp-micros"), -1, "time", "1969-12-31T23:59:59.999999Z"),
    "nanos": (logical("long", "timestamp-nanos"), 1, "time", "1970-01-01T00:00:00.000000001Z"),
    "wall": (logical("long", "local-timestamp-micros"), 0, "time", "1970-01-01T00:00:00Z"),
    "span": (logical(12, "duration"), struct.pack("<3I", 0, 1, 500), "duration", 86400.5),
    "other": (logical("long", "unheard-of"), 5, "int", 5),
    "absent": (["null", "string"], None, "string", None),
    "number": (["null", "long", "double"], 2, "float", 2.0),
}
ITEM = record(name="Item", sku="string", at=logical("long", "timestamp-millis"))
NESTED = {
    "items": (
        array(ITEM),
        [{"sku": "a", "at": NOON}],
        "list({sku: string, at: time})",
        [{"sku": "a", "at": "2024-01-31T12:00:00.123Z"}],
    ),
    "counts": (
        {"type": "map", "values": array(["null", "int"])},
        {"b": [1, None], "a": []},
        "map(string, list(int))",
        {"b": [1, None], "a": []},
    ),
    "mixed": (array(["string", "long"]), ["a", 1], "list(json)", ["a", 1]),
    "event": (
        [record(name="Click", x="int"), record(name="Key", code="string")],
        ("Key", {"code": "q"}),
        "{Click: {x: int}, Key: {code: string}}",
        {"Key": {"code": "q"}},
    ),
    "chain": (
        record(name="Link", n="int", next=["null", "Link"]),
        {"n": 1, "next": {"n": 2, "next": None}},
        "{n: int, next: json}",
        {"n": 1, "next": {"n": 2, "next": None}},
    ),
}


def test_every_type_is_read(broker, registry, start, column_types):
    topic, fields = broker.topic(), SCALARS | NESTED
    schema = record(**{name: field[0] for name, field in fields.items()})
    topic.send(registry.avro(topic, schema, {name: field[1] for name, field in fields.items()}))
    url = registry.address(topic)
    assert column_types(url) == {name: field[2] for name, field in fields.items()}
    rows = start("where true", url, "--format=jsonl", "--time-format=%d").end().rows()
    assert rows == [{name: field[3] for name, field in fields.items()}]


def test_every_type_is_written_by_a_given_schema(broker, registry, start, tmp_path):
    source, sink, path = broker.topic(), broker.topic(), tmp_path / "row.avsc"
    fields = SCALARS | {name: NESTED[name] for name in ["items", "counts"]}
    schema = record(**{name: field[0] for name, field in fields.items()})
    source.send(registry.avro(source, schema, {name: field[1] for name, field in fields.items()}))
    schema["fields"].append({"name": "more", "type": array("string"), "default": ["x"]})
    path.write_text(json.dumps(schema))
    start(
        "where true", registry.address(source), "-o", registry.address(sink, f"schema={path}")
    ).end()
    assert registry.avro_rows(sink) == [registry.avro_rows(source)[0] | {"more": ["x"]}]


def test_local_times_are_in_the_zone_of_the_query(broker, registry, start):
    topic = broker.topic()
    schema = record(
        day=logical("int", "date"),
        wall=logical("long", "local-timestamp-millis"),
        at=logical("long", "timestamp-millis"),
    )
    topic.send(registry.avro(topic, schema, {"day": 0, "wall": 0, "at": 0}))
    job = start('zone "Asia/Tokyo"\nselect day, wall, at', registry.address(topic)).end()
    midnight = "1970-01-01T00:00:00+09:00"
    assert job.lines()[1] == f"{midnight},{midnight},1970-01-01T09:00:00+09:00"


def test_a_declaration_or_the_query_gives_another_type(broker, registry, start):
    topic = broker.topic()
    schema = record(
        n="long", text="string", price=logical("bytes", "decimal", precision=4, scale=2)
    )
    row = {"n": 1706702400123, "text": "2024-01-31 12:00", "price": Decimal("1.50")}
    topic.send(registry.avro(topic, schema, row))
    query = "input t(n: time, price: float) | select n, price, h = hour(text)"
    lines = start(query, registry.address(topic)).end().lines()
    assert lines[1] == "2024-01-31T12:00:00.123Z,1.5,12"


def test_references_a_lone_value_and_an_id_in_a_header(broker, registry, start):
    topic, lone = broker.topic(), broker.topic()
    registry.client.register_schema("item", Schema(json.dumps(record(name="a.Item", n="int"))))
    references = [SchemaReference("a.Item", "item", 1)]
    schema = Schema(json.dumps(record(item="a.Item")), "AVRO", references)
    settings = {"schema.id.serializer": header_schema_id_serializer}
    place = context(topic)
    value = AvroSerializer(registry.client, schema, conf=settings)({"item": {"n": 4}}, place)
    topic.send([value], headers=place.headers)
    assert start("select n = item.n", registry.address(topic)).end().lines() == ["n", "4"]
    lone.send(registry.avro(lone, "string", "a"))
    assert start("where true", registry.address(lone)).end().lines() == ["value", "a"]


def test_a_schema_file_reads_bare_and_framed_messages(broker, registry, start, tmp_path):
    plain, framed, path = broker.topic(), broker.topic(), tmp_path / "row.avsc"
    schema = record(n="long")
    path.write_text(json.dumps(schema))
    plain.send([bare(schema, {"n": 0})])
    framed.send(registry.avro(framed, schema, {"n": 1}))
    options = f"?stop=end&schema={path}"
    assert start("select n", plain.url + options).end().lines() == ["n", "0"]
    assert "add framing=confluent" in start("select n", framed.url + options).end(1).said()
    options += "&framing=confluent"
    assert start("select n", framed.url + options).end().lines() == ["n", "1"]


def test_bad_messages_are_named_or_set_aside(broker, registry, start, tmp_path):
    topic, rejects = broker.topic(), tmp_path / "rejects.jsonl"
    schema = record(s="string", more=["null", "Row"], none=array("null"))
    [good] = registry.avro(topic, schema, {"s": "abc", "more": None, "none": []})
    frame = good[:5]
    odd = registry.add("odd", {"schema": json.dumps(record(n="int128"))})
    cases = {
        good[:-3]: 'its schema, 1: at the field "s", it ends too soon',
        good + b"\0": "it has 1 byte too many",
        frame + b"\x02\xff\0\0": "is not UTF-8",
        frame + b"\0\x04": "no branch of the union with the number 2",
        frame + b"\0\x02" * 200: "nested more than 100 levels",
        frame + b"\0\0\xfe\xff\xff\x0f\0": "over the limit of 32 MiB",
        b"\0\0\0\0\x63"
        + good[5:]: f"its schema, 99, is not in the schema registry at {registry.url}",
        struct.pack(">bi", 0, odd): 'cannot be read: the type "int128" is not one of Avro\'s',
        b'{"s": "json"}': "does not start with a schema's id",
    }
    topic.send([good, *cases, None, good])
    url = registry.address(topic)
    stopped = start("select s", url).end(1)
    assert stopped.lines() == ["s", "abc"]
    assert f"{topic.name}[0]:1: it cannot be read" in stopped.said()
    assert start("select s", url, "--rejects", rejects).end().lines() == ["s", "abc", "abc"]
    for (value, reason), reject in zip(cases.items(), rejects_in(rejects), strict=True):
        assert reason in reject["reason"] and "--rejects" in reject["reason"]
        assert base64.b64decode(reject["row"].removeprefix("base64:")) == value


def test_a_value_that_no_column_holds_can_be_read_as_text(broker, registry, start):
    topic = broker.topic()
    schema = record(span=logical(12, "duration"), n=logical("bytes", "decimal", precision=60))
    row = {"span": struct.pack("<3I", 1, 2, 3), "n": Decimal(-(10**50))}
    topic.send(registry.avro(topic, schema, row))
    url = registry.address(topic)
    assert "declare `input data(span: string)`" in start("select span", url).end(1).said()
    lines = start("input t(span: string, n: string) | where true", url).end().lines()
    assert lines[1] == f"P1M2DT0.003S,-1{'0' * 50}"


def test_tombstones_and_tables(broker, registry, start, tmp_path):
    topic = broker.topic(config={"cleanup.policy": "compact"})
    old, new = registry.avro(topic, record(v="int"), {"v": 1}, {"v": 2})
    topic.send([old, new], key="a")
    topic.send([old, None], key="b")
    url = registry.address(topic)
    assert start("where kafka_deleted | select kafka_key, v", url).end().lines()[1:] == ["b,"]
    (tmp_path / "keys.csv").write_text("k\na\nb\n")
    query = "input keys\ntable t\nfrom keys | left join t on k == t.kafka_key | select k, v"
    job = start(query, f"--input=keys={tmp_path}/keys.csv", f"--input=t={url}").end()
    assert job.lines() == ["k,v", "a,2", "b,"]


def test_the_schema_is_derived_from_the_results(broker, registry, start, tmp_path):
    topic, path = broker.topic(), tmp_path / "rows.jsonl"
    row = {"b": True, "n": -1, "x": 0.5, "unit price": 1.25, "s": "é", "at": NOON.isoformat()}
    row |= {"d": -1.5, "raw": "/wA=", "j": [1, "a"], "m": {"7": [{"k": None}]}}
    path.write_text(json.dumps(row) + "\n{}\n")
    query = """input t(`unit price`: decimal(2), d: duration, raw: bytes, j: json,
        m: map(int, list({k: int}))) | where true"""
    start(query, path, "-o", registry.address(topic, "")).end()
    expected = {"b": True, "n": -1, "x": 0.5, "unit_price": Decimal("1.25"), "s": "é", "at": NOON}
    expected |= {"d": timedelta(seconds=-1.5) // timedelta(microseconds=1), "raw": b"\xff\0"}
    expected |= {"j": '[1,"a"]', "m": {"7": [{"k": None}]}}
    assert registry.avro_rows(topic) == [expected, dict.fromkeys(expected)]
    assert list(registry.subjects) == [f"{topic.name}-value"]
    assert start("select d", registry.address(topic), "--format=jsonl").end().rows()[0] == {
        "d": -1.5
    }


def test_a_wider_column_gets_a_new_schema_within_a_transaction(broker, registry, start, tmp_path):
    topic, strict, path = broker.topic(), broker.topic(), tmp_path / "rows.csv"
    path.write_text("v\n" + "0\n" * 100_000 + "1\n0.5\n")
    output = registry.address(topic, "")
    start("where v > 0", path, "-o", output, "--checkpoint", tmp_path / "state").end()
    assert [repr(row["v"]) for row in registry.avro_rows(topic)] == ["1", "0.5"]
    assert len(registry.subjects[f"{topic.name}-value"]) == 2

    registry.takes_changes = False
    said = start("where v > 0", path, "-o", registry.address(strict, "")).end(1).said()
    assert "rows.csv:100003" in said and "would not take the new schema" in said
    said = start("select w = v", path, "-o", registry.address(strict, "")).end(1).said()
    assert "Incompatible with an earlier schema" in said and "subject=NAME" in said


def test_results_that_a_given_schema_cannot_hold(broker, start, tmp_path):
    topic, rows, path = broker.topic(), tmp_path / "rows.csv", tmp_path / "row.avsc"
    schema = record(n="int", at=logical("long", "timestamp-millis"))
    path.write_text(json.dumps(schema))
    rows.write_text(
        f"k,n,at\na,1,2024-01-31\nb,,2024-01-31\nc,{2**31},2024-01-31\nd,1,2024-01-31T00:00:00.0001\n"
    )
    url, rejects = f"{topic.url}?schema={path}", tmp_path / "rejects.jsonl"
    start("where true", rows, "-o", url + "&key=k&id=7", "--rejects", rejects).end()
    value = bare(schema, {"n": 1, "at": datetime(2024, 1, 31, tzinfo=UTC)})
    assert [(it.key(), it.value()) for it in topic.messages()] == [(b"a", b"\0\0\0\0\7" + value)]
    reasons = ['"n" cannot be null', f'int, cannot hold "{2**31}"', "timestamp-millis, cannot hold"]
    for reason, reject in zip(reasons, rejects_in(rejects), strict=True):
        assert reason in reject["reason"] and json.loads(reject["row"])["k"] in "bcd"
    for query, reason in [
        ("where true", 'it has no field for "k"'),
        ("select n", 'its field "at" has no default'),
        ("select n = k, at", 'its field "n" is int, and the results have string there'),
    ]:
        assert reason in start(query, rows, "-o", url).end(2).said()
