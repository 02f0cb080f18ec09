"""`flowjit run` on files: its inputs, outputs and ways of failing."""

import csv
import gzip
import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from command import Live, append, file_size_limit, flowjit, read, run, write

HOURLY = "time ts | key by shop | window tumble 1h total = sum(amount) | select shop, total"
TOTALS = "shop,total\nnorth,30\nsouth,5\nnorth,1\n"
LATE_ROW = "2024-03-04T09:40:00Z,south,7\n"
BAD_ROWS = 'id,n\n1,10\n2,"t,en"\n3\n4,9223372036854775807\n5,50\n'
DOUBLED = "input t(id: int, n: int) | select id, twice = n * 2"
SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
def test_results_go_to_stdout_and_nothing_to_stderr(engine):
    done = run(HOURLY, "orders.csv", "--engine", engine)
    assert (done.stdout, done.stderr) == (TOTALS, "")


def test_stdin_is_the_default_input():
    assert run(HOURLY, stdin=read("orders.csv")).stdout == TOTALS
    with open("orders.csv") as file:
        assert run(HOURLY, "-", stdin=file).stdout == TOTALS


def test_query_file_imports_from_its_own_folder_and_takes_params():
    write("jobs/lib/tax.flow", "fn taxed(x: int) = x * 2")
    write(
        "jobs/q.flow", 'import "lib/tax.flow"\nparam n: int = 1\nlimit n\nselect t = taxed(amount)'
    )
    assert flowjit("run", "jobs/q.flow", "orders.csv", "-p", "n=2").stdout == "t\n20\n10\n"


def test_a_param_that_is_not_utf8_is_refused():
    result = run("param p: string | select a = p", "orders.csv", "-p", "p=\udce9", status=2)
    assert "the value of the param `p` is not UTF-8" in result.stderr


def test_a_run_warns_of_a_result_that_hides_a_param():
    result = run("param n: int = 1 | window global n = count(), m = n + 1", "orders.csv")
    assert "this reads the column `n`, which hides the param `n`" in result.stderr


def test_files_are_read_in_turn():
    Path("more.csv.gz").write_bytes(
        gzip.compress(b"shop,ts,amount\nnorth,2024-03-04T10:06:00Z,2\n")
    )
    assert run(HOURLY, "orders.csv", "more.csv.gz").stdout.endswith("south,5\nnorth,3\n")


def test_named_inputs_and_outputs():
    write("shops.csv", "shop,city\nnorth,Oslo\nsouth,Rome\n")
    query = """input orders(amount: int) table shops(shop: string)
        from orders | where amount > 9 | select amount | into big
        from orders | join shops on shop == shops.shop | where amount < 9 | select city"""
    words = ["-i", "orders=orders.csv", "-i", "shops=shops.csv", "-o", "big=big.jsonl"]
    assert run(query, *words).stdout == "city\nRome\nOslo\n"
    assert read("big.jsonl") == '{"amount":10}\n{"amount":20}\n'
    assert "--input orders=FILE --input shops=FILE" in run(query, "orders.csv", status=2).stderr


@pytest.mark.parametrize(
    "name, text",
    [("tsv", "shop\tamount\nnorth\t10\n"), ("jsonl", '{"shop":"north","amount":10}\n')],
)
def test_format_is_for_stdout_and_files_go_by_extension(name, text):
    query = "limit 1 | select shop, amount"
    assert run(query, "orders.csv", "--format", name).stdout == text
    run(query, "orders.csv", "--format", "csv", "--output", f"out.{name}.gz")
    assert gzip.decompress(Path(f"out.{name}.gz").read_bytes()).decode() == text


def test_no_rows_still_give_a_header():
    assert run(HOURLY, stdin="ts,shop,amount\n").stdout == "shop,total\n"


@pytest.mark.parametrize(
    "words, message",
    [
        ([], "name a .flow file"),
        (["orders.csv"], "the query comes first"),
        (["absent.flow"], "cannot read absent.flow"),
        (["select shop", "orders.csv"], "goes after -e"),
        (["-e", "select shp", "orders.csv"], "did you mean `shop`?"),
        (["-e", "", "orders.csv"], "-e"),
        (["-e", HOURLY, "--stat"], "did you mean `--stats`?"),
        (["-e", HOURLY, "--output"], "lacks its value"),
        (["-e", HOURLY, "--format", "xml"], "csv tsv jsonl table"),
        (["-e", HOURLY, "--threads", "0"], "from 1 to 256"),
        (["-e", HOURLY, "--memory-limit", "lots"], "500MB"),
        (["-e", HOURLY, "--checkpoint-every", "1s"], "--checkpoint"),
        (["-e", HOURLY, "--batch", "--follow"], "--follow"),
        (["-e", HOURLY, "--param", "n"], "NAME=VALUE"),
        (["-e", HOURLY, "--param", "n=1"], "`n`"),
        (["-e", HOURLY, "--output", "late=late.csv"], "no stream `late`"),
        (["-e", HOURLY, "--output", "out.xlsx"], "cannot write .xlsx"),
        (["-e", HOURLY, "--rejects", "-"], "only one output can go to stdout"),
        (["-e", HOURLY, "--metrics", "high"], "HOST:PORT"),
    ],
)
def test_wrong_use_has_status_2(words, message):
    done = flowjit("run", *words, status=2)
    assert message in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    "words, message",
    [
        (["absent.csv"], "cannot read absent.csv: No such file"),
        (["orders.csv", "absent.csv"], "cannot read absent.csv: No such file"),
        (["absent/*.csv"], "cannot read absent/: No such file"),
        (["absent*.csv"], "absent*.csv has no files to read"),
        (["orders.csv", "-o", "absent/out.csv"], "cannot write absent/out.csv: No such file"),
        (["orders.csv", "-o", "/dev/full"], "cannot write /dev/full: No space left"),
        (["orders.csv", "--plot", "absent/p.svg"], "cannot write absent/p.svg"),
        (["orders.csv", "--rejects", "absent/r.csv"], "cannot write absent/r.csv"),
        (["orders.csv", "--checkpoint", "orders.csv/state"], "checkpoint folder"),
    ],
)
def test_a_path_that_fails_has_status_1(words, message):
    assert message in run(HOURLY, *words, status=1).stderr


