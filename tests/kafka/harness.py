"""A real broker, its topics as other clients see them, and runs of the command."""

import json
import os
import re
import signal
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from decimal import Decimal
from pathlib import Path

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

ROOT = Path(__file__).parents[2]
FLOWJIT = os.environ.get("FLOWJIT", ROOT / "build/bin/flowjit")
PATIENCE = 30
KEEP = {"retention.ms": "-1"}  # For messages with old timestamps.
USER, PASSWORD = "reader", "correct-horse"
WINDOWS = "window tumble 10s n = count() | select second = second(window_start), n"


def at(*seconds):
    return [{"ts": f"2024-01-01T00:00:{second:02}Z", "v": second} for second in seconds]


def rejects_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def until(condition, patience=PATIENCE, explain=str):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting: {explain()}"
        time.sleep(0.02)
    return result


def free_ports(count):
    """The first of `count` in a row, below those that the system hands to clients."""
    for first in range(20000 + os.getpid() % 1000 * 10, 32000, count):
        sockets = [socket.socket() for _ in range(count)]
        try:
            for offset, each in enumerate(sockets):
                each.bind(("127.0.0.1", first + offset))
            return first
        except OSError:
            continue
        finally:
            for each in sockets:
                each.close()
    raise AssertionError("no free ports")


class Proxy:
    """Passes connections from one port on loopback to another. Answers take `delay` seconds."""

    def __init__(self, port, target):
        self.target, self.delay, self.answers = target, 0, 0
        self.listener = socket.create_server(("127.0.0.1", port))
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        while True:
            client, _ = self.listener.accept()
            try:
                server = socket.create_connection(("127.0.0.1", self.target))
            except OSError:
                client.close()
                continue
            for ends in [(client, server, False), (server, client, True)]:
                threading.Thread(target=self.pass_on, args=ends, daemon=True).start()

    def pass_on(self, source, sink, is_answer):
        with source, suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            try:
                while data := source.recv(1 << 20):
                    time.sleep(self.delay if is_answer else 0)
                    self.answers += is_answer
                    sink.sendall(data)
            finally:
                sink.shutdown(socket.SHUT_RDWR)


class Broker:
    """Listens in the clear at `address`, with TLS and a password at `secure_address`, and behind
    `proxy` at `far_address`. `settings` are more lines of server.properties."""

    def __init__(self, folder, settings=""):
        self.folder = folder
        self.port = free_ports(5)
        self.address, controller, self.secure_address, behind, self.far_address = (
            f"127.0.0.1:{self.port + offset}" for offset in range(5)
        )
        self.proxy = Proxy(self.port + 4, self.port + 3)
        self.certificate, self.key = folder / "certificate.pem", folder / "key.pem"
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext"
        subprocess.run(
            [*request.split(), "subjectAltName=IP:127.0.0.1"]
            + ["-keyout", self.key, "-out", self.certificate],
            check=True,
            capture_output=True,
        )
        (folder / "keystore.pem").write_text(self.key.read_text() + self.certificate.read_text())
        near = f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address}"
        controls = "" if "process.roles=broker\n" in settings else f",CONTROLLER://{controller}"
        (folder / "extra.properties").write_text(f"""
listeners={near},FAR://{behind}{controls}
advertised.listeners={near},FAR://{self.far_address}
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,FAR:PLAINTEXT,\
SASL_SSL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location={folder}/keystore.pem
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{PASSWORD}";
{settings}
""")
        self.settings = {"bootstrap.servers": self.address, "log_level": 0}
        self.topics = 0

    def start(self):
        log = self.folder / "broker.log"
        with log.open("a") as output:
            command = [ROOT / "scripts/kafka-broker", str(self.port), self.folder]
            self.process = subprocess.Popen(command, stdout=output, stderr=output)
        self.admin = AdminClient(self.settings | {"reconnect.backoff.max.ms": 200})

        def answers():
            assert self.process.poll() is None, log.read_text()
            try:
                return self.admin.list_topics(timeout=1).brokers
            except KafkaException:
                return False

        until(answers, patience=600)  # The first start fetches Kafka.

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(PATIENCE)

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def group_offsets(self, group):
        """By topic and partition."""
        request = [ConsumerGroupTopicPartitions(group)]
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                found = self.admin.list_consumer_group_offsets(request)[group].result()
                return {(it.topic, it.partition): it.offset for it in found.topic_partitions}
            except KafkaException as error:
                # A new broker makes its topic of offsets only when first asked.
                waits = (KafkaError.COORDINATOR_LOAD_IN_PROGRESS, KafkaError.NOT_COORDINATOR)
                if error.args[0].code() not in waits or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def topic(self, partitions=1, config=None, name=None, replicas=None):
        """`replicas` are the numbers of each partition's brokers, with the leader first."""
        self.topics += 1
        return Topic(self, name or f"topic{self.topics}", partitions, config or {}, replicas)


@contextmanager
def running_broker(folder, settings=""):
    broker = Broker(folder, settings)
    try:
        broker.start()
        yield broker
    finally:
        broker.stop(signal.SIGKILL)


