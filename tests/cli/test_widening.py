"""An inferred type widens when a later value needs that and the query allows it."""

import json
import random
from pathlib import Path

import pytest
from command import FLOWJIT, Live, append, files_under, read, run, write
from test_kills import run_and_kill, start_afresh

SAMPLE = 20_000
LATE = SAMPLE + 2  # The line after the sample.
ENGINES = [["--threads=1"], ["--threads=3"], ["--engine=interpreter"]]


def column(usual, *late, first=None):
    return write("in.csv", "\n".join(["v", first or usual, *[usual] * (SAMPLE - 1), *late, ""]))


def lines(*words, **options):
    return run(*words, **options).stdout.splitlines()[1:]


@pytest.mark.parametrize("engine", ENGINES)
def test_rows_take_the_new_type_from_that_row_on(engine):
    rows = [f"{n},{n}" for n in range(120_000)]
    rows[50_000], rows[90_000] = "0.5,50000", "90000,007"
    done = run(
        "where true", write("in.csv", "\n".join(["a,b", *rows, ""])), "--format=jsonl", *engine
    )
    expected = [
        {"a": n if n < 50_000 else float(n), "b": n if n < 90_000 else str(n)}
        for n in range(120_000)
    ]
    expected[50_000]["a"], expected[90_000]["b"] = 0.5, "007"
    assert done.stdout.splitlines() == [json.dumps(row, separators=(",", ":")) for row in expected]
    assert done.stderr.splitlines() == [
        'note: in.csv:50002: column "a" widens to float',
        'note: in.csv:90002: column "b" widens to string',
    ]


@pytest.mark.parametrize(
    "usual, first",
    [
        ("7", "+5"),
        ("7", "-0"),
        ("7", " 5"),
        ("7", "NA"),
        ("1.5", "1.50"),
        ("1.5", "1e3"),
        ("1.5", "2"),
    ],
)
def test_a_value_that_prints_otherwise_keeps_a_column_from_becoming_text(usual, first):
    message = run("select v", column(usual, "x", first=first), status=1).stderr
    assert f"in.csv:{LATE}" in message and "as they were written" in message
    assert lines("input data(v: string) | select v", "in.csv")[-1] == "x"


def test_only_earlier_values_count():
    assert lines("select v", column("7", "x", "+5"))[-2:] == ["x", "+5"]
    assert lines("select v", column("0.30000000000000004", "x"))[-1] == "x"
    assert "as they were written" in run("select v", column("7", "7.5", "x"), status=1).stderr


def test_identifiers_become_text_and_not_floats():
    big = "9007199254740993"
    assert lines("window global first(v), last(v)", column("7", "1.5", first=big)) == [big + ",1.5"]


@pytest.mark.parametrize(
    "query, value, why",
    [
        ("window global sum(v)", "x", "the query calculates with it"),
        ("window global max(v)", "x", "the query orders it"),
        ('select s = substr("abc", v, 1)', "1.5", "the query would have to change too"),
        ("input data(v: int) | select v", "1.5", "is not an int"),
    ],
)
def test_a_value_that_the_query_does_not_allow_is_a_bad_row(query, value, why):
    done = run(query, column("1", value, "1", value), "--rejects", "bad.jsonl")
    rejects = [json.loads(line) for line in read("bad.jsonl").splitlines()]
    assert [row["line"] for row in rejects] == [LATE, LATE + 2]
    assert all(why in row["reason"] for row in rejects) and "widens" not in done.stderr


def test_a_bad_row_widens_nothing():
    write("in.csv", "a,b\n" + "1,1\n" * SAMPLE + "a,b\n2,2\n")
    done = run("select a, c = b + 1", "in.csv", "--format=jsonl", "--rejects", "bad.csv")
    assert done.stdout.splitlines()[-1] == '{"a":2,"c":3}'


def test_a_plot_takes_floats_but_keeps_its_columns():
    run("select v", column("1", "2.5"), "--plot", "widened.svg")
    run("input data(v: float) | select v", "in.csv", "--plot", "declared.svg")
    assert read("widened.svg").split("</text>")[2:] == read("declared.svg").split("</text>")[2:]
    assert "--plot" in run("select v", column("1", "x"), "--plot", "p.svg", status=1).stderr


def test_the_table_takes_the_new_type():
    table = lines("select v", column("1", "x", "2"), "--format=table")
    assert [line.strip() for line in table[-3:]] == ["1", "x", "2"]


@pytest.mark.parametrize(
    "values, most",
    [
        ("9 10", "10"),
        ("9 10.5", "10.5"),
        ('"b" "a"', '"b"'),
        ('"2024-01-02"', '"2024-01-02T00:00:00Z"'),
    ],
)
def test_a_field_without_values_takes_the_type_of_its_first(values, most):
    with Live("window global m = max(x)", "--format=jsonl", "--metrics", "0") as live:
        live.send('{"a":1,"x":null}\n{"a":1}\n')
        live.wait_for_rows(2)
        live.send("".join(f'{{"x":{value}}}\n' for value in values.split()))
        assert live.end() == f'{{"m":{most}}}\n'


def test_a_field_that_is_passed_on_keeps_its_json_type():
    late = '{"n":5,"b":true,"s":"5","l":[1]}'
    write("in.jsonl", '{"n":null,"b":null,"s":null,"l":null}\n' * SAMPLE + late + "\n")
    assert lines("where true", "in.jsonl", "--format=jsonl")[-1] == late


