#!/usr/bin/env python3
"""Reads two public collections of test files through the command.

usage: tests/io/check_corpora.py FLOWJIT FOLDER

FOLDER holds csv-spectrum/{csvs,json} and JSONTestSuite/y_*.json.
"""

import json
import subprocess
import sys
from pathlib import Path


def rows_of(flowjit: str, query: str, form: str, data: bytes) -> list[dict[str, object]]:
    command = [flowjit, "run", "-e", query, "--input-format", form, "--format", "jsonl"]
    done = subprocess.run(command, input=data, stdout=subprocess.PIPE, check=False)
    return [json.loads(line) for line in done.stdout.splitlines()] if done.returncode == 0 else []


def reads_csv(flowjit: str, path: Path) -> bool:
    expected = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_bytes())
    columns = ", ".join(f"`{name}`: string" for name in expected[0])
    rows = rows_of(flowjit, f"input data({columns})\nfrom data", "csv", path.read_bytes())
    # The collection has no nulls.
    return bool([{name: value or "" for name, value in row.items()} for row in rows] == expected)


def reads_json(flowjit: str, path: Path) -> bool:
    document = path.read_bytes().strip()
    expected = json.loads(document)
    # The second line is matched against the first one's shape, and not parsed afresh.
    lines = 2 * (b'{"v":%s,"after":1}\n' % document)
    as_text = rows_of(flowjit, "input data(v: string)\nfrom data", "jsonl", lines)
    text = expected if isinstance(expected, str | None) else document.decode()
    inferred = rows_of(flowjit, "select v, after", "jsonl", lines)
    return [(row["v"], row["after"]) for row in as_text + inferred] == (
        2 * [(text, 1)] + 2 * [(expected, 1)]
    )


def main(flowjit: str, folder: Path) -> int:
    tables = sorted(folder.glob("csv-spectrum/csvs/*.csv"))
    documents = sorted(folder.glob("JSONTestSuite/y_*.json"))
    documents = [path for path in documents if b"\n" not in path.read_bytes().strip()]
    failed = [path for path in tables if not reads_csv(flowjit, path)]
    failed += [path for path in documents if not reads_json(flowjit, path)]
    for path in failed:
        print(f"FAILED {path}")
    print(f"{len(tables)} CSV files and {len(documents)} JSON documents, {len(failed)} failed")
    return 1 if failed or not tables or not documents else 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