@contextmanager
def running_cluster(folder, size):
    """A topic is on all of the brokers by default, and the first is also the controller."""
    copies = f"""
default.replication.factor={size}
offsets.topic.replication.factor={size}
transaction.state.log.replication.factor={size}
"""
    brokers = []
    with ExitStack() as stack:
        for number in range(1, size + 1):
            home, settings = folder / f"broker{number}", copies
            (home / "log").mkdir(parents=True)
            if brokers:
                formatted = (brokers[0].folder / "log/meta.properties").read_text()
                cluster = re.search(r"cluster\.id=.*", formatted)[0]
                (home / "log/meta.properties").write_text(
                    f"version=1\nnode.id={number}\n{cluster}\n"
                )
                settings += f"""process.roles=broker
node.id={number}
controller.quorum.voters=1@127.0.0.1:{brokers[0].port + 1}
"""
            brokers.append(stack.enter_context(running_broker(home, settings)))
        until(lambda: len(brokers[0].admin.list_topics().brokers) == size)
        yield brokers


class Topic:
    def __init__(self, broker, name, partitions, config, replicas):
        self.broker, self.name, self.partitions, self.config = broker, name, partitions, config
        self.replicas = replicas
        self.url = f"kafka://{broker.address}/{name}"
        self.far_url = f"kafka://{broker.far_address}/{name}"
        self.create()

    def create(self):
        placed = {"replica_assignment": [self.replicas] * self.partitions} if self.replicas else {}
        request = NewTopic(self.name, self.partitions, config=self.config, **placed)
        self.broker.admin.create_topics([request])[self.name].result()
        until(lambda: self.name in self.broker.admin.list_topics().topics)

    def delete(self):
        self.broker.admin.delete_topics([self.name])[self.name].result()

    def grow(self, partitions):
        self.partitions = partitions
        request = NewPartitions(self.name, partitions)
        self.broker.admin.create_partitions([request])[self.name].result()

    def trim(self):
        """Deletes all messages, as retention does."""
        ends = [TopicPartition(self.name, each, -1) for each in range(self.partitions)]
        for deletion in self.broker.admin.delete_records(ends).values():
            deletion.result()

    def transaction(self, values, partition=0):
        """Gives the producer, for which the values are sent and not yet committed."""
        producer = Producer(self.broker.settings | {"transactional.id": self.name})
        producer.init_transactions()
        producer.begin_transaction()
        for value in values:
            producer.produce(self.name, json.dumps(value), partition=partition)
        assert producer.flush(PATIENCE) == 0
        return producer

    def send(self, values, partition=0, **details):
        """A dict goes as JSON."""
        producer = Producer(self.broker.settings | {"enable.idempotence": True})
        producer.list_topics(self.name)
        for value in values:
            text = json.dumps(value) if isinstance(value, dict) else value
            producer.produce(self.name, text, partition=partition, **details)
        assert producer.flush(PATIENCE) == 0

    def messages(self, isolation="read_committed"):
        settings = {"group.id": "tests", "enable.auto.commit": False, "fetch.wait.max.ms": 10}
        settings |= {"enable.partition.eof": True, "isolation.level": isolation}
        consumer = Consumer(self.broker.settings | settings)
        unread = set(range(self.partitions))
        consumer.assign([TopicPartition(self.name, each, OFFSET_BEGINNING) for each in unread])
        found = []
        while unread:
            message = consumer.poll(PATIENCE)
            assert message is not None
            if not message.error():
                found.append(message)
            elif message.error().code() == KafkaError._PARTITION_EOF:
                unread.discard(message.partition())
        consumer.close()
        return found

    def rows(self):
        return [json.loads(message.value()) for message in self.messages()]


class Background:
    """Has a `process`, and `said()` gives its messages."""

    patience = PATIENCE

    def until(self, condition, explain=str):
        def check():
            running = self.process.poll() is None
            result = condition()
            assert result or running, self.said()
            return result

        return until(check, self.patience, lambda: f"{explain()}\n{self.said()}")

    def kill(self):
        self.process.kill()
        self.process.wait()


class Job(Background):
    """A run of the command."""

    def __init__(self, folder, query, arguments):
        self.stdout, self.stderr = folder / "stdout", folder / "stderr"
        with self.stdout.open("w") as stdout, self.stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                [FLOWJIT, "run", "-e", query, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )

    def lines(self):
        return self.stdout.read_text().splitlines()

    def rows(self):
        return [json.loads(line, parse_float=Decimal) for line in self.lines()]

    def said(self):
        return self.stderr.read_text()

    def shows(self, *lines):
        self.until(lambda: len(self.lines()) >= len(lines))
        assert self.lines() == list(lines)

    def end(self, status=0):
        assert self.process.wait(PATIENCE) == status, self.said()
        return self

    def stop(self):
        self.process.terminate()
        return self.end()

    def says(self, text):
        self.until(lambda: text in self.said())

    def figure(self, name):
        """The metric that starts with `flowjit_NAME`, or None."""
        url = self.until(lambda: re.search(r"http://127\.0\.0\.1:\d+\S*", self.said()))[0]
        page = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read()
        found = re.search(rf"^flowjit_{re.escape(name)}\S* (\S+)$", page.decode(), re.MULTILINE)
        return float(found[1]) if found else None

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) // 1024
