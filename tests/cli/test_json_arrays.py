"""A file that is one JSON array."""

import gzip
import json
import os
from pathlib import Path

import pytest
from command import Live, append, read, run, wait_until, write

JOB = ["--output", "out.csv", "--checkpoint", "state"]
# It fails on a 0.
OVERFLOWS = "9223372036854775807 - n + 1"
TEXTS = ["]", '",{', "\\", '\\"}', "é\n", "x" * 70]


def items(count: int) -> list[dict[str, object]]:
    return [{"n": n, "a": {"text": TEXTS[n % len(TEXTS)]}} for n in range(count)]


def numbers(count: int) -> str:
    return "n\n" + "".join(f"{n}\n" for n in range(count))


def wait_for(text: str) -> None:
    wait_until(lambda: os.path.exists("out.csv") and read("out.csv") == text)


@pytest.mark.parametrize("indent", [None, 2])
def test_it_gives_the_rows_of_json_lines(indent: int | None) -> None:
    data = items(20_000)
    write("f.jsonl", "".join(json.dumps(item) + "\n" for item in data))
    text = json.dumps(data, indent=indent)
    Path("f.json.gz").write_bytes(gzip.compress(text.encode(), 1))
    query = "select n, t = a.text"
    expected = run(query, "f.jsonl").stdout
    assert run(query, write("f.json", text), "--threads", "1").stdout == expected
    assert run(query, "f.json.gz", "--threads", "3").stdout == expected
    assert run(query, stdin=text).stdout == expected


def test_arrays_as_users_save_and_join_them() -> None:
    text = json.dumps(items(2), indent="\t")
    Path("windows.json").write_bytes(("\ufeff\n" + text).replace("\n", "\r\n").encode())
    files = [write("none.json", "[]"), "windows.json", write("blank.json", "[\n]\n")]
    assert run("select n", *files).stdout == numbers(2)
    assert run("select n", stdin='[{"n":0}]\n[] [{"n":1}]').stdout == numbers(2)
    Path("wide.json").write_bytes(text.encode("utf-16"))
    assert run("select n", "wide.json", "--encoding", "utf-16").stdout == numbers(2)


def test_bad_items_are_rejected_with_their_lines() -> None:
    write("f.json", '[\n {"n":\n 1},\n null, "]",\n {"n": 2,\n }, {"n": 0}, {"n": 4},\n {"n": 5}]')
    done = run(f"where {OVERFLOWS} > 0", "f.json", "--rejects", "bad.jsonl")
    assert done.stdout == "n\n1\n4\n5\n"
    rejects = [json.loads(line) for line in read("bad.jsonl").splitlines()]
    assert [(each["line"], each["row"]) for each in rejects] == [
        (4, "null"),
        (4, '"]"'),
        (5, '{"n": 2,\n }'),
        (6, '{"n": 0}'),
    ]


def test_on_one_line_a_message_names_the_item() -> None:
    write("f.json", json.dumps([{"n": abs(n - 30_000)} for n in range(40_000)]))
    message = run(f"where {OVERFLOWS} < 0", "f.json", status=1).stderr
    assert "f.json:1 (item 30001): " in message
    assert '{"n": 0}' in message.replace("\\", "")


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("", "f.json:2: at byte 12, the JSON array is cut off before its closing bracket"),
        (',\n {"n": 1', "f.json:3: at byte 15, an item starts that is never closed"),
        ('\n {"n": 1}]', "f.json:3: at byte 14, the JSON array is damaged: a comma is missing"),
        (',\n {"n":\n "1},\n {"n": 2}]', "f.json:4: at byte 26, the JSON array is damaged: a str"),
        (',\n {"n": 1,\n {"n": 2}]', "f.json:3: at byte 15, the JSON array is damaged: the brack"),
        (",,", "an item is missing before a comma"),
        (",]", "a comma follows the last item"),
        ("}]", "a brace is closed that was never opened"),
        ('] {"n": 1}', "text follows the end of the array"),
    ],
)
def test_a_cut_or_damaged_array_stops_after_its_sound_rows(rest: str, message: str) -> None:
    done = run("select n", write("f.json", '[\n {"n": 0}' + rest), "--rejects", "bad.csv", status=1)
    assert done.stdout == numbers(1)
    assert message in done.stderr


def test_an_item_has_a_limit() -> None:
    write("f.json", '[{"n": 0},\n{"n": [' + "1," * (17 << 20))
    message = run("select n", "f.json", status=1).stderr
    assert "f.json:2: at byte 12, an item starts that is longer than the limit of 32 MiB" in message


def test_many_short_items_beside_a_wide_one() -> None:
    wide = {"n": 1} | {f"c{n}": n for n in range(200)}
    write("f.json", json.dumps([wide] + [{}] * 20_000 + [{"n": 0}], separators=(",", ":")))
    done = run(f"where {OVERFLOWS} < 0", "f.json", status=1)
    assert "f.json:1 (item 20002): " in done.stderr


@pytest.mark.parametrize("indent", [None, 1])
def test_a_mended_array_is_resumed_where_it_stopped(indent: int | None) -> None:
    text = json.dumps(items(30_000), indent=indent)
    words = ["input data(n: int) | select n", "f.json", *JOB, "--checkpoint-every", "1ms"]
    write("f.json", text.replace("20000", '"two"').replace("25000", '"ten"'))
    run(*words, status=1)
    write("f.json", text.replace("25000", '"ten"'))
    place = "f.json:1 (item 25001):" if indent is None else f"f.json:{2 + 25_000 * 6}:"
    assert place in run(*words, status=1).stderr
    write("f.json", text[:-1])
    assert "cut off" in run(*words, status=1).stderr
    assert "cut off" in run(*words, status=1).stderr
    write("f.json", text)
    run(*words)
    assert read("out.csv") == numbers(30_000)
    assert "warning" not in run(*words).stderr


def test_a_followed_array_gives_each_item_as_it_closes() -> None:
    write("f.json", '[{"n": 0}, {"n"')
    for text, count in [(": 1}", 2), (', {"n": 2}]\n', 3)]:
        with Live("select n", "f.json", *JOB, "--follow") as live:
            wait_for(numbers(count - 1))
            append("f.json", text)
            wait_for(numbers(count))
            live.stop()
    run("select n", "f.json", *JOB)
    assert read("out.csv") == numbers(3)


@pytest.mark.parametrize("again", [True, False])
def test_a_pipe_starts_again_or_goes_on(again: bool) -> None:
    text = json.dumps(items(9))
    cut = text.index('{"n": 5') + 3
    with Live("select n", *JOB) as live:
        live.send(text[:cut])
        wait_for(numbers(5))
        live.stop()
    run("select n", *JOB, stdin=text if again else text[cut:])
    assert read("out.csv") == numbers(9)
