"""Windows, triggers and rolling aggregates, compiled: the same rows on a table or a live stream."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from . import _capi, _tables
from ._engine import Reject, Stats
from ._errors import (
    ArrivalTimeWarning,
    DataError,
    Error,
    LateRowsWarning,
    MemoryLimitError,
    QueryError,
    SnapshotError,
    UsageError,
)
from ._stream import Stream

__all__ = [
    "ArrivalTimeWarning",
    "DataError",
    "Error",
    "LateRowsWarning",
    "MemoryLimitError",
    "QueryError",
    "Reject",
    "SnapshotError",
    "Stats",
    "Stream",
    "UsageError",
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
    output: str | Sequence[str] = "",
    batch: bool = False,
    on_reject: Callable[[Reject], object] | None = None,
    memory_limit: int = 0,
    engine: Literal["jit", "interpreter"] = "jit",
) -> Any:
    """Runs a query on a table, and returns a table of the same kind.

    query: its text, or the Path of its file.
    data: a pandas, Polars or pyarrow table, anything with `__arrow_c_stream__`, or a list of dicts.
        For several inputs, a dict of those by name.
    params: values for the query's `param`s.
    output: a stream named by `into`, in place of the main output, "". A list gives a dict.
    batch: sort the rows by time first, so that none is late.
    on_reject: takes each bad row. Without it, the first one raises DataError.
    memory_limit: in bytes of state; 0 is none.
    """
    stream = Stream(
        query,
        params=params,
        output=output,
        batch=batch,
        on_reject=on_reject,
        memory_limit=memory_limit,
        engine=engine,
    )
    if not isinstance(data, Mapping):
        return stream._run({None: data})
    if not all(_tables.is_table(table) for table in data.values()):
        raise TypeError("a dict must hold a table for each input; for columns, use pyarrow.table")
    return stream._run(data)
