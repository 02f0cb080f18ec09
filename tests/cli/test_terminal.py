"""What a person at a terminal sees."""

import os
import re
import time

from command import Reader, Terminal, on_terminal, read, write

HOSTILE = 'name\x1b[1m,n\n\x1b]0;title\x07,1\n\x9b31m\u202e,2\n"a\rb\nc",x\n'
CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]"


def test_table_is_aligned_for_wide_letters():
    write("t.csv", "city,n\n上海,5\nOslo fjord,1200\n,7\n")
    assert on_terminal("run", "-e", "select city, n", "t.csv").splitlines() == [
        "city           n",
        "----------  ----",
        "上海           5",
        "Oslo fjord  1200",
        "null           7",
    ]


def test_control_characters_never_reach_the_terminal():
    write("t.csv", HOSTILE)
    for words, status in [
        (["where true"], 0),
        (["input t(n: int) where true"], 1),
        (["input t(n: int) where true", "--rejects", "/dev/stderr"], 0),
        (["key by k = `name\x1b[1m` | window count 1 count()", "--trace"], 0),
        (["select nme"], 2),
    ]:
        screen = on_terminal("run", "t.csv", "-e", *words, status=status, NO_COLOR="1")
        assert screen and not re.search(CONTROL, screen), words


def test_errors_have_colour_unless_that_is_refused():
    words = ["run", "-e", "select shp", "orders.csv"]
    assert "\x1b[1;31merror:" in on_terminal(*words, status=2)
    assert "\x1b" not in on_terminal(*words, status=2, NO_COLOR="1")


def test_waiting_for_typed_rows_is_announced():
    with Terminal("run", "-e", "select twice = 2 * n") as terminal:
        terminal.screen.expect("type the rows here")
        terminal.type("n\n21\n\x04")
        assert "42" in terminal.wait()


def test_progress_bar_is_shown_on_a_long_run_and_then_erased(events):
    os.mkfifo("slow.csv")
    with Terminal("run", "-e", "where true", events, "--output", "slow.csv") as terminal:
        with open("slow.csv") as output:
            rows = Reader(output.fileno())
            rows.more()
            time.sleep(0.6)
            assert rows.all().count("\n") == 150_001
        screen = terminal.wait()
    assert re.search(r"█.* \d+% of [\d.]+ MB, .* rows/s, .* left", screen)
    assert screen.endswith("\r\x1b[K")


def test_repl_completes_columns_remembers_and_survives_ctrl_c():
    with Terminal("repl", "orders.csv") as terminal:
        terminal.screen.expect(r"amount +int")
        for keys, answer in [
            ("window global x = 1000 + sum(amo\t)\n", "1036"),
            ("\x1b[A\n", "1036"),
            ("never mind", "mind"),
        ]:
            terminal.screen.expect("flow> ")
            terminal.type(keys)
            terminal.screen.expect(answer)
        time.sleep(0.1)  # A person's Ctrl-C comes while the editor waits.
        terminal.type("\x03")
        terminal.screen.expect("flow> ")
        terminal.type(".quit\n")
        terminal.wait()
    assert "sum(amount)" in read(".flowjit_history")
