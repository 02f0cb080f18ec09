"""Completions in the real shells, and the man page."""

import os
import re
import shutil
import subprocess

import pytest
from command import flowjit, write

# The line, and what must and must not be offered at its end.
LINES = [
    ("flowjit ", ["run", "lsp", "completions"], ["orders.csv"]),
    ("flowjit --v", ["--version"], []),
    ("flowjit run --t", ["--threads", "--trace", "--trim"], []),
    ("flowjit fmt --c", ["--check"], ["--checkpoint"]),
    ("flowjit run q.flow --format ", ["csv", "parquet"], ["orders.csv"]),
    ("flowjit run --date-order d", ["dmy"], []),
    ("flowjit run --threads ", [], ["orders.csv"]),
    ("flowjit run q.flow --output o", ["orders.csv", "other.csv"], []),
    ("flowjit run q.flow o", ["orders.csv", "other.csv"], []),
    ("flowjit state ", ["jobs"], ["orders.csv"]),
    ("flowjit completions ", ["bash", "zsh", "fish"], ["orders.csv"]),
]

# How each starts without the user's settings, and loads the completions.
SHELLS = {
    "bash": (["--norc"], "bind 'set show-all-if-ambiguous on'; source <(flowjit completions bash)"),
    "zsh": (["-f"], "autoload compinit; compinit -uD; source <(flowjit completions zsh)"),
}


def after_tab(shell, line):
    """All that the terminal shows from the line on."""
    options, setup = SHELLS[shell]
    ours, theirs = os.openpty()
    with subprocess.Popen(
        ["setsid", "--ctty", shell, *options, "-i"],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env={**os.environ, "TERM": "dumb", "HISTFILE": ""},
    ) as running:
        shown = ""
        for keys, end in [
            (f"{setup}; echo re''ady\n", "ready"),
            (f"{line}\t\x15echo do''ne\n", "done"),
        ]:
            while not re.search(r"[#$%] \S*$", shown):
                shown += os.read(ours, 4096).decode()
            os.write(ours, keys.encode())
            shown = ""
            while end not in shown:
                shown += os.read(ours, 4096).decode()
        running.kill()
    os.close(ours)
    os.close(theirs)
    return shown


@pytest.mark.parametrize("line, wanted, unwanted", LINES)
@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_tab(shell, line, wanted, unwanted):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    write("other.csv", "")
    write("jobs/x", "")
    if shell == "fish":
        script = f"flowjit completions fish | source; complete -C '{line}'"
        shown = subprocess.check_output(["fish", "--no-config", "-c", script], text=True)
    else:
        shown = after_tab(shell, line)
    words = re.findall(r"[\w.-]+", shown)
    assert set(words) >= set(wanted), shown
    assert not set(words) & set(unwanted), shown


def test_every_option_is_in_every_text():
    page = flowjit("man").stdout.replace("\\&", "").replace("\\-", "-")
    scripts = {shell: flowjit("completions", shell).stdout for shell in ("bash", "zsh", "fish")}
    for command in re.findall(r"^  (\w+)  ", flowjit("--help").stdout, re.MULTILINE):
        assert f".SH FLOWJIT {command.upper()}\n" in page
        for name in re.findall(r"^  (?:-\w,)?--([a-z-]+)", flowjit(command, "-h").stdout, re.M):
            assert f"\\fB--{name}\\fR" in page
            assert f"--{name}" in scripts["bash"] and f"--{name}" in scripts["zsh"]
            assert re.search(rf"contains {command} .* -l {name} ", scripts["fish"])


@pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")
def test_the_man_page_is_sound():
    words = ["groff", "-man", "-Tascii", "-P-cbou", "-rLL=120n", "-ww"]
    done = subprocess.run(words, input=flowjit("man").stdout, capture_output=True, text=True)
    assert done.stderr == ""
    assert "flowjit run -e 'rolling 10 mean = avg(price)' prices.csv" in done.stdout
