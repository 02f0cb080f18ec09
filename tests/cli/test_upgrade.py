"""--upgrade, --discard and check --against."""

import gzip
import os
import random
import shutil
import time
from pathlib import Path

import pytest
from command import Live, append, flowjit, read, run, wait_until, write
from jobs import JOB, against, last_column, latest_checkpoint, refused, rows_of, suspend
from stages import FIXTURES, QUERIES, checkpoint_options, input_options

DAILY = "time ts\nwhere amount > 0\nwindow tumble 1d total = sum(amount)"
HOURLY = DAILY.replace("1d", "1h")
ORDERS = ["orders.csv", *JOB]
UPGRADE = [*ORDERS, "--upgrade"]
RENAMED = ["orders.csv", "--output", "new.csv", "--checkpoint", "state", "--upgrade"]
MORE = "2024-03-04T23:00:00Z,south,100\n2024-03-05T01:00:00Z,south,7\n"


@pytest.fixture
def daily():
    suspend(DAILY, 4, *ORDERS)
    append("orders.csv", MORE)


def window_stage():
    rows = [line.split(",") for line in flowjit("state", "state").stdout.splitlines()]
    return next(row[1] for row in rows if row[2].startswith("window"))


def test_a_threshold_changes_from_here_on(daily):
    query = DAILY.replace("> 0", "> 50")
    assert "hint: --upgrade would work" in refused(query, *ORDERS)
    report = against(query)
    assert report.splitlines()[0] == f"keeps stage {window_stage()}, `window tumble 1d`"
    messages = run(query, *UPGRADE).stderr
    assert all(f"\n  {line}\n" in messages for line in report.splitlines())
    assert last_column() == ["136"]


def test_a_param_changes():
    query = "param least: int = 0\n" + DAILY.replace("> 0", "> least")
    suspend(query, 4, *ORDERS)
    append("orders.csv", MORE)
    assert against(query) == "nothing has changed\n"
    assert "keeps stage" in against(query, "--param", "least=50")
    run(query, *UPGRADE, "--param", "least=50")
    assert last_column() == ["136"]


def test_with_nothing_to_upgrade_the_job_just_runs():
    assert "upgrading" not in suspend(DAILY, 4, *UPGRADE, "--discard", "3")
    append("orders.csv", MORE)
    assert "upgrading" not in run(DAILY, *UPGRADE, "--discard", "3").stderr
    assert last_column() == ["136", "7"]


def test_another_size_needs_a_discard_which_works_once(daily):
    discard = ["--discard", window_stage()]
    assert "--upgrade alone would not work" in refused(HOURLY, *ORDERS)
    message = refused(HOURLY, *UPGRADE)
    assert "add " + " ".join(discard) in message
    assert against(HOURLY, status=2) == message
    assert "drops stage" in against(HOURLY, *discard)
    assert "no stage 9" in refused(HOURLY, *UPGRADE, "--discard", "9")
    assert "drops stage" in suspend(HOURLY, 6, *UPGRADE, *discard)
    assert "drops nothing" in suspend(HOURLY, 6, *UPGRADE, *discard)
    edited = HOURLY.replace("> 0", "> 1")
    assert "drops" not in suspend(edited, 6, *UPGRADE, *discard)
    append("orders.csv", "2024-03-05T01:10:00Z,south,2\n")
    run(edited, *UPGRADE, *discard)
    assert last_column() == ["100", "9"]


def test_a_stage_can_be_discarded_at_two_upgrades(daily):
    discard = ["--discard", window_stage()]
    suspend(HOURLY, 6, *UPGRADE, *discard)
    assert "drops stage" in suspend(DAILY, 6, *UPGRADE, *discard)


def test_other_columns_need_another_file(daily):
    query = DAILY + ", rows = count()"
    assert "give it a new name with --output FILE" in refused(query, *UPGRADE)
    assert "new name" in against(query, status=2)
    assert "adds the main output (new.csv)" in against(query, "--output", "new.csv")
    append("out.csv", "what a crash has left")
    assert "closes the main output (out.csv)" in suspend(query, 6, *RENAMED)
    assert read("out.csv") == "window_start,window_end,total\n"
    assert "out.csv has earlier results" in refused(DAILY, *UPGRADE)
    run(query, *RENAMED)
    assert read("new.csv").startswith("window_start,window_end,total,rows\n")
    assert rows_of("new.csv")[0].split(",")[2] == "136" and last_column("new.csv")[1] == "1"


def test_a_compressed_file_is_finished_after_a_crash():
    words = ["orders.csv", "--checkpoint", "state", "--output"]
    os.mkdir("results")
    suspend("select amount", 4, *words, "results/old.csv.gz")
    write("results/old.csv.gz", "")
    append("orders.csv", MORE)
    run("select shop", *words, "new.csv", "--upgrade")
    assert gzip.decompress(Path("results/old.csv.gz").read_bytes()) == b"amount\n10\n5\n20\n1\n"
    assert read("new.csv") == "shop\nsouth\nsouth\n"


