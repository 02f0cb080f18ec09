"""Headers, and keys that are not text."""

from harness import rejects_in


def test_headers_are_a_map(broker, start):
    topic = broker.topic()
    topic.send([{"v": 1}], headers=[("a", "old"), ("none", None), ("a", "é"), ("empty", "")])
    topic.send([{"v": 2}])
    url = topic.url + "?stop=end"
    assert start(
        'select kafka_headers, a = kafka_headers["a"]', url, "--format=jsonl"
    ).end().rows() == [
        {"kafka_headers": {"none": None, "a": "é", "empty": ""}, "a": "é"},
        {"kafka_headers": {}, "a": None},
    ]
    assert start("where true", url).end().lines() == ["v", "1", "2"]


def test_binary_keys_and_headers_pass_through(broker, start, tmp_path):
    source, sink = broker.topic(), broker.topic()
    headers = [("trace", b"\xff\x00"), ("none", None), ("empty", b"")]
    source.send([{"v": 1}], key=b"\x00\x00\x00\x80", headers=headers)
    source.send([{"v": 2}], key="a")
    output = sink.url + "?key=kafka_key&headers=kafka_headers"
    command = [source.url + "?stop=end", "-o", output, "--checkpoint", tmp_path / "state"]
    start("select v, kafka_key, kafka_headers", *command).end()
    first, second = sink.messages()
    assert (first.key(), first.value()) == (b"\x00\x00\x00\x80", b'{"v":1,"kafka_key":"AAAAgA=="}')
    assert first.headers()[:-1] == headers and first.headers()[-1][0] == "flowjit"
    assert (second.key(), second.headers()) == (b"a", None)
    lines = start("select n = length(kafka_headers)", sink.url + "?stop=end").end().lines()
    assert lines == ["n", "3", "0"]


def test_bytes_where_the_query_needs_text(broker, start, tmp_path):
    topic, rejects = broker.topic(), tmp_path / "rejects.jsonl"
    topic.send([{"v": 1}], key=b"\xff")
    topic.send([{"v": 2}], key="a", headers={"h": b"\xff"})
    topic.send([{"v": 3}], key="a", headers={"h": "x"})
    query = """input t(kafka_headers: map(string, string))
        where lower(kafka_key) == "a" and kafka_headers["h"] == "x" | select v"""
    assert start(query, topic.url + "?stop=end", "--rejects", rejects).end().lines() == ["v", "3"]
    remedies = ["`kafka_key: bytes`", "`kafka_headers: map(string, bytes)`"]
    for remedy, reject in zip(remedies, rejects_in(rejects), strict=True):
        assert remedy in reject["reason"]


def test_a_struct_is_written_as_headers(broker, start, tmp_path):
    topic, rows = broker.topic(config={"max.message.bytes": 1000}), tmp_path / "rows.csv"
    rows.write_text(f"v,s\n1,a\n2,\n3,{'x' * 1000}\n")
    said = start("select h = {v, s}, v", rows, "-o", topic.url + "?headers=h").end(1).said()
    assert "max.message.bytes" in said
    assert [(each.value(), each.headers()) for each in topic.messages()] == [
        (b'{"v":1}', [("v", b"1"), ("s", b"a")]),
        (b'{"v":2}', [("v", b"2")]),
    ]
    said = start("select v", rows, "-o", topic.url + "?headers=v").end(2).said()
    assert "neither a map nor a struct" in said
