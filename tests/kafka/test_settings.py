import pytest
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
        ("kafka://{}/missing", 1, "there is no such topic"),
    ],
)
def test_a_wrong_address_is_refused(broker, start, url, status, message):
    said = start("select v", url.format(broker.address)).end(status).said()
    assert message in said
    assert "horse" not in said