def test_upgrading_a_copy_leaves_the_jobs_file_alone(daily):
    shutil.copytree("state", "copy")
    run(DAILY, *ORDERS)
    run(DAILY, "orders.csv", "--output", "trial.csv", "--checkpoint", "copy", "--upgrade")
    assert last_column() == last_column("trial.csv") == ["136", "7"]


def test_stdout_gets_a_new_header():
    suspend("select amount", 4, "orders.csv", "--checkpoint", "state")
    append("orders.csv", MORE)
    done = run("select shop", "orders.csv", "--checkpoint", "state", "--upgrade")
    assert done.stdout == "shop\nsouth\nsouth\n"


def test_outputs_come_and_go(daily):
    query = "from data | time ts | into timed\nfrom timed | " + DAILY.split("\n", 1)[1]
    query = "input data(ts: time)\n" + query
    assert "adds the output timed" in suspend(query, 6, *UPGRADE, "--output", "timed=timed.csv")
    append("orders.csv", "2024-03-05T02:00:00Z,south,1\n")
    assert "--upgrade would work" in refused(query, *ORDERS)
    assert "closes the output timed" in run(query, *UPGRADE).stderr
    assert last_column("timed.csv") == ["100", "7"]
    assert last_column() == ["136", "8"]


def test_an_input_is_added_before_a_pipe_and_removed():
    write("refunds.csv", "ts,shop,amount\n2024-03-04T11:00:00Z,north,1000\n")
    with Live(DAILY, *JOB, "--checkpoint-every", "1h", "--metrics", "0") as live:
        live.send(read("orders.csv"))
        live.wait_for_rows(4)
        live.kill()
    both = (
        "input refunds(ts: time)\ninput orders(ts: time)\nfrom refunds | time ts | into r\n"
        "from orders | time ts | union r | window tumble 1d total = sum(amount)"
    )
    named = "input orders(ts: time)\n" + DAILY
    with Live(named, *JOB, "--upgrade", "--checkpoint-every", "1h", "--metrics", "0") as live:
        live.wait_for_rows(4)
        live.kill()
    words = ["--input", "orders=-", *JOB, "--upgrade"]
    sent = "2024-03-04T12:00:00Z,north,200\n"
    messages = suspend(both, 6, "--input", "refunds=refunds.csv", *words, stdin=sent)
    assert "adds the input refunds" in messages
    assert "drops refunds" in run(named, *words, stdin=MORE).stderr
    assert last_column() == ["1336", "7"]


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    "name, first, later",
    [
        ("in.csv", "n,tip\n1,0.25\n", "2,9.5\n3,10.5\n"),
        ("in.csv", "n,tip\n1,\n", "2,9.5\n3,10.5\n"),
        ("in.jsonl", '{"n":1}\n', '{"n":2,"tip":9.5}\n{"n":3,"tip":10.5}\n'),
    ],
    ids=["unread", "blank", "absent"],
)
def test_a_column_that_was_not_read_is_inferred(name, first, later, piped):
    source = "-" if piped else write(name, first)
    suspend("window global m = max(n)", 1, source, *JOB, stdin=first)
    append(name, later)
    query = "where tip < 10 | window global m = max(n)"
    run(query, source, *JOB, "--upgrade", stdin=later)
    assert last_column() == ["2"]


def test_a_quiet_input_is_waited_for_unless_the_column_is_declared():
    write("in.jsonl", '{"n":1}\n')
    suspend("select n", 1, "in.jsonl", *JOB)
    query = "where tip > 10 | select n"
    assert "there is no column `tip`" in against(query, status=2)
    assert "error" not in against("input data(tip: float)\n" + query)
    assert "error" not in against(query, write("sample.jsonl", '{"tip":1.5}\n'))
    with Live(query, "in.jsonl", *JOB, "--upgrade", "--follow") as live:
        live.err.expect("waits for the next row")
        append("in.jsonl", '{"n":2,"tip":9.5}\n{"n":3,"tip":10.5}\n')
        wait_until(lambda: rows_of() == ["1", "3"])


def test_a_declared_type_takes_over(daily):
    append("orders.csv", "2024-03-05T02:00:00Z,south,0.5\n")
    run("input orders(amount: decimal(2))\n" + DAILY, *UPGRADE)
    assert last_column() == ["136.00", "7.50"]


