import pytest
from confluent_kafka.admin import AclBinding
from harness import PASSWORD, USER


def secure_settings(broker, path, password):
    path.write_text(f"""# A comment
security.protocol = sasl_ssl
ssl.ca.location={broker.certificate}
sasl.mechanism=PLAIN
sasl.username={USER}
sasl.password={password}
""")
    return path


def test_tls_and_a_password(broker, start, tmp_path):
    source, sink = broker.topic(), broker.topic()
    source.send([{"v": 1}])
    url = f"kafka://{broker.secure_address}/"
    command = ["select v", f"{url}{source.name}?stop=end", "-o", url + sink.name, "--stats"]
    command += ["--checkpoint", tmp_path / "state", "--kafka-config"]

    job = start(*command, secure_settings(broker, tmp_path / "wrong", "wrong-horse")).end(1)
    assert "uthentication failed" in job.said()
    assert "horse" not in job.said()

    job = start(*command, secure_settings(broker, tmp_path / "right", PASSWORD)).end()
    assert sink.rows() == [{"v": 1}]
    for written in [job.stdout, job.stderr, *(tmp_path / "state").iterdir()]:
        assert b"horse" not in written.read_bytes()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sasl.pasword=horse", "librdkafka has no setting sasl.pasword"),
        ("security.protocol=horse", "librdkafka does not take this value for security.protocol"),
        ("group.id=horse", "group.id would be ignored, since offsets are committed with"),
        ("enable.auto.commit=true", "enable.auto.commit would be ignored"),
        ("bootstrap.servers=horse:1", "bootstrap.servers would be ignored"),
        ("transactional.id=horse", "transactional.id would be ignored"),
        ("horse", "a setting is written NAME=VALUE"),
        ("MIIhorse==", "librdkafka has no such setting"),
    ],
)
def test_a_wrong_setting_is_named_without_its_value(broker, start, tmp_path, line, message):
    (tmp_path / "settings").write_text(f"\n{line}\n")
    url = f"kafka://{broker.address}/any"
    said = start("select v", url, "--kafka-config", tmp_path / "settings").end(2).said()
    assert f"settings:2: {message}" in said
    assert "horse" not in said


@pytest.mark.parametrize(
    ("url", "status", "message"),
    [
        ("kafka://me:horse@{}/any", 2, "takes no user or password"),
        ("kafka://{}/any?sasl.password=horse", 2, "go in a --kafka-config file"),
        ("kafka://{}", 2, "kafka://HOST:PORT/TOPIC"),
        ("kafka://{}/any?start=noon", 2, "start must be earliest, latest or a time"),
        ("kafka://{}/any?start=committed", 2, "start=committed needs group=NAME"),
        ("kafka://{}/any?group=g", 2, "add --checkpoint"),
        ("kafka://{}/any?columns=a,b", 2, "add format=csv"),
        ("kafka://{}/any?stop=end&stop=end", 2, "stop is given twice"),
        ("kafka://{}/missing", 1, "there is no such topic"),
    ],
)
def test_a_wrong_address_is_refused(broker, start, url, status, message):
    said = start("select v", url.format(broker.address)).end(status).said()
    assert message in said
    assert "horse" not in said


def test_settings_that_agree_with_the_run_are_taken(broker, start, tmp_path):
    topic, settings = broker.topic(), tmp_path / "settings"
    topic.send([{"v": 1}])
    settings.write_text(
        f"bootstrap.servers={broker.address}\nenable.auto.commit=false\nsession.timeout.ms=45000"
    )
    job = start("select v", topic.url + "?stop=end", "--kafka-config", settings)
    assert job.end().lines() == ["v", "1"]


def test_the_documented_acls_are_enough(strict_broker, start, tmp_path):
    broker = strict_broker
    source, sink = broker.topic(), broker.topic()
    source.send([{"v": 1}, {"v": 2}], key="same")
    url = f"kafka://{broker.secure_address}/"
    settings = ["--kafka-config", secure_settings(broker, tmp_path / "settings", PASSWORD)]
    command = ["select v", f"{url}{source.name}?stop=end&group=watch", "-o", url + sink.name]
    command += ["--checkpoint", tmp_path / "state", *settings]

    def allow(kind, name, operation, pattern="literal"):
        acl = AclBinding(kind, name, pattern, f"User:{USER}", "*", operation, "allow")
        broker.admin.create_acls([acl])[acl].result()

    allow("topic", source.name, "read")
    allow("group", "watch", "read")
    allow("topic", sink.name, "write")
    allow("group", "flowjit-", "read", "prefixed")
    assert "Write on transactional ids" in start(*command).end(1).said()
    allow("transactional_id", "flowjit-", "write", "prefixed")
    assert "also Read on an output topic" in start(*command).end(1).said()
    allow("topic", sink.name, "read")
    start(*command).end()
    assert sink.rows() == [{"v": 1}, {"v": 2}]

    table = ["table t(v: int) from t | select v", url + source.name, *settings]
    assert "the ACL DescribeConfigs" in start(*table).end(1).said()
    allow("topic", source.name, "describe_configs")
    assert start(*table).end().lines() == ["v", "1", "2"]

    small = broker.topic(config={"max.message.bytes": "70"})
    allow("topic", small.name, "write")
    said = start("select v", f"{url}{source.name}?stop=end", "-o", url + small.name, *settings)
    assert "raise the topic's max.message.bytes" in said.end(1).said()
    assert 'the row, or the first of its batch: "{"v":1}"' in said.said()
