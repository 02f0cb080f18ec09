"""Runs the examples in README.md, docs/ and examples/. A fenced block is marked by its language:

```flow       A query. `flowjit check` must accept it, and its `test` blocks must pass. If its first
              line is a comment with just a file name, `# NAME.flow`, the page's commands can use it.
```console    Commands, each after `$ `, with what they print (stdout and stderr) under them. A line
              `...` stands for any lines, and `...` in a line for any text. A line that ends in `\\`
              goes on. A page's commands run in order in one shell, in a scratch folder that looks
              like the repository's root, with `flowjit` on the PATH.

No other block is run here, so use ```sh for what needs a server or never ends. tests/python runs
the Python blocks, and examples/embed holds the C and C++ programs.
"""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/**/*.md")]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return [text for marked, text in BLOCK.findall(page.read_text()) if marked == language]


def run(command, folder):
    return subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
        check=False,
    )


def pattern_of(shown):
    def of_line(line):
        return ".*".join(map(re.escape, line.rstrip().split("..."))) + r" *\n"

    return "".join(r"(.*\n)*" if line == "..." else of_line(line) for line in shown.splitlines())


@each_page
def test_examples(page, tmp_path):
    for entry in ROOT.iterdir():
        (tmp_path / entry.name).symlink_to(entry)
    for text in blocks(page, "flow"):
        named = re.match(r"# (\w+\.flow)\n", text)
        query = named[1] if named else "block.flow"
        (tmp_path / query).write_text(text)
        for tool in ["check", "test"] if re.search(r'^test "', text, re.MULTILINE) else ["check"]:
            done = run(["flowjit", tool, query], tmp_path)
            assert done.returncode == 0, text + done.stdout
    entries = [
        re.split(r"(?<!\\)\n", entry, maxsplit=1)
        for text in blocks(page, "console")
        for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]
    ]
    script = "".join(f"{command}\nprintf '\\0'\n" for command, _ in entries)
    outputs = run(["bash", "-c", script], tmp_path).stdout.split("\0")
    for (command, shown), printed in zip(entries, outputs[:-1], strict=True):
        assert re.fullmatch(pattern_of(shown), printed), f"$ {command}\n{printed}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
