"""Folders and globs as input, read once or followed."""

import gzip
import json
import os
import random
import shutil
import time
from pathlib import Path

import pytest
from command import Live, append, files_under, flowjit, read, run, wait_until, write

JOB = ["--output", "out.csv", "--checkpoint", "state"]


def table(*numbers: int) -> str:
    return "n\n" + "".join(f"{n}\n" for n in numbers)


def deliver(name: str, *numbers: int) -> None:
    os.rename(write(name + ".tmp", table(*numbers)), name)


def wait_for(*numbers: int) -> None:
    wait_until(lambda: os.path.exists("out.csv") and read("out.csv") == table(*numbers))


def follow(*words: str) -> Live:
    os.makedirs("in", exist_ok=True)
    return Live("select n", "in", "--follow", *(words or JOB))


def test_a_folder_is_read_in_natural_order_without_what_is_no_data() -> None:
    for n, name in enumerate(["a/2/x.csv", "a/10/x.csv", "part.csv", "part-2.csv", "part-10.csv"]):
        write(f"in/{name}", table(n))
    Path("in/z.jsonl.gz").write_bytes(gzip.compress(b'{"n": 5}'))
    write("in/empty.csv", "")
    for name in "_SUCCESS .x.crc _temporary/x.csv .git/x x.csv.tmp x.csv~ README.md".split():
        write(f"in/{name}", table(99))
    os.symlink("..", "in/a/loop")
    os.symlink("nowhere", "in/broken.csv")
    os.mkfifo("in/pipe")
    assert run("select n", "in").stdout == table(*range(6))


@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        (["in/*.csv"], [0]),
        (["in/**/*.csv"], [0, 1, 2]),
        (["in/**"], [0, 1, 2, 3]),
        (["*/[bc]/**/?.csv"], [1, 2]),
        (["in/b*"], [1, 2, 3]),
        (["in/_*"], [4]),
        (["in/b/c/", "in/a.csv"], [2, 0]),
    ],
)
def test_globs(words: list[str], numbers: list[int]) -> None:
    for n, name in enumerate(["a.csv", "b/1.csv", "b/c/2.csv", "b/x.txt", "_x.csv"]):
        write(f"in/{name}", table(n))
    assert run("select n", *words).stdout == table(*numbers)


def test_a_name_with_wildcards_in_it_is_that_file() -> None:
    for n, name in enumerate(["a[1].csv", "a1.csv", "*.csv", "d[1]/x.csv", "d1/x.csv"]):
        write(name, table(n))
    assert run("select n", "a[1].csv", "*.csv").stdout == table(0, 2)
    assert run("select n", "d[1]/*.csv").stdout == table(3)


def test_nothing_to_read_is_an_error() -> None:
    write("in/_SUCCESS", "")
    assert "in has no files to read" in run("select n", "in", status=1).stderr
    assert "*.tsv has no files to read" in run("select n", "*.tsv", status=1).stderr
    assert "cannot read no/" in run("select n", "no/*.csv", "--follow", status=1).stderr
    assert "a pipe cannot be read in turn" in run("select n", "in", "-", status=2).stderr


@pytest.mark.parametrize(("name", "text"), [("x.csv", table(1)), ("x.json", '[{"n": 1}]')])
def test_hive_folders_are_typed_columns(name: str, text: str) -> None:
    write(f"in/day=2024-03-04/hour=09/zip=01234/shop=K%C3%B6ln%2FOst 5%/{name}", text)
    write(f"in/day=2024-03-05/hour=10/zip=99999/shop=__HIVE_DEFAULT_PARTITION__/{name}", text)
    output = run("where n > 0", "in", "--format", "jsonl").stdout
    assert [json.loads(line) for line in output.splitlines()] == [
        {"n": 1, "day": "2024-03-04T00:00:00Z", "hour": 9, "zip": "01234", "shop": "Köln/Ost 5%"},
        {"n": 1, "day": "2024-03-05T00:00:00Z", "hour": 10, "zip": "99999", "shop": None},
    ]
    done = run("input data(hour: string) | select hour", "in/day=2024-03-04")
    assert (done.stdout, done.stderr) == ("hour\n09\n", "")


def test_all_folders_settle_a_type_and_a_file_keeps_its_own_column() -> None:
    write("in/k=1/n=8/x.csv", table(*range(50_000)))
    write("in/k=x/n=9/x.csv", "m\n0\n")
    output = run("where n == 9 | select k, n", "in", "--format", "jsonl").stdout
    assert output.replace(" ", "") == '{"k":"1","n":9}\n{"k":"x","n":9}\n'


def test_many_files_on_threads_widen_and_name_their_bad_rows() -> None:
    for part in range(12):
        write(f"in/p={part}/x.csv", table(*range(1000, 6000)))
    append("in/p=7/x.csv", "0.5\n1,2\n")
    words = ["in", "--threads", "3", "--rejects", "bad.csv"]
    output = run("window global a = sum(n), b = sum(p)", *words).stdout
    assert output == f"a,b\n{12 * sum(range(1000, 6000))}.5,{66 * 5000 + 7}\n"
    assert "in/p=7/x.csv,5003," in read("bad.csv")


