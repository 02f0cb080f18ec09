"""Protobuf values."""

import base64
import subprocess
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from harness import rejects_in
from registry import context

COMMON = 'syntax = "proto3"; package shop; message Item { string sku = 1; sint32 qty = 2; }'
ORDERS = """
syntax = "proto3";
package shop;
import "shop/common.proto";
import "google/protobuf/any.proto";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";

message Other { message Inner { int32 n = 1; } }
message Order {
  enum State { NEW = 0; PAID = 1; }
  bool flag = 1;
  sint64 large = 2;
  fixed32 count = 3;
  uint64 serial = 4;
  float single = 5;
  double real = 6;
  string text = 7;
  bytes blob = 8;
  State state = 9;
  optional int32 maybe = 10;
  oneof payment { string card = 11; int32 cash = 12; }
  repeated Item items = 13;
  map<int32, string> notes = 14;
  Order parent = 15;
  google.protobuf.Timestamp at = 16;
  google.protobuf.Duration took = 17;
  google.protobuf.DoubleValue tip = 18;
  google.protobuf.Struct extra = 19;
  google.protobuf.Any anything = 20;
}
"""
# A column's type, and its values in a full message and in an empty one.
COLUMNS = {
    "flag": ("bool", True, False),
    "large": ("int", -(2**63), 0),
    "count": ("int", 2**32 - 1, 0),
    "serial": ("int", 2**63 - 1, 0),
    "single": ("float", 1.5, 0),
    "real": ("float", "NaN", 0),
    "text": ("string", "é\n", ""),
    "blob": ("bytes", "/wA=", ""),
    "state": ("string", "PAID", "NEW"),
    "maybe": ("int", 0, None),
    "card": ("string", None, None),
    "cash": ("int", 0, None),
    "items": ("list({sku: string, qty: int})", [{"sku": "a", "qty": -1}], []),
    "notes": ("map(int, string)", {"-1": "a", "2": "b", "10": "c"}, {}),
    "parent": ("json", None, None),
    "at": ("time", "2024-01-31T12:00:00.000000001Z", None),
    "took": ("duration", None, None),
    "tip": ("float", 0, None),
    "extra": ("json", {"a": [1.5, None, {"b": True}]}, None),
    "anything": ("{type_url: string, value: bytes}", None, None),
}


@pytest.fixture
def compile_proto(tmp_path, registry):
    """Gives a function that finds a message's class. The registry answers with the files' text."""

    def compile_proto(**texts):
        (tmp_path / "shop").mkdir(exist_ok=True)
        files = {f"shop/{name}.proto": text for name, text in texts.items()}
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        command = ["protoc", "--include_imports", "--descriptor_set_out=all.desc", *files]
        subprocess.run(command, cwd=tmp_path, check=True)
        pool = descriptor_pool.DescriptorPool()
        found = descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "all.desc").read_bytes())
        for file in found.file:
            added = pool.AddSerializedFile(file.SerializeToString())
            if file.name in files:
                registry.texts[base64.b64encode(added.serialized_pb).decode()] = files[file.name]
        return lambda name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name))

    return compile_proto


def framed(registry, topic, *messages):
    return [ProtobufSerializer(type(it), registry.client)(it, context(topic)) for it in messages]


@pytest.mark.parametrize("source", ["text", "descriptors", "shop/orders.proto", "all.desc"])
def test_every_type_is_read(broker, registry, start, column_types, compile_proto, tmp_path, source):
    topic = broker.topic()
    order = compile_proto(common=COMMON, orders=ORDERS)("shop.Order")
    full = {name: column[1] for name, column in COLUMNS.items()}
    message = json_format.ParseDict(full | {"took": "-1.5s", "parent": {"count": 3}}, order())
    message.anything.type_url, message.anything.value = "a/b", b"\xff"
    if "." in source:
        topic.send([message.SerializeToString(), b""])
        url = f"{topic.url}?stop=end&schema={tmp_path / source}&message=Order"
    else:
        if source == "descriptors":
            registry.texts.clear()
        topic.send(framed(registry, topic, message, order()))
        url = registry.address(topic)
    assert column_types(url) == {name: column[0] for name, column in COLUMNS.items()}
    empty = {name: column[2] for name, column in COLUMNS.items()}
    full |= {"took": -1.5, "parent": empty | {"count": 3}}
    full |= {"anything": {"type_url": "a/b", "value": "/w=="}}
    assert start("where true", url, "--format=jsonl").end().rows() == [full, empty]


