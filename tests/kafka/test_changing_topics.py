"""Topics that are made again, trimmed or compacted."""

import signal
import time

import pytest
from harness import KEEP

NOT_THE_SAME = "is not the one that this job has been reading"
COMPACT = {"cleanup.policy": "compact"}


def numbers(*values):
    return [{"v": value} for value in values]


def remake(topic, values):
    topic.delete()
    topic.create()
    topic.send(numbers(*values))


@pytest.fixture
def stopped(broker, start, tmp_path):
    """A topic, and the command of a job that has read it."""
    topic, output = broker.topic(), tmp_path / "out.csv"
    topic.send(numbers(1, 2, 3))
    command = ["select v", topic.url, "-o", output, "--checkpoint", tmp_path / "state"]
    job = start(*command)
    job.until(lambda: output.exists() and output.read_text() == "v\n1\n2\n3\n")
    job.stop()
    return topic, command


@pytest.mark.parametrize("values", [[], [7], [7, 8, 9], range(100)], ids=len)
def test_a_topic_made_again_is_refused_on_resume(stopped, start, values):
    topic, command = stopped
    remake(topic, values)
    assert NOT_THE_SAME in start(*command).end(1).said()
    assert command[3].read_text() == "v\n1\n2\n3\n"


def test_so_is_one_with_a_transactions_marker_where_the_last_message_was(stopped, start):
    topic, command = stopped
    remake(topic, [])
    topic.transaction(numbers(7, 8)).commit_transaction()
    topic.send(numbers(9, 10))
    assert NOT_THE_SAME in start(*command).end(1).said()


def test_retention_does_not_make_a_topic_another(stopped, start):
    topic, command = stopped
    topic.trim()
    job = start(*command)
    job.says("resuming")
    job.stop()
    remake(topic, range(10))
    assert NOT_THE_SAME in start(*command).end(1).said()


def test_another_cluster_is_refused(stopped, strict_broker, start):
    topic, command = stopped
    twin = strict_broker.topic(name=topic.name)
    twin.send(numbers(1, 2, 3, 4))
    assert "it is on the cluster" in start(command[0], twin.url, *command[2:]).end(1).said()
    twin.delete()


@pytest.mark.parametrize(
    ("values", "frozen", "reset"),
    [([7], False, "earliest"), (range(100), False, "error"), (range(100), True, "error")],
    ids=["shorter", "longer", "unseen"],
)
def test_a_topic_made_again_is_refused_live(broker, start, tmp_path, values, frozen, reset):
    topic = broker.topic()
    topic.send(numbers(1, 2, 3))
    (tmp_path / "settings").write_text(f"auto.offset.reset={reset}")
    job = start("select v", topic.url, "--kafka-config", tmp_path / "settings")
    job.shows("v", "1", "2", "3")
    if frozen:
        job.process.send_signal(signal.SIGSTOP)
    remake(topic, values)
    job.process.send_signal(signal.SIGCONT)
    assert NOT_THE_SAME in job.end(1).said()
    assert job.lines() == ["v", "1", "2", "3"]


def test_so_is_one_of_the_same_length_that_was_made_while_the_job_stood_still(broker, start):
    topic = broker.topic()
    topic.send(numbers(1, 2, 3))
    job = start("select v", topic.url)
    job.shows("v", "1", "2", "3")
    job.process.send_signal(signal.SIGSTOP)
    remake(topic, [7, 8, 9])
    time.sleep(2)
    job.process.send_signal(signal.SIGCONT)
    assert NOT_THE_SAME in job.end(1).said()


def test_lost_messages_can_be_passed_over(stopped, start, tmp_path):
    topic, command = stopped
    topic.send(numbers(4))
    topic.trim()
    topic.send(numbers(5))
    assert "auto.offset.reset=earliest" in start(*command).end(1).said()
    (tmp_path / "settings").write_text("auto.offset.reset=earliest")
    job = start(*command, "--kafka-config", tmp_path / "settings")
    job.until(lambda: command[3].read_text() == "v\n1\n2\n3\n5\n")


