"""Logs as input: lines, logfmt and access logs, and free text that is no CSV."""

import gzip
import json
import os
from pathlib import Path

import pytest
from command import Live, append, read, run, wait_until, write

STAMP = "[10/Oct/2000:13:55:36 -0700]"
JOB = ["--output", "out.csv", "--checkpoint", "state"]


def rows(query: str, *words: str, stdin: str = "") -> list[dict[str, object]]:
    done = run(query, *words, "--format", "jsonl", stdin=stdin)
    return [json.loads(line) for line in done.stdout.splitlines()]


def hit(number: int) -> str:
    return f'10.0.0.1 - - {STAMP} "GET /{number} HTTP/1.1" 200 {number} "-" "curl/8"\n'


# Each gives the numbers that were written.
LOGS = {
    "access": (hit, "select n = bytes"),
    "logfmt": (lambda n: f'n={n} msg="row {n}"\n', "select n"),
    "lines": (lambda n: f"row {n}\n", 'select n = replace(line, "row ", "")'),
}


def test_an_access_log_is_recognised_and_typed() -> None:
    write("access.log", f'::1 - frank {STAMP} "GET /a?b=1 HTTP/1.0" 200 2326 "http://x/" "M (X)"\n')
    assert rows("where status > 0", "access.log") == [
        {
            "host": "::1",
            "user": "frank",
            "time": "2000-10-10T20:55:36Z",
            "method": "GET",
            "path": "/a?b=1",
            "protocol": "HTTP/1.0",
            "status": 200,
            "bytes": 2326,
            "referer": "http://x/",
            "agent": "M (X)",
        }
    ]


def test_requests_as_servers_really_log_them() -> None:
    requests = {
        "-": [None, None, None],
        "": [None, None, None],
        "GET /": ["GET", "/", None],
        "GET /a b.html HTTP/1.1": ["GET", "/a b.html", "HTTP/1.1"],
        "M-SEARCH * HTTP/1.1": ["M-SEARCH", "*", "HTTP/1.1"],
        r"GET /\"x\"\\ HTTP/2.0": ["GET", '/"x"\\', "HTTP/2.0"],
        r"GET /\x22caf\xC3\xA9 HTTP/1.1": ["GET", '/"café', "HTTP/1.1"],
        r"GET /caf\xE9 HTTP/1.1": ["GET", r"/caf\xE9", "HTTP/1.1"],
        r"\x16\x03\x01\x00": [None, r"\x16\x03\x01\x00", None],
        r"t3 12.2.1\n": [None, "t3 12.2.1\n", None],
        "quit": [None, "quit", None],
    }
    log = "".join(f'h - - {STAMP} "{request}" 400 0\n' for request in requests)
    found = rows("select method, path, protocol", stdin=log)
    assert [list(row.values()) for row in found] == list(requests.values())


def test_the_other_fields_of_an_access_log() -> None:
    log = (
        f'h - - {STAMP} "GET /" 304 -\n'
        f'h - a [b] c {STAMP} "GET /" 009 5 "" "say \\"hi\\" " "10.0.0.2" rt=0.1\n'
        '\nh - "" [2024-03-04T09:00:00+01:00] "GET /" - 1 "-" "a "b"c"\n'
    )
    found = rows("select user, t = hour(time), status, bytes, referer, agent", stdin=log)
    assert [list(row.values()) for row in found] == [
        [None, 20, 304, None, None, None],
        ["a [b] c", 20, 9, 5, "", 'say "hi" '],
        ["", 8, None, 1, None, 'a "b"c'],
    ]
    own = 'h - - [04.03.2024 09h] "GET /" 200 1\n'
    assert rows("select time", "--time-format", "%d.%m.%Y %Hh", stdin=own) == [
        {"time": "2024-03-04T09:00:00Z"}
    ]


def test_bad_lines_of_an_access_log_are_rejected_with_their_numbers() -> None:
    bad = ["PHP Warning: no", "site:80 " + hit(2), hit(3)[:-3], hit(4).replace("10/O", "32/O")]
    write("a.log", hit(1) + "".join(line.rstrip() + "\n" for line in bad) + hit(6))
    assert "a.log:2: it does not start with" in run("select bytes", "a.log", status=1).stderr
    found = rows("select bytes, time", "a.log", "--rejects", "bad.jsonl")
    assert [row["bytes"] for row in found] == [1, 6]
    rejects = [json.loads(line) for line in read("bad.jsonl").splitlines()]
    assert [(each["line"], each["row"]) for each in rejects] == [
        (number, line.rstrip()) for number, line in enumerate(bad, 2)
    ]


def test_lines_are_text_as_it_stands() -> None:
    lines = ["", "007", ' "a", b ', "{", "50%\r99%", "last"]
    Path("f").write_bytes("\n".join(lines).encode())
    assert rows("select line", "f", "--input-format", "lines") == [{"line": x} for x in lines]
    assert rows("select line", "--input-format", "lines", stdin="1\n") == [{"line": "1"}]
    assert run("select line", "--input-format", "lines").stdout == "line\n"