@pytest.mark.parametrize(
    "words",
    [["run", "-e", HOURLY, "orders.csv"], ["explain", "-e", HOURLY], ["--help"], ["--version"]],
)
def test_full_stdout(words):
    with open("/dev/full", "w") as full:
        done = flowjit(*words, stdout=full, status=1)
    assert done.stderr.count("cannot write stdout: No space left") == 1


def test_messages_stay_out_of_the_output_when_stderr_is_closed():
    run(HOURLY, "orders.csv", "-o", "out.csv", "--stats", preexec_fn=lambda: os.close(2))
    assert read("out.csv") == TOTALS


def test_a_disk_that_fills_on_the_way(events):
    done = run("select n", events, "-o", "out.csv", preexec_fn=file_size_limit(9999), status=1)
    assert done.stderr == "error: cannot write out.csv: File too large\n"


@pytest.mark.parametrize("more, status", [([], 0), (["-o", "all=all.csv"], 1)])
def test_a_closed_pipe_fails_only_if_another_output_is_cut_short(events, more, status):
    with Live("input t(n: int) from t | into all from all | select n", events, *more) as live:
        live.out.expect("n\n0\n")
        live.process.stdout.close()
        assert ("pipe was closed" in live.err.all()) if status else live.err.all() == ""
        assert live.process.wait() == status


@pytest.mark.parametrize("option", ["--output", "--rejects"])
@pytest.mark.parametrize("name", ["./orders.csv", "symbolic.csv", "hard.csv", "q.flow"])
def test_an_input_is_never_written_over(option, name):
    os.symlink("orders.csv", "symbolic.csv")
    os.link("orders.csv", "hard.csv")
    write("q.flow", HOURLY)
    before = read(name)
    assert "also an input" in flowjit("run", "q.flow", "orders.csv", option, name, status=2).stderr
    assert read(name) == before


def test_redirections_count_as_inputs_and_outputs():
    with open("orders.csv", "a") as out, open("orders.csv") as source:
        assert "also an input" in run(HOURLY, "orders.csv", stdout=out, status=2).stderr
        assert "also an input" in run(HOURLY, "-o", "orders.csv", stdin=source, status=2).stderr


@pytest.mark.parametrize(
    "words, status",
    [
        (["select shp", "orders.csv"], 2),
        ([HOURLY, "absent.csv"], 1),
        ([HOURLY, "orders.csv", "--rejects", "out.csv"], 2),
        (["select shop", "orders.csv", "--plot", "p.svg"], 2),
    ],
)
def test_a_wrong_command_leaves_the_old_output(words, status):
    write("out.csv", "precious")
    run(*words, "--output", "out.csv", status=status)
    assert read("out.csv") == "precious"


def test_a_bad_row_stops_the_run_after_the_rows_before_it():
    done = run(DOUBLED, write("bad.csv", BAD_ROWS), status=1)
    assert done.stdout == "id,twice\n1,20\n"
    assert re.search(r'bad\.csv:3: column `n`: "t,en"', done.stderr)
    assert "--rejects" in done.stderr


def test_a_failed_expression_names_its_row():
    done = run(DOUBLED, write("bad.csv", "id,n\n1,1\n\n4,9223372036854775807\n"), status=1)
    assert re.search(r"bad\.csv:4: .*overflow", done.stderr)
    assert "4,9223372036854775807" in done.stderr


@pytest.mark.parametrize("name", ["rejects.csv", "rejects.jsonl"])
def test_rejects_have_line_reason_and_row(name):
    done = run(DOUBLED, write("bad.csv", BAD_ROWS), "--rejects", name)
    assert done.stdout == "id,twice\n1,20\n5,100\n"
    assert f"rejected 3 bad rows, listed in {name}" in done.stderr
    lines = read(name).splitlines()
    rows = list(csv.DictReader(lines) if name.endswith("csv") else map(json.loads, lines))
    assert [(row["file"], int(row["line"]), row["row"]) for row in rows] == [
        ("bad.csv", line, BAD_ROWS.splitlines()[line - 1]) for line in (3, 4, 5)
    ]
    assert (rows[0]["column"], rows[0]["value"]) == ("n", "t,en")
    assert "overflow" in rows[2]["reason"]