JOINED = "table shops(shop: string)\ninput orders(ts: time)\nfrom orders | "
JOINED += "join shops on shop == shops.shop | select v = {}"
SHOPS = ["--input", "shops=shops.csv"]


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_table_is_read_again_for_another_column(is_replaced):
    table = "shop,city,owner\nnorth,Oslo,Ada\nsouth,Rome,Bo\n"
    write("shops.csv", "shop,city\nnorth,Oslo\nsouth,Rome\n" if is_replaced else table)
    suspend(JOINED.format("city"), 6, *ORDERS, *SHOPS)
    write("shops.csv", table)
    append("orders.csv", MORE)
    if is_replaced:
        assert "shops.csv" in refused(JOINED.format("upper(city)"), *UPGRADE, *SHOPS, status=1)
    assert "reads the table shops" in suspend(JOINED.format("owner"), 8, *UPGRADE, *SHOPS)
    run(JOINED.format("owner"), *ORDERS, *SHOPS)
    assert last_column() == ["Oslo", "Rome", "Oslo", "Oslo", "Bo", "Bo"]


def test_a_held_row_keeps_its_text_for_the_rejects():
    write("a.csv", "ts,n\n2024-03-04T10:00:00Z,9223372036854775807\n")
    write("b.csv", "ts,n\n2024-03-04T09:00:00Z,1\n")
    query = "input a(ts: time)\ninput b(ts: time)\nfrom b | time ts | into t\n"
    query += "from a | time ts | union t | select n = n + {}"
    words = ["-i", "a=a.csv", "-i", "b=b.csv", *JOB, "--rejects", "bad.csv"]
    suspend(query.format(0), 2, *words)
    run(query.format(1), *words, "--upgrade")
    assert last_column() == ["1"]
    assert '"2024-03-04T10:00:00Z,9223372036854775807"' in read("bad.csv")


def test_a_finished_job_stays_finished():
    run(DAILY, *ORDERS)
    append("orders.csv", MORE)
    assert "has finished" in refused(HOURLY, *ORDERS)
    assert "has finished" in refused(HOURLY, *UPGRADE, status=0)
    assert "has finished" in refused(DAILY, *RENAMED, status=0)
    assert "has finished" in against(HOURLY)


def test_options_that_say_where_the_rows_are_cannot_change(daily):
    assert "--upgrade cannot change" in refused(DAILY, *UPGRADE, "--no-header")


def test_a_check_needs_neither_the_lock_nor_the_input():
    with Live(DAILY, *ORDERS, "--follow") as live:
        live.err.expect("starting a new job")
        wait_until(lambda: list(Path("state").glob("*1")))
        os.rename("orders.csv", "elsewhere")
        query = DAILY.replace("amount > 0", 'shop == "north"')
        assert "keeps stage" in flowjit("check", "-e", query, "--against", "state").stdout


@pytest.mark.parametrize("name", ["tumble", "session", "rolling_span", "join_within", "lookup"])
def test_a_checkpoint_of_the_first_release_is_upgraded(name):
    query = QUERIES[name].replace("lag 10s", "lag 10s | where (n ?? 0) != -12345")
    shutil.copytree(FIXTURES / "inputs", ".", dirs_exist_ok=True)
    os.mkdir("state")
    shutil.copy(FIXTURES / f"0.1.0/{name}.checkpoint", "state/checkpoint-0000000002")
    shutil.copy(FIXTURES / f"0.1.0/{name}.csv", "output.csv")
    assert "keeps stage" in against(query)
    before = read("output.csv")
    append("output.csv", "what a crash has left")
    words = [word.replace("output.csv", "new.csv") for word in checkpoint_options(query)]
    run(query, *words, "--upgrade")
    assert read("output.csv") == before
    assert (
        rows_of("output.csv") + rows_of("new.csv")
        == run(query, *input_options(query)).stdout.splitlines()[1:]
    )


def test_kills_during_an_upgrade_change_nothing(events):
    lines = read(events).splitlines(keepends=True)[:30_000]
    write("in.csv", "".join(lines[:1000]))
    query = "time ts lag 3s | key by key | window tumble 5s sum(n) | key by key | window tumble 1m count()"
    suspend(query, 999, "in.csv", *JOB)
    append("in.csv", "".join(lines[1000:]))
    query = query.replace("1m count()", "2m count(), max(sum_n)")
    words = ["in.csv", *RENAMED[1:], "--checkpoint-every", "1ms"]
    words += refused(query, *words).split("add ")[1].split()[:2]
    shutil.copytree(".", "../undisturbed")
    run(query, *words, cwd="../undisturbed")
    chance = random.Random(1)
    first = latest_checkpoint()
    for attempt in range(8):
        with Live(query, *words, "--follow") as live:
            live.err.expect("upgrading|resuming")
            time.sleep(chance.random() * 0.001 * attempt**2)
            live.kill()
    assert latest_checkpoint() != first
    run(query, *words)
    assert len(rows_of("new.csv")) > 500
    for name in ["out.csv", "new.csv"]:
        assert read(name) == read(f"../undisturbed/{name}")
