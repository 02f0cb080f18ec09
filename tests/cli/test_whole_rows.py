"""No row is lost or invented by quotes, nulls or compression."""

import gzip
import itertools
import json
import random
from pathlib import Path

import pytest
from command import flowjit, read, run, write

SUM = "window global rows = count(), total = sum(n)"


def rows_of(query, *words):
    return [json.loads(line) for line in run(query, *words, "--format=jsonl").stdout.splitlines()]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
@pytest.mark.parametrize(
    "columns",
    [
        {"s": ["", " ", "x", "a;b;c", "a|b|c", "a,b,c", "a\tb\tc"]},
        {"n": [None, 1]},
        {"s": [None, "", "x"], "t": [None, "", "\t"], "n": [None, 1]},
        {"n": [None, 1], "s": [None, "", ","]},
        {"s": [None], "t": [None]},
    ],
)
def test_nulls_and_empty_strings_read_back(columns, name):
    rows = [dict(zip(columns, row, strict=True)) for row in itertools.product(*columns.values())]
    write("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    query = "select " + ", ".join(columns)
    run(query, "in.jsonl", "--output", name)
    assert rows_of("where true", name) == rows


def test_empty_strings_are_written_as_other_readers_expect():
    write("in.jsonl", '{"s": "", "n": null}\n{"s": null, "n": null}\n{"s": "x", "n": 1}\n')
    assert run("select s", "in.jsonl").stdout == 's\n""\n""\nx\n'
    assert run("select s, n", "in.jsonl").stdout == 's,n\n"",""\n"",\nx,1\n'
    assert rows_of("where true", write("in.csv", 's\n""\nx\n')) == [{"s": ""}, {"s": "x"}]


def test_blank_rows_are_skipped_and_quoted_empty_fields_are_strings():
    write("in.csv", 's,t\nx,y\n,\n \n"",""\n"",y\n"",\n')
    assert [tuple(row.values()) for row in rows_of("select s, t", "in.csv")] == [
        ("x", "y"),
        ("", ""),
        ("", "y"),
        (None, None),
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_stray_quote_costs_one_line(line_end, threads):
    chance = random.Random(5)
    lines, strays, good = ["n,text,more"], [], []
    for n in range(60_000):
        # Long stretches without a quote take the search for one across chunks.
        kind = chance.randrange(300) if n % 30_000 < 8000 else 9
        if kind == 0:
            strays.append(len(lines) + 1)
            lines.append(f'{n},"open,x')
            continue
        good.append(n)
        forms = {1: '"a, b",x', 2: 'plain,5"', 3: '"two\n1,like,rows\nlines",x', 4: '"",x'}
        lines += f"{n},{forms.get(kind, 'plain,x')}".split("\n")
    Path("in.csv").write_text(line_end.join(lines), newline="")
    words = ["in.csv", "--rejects", "bad.jsonl", "--threads", threads]
    assert run("select n", *words).stdout.split()[1:] == [str(n) for n in good]
    rejects = [json.loads(line) for line in read("bad.jsonl").splitlines()]
    assert [(each["line"], each["row"]) for each in rejects] == [(n, lines[n - 1]) for n in strays]


def test_lines_that_each_close_a_quote_and_open_one():
    write("in.csv", "n,text\n1,a\n" + 'a","b\n' * 100_000 + "2,b\n")
    assert run(SUM, "in.csv", "--rejects", "/dev/null").stdout == "rows,total\n2,3\n"


def test_two_stray_quotes_that_make_a_sound_record_are_pointed_out():
    done = run(SUM, write("in.csv", 'n,text\n1,"a\nb, c"\n2,"open\n3,b\n4,5"\n'))
    assert done.stdout == "rows,total\n2,3\n"
    assert "in.csv:4: a quoted field spans lines that each look like a row" in done.stderr


def test_a_bad_record_of_several_lines_is_one_reject():
    write("in.csv", 'n,text,more\n1,a,b\n2,"two\nlines"\n4,a,b\n')
    assert "rejected 1 bad row" in run(SUM, "in.csv", "--rejects", "/dev/null").stderr


def test_a_flipped_bit_in_our_zstd_is_an_error():
    chance = random.Random(2)
    write("in.csv", "n\n" + "".join(f"{chance.randrange(10**9)}\n" for _ in range(300)))
    run("select n", "in.csv", "--output", "out.csv.zst")
    sound = Path("out.csv.zst").read_bytes()
    for at in range(100, len(sound), len(sound) // 6):
        Path("bad.csv.zst").write_bytes(sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :])
        assert "damaged" in run(SUM, "bad.csv.zst", "--rejects", "/dev/null", status=1).stderr


@pytest.mark.parametrize("name", ["empty.csv.gz", "empty.csv.zst"])
def test_a_compressed_file_of_no_bytes_is_an_error(name):
    assert "cut off" in run("select shop", "orders.csv", write(name, ""), status=1).stderr
    run("where false", "orders.csv", "--output", name)
    assert run("select shop", name).stdout == "shop\n"


def test_gzip_may_be_padded_with_zeros():
    padded = gzip.compress(b"n\n1\n") + bytes(100_000) + gzip.compress(b"2\n") + bytes(512)
    Path("in.csv.gz").write_bytes(padded)
    assert run(SUM, "in.csv.gz").stdout == "rows,total\n2,3\n"
    for damaged in [padded + b"junk", bytes(512)]:
        Path("in.csv.gz").write_bytes(damaged)
        assert "not gzip" in run(SUM, "in.csv.gz", status=1).stderr


def test_zstd_may_have_the_longest_window():
    text = b"n\n1\n2\n"
    magic, no_size, window_of_2_gib = b"\x28\xb5\x2f\xfd", b"\0", bytes([(31 - 10) << 3])
    last_raw_block = (len(text) << 3 | 1).to_bytes(3, "little") + text
    Path("in.csv.zst").write_bytes(magic + no_size + window_of_2_gib + last_raw_block)
    assert run(SUM, "in.csv.zst").stdout == "rows,total\n2,3\n"


def repl(*entries, status=0):
    return flowjit("repl", "orders.csv", stdin="\n".join(entries) + "\n", status=status)


def test_repl_keeps_a_pipeline_that_ends_in_into():
    done = repl(
        "where amount > 5 | into hot",
        "from hot | select amount",
        "from hot | where amount > 10 | into hotter",
        "where amount > 1 | into hot",
        "from hot | window global count()",
        "union hotter | window global sum(amount)",
        "from orders | window global count()",
    )
    assert done.stdout.split() == "amount 10 20 count 3 sum_amount 56 count 4".split()


@pytest.mark.parametrize(
    "entries",
    [
        ["where amout > 5 | into hot"],
        ["where amount > | into `hot`"],
        ["where amount > 5 | into hot", "where amout > 9 | into hot"],
        ["where amount > 5 | into hot", ".clear"],
        ["where amount > 5 | into hots"],
    ],
)
def test_repl_never_takes_a_stream_for_the_file(entries):
    done = repl(*entries, "from hot", status=2)
    assert done.stdout == "" and "there is no stream or file `hot`" in done.stderr