@pytest.mark.parametrize("words", [*ENGINES, ["--batch"]])
@pytest.mark.parametrize("query", ["time t", "time t | sort by t"])
def test_a_field_first_seen_late_is_added_unless_a_header_is_written(query, words):
    usual = '{"t":1700000000}\n'
    late = '{"t":1700000001,"x":5,"y":{"z":"a"}}\n{"oops":1,}\n{"t":1700000002,"x":0.5}\n'
    words = [write("in.jsonl", usual * SAMPLE + late), "--rejects", "bad.csv", *words]
    done = run(query, *words, "--format=jsonl")
    *_, before, first, second = map(json.loads, done.stdout.splitlines())
    assert (before.get("x"), before.get("y")) == (None, None)
    assert first == {"t": 1700000001, "x": 5, "y": {"z": "a"}}
    assert second == {"t": 1700000002, "x": 0.5, "y": None}
    assert f'in.jsonl:{SAMPLE + 1}: column "x" is added' in done.stderr
    done = run(query, *words)
    assert done.stdout.endswith("1700000001\n1700000002\n") and "left out" in done.stderr


def test_an_object_that_is_null_is_no_new_field():
    write("in.jsonl", '{"a":{"b":1}}\n{"a":null}\n')
    assert run("where true", "in.jsonl", "--format=jsonl").stdout == '{"a":{"b":1}}\n{"a":null}\n'


def test_a_column_without_values_stays_what_the_query_needs():
    with Live(
        'select y = x ?? "none", z = w + 1', "--metrics", "0", "--rejects", "bad.csv"
    ) as live:
        live.send("a,x,w\n1,,\n")
        live.wait_for_rows(1)
        live.send("1,5,oops\n1,6,2\n")
        assert live.end() == "y,z\nnone,\n6,3\n"


def test_a_followed_file_widens():
    with Live("select v", write("in.csv", "v\n1\n"), "--follow") as live:
        live.out.expect("v\n1\n")
        append("in.csv", "1.5\n2\n")
        live.out.expect("1.5\n2.0\n")


def test_a_later_file_widens():
    done = run("key by v | window global count()", column("7"), write("b.csv", "v\n7\nx\n"))
    assert done.stdout.split()[1:] == [f"7,{SAMPLE + 1}", "x,1"] and "b.csv:3" in done.stderr


@pytest.mark.parametrize("words", [*ENGINES, ["--batch"], ["--trace-key=none"]])
def test_nanoseconds_reach_every_input(words):
    start = "2024-01-02T10:00:0"
    write("a.csv", "t,k\n" + f"{start}0Z,1\n" * SAMPLE + f"{start}1.000000001Z,1\n{start}3Z,2\n")
    write("b.csv", f"t,k\n{start}0Z,1\n{start}2Z,2\n")
    write("c.csv", "k,w\n" + "".join(f"{k},{k}\n" for k in range(3, SAMPLE + 3)) + "1,0.5\n2,1\n")
    query = """input a() input b() table c()
        from b | time t | into other
        from a | time t | union other | join c on k == c.k
        window tumble 1s n = sum(w), latest = max(t) | select n, latest"""
    inputs = [f"--input={name}={name}.csv" for name in "abc"]
    assert lines(query, *inputs, *words) == [
        f"{(SAMPLE + 1) / 2},{start}0Z",
        f"0.5,{start}1.000000001Z",
        f"1.0,{start}2Z",
        f"1.0,{start}3Z",
    ]


@pytest.mark.parametrize("first, status", [("5", 0), ("+5", 1)])
def test_a_resumed_job_knows_how_its_values_were_written(first, status):
    words = ["select v", "in.csv", "--follow", "--checkpoint", "state", "-o", "out.csv"]
    write("in.csv", f"v\n{first}\n")
    with Live(*words, "--metrics", "0") as live:
        live.wait_for_rows(1)
        live.stop()
    append("in.csv", "x\n")
    words.remove("--follow")
    run(*words, status=status)
    assert read("out.csv") == "v\n5\n" + ("" if status else "x\n")


def test_kills_change_nothing():
    chance = random.Random(1)
    rows = [[f"2024-01-02T10:00:00.{n:06}Z", n % 50, n, n, None] for n in range(60_000)]
    rows[100][3] = "NA"
    rows[25_000][2], rows[30_000][1], rows[35_000][3], rows[40_000][4] = 0.5, "x", "x", 1
    rows[45_000][0] = rows[45_000][0].replace("Z", "001Z")
    write(
        "in.jsonl", "".join(json.dumps(dict(zip("tknpb", row, strict=True))) + "\n" for row in rows)
    )
    append("in.jsonl", '{"t":"2024-01-02T10:00:01Z","new":1}\n' * 10_000)
    query = "time t | key by k | rolling 3 s = sum(n), q = first(p)"
    words = "in.jsonl -o out/main.jsonl --rejects out/bad.csv".split()
    start_afresh()
    assert run(query, *words).stderr.count("note: in.jsonl") == 6
    undisturbed = files_under("out")
    assert undisturbed[Path("out/bad.csv")].count(b"as they were written") == 1

    start_afresh()
    words += ["--checkpoint", "state", "--checkpoint-every", "1ms"]
    for _ in range(12):
        if not run_and_kill([FLOWJIT, "run", "-e", query, *words], chance):
            break
    run(query, *words)
    assert files_under("out") == undisturbed