LOOKUP = """input orders(shop: string) table shops(region: string)
    from orders | left join shops on shop == shops.kafka_key | select shop, region"""


def look_up(start, tmp_path, topic, *more):
    (tmp_path / "orders.csv").write_text("shop\na\nb\nc\nd\n")
    inputs = ["--input", f"orders={tmp_path}/orders.csv", "--input", f"shops={topic.url}"]
    return start(LOOKUP, *inputs, *more)


def test_a_compacted_table_holds_each_keys_last_message(broker, start, tmp_path):
    topic = broker.topic(2, COMPACT)
    topic.send(["{broken", {"region": "old"}, {"region": "new"}], key="a")
    topic.send([{"region": "closed"}, None], key="b")
    topic.send([None, {"region": "back"}], key="c", partition=1)
    topic.send([{"region": "before"}], key="d", partition=1)
    topic.send([{"region": "moved"}], key="d")
    expected = ["shop,region", "a,new", "b,", "c,back", "d,moved"]
    assert look_up(start, tmp_path, topic).end().lines() == expected


def test_another_table_holds_every_message(broker, start, tmp_path):
    topic = broker.topic()
    topic.send([{"region": "east"}, {"region": "west"}], key="a")
    assert look_up(start, tmp_path, topic).end().lines()[1:3] == ["a,east", "a,west"]


def test_a_compacted_table_is_read_afresh_if_the_run_ended_within_it(broker, start, tmp_path):
    topic, output = broker.topic(2, COMPACT), tmp_path / "out.csv"
    topic.send([{"region": "old"}], key="a")
    topic.send([{"region": "east"}], key="b")
    topic.send(["{broken"], key="c", partition=1)
    more = ["-o", output, "--checkpoint", tmp_path / "state", "--checkpoint-every", "1us"]
    assert "not valid JSON" in look_up(start, tmp_path, topic, *more).end(1).said()
    topic.send([{"region": "new"}], key="a")
    topic.send([None], key="c", partition=1)
    look_up(start, tmp_path, topic, *more).end()
    assert output.read_text() == "shop,region\na,new\nb,east\nc,\nd,\n"


def test_checkpoints_go_on_once_the_rest_of_a_table_is_not_needed(broker, start, tmp_path):
    table, orders, sink = broker.topic(2, COMPACT), broker.topic(), broker.topic()
    for partition, key in enumerate("ab"):
        table.send([{"region": "east"}], partition, key=key)
    orders.send([{"shop": "a"}])
    query = """input orders(shop: string) table shops(region: string)
        from shops | limit 1 | into first
        from orders | left join first on shop == first.region | select shop"""
    inputs = ["--input", f"orders={orders.url}", "--input", f"shops={table.url}"]
    state = ["--checkpoint", tmp_path / "state", "--checkpoint-every", "100ms"]
    start(query, *inputs, "-o", sink.url, *state).until(lambda: sink.rows() == [{"shop": "a"}])


@pytest.mark.parametrize(("options", "price"), [("", '{"price": %d}'), ("&format=csv", "%d")])
def test_an_asof_join_follows_a_changing_table(broker, start, tmp_path, options, price):
    topic = broker.topic(config=COMPACT | KEEP)
    for second, value in [(1, price % 10), (3, None), (5, price % 12)]:
        topic.send([value], key="a", timestamp=1704067200000 + 1000 * second)
    orders = tmp_path / "orders.csv"
    orders.write_text("ts,sku\n" + "".join(f"2024-01-01T00:00:0{n}Z,a\n" for n in (2, 4, 6)))
    query = """input orders(ts: time, sku: string) input prices(price: int)
        from prices | time kafka_time | into known
        from orders | time ts | join known on sku == known.kafka_key asof
        | select price, gone = known.kafka_deleted"""
    url = f"{topic.url}?stop=end{options}"
    job = start(query, "--input", f"orders={orders}", "--input", f"prices={url}").end()
    assert job.lines() == ["price,gone", "10,false", ",true", "12,false"]
    assert "skipped" not in job.said()
