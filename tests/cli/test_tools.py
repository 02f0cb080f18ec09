"""Help, check, explain, test, fmt and the repl."""

import os
import re

import pytest
from command import ROOT, flowjit, read, write

COMMANDS = ["run", "check", "state", "explain", "test", "fmt", "repl", "lsp", "completions", "man"]
KEYED = "time ts | key by shop | window count 1000 timeout 1d sum(amount)"
TESTED = """window count 2 total = sum(v)
test "pairs" {
  given [
    v
    1
    2
  ]
  expect [
    total
    3
  ]
}
"""


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_the_manual_has_its_options(command):
    text = flowjit(command, "--help").stdout
    assert f"Examples:\n  flowjit {command}" in text
    assert flowjit("help", command).stdout == text
    assert max(map(len, text.splitlines())) <= 100
    manual = read(ROOT / "docs/cli.md")
    for option in re.findall(r"^  (?:-\w,)?(--[a-z-]+)", text, re.MULTILINE):
        assert re.search(rf"{option}\b", manual), option


def test_no_command_or_a_wrong_one():
    assert all(f"  {command} " in flowjit(status=2).stderr for command in COMMANDS)
    assert "did you mean `check`?" in flowjit("chek", status=2).stderr
    assert "`flowjit run q.flow`" in flowjit("q.flow", status=2).stderr
    assert re.fullmatch(r"flowjit \d+\.\d+\.\d+\n", flowjit("--version").stdout)


def test_check_gives_all_errors_at_once_and_no_needless_note():
    write("q.flow", "time ts\nwhere amout > 1\nkey by shop\nwindow tumble 1h x = summ(amount)\n")
    report = flowjit("check", "q.flow", "orders.csv", status=2).stderr
    assert re.findall(r"q.flow:(\d+:\d+): error", report) == ["2:7", "4:22"]
    assert " 2 | where amout > 1\n   |       ^^^^^\nhint: did you mean `amount`?" in report
    assert report.endswith("q.flow: 2 errors, 0 warnings\n")
    assert "note:" not in report


def test_check_tells_why_a_column_is_text():
    write("t.csv", "n\n1\ntwo\nthree\n")
    assert "t.csv:3" in flowjit("check", "-e", "where n > 1", "t.csv", status=2).stderr


def test_check_warns_of_a_word_among_numbers():
    write("t.csv", "n\n1\n2\nthree\n")
    assert "t.csv:4" in flowjit("check", "-e", "where n > 1", "t.csv").stderr
    assert flowjit("check", "-e", "select n", "t.csv", "--strict").stderr == ""


def test_check_fails_on_warnings_only_if_strict():
    query = "window tumble 1h count()"
    assert "no `time` stage" in flowjit("check", "-e", query).stderr
    flowjit("check", "--strict", "-e", query, status=2)
    assert flowjit("check", "--strict", "-e", KEYED).stderr == ""


def test_check_goes_through_a_folder():
    for name, text in [("a", "where"), ("b", KEYED), ("sub/c", "limit")]:
        write(f"jobs/{name}.flow", text)
    report = flowjit("check", "jobs", status=2).stderr
    assert re.findall(r"^(\S+): 1 error", report, re.MULTILINE) == [
        "jobs/a.flow",
        "jobs/sub/c.flow",
    ]


@pytest.mark.parametrize("command", ["check", "fmt", "test"])
def test_a_folder_without_queries_is_not_a_success(command):
    os.mkdir("empty")
    assert "empty" in flowjit(command, "empty", status=2).stderr


def test_explain_shows_three_plans_or_the_code():
    done = flowjit("explain", "-e", KEYED, "orders.csv")
    assert re.findall("== (.*) plan ==", done.stdout) == ["Logical", "Optimized", "Physical"]
    assert "amount: int" in done.stdout
    assert "\ndefine " in flowjit("explain", "--llvm", "-e", KEYED, "orders.csv").stdout
    assert "\tret" in flowjit("explain", "--asm", "-e", KEYED, "orders.csv").stdout