def test_message_indexes_and_bad_messages(broker, registry, start, compile_proto, tmp_path):
    topic, rejects = broker.topic(), tmp_path / "rejects.jsonl"
    find = compile_proto(common=COMMON, orders=ORDERS)
    order, inner = find("shop.Order"), find("shop.Other.Inner")
    good = framed(registry, topic, order(serial=1), inner(n=2), order(serial=2**64 - 1))
    topic.send([*good, good[0][:-1], good[0][:5] + b"\x02\x12"])
    job = start("select serial, n", registry.address(topic), "--rejects", rejects).end()
    assert job.lines() == ["serial,n", "1,", ",2"]
    reasons = ["serial: decimal(0)", "cut off, damaged", "no message at the indexes 9"]
    for reason, reject in zip(reasons, rejects_in(rejects), strict=True):
        assert reason in reject["reason"]
    url = f"{topic.url}?stop=end&schema={tmp_path}/all.desc&framing=confluent"
    assert start("select serial, n", url, "--rejects", rejects).end().lines() == job.lines()


def test_fields_are_known_by_their_numbers(broker, registry, start, compile_proto):
    topic = broker.topic()
    old = compile_proto(a='syntax = "proto2"; message Row { optional int32 n = 1; }')("Row")
    new = compile_proto(
        a="""syntax = "proto2";
        message Row { optional int64 count = 1; optional string unit = 2 [default = "kg"]; }"""
    )("Row")
    topic.send(framed(registry, topic, old(n=1), new(count=2, unit="g"), new()))
    lines = start("where true", registry.address(topic)).end().lines()
    assert lines == ["count,unit", "1,kg", "2,g", ",kg"]


def test_files_that_serializers_take_for_known(broker, registry, start):
    topic = broker.topic()
    text = """syntax = "proto3";
    import "confluent/meta.proto";
    import "confluent/type/decimal.proto";
    import "google/type/date.proto";
    message Row {
      confluent.type.Decimal price = 1 [(confluent.field_meta) = { doc: "net" }];
      google.type.Date day = 2;
    }"""
    registry.add("any", {"schema": text, "schemaType": "PROTOBUF"})
    topic.send([bytes.fromhex("000000000100 0a060a02ff6a1802 120708e80f1001181f")])
    rows = start("where true", registry.address(topic), "--format=jsonl").end().rows()
    assert rows == [{"price": Decimal("-1.5"), "day": "2024-01-31T00:00:00Z"}]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('syntax = "proto3";\nmessage A { int32 n = ; }', "line 2: Expected field number"),
        ('edition = "2023"; message A {}', "editions are not supported"),
        ('import "b.proto"; message A { optional B b = 1; }', "b.proto, which cannot be found"),
        ('import "a.proto";', "its imports go in a circle"),
        ("message A {" * 100_000, "nested more than 32 levels"),
        ("", "it defines no message"),
    ],
    ids=range(6),
)
def test_a_wrong_schema_file(start, tmp_path, text, reason):
    (tmp_path / "a.proto").write_text(text)
    said = start("where true", f"kafka://127.0.0.1:1/any?schema={tmp_path}/a.proto").end(2).said()
    assert "a.proto cannot be read as a schema" in said and reason in said
    assert len(said.splitlines()) == 1