def test_logfmt() -> None:
    write(
        "app.logfmt",
        'ts=2024-03-04T09:00:00Z msg="a \\"b\\" \\u00e9\\ud83d\\ude00 C:\\d" http.status=200 hit\n'
        '\n  http.status="404"\tmsg="" url=/a?b=c err=null ts=\n',
    )
    found = rows("select ts, msg, s = http.status + 1, hit, url, err", "app.logfmt")
    assert [list(row.values()) for row in found] == [
        ["2024-03-04T09:00:00Z", 'a "b" é😀 C:\\d', 201, True, None, None],
        [None, "", 405, None, "/a?b=c", None],
    ]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("just words", "not made of key=value pairs"),
        ("09:00:00 a=2", "not made of key=value pairs"),
        ('b=1 a="2\\"', "never closed"),
        ('a="2"3', "text follows a closing quote"),
    ],
)
def test_a_bad_line_of_logfmt_brings_no_column(line: str, reason: str) -> None:
    write("f.logfmt", f"a=1\n{line}\na=3\n")
    assert rows("where a > 0", "f.logfmt", "--rejects", "bad.csv") == [{"a": 1}, {"a": 3}]
    assert "f.logfmt,2," in read("bad.csv")
    assert reason in read("bad.csv")


def test_logfmt_widens_and_takes_a_late_key() -> None:
    write("f.logfmt", "n=1\n" * 60_000 + "n=0.5\nn=2 late=x\n")
    assert rows("where n != 1", "f.logfmt") == [{"n": 0.5}, {"n": 2.0, "late": "x"}]


@pytest.mark.parametrize("form", LOGS)
def test_a_log_as_users_save_it(form: str) -> None:
    line, query = LOGS[form]
    text = line(1) + line(2)
    named = [] if form == "access" else ["--input-format", form]
    files = {
        "bom.log": b"\xef\xbb\xbf" + text.encode(),
        "crlf.log": text.replace("\n", "\r\n").encode(),
        "cr.log": text.replace("\n", "\r").encode(),
        "open.log": text.encode()[:-1],
        "old.log.gz": gzip.compress(text.encode()),
    }
    for name, data in files.items():
        Path(name).write_bytes(data)
    assert run(query, *files, *named).stdout == "n\n" + "1\n2\n" * len(files)
    Path("wide.log").write_bytes(text.encode("utf-16"))
    assert run(query, "wide.log", *named, "--encoding", "utf-16").stdout == "n\n1\n2\n"


@pytest.mark.parametrize("form", LOGS)
def test_a_long_log_on_threads(form: str) -> None:
    line, query = LOGS[form]
    write("f", "".join(map(line, range(40_000))))
    output = run(query, "f", "--input-format", form, "--threads", "3").stdout
    assert output.split() == ["n", *map(str, range(40_000))]


@pytest.mark.parametrize("form", LOGS)
def test_a_followed_log_is_resumed_after_a_rotation(form: str) -> None:
    line, query = LOGS[form]
    words = ["f.log", "--input-format", form, *JOB]
    write("f.log", line(1) + line(2)[:4])
    with Live(query, *words, "--follow") as live:
        wait_until(lambda: os.path.exists("out.csv") and read("out.csv") == "n\n1\n")
        live.stop()
    append("f.log", line(2)[4:])
    os.rename("f.log", "f.log.1")
    write("f.log", line(3))
    run(query, *words)
    assert read("out.csv") == "n\n1\n2\n3\n"


@pytest.mark.parametrize("form", LOGS)
def test_a_log_in_a_pipe_starts_again_or_goes_on(form: str) -> None:
    line, query = LOGS[form]
    words = ["--input-format", form, *JOB]
    with Live(query, *words) as live:
        live.send("".join(map(line, range(9))))
        wait_until(lambda: os.path.exists("out.csv") and read("out.csv").endswith("8\n"))
        live.stop()
    with Live(query, *words) as live:
        live.send("".join(map(line, range(10))))
        wait_until(lambda: read("out.csv").endswith("9\n"))
        live.stop()
    run(query, *words, stdin=line(10))
    assert read("out.csv").split() == ["n", *map(str, range(11))]


@pytest.mark.parametrize(
    ("line", "form"),
    [
        ("Mar  4 09:00:00 web sshd[1]: Accepted key for root", "lines"),
        ("2024-03-04 09:00:00,123 INFO started, at last", "lines"),
        ("[Mon Mar 04 09:00:00.1 2024] [core:error] no such file", "lines"),
        ('level=info msg="started" n=1', "logfmt"),
    ],
)
def test_a_log_is_not_taken_for_csv(line: str, form: str) -> None:
    done = run("window global count()", stdin=f"{line}\n" * 3, status=1)
    assert "stdin:1: this looks like a log" in done.stderr
    assert f"--input-format {form}" in done.stderr
    done = run("window global count()", "--input-format", form, stdin=f"{line}\n" * 3)
    assert done.stdout == "count\n3\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [("f", "It was a dark night\nand it rained\n"), ("f.txt", "apple\npear\n")],
)
def test_what_may_be_free_text_is_read_with_a_note(name: str, text: str) -> None:
    done = run("window global count()", write(name, text))
    assert done.stdout == "count\n1\n"
    assert "if it is free text, give --input-format lines" in done.stderr
    assert run("window global count()", name, "--input-format", "csv").stderr == ""


@pytest.mark.parametrize(
    ("query", "text", "words"),
    [
        ("", "id\n7\n", []),
        ("", "name,what they said\nAnn,it went on at 09:00:00 sharp\n", []),
        ('where message != "" |', "message\nMar 4 09:00:00 web up\n", []),
        ("", hit(1), ["--no-header", "--delimiter", " "]),
    ],
)
def test_csv_is_still_csv(query: str, text: str, words: list[str]) -> None:
    done = run(query + " window global count()", *words, stdin=text)
    assert (done.stdout, done.stderr) == ("count\n1\n", "")