def test_outputs_inside_the_folder_are_not_read() -> None:
    write("in/a.csv", table(1))
    for _ in range(2):
        run("select n", "in", "-o", "./in/../in/out.csv", "--rejects", "in/bad.csv")
        assert read("in/out.csv") == table(1)
    os.remove("in/bad.csv")
    with open("in/out.csv", "a") as output:
        run("select n", "in/*.csv", stdout=output)
    assert read("in/out.csv") == table(1) * 2
    with follow("-o", "in/out.csv", "--checkpoint", "in/state") as live:
        wait_until(lambda: read("in/out.csv") == table(1))
        deliver("in/z.csv", 2)
        wait_until(lambda: read("in/out.csv") == table(1, 2))
        live.stop()
    assert read("in/out.csv") == table(1, 2)


def test_new_files_are_taken_once_whatever_their_names() -> None:
    with follow() as live:
        deliver("in/m.csv", 1)
        wait_for(1)
        deliver("in/a.csv", 2)
        wait_for(1, 2)
        os.rename("in/m.csv", "in/done.csv")
        Path("in/a.csv").touch()
        deliver("staged/x.csv", 3)
        os.rename("staged", "in/b")
        wait_for(1, 2, 3)
        live.stop()
    assert "line 3 of in/b/x.csv" in flowjit("state", "state").stdout
    os.remove("in/done.csv")
    deliver("in/a.csv", 2)
    deliver("in/0.csv", 4)
    deliver("in/b/x.csv", 5)
    with follow() as live:
        wait_for(1, 2, 3, 4, 5)
        live.stop()
        assert "in/b/x.csv has been replaced, so it is read as a new file" in live.err.text
    shutil.copytree("in", "moved")
    shutil.rmtree("in")
    run("select n", "moved", *JOB)
    assert read("out.csv") == table(1, 2, 3, 4, 5)


def test_a_file_that_is_still_being_written() -> None:
    with follow(*JOB, "--rejects", "bad.csv") as live, open("in/a.csv", "w") as file:
        print("n\n1\n2", end="", file=file, flush=True)
        wait_for(1)
        deliver("in/b.csv", 5)
        wait_for(1, 5)
        print("0\n3", end="", file=file, flush=True)
        wait_for(1, 5, 20)
        live.stop()
    append("in/a.csv", "0\n")
    with follow(*JOB, "--rejects", "bad.csv") as live:
        wait_for(1, 5, 20, 30)
        append("in/a.csv", "x,y\n40\n")
        wait_for(1, 5, 20, 30, 40)
        live.stop()
    assert "in/a.csv,5," in read("bad.csv")


def test_a_last_row_without_a_line_break_keeps_its_turn() -> None:
    with follow():
        write("in/a.csv", "n\n1\n2")
        wait_for(1)
        deliver("in/b.csv", 3)
        time.sleep(0.2)
        os.rename("in/a.csv", "in/a.csv.tmp")
        os.rename("in/a.csv.tmp", "in/a.csv")
        wait_for(1, 2, 3)


@pytest.mark.parametrize("name", ["in/a.csv.gz", "in/a.json"])
def test_a_file_that_is_unreadable_until_it_is_whole(name: str) -> None:
    array = json.dumps([{"n": n} for n in range(2000)]).encode()
    data = gzip.compress(table(*range(2000)).encode()) if name.endswith(".gz") else array
    with follow() as live:
        Path(name).write_bytes(data[:2000])
        wait_until(lambda: os.path.exists("out.csv") and "\n9\n" in read("out.csv"))
        with open(name, "ab") as file:
            file.write(data[2000:])
        wait_for(*range(2000))
        live.stop()


def test_the_checkpoint_forgets_deleted_files() -> None:
    sizes = []
    for batch in range(3):
        with follow() as live:
            for n in range(100 * batch, 100 * batch + 100):
                deliver(f"in/{n:03}.csv", n)
            wait_for(*range(100 * batch + 100))
            live.stop()
        sizes.append(max(path.stat().st_size for path in Path("state").iterdir()))
        for path in Path("in").iterdir():
            path.unlink()
    assert sizes[2] < 1.5 * sizes[0]


def test_a_file_that_was_left_midway_must_be_there() -> None:
    query = "input data(n: int) | select n"
    good = table(*range(100_000))
    write("in/a.csv", good + "x\n")
    write("in/b.csv", table(7))
    run(query, "in", *JOB, "--checkpoint-every", "1us", status=1)
    write("in/a.csv", good.replace("\n5\n", "\n6\n"))
    before = files_under(".")
    assert "in/a.csv has been replaced or edited" in run(query, "in", *JOB, status=1).stderr
    assert files_under(".") == before
    os.remove("in/a.csv")
    assert "in/a.csv is gone" in run(query, "in", *JOB, status=1).stderr
    shutil.copytree("state", "copy")
    write("in/a.csv", good + "8\n")
    run(query, "in", *JOB)
    assert read("out.csv") == good + "8\n7\n"
    write("in/a.csv", "")
    assert "left out" in run(query, "in", "-o", "out.csv", "--checkpoint", "copy").stderr
    assert read("out.csv").endswith("\n7\n")


def test_each_row_counts_once_across_kills() -> None:
    chance = random.Random(1)
    count = 0
    for _ in range(6):
        with follow(*JOB, "--checkpoint-every", "1ms") as live:
            for _ in range(8):
                name = f"in/{chance.randrange(30)}.csv"
                size = chance.choice([1, 100, 20_000])
                rows = table(*range(count, count + size))
                append(name, rows[2:] if os.path.exists(name) else rows)
                count += size
                time.sleep(chance.random() * 0.05)
            live.kill()
    run("select n", "in", *JOB)
    assert sorted(map(int, read("out.csv").split()[1:])) == list(range(count))