def test_an_ordinary_row_goes_round_one_loop_without_a_call():
    query = "input o(ts: time, shop: int, amount: float) | " + KEYED
    listing = flowjit("explain", "--llvm", "-e", query).stdout
    (loop,) = re.findall(r"^define [^\n]*\.loop\(.*?^}", listing, re.MULTILINE | re.DOTALL)
    blocks = dict(re.findall(r"^([\w.]+):(.*?)(?:\n\n|\n})", loop, re.MULTILINE | re.DOTALL))
    usual, waiting = set(), ["entry"]
    while waiting:
        name = waiting.pop()
        if name not in usual and not name.startswith(("rare", "new_key")):
            usual.add(name)
            waiting += re.findall(r"label %([\w.]+)", blocks[name])
    code = "".join(blocks[name] for name in usual)
    assert {"found_key", "next_row"} <= usual
    assert "fadd" in code
    assert not re.findall(r"call [^@\n]*@(?!llvm\.)\S+", code)


def test_explain_without_data_says_what_it_assumes():
    assert "assuming ts: time" in flowjit("explain", "-e", KEYED).stderr


def test_test_finds_files_and_shows_a_diff():
    write("good.flow", TESTED)
    assert flowjit("test").stdout == "1 test passed\n"
    write("sub/bad.flow", TESTED.replace("    3", "    4").replace("pairs", "wrong"))
    report = flowjit("test", status=1).stdout
    assert re.search(r"FAIL sub/bad.flow:8:\d+: wrong\n.*- +4\n +\+ +3\n", report, re.DOTALL)
    assert report.endswith("1 test passed, 1 failed\n")
    chosen = flowjit("test", "--filter", "pair", "-v", "--engine", "interpreter").stdout
    assert re.fullmatch(r"ok +good.flow:2:\d+: pairs\n1 test passed\n", chosen)
    flowjit("test", "--filter", "absent", status=2)


def test_test_reports_a_file_that_does_not_parse():
    write("good.flow", TESTED)
    write("broken.flow", TESTED.replace("given", "givn"))
    done = flowjit("test", status=2)
    assert "broken.flow:3" in done.stderr


def test_fmt_keeps_comments_links_and_permissions():
    text = "# why\nwhere  a>1|select a # which\n"
    tidy = "# why\nwhere a > 1\nselect a  # which\n"
    assert flowjit("fmt", stdin=text).stdout == tidy
    os.chmod(write("real/q.flow", text), 0o640)
    os.symlink("real/q.flow", "link.flow")
    assert flowjit("fmt", "--check", "real", status=1).stdout == "real/q.flow\n"
    assert read("link.flow") == text
    flowjit("fmt", "link.flow")
    assert (read("real/q.flow"), os.stat("real/q.flow").st_mode & 0o777) == (tidy, 0o640)
    assert flowjit("fmt", "--check", ".").stdout == ""


def test_fmt_leaves_what_it_cannot_parse():
    assert "q.flow:1" in flowjit("fmt", write("q.flow", "where  ("), status=2).stderr
    assert read("q.flow") == "where  ("


def test_repl_keeps_declarations_and_goes_on_after_an_error():
    script = """fn f(x: int) = x + 1
        fn f(x: int) = x * 100
        select shp
        limit 1 |
          select y = f(amount)
        .rows 1
        select shop
        .columns
        """
    done = flowjit("repl", "orders.csv", stdin=script, status=2)
    assert done.stdout.startswith("y\n1000\nshop\nnorth\norders.csv\n  ts      time\n")
    assert "did you mean `shop`?" in done.stderr
    assert "and 3 more rows" in done.stderr


def test_repl_needs_data_and_loads_it():
    done = flowjit("repl", stdin="select shop\n.load orders.csv\nlimit 1|select shop\n", status=2)
    assert ".load FILE" in done.stderr
    assert done.stdout == "shop\nnorth\n"
