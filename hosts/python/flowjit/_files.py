"""Runs a query on files. The command does that, so they are read just as it reads them."""

import json
import logging
import os
import re
import subprocess
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from . import _capi
from ._engine import Reject
from ._errors import (
    ArrivalTimeWarning,
    DataError,
    Error,
    LateRowsWarning,
    LocalTimeWarning,
    MemoryLimitError,
    QueryError,
    UsageError,
)
from ._query import Query, _param_text
from ._run import Outbox

_LONGEST_ARGUMENT = 30_000  # Characters. A longer query goes through stdin.
_WRONG_USE = 2
_MESSAGE = re.compile(r"^(?:\S+Z )?(note|warning|error): ", re.MULTILINE)
_DIAGNOSTIC = re.compile(r"^.+:\d+:\d+: error: ", re.MULTILINE)
_WARNINGS = (
    (r"\blate\b", LateRowsWarning),
    (r"\blocal times?\b", LocalTimeWarning),
    (r"has no `time` stage", ArrivalTimeWarning),
)
_WORDING = {
    "--rejects FILE sets bad rows aside": "on_reject=FUNCTION takes such rows",
    "--batch": "batch=True",
}


def paths_in(data: object) -> list[str]:
    """Empty unless it is a path, or a list of those."""
    given = data if isinstance(data, list | tuple) else [data]
    paths = []
    for each in given:
        if not isinstance(each, str | os.PathLike):
            return []
        path = os.fsdecode(each)
        # To the command, those are no files.
        paths.append(f"./{path}" if path == "-" or path.startswith("kafka://") else path)
    return paths


def are_paths(data: object) -> bool:
    tables = list(data.values()) if isinstance(data, Mapping) else [data]
    return bool(tables) and all(map(paths_in, tables))


def with_files_read(data: Any, reading: Sequence[str] = ()) -> Any:
    """Each path becomes a table of all its columns."""
    if isinstance(data, Mapping):
        return {name: with_files_read(table, reading) for name, table in data.items()}
    if not (paths := paths_in(data)):
        return data
    inputs = [f"--input=={path}" for path in paths]
    return _run_command("where true", [*reading, *inputs], Outbox("", None), {})


def run(
    query: str | os.PathLike[str],
    parsed: Query,
    data: Mapping[int, Any],
    params: Mapping[str, object],
    outbox: Outbox,
    options: Sequence[str],
) -> Any:
    inputs = {path: parsed.inputs[at] for at, each in data.items() for path in paths_in(each)}
    arguments = [
        *options,
        *(f"--param={name}={_param_text(name, value)}" for name, value in params.items()),
        *(f"--input={parsed.inputs[at]}={path}" for at in data for path in paths_in(data[at])),
    ]
    return _run_command(query, arguments, outbox, inputs)


def _command() -> Path:
    packaged = _capi.LIBRARY.with_name("flowjit")
    built = _capi.LIBRARY.absolute().parent.parent / "bin/flowjit"
    return next((path for path in (packaged, built) if path.is_file()), Path("flowjit"))


def _run_command(
    query: str | os.PathLike[str], arguments: list[str], outbox: Outbox, inputs: Mapping[str, str]
) -> Any:
    text = ""
    if not isinstance(query, str):
        source = os.path.abspath(query)
    elif len(query) <= _LONGEST_ARGUMENT:
        source = f"-e{query}\n"
    else:
        source, text = "-", query
    with tempfile.TemporaryDirectory(prefix="flowjit-") as folder:
        results = [f"{folder}/{number}.arrow" for number in range(len(outbox.names))]
        outputs = [f"--output={name}={to}" for name, to in zip(outbox.names, results, strict=True)]
        rejects = Path(folder, "rejects.jsonl")
        if outbox.on_reject is not None:
            outputs.append(f"--rejects={rejects}")
        done = subprocess.run(
            [_command(), "run", source, *outputs, *arguments],
            input=text,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        said = done.stderr
        for option, keyword in _WORDING.items():
            said = said.replace(option, keyword)
        if done.returncode != 0:
            raise _failure(done.returncode, said)
        if outbox.on_reject is not None:
            with rejects.open(encoding="utf-8") as lines:
                for line in lines:
                    outbox.on_reject(_reject(json.loads(line), inputs))
        _pass_on(said)
        return outbox.by_name(lambda output: _read_results(results[output]))


def _read_results(path: str) -> Any:
    with pa.OSFile(path) as file:
        return pa.ipc.open_file(file).read_all()


def _reject(row: Mapping[str, Any], inputs: Mapping[str, str]) -> Reject:
    if (file := row["file"]) is None:
        return Reject(None, None, row["reason"])
    # A file of a folder or a glob starts as that does.
    given = max(inputs, key=lambda path: (path == file, len(os.path.commonprefix([path, file]))))
    column = f"column {row['column']}: " if row["column"] else ""
    return Reject(inputs[given], row["line"], f"{file}:{row['line']}: {column}{row['reason']}")


def _messages(said: str) -> list[tuple[str, str]]:
    parts = _MESSAGE.split(said)[1:]
    return [(label, text.strip()) for label, text in zip(parts[::2], parts[1::2], strict=True)]


def _failure(status: int, said: str) -> Error:
    errors = [text for label, text in _messages(said) if label == "error"]
    if faults := len(_DIAGNOSTIC.findall(said)):
        return QueryError(said.strip(), faults)
    if not errors:
        return Error(f"the flowjit command ended with status {status}\n{said}".strip())
    if status == _WRONG_USE:
        return UsageError(errors[0])
    return (MemoryLimitError if errors[0].startswith("the memory limit") else DataError)(errors[0])


def _pass_on(said: str) -> None:
    for label, text in _messages(said):
        if label == "warning" and text.startswith("rejected "):
            continue
        words = re.sub(r'"[^"]*"', "", text) if label == "warning" else text.partition(",")[0]
        known = (category for pattern, category in _WARNINGS if re.search(pattern, words))
        category = next(known, UserWarning)
        if label == "warning" or category is ArrivalTimeWarning:
            warnings.warn(text, category, stacklevel=5)
        else:
            logging.getLogger("flowjit").info(text)