def test_late_rows_stop_the_run_or_are_counted_or_are_sorted():
    append("orders.csv", LATE_ROW)
    stopped = run(HOURLY, "orders.csv", status=1).stderr
    assert all(word in stopped for word in ["orders.csv:6", "lag", "--batch", "late into"])
    dropped = run(HOURLY.replace("time ts", "time ts lag 0s"), "orders.csv")
    assert dropped.stdout == TOTALS
    assert "1 late row" in dropped.stderr
    assert run(HOURLY, "orders.csv", "--batch").stdout == TOTALS.replace("south,5", "south,12")


def test_late_rows_that_go_nowhere_are_mentioned():
    append("orders.csv", LATE_ROW)
    query = HOURLY.replace("1h", "1h late into slow")
    assert "1 late row" in run(query, "orders.csv").stderr
    assert run(query, "orders.csv", "-o", "slow=slow.csv").stderr == ""
    assert read("slow.csv") == "ts,shop,amount\n" + LATE_ROW


def test_arrival_time_on_a_file_is_mentioned_once():
    assert run("window tumble 1y count()", "orders.csv").stderr.count("wall clock") == 1


def test_escape_formulas_changes_text_and_not_numbers():
    write("t.csv", "=name,n\n=1+1,-5\n@x,2\nplain,3\n=bad\n")
    done = run("where true", "t.csv", "--escape-formulas", "--rejects", "r.csv")
    assert list(csv.reader(done.stdout.splitlines())) == [
        ["'=name", "n"],
        ["'=1+1", "-5"],
        ["'@x", "2"],
        ["plain", "3"],
    ]
    assert "'=bad" in read("r.csv")
    assert run("limit 1", "t.csv", "--rejects", "r.csv").stdout == "=name,n\n=1+1,-5\n"


def test_stats():
    append("orders.csv", LATE_ROW + "too,short\n")
    query = HOURLY.replace("time ts", "time ts lag 0s")
    report = run(query, "orders.csv", "--stats", "--rejects", "r.csv").stderr
    for line in [
        "rows in +5",
        "rows out +3",
        "late rows +1 dropped, 0 diverted",
        "rejected rows +1",
        r"compile time +[\d.]+ m?s",
        r"rate +\S+ rows/s",
        r"peak state +[1-9].*, \d keys?, \d timers?",
    ]:
        assert re.search(f"^{line}$", report, re.MULTILINE), report


def test_trace_tells_why_and_leaves_the_result_alone():
    done = run(HOURLY, "orders.csv", "--trace")
    assert done.stdout == TOTALS
    story = r"watermark.*\[south\].*row at.*timer.*gives continue.*gives fire.*fires with 1 row"
    assert re.search(story, done.stderr, re.DOTALL)


def test_trace_of_one_key():
    trace = run(HOURLY, "orders.csv", "--trace-key", "south").stderr
    assert "[south]" in trace and "watermark" in trace and "north" not in trace
    assert "nothing was traced" in run(HOURLY, "orders.csv", "--trace-key", "west").stderr
    assert "nothing was traced" in run("limit 1", "orders.csv", "--trace").stderr


def test_plot_has_a_line_for_each_key_and_keeps_text_as_text():
    append("orders.csv", "2024-03-04T10:06:00Z,<b>&\x07,4\n")
    run("time ts | key by shop | window tumble 1h sum(amount)", "orders.csv", "--plot", "p.svg")
    lines = ElementTree.parse("p.svg").iter(SVG + "polyline")
    points = {line.find(SVG + "title").text: len(line.get("points").split()) for line in lines}
    assert points == {"north": 2, "south": 1, r"<b>&\x07": 1}


def test_plot_of_many_rows_is_small_and_keeps_a_spike(events):
    run("select y = if n == 77777 then 1000 else 0", events, "--plot", "p.svg")
    points = ElementTree.parse("p.svg").find(SVG + "polyline").get("points").split()
    assert len(points) < 3000
    assert len({point.split(",")[1] for point in points}) == 2


def test_memory_limit_names_the_stage_and_the_remedy(events):
    query = "time ts lag 3s\nkey by n\nwindow global count()"
    message = run(query, events, "--memory-limit", "1.5MB", status=1).stderr
    assert all(word in message for word in ["window global count()", "expire", "limit of 1.5 MB"])
    assert run(query, events, "--memory-limit", "1GB").stdout.count("\n") == 150_001


def test_readers_match_letter_case_as_the_language_does():
    # A final sigma is one of two small letters for the same capital.
    write("t.csv", "ΟΔΟΣ\n007\n")
    assert run("input t(οδος: int) | select x = οδος + 1", "t.csv").stdout == "x\n8\n"
    write("t.jsonl", '{"ΟΔΟΣ": [1]}\n')
    assert run("select x = οδος[1] + 1", "t.jsonl").stdout == "x\n2\n"
