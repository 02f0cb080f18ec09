"""Windows, triggers and rolling aggregates, compiled: the same rows on a table or a live stream."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from . import _assign, _capi, _files
from ._batch import BatchRun, by_input, tables_by_input
from ._engine import Reject, Stats
from ._errors import (
    ArrivalTimeWarning,
    DataError,
    Error,
    LateRowsWarning,
    LocalTimeWarning,
    MemoryLimitError,
    QueryError,
    SnapshotError,
    UsageError,
)
from ._query import parse
from ._run import Outbox, settings_for
from ._stream import Stream

__all__ = [
    "ArrivalTimeWarning",
    "DataError",
    "Error",
    "LateRowsWarning",
    "LocalTimeWarning",
    "MemoryLimitError",
    "QueryError",
    "Reject",
    "SnapshotError",
    "Stats",
    "Stream",
    "UsageError",
    "assign",
    "compile",
    "run",
]
__version__: str = _capi.lib.flowjit_version().decode()

compile = Stream


def run(
    query: str | os.PathLike[str],
    data: Any,
    *,
    params: Mapping[str, object] | None = None,
    functions: Mapping[str, Any] | None = None,
    output: str | Sequence[str] = "",
    batch: bool = False,
    on_reject: Callable[[Reject], object] | None = None,
    memory_limit: int = 0,
    threads: int | None = None,
    engine: Literal["jit", "interpreter"] = "jit",
    reading: Sequence[str] = (),
) -> Any:
    """Runs a query on a table, and returns a table of the same kind.

    query: its text, or the Path of its file.
    data: a pandas, Polars or pyarrow table, anything with `__arrow_c_stream__`, or a list of dicts.
        Or the path of a file, folder or glob, or a list of paths, which give a pyarrow table.
        For several inputs, a dict of those by name.
    params: values for the query's `param`s.
    functions: by name, annotated Python functions or numba cfuncs that the query can call.
    output: a stream named by `into`, in place of the main output, "". A list gives a dict.
    batch: sort the rows by time first, so that none is late.
    on_reject: takes each bad row. Without it, the first one raises DataError.
    memory_limit: in bytes of state; 0 is none.
    threads: at most so many, or one for each core that the process may use. Results are the same.
    reading: the command's options for reading files, such as ["--date-order", "dmy"].
    """
    settings = settings_for(
        engine=engine, batch=batch, keeps_rejects=on_reject is not None, memory_limit=memory_limit
    )
    outbox = Outbox(output, on_reject)
    parsed = parse(query, params or {}, outbox.names, settings, functions)
    if _files.are_paths(data) and not functions:
        options = [*reading, f"--engine={engine}", *(["--batch"] if batch else [])]
        options += [f"--threads={threads}"] if threads is not None else []
        options += [f"--memory-limit={int(memory_limit)}"] if memory_limit else []
        return _files.run(query, parsed, by_input(parsed, data), params or {}, outbox, options)
    tables = tables_by_input(parsed, _files.with_files_read(data, reading))
    with BatchRun(parsed, tables, outbox, needs_rows=False, threads=threads) as whole:
        whole.to_the_end()
        whole.run.collect(whole.at_hand())
        return whole.run.results()


def assign(
    query: str | os.PathLike[str],
    frame: Any,
    *,
    params: Mapping[str, object] | None = None,
    functions: Mapping[str, Any] | None = None,
    output: str = "",
    batch: bool = False,
    on_reject: Callable[[Reject], object] | None = None,
    memory_limit: int = 0,
    threads: int | None = None,
    engine: Literal["jit", "interpreter"] = "jit",
) -> Any:
    """Returns the frame in its own order, with the columns that the query assigns.

    Those are null in a row that the query drops. It takes the arguments of `run`. Of several
    inputs, it returns the first one whose rows are the query's results.
    """
    if not isinstance(output, str):
        raise TypeError("assign takes one output, by its name")
    settings = settings_for(
        engine=engine, batch=batch, keeps_rejects=on_reject is not None, memory_limit=memory_limit
    )
    parsed = parse(query, params or {}, [output], settings, functions)
    tables = tables_by_input(parsed, _files.with_files_read(frame))
    outbox = Outbox(output, on_reject)
    with BatchRun(parsed, tables, outbox, needs_rows=True, threads=threads) as whole:
        index = _assign.input_of(whole, list(tables))
        whole.to_the_end()
        return _assign.assigned(whole, index)


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext flowjit` gives a notebook the cell magic `%%flow`."""
    from ._magic import flow_in

    shell.register_magic_function(flow_in(shell.user_ns, run), "cell", "flow")
