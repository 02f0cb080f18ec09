"""The manual's examples: each `flow` block is a valid query whose tests pass, and each command in
a `console` block prints what is shown under it. A line `...` stands for any lines."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/**/*.md")]


def blocks(language):
    for page in PAGES:
        text = page.read_text()
        for match in re.finditer(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
            line = text.count("\n", 0, match.start()) + 1
            yield pytest.param(match[1], id=f"{page.relative_to(ROOT)}:{line}")


def run(command):
    return subprocess.run(
        command,
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=60,
        check=False,
    )


@pytest.mark.parametrize("text", blocks("flow"))
def test_query(text, tmp_path):
    query = tmp_path / "block.flow"
    query.write_text(text)
    for tool in ["check", "test"] if re.search(r'^test "', text, re.MULTILINE) else ["check"]:
        done = run(["flowjit", tool, query])
        assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("text", blocks("console"))
def test_commands(text):
    for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, shown = re.split(r"(?<!\\)\n", entry, maxsplit=1)
        pattern = "".join(
            r"(.*\n)*" if line == "..." else re.escape(line.rstrip()) + r" *\n"
            for line in shown.splitlines()
        )
        printed = run(["bash", "-c", command]).stdout
        assert re.fullmatch(pattern, printed), f"$ {command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", page.read_text()):
        assert (page.parent / target).exists(), target
