import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timezone
from typing import Any, Literal, NoReturn
from zoneinfo import ZoneInfo

import pyarrow as pa

from . import _capi, _row, _tables
from ._engine import Instance, Query, Reject, Stats
from ._errors import ArrivalTimeWarning, LateRowsWarning, UsageError
from ._row import EPOCH, MICROSECOND

# Rows pushed at a time. Between slices Ctrl-C works, and several inputs take turns.
_SLICE_ROWS = 1 << 17
# For an input that has given nothing to tell its columns by.
_UNKNOWN_COLUMNS = pa.schema([], metadata={_capi.OPEN: ""})


def _slices(source: _tables.Source, columns: list[str | None]) -> Iterator[Any]:
    for batch in source.batches:
        if source.is_rows:
            batch = _tables.with_columns(batch, columns)
        for start in range(0, batch.num_rows, _SLICE_ROWS):
            yield batch if batch.num_rows <= _SLICE_ROWS else batch.slice(start, _SLICE_ROWS)


class Stream:
    """A running query, from `flowjit.compile`.

    `push`, `advance` and `finish` return the results that have become due, in the kind of data that
    was last pushed. With several outputs they return a dict of those, by name.
    """

    def __init__(
        self,
        query: str | os.PathLike[str],
        *,
        params: Mapping[str, object] | None = None,
        output: str | Sequence[str] = "",
        batch: bool = False,
        on_reject: Callable[[Reject], object] | None = None,
        memory_limit: int = 0,
        engine: Literal["jit", "interpreter"] = "jit",
        manual_clock: bool = False,
    ) -> None:
        if engine not in ("jit", "interpreter"):
            raise UsageError(f"the engine is 'jit' or 'interpreter', not {engine!r}")
        settings = {
            _capi.INTERPRET: engine == "interpreter",
            _capi.SORT_INPUTS: batch,
            _capi.KEEP_REJECTS: on_reject is not None,
            _capi.MEMORY_LIMIT: int(memory_limit),
        }
        self._outputs = [output] if isinstance(output, str) else list(output)
        self._gives_dict = not isinstance(output, str)
        self._query = Query(query, params or {}, self._outputs, settings)
        self._on_reject = on_reject
        self._manual_clock = manual_clock
        self._lock = threading.RLock()

        # Code is made for the columns' types, so calls wait here until every input has shown them.
        self._instance: Instance | None = None
        self._schemas: dict[int, Any] = {}
        self._waiting: list[Callable[[Instance], None]] = []

        self._convert_back: Callable[[Any], Any] = _tables.to_rows
        self._zones: dict[str, str | None] = {}  # Of the inputs' times, by column.
        self._late_notice = ""

    def push(self, data: Any, input: str | None = None) -> Any:
        """Takes a table, a row as a dict, or a list of such rows."""
        with self._lock:
            index = self._query.find_input(input)
            if type(data) is dict and self._push_row(index, data):
                return self._results(ended=False)
            source = self._open(index, data)
            self._tick()
            self._do(lambda instance: self._push(instance, index, source))
            if len(self._schemas) == len(self._query.inputs):
                self._start()
            return self._results(ended=False)

    def advance(
        self,
        clock: datetime | None = None,
        *,
        watermark: datetime | None = None,
        input: str | None = None,
    ) -> Any:
        """Moves the wall clock (by default to now), or the watermark of one input or all."""
        with self._lock:
            if clock is not None:
                now = self._micros(clock)
                self._do(lambda instance: instance.advance_clock(now))
            else:
                self._tick()
            if watermark is not None:
                index, micros = self._select(input), self._micros(watermark)
                self._do(lambda instance: instance.advance_watermark(index, micros))
            declared = self._query.declares_columns
            if self._schemas and all(at in self._schemas or declared[at] for at in self._indexes()):
                self._start()
            return self._results(ended=False)

    def finish(self, input: str | None = None) -> Any:
        """Ends one input, or all of them, which closes every window."""
        with self._lock:
            index = self._select(input)
            self._tick()
            self._do(lambda instance: instance.finish(index))
            for ended in self._indexes() if input is None else [index]:
                self._schemas.setdefault(ended, _UNKNOWN_COLUMNS)
            if len(self._schemas) == len(self._query.inputs):
                self._start()
            return self._results(ended=True)

    def snapshot(self) -> bytes:
        """All the run's state. Inputs that have had no rows get their declared columns."""
        with self._lock:
            return self._start().snapshot()

    def restore(self, snapshot: bytes) -> None:
        """Goes on from a snapshot of the same query, in place of the run so far."""
        with self._lock:
            self._instance = Instance(self._query, bytes(memoryview(snapshot)))
            self._waiting.clear()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Stream cannot be copied or pickled: use snapshot and restore")

    @property
    def next_deadline(self) -> datetime | None:
        """When `advance` should be called if no row comes before then."""
        with self._lock:
            deadline = self._instance.next_deadline() if self._instance else _capi.NEVER
        last = (datetime.max.replace(tzinfo=timezone.utc) - EPOCH) // MICROSECOND
        return EPOCH + deadline * MICROSECOND if deadline <= last else None

    @property
    def stats(self) -> Stats:
        with self._lock:
            return self._instance.stats() if self._instance else Stats()

    def _run(self, tables: Mapping[str | None, Any]) -> Any:
        given = {self._query.find_input(name): table for name, table in tables.items()}
        if missing := [self._query.inputs[at] for at in self._indexes() if at not in given]:
            raise UsageError(f"there is no data for the input {', '.join(missing)}")
        # The last one opened, which is the first one given, sets the kind of the results.
        sources = {index: self._open(index, given[index]) for index in reversed(given)}
        instance = self._start()
        if instance.uses_arrival_time:
            message = "the query has no `time` stage, so every row has the time of this run"
            warnings.warn(message, ArrivalTimeWarning, stacklevel=3)
        self._tick()
        slices = {at: _slices(sources[at], instance.columns[at]) for at in self._indexes()}
        while slices:
            index = next(at for at in slices if instance.demand(at) != _capi.WAITING)
            wanted = instance.demand(index) == _capi.WANTED
            if (batch := next(slices[index], None) if wanted else None) is not None:
                instance.push(index, batch)
            else:
                instance.finish(index)
                del slices[index]
            self._report_rejects(instance)
        return self._results(ended=True, depth=4)

    def _indexes(self) -> range:
        return range(len(self._query.inputs))

    def _select(self, name: str | None) -> int:
        return _capi.ALL if name is None else self._query.find_input(name)

    def _micros(self, moment: datetime) -> int:
        if not isinstance(moment, datetime):
            raise TypeError(f"a time is a datetime, not a {type(moment).__name__}")
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=ZoneInfo(self._query.zone))
        return (moment - EPOCH) // MICROSECOND

    def _open(self, index: int, data: Any) -> _tables.Source:
        source = _tables.open_source(data, alone=len(self._query.inputs) == 1)
        self._convert_back = source.convert_back
        self._zones = _tables.zones_of(source.schema) | self._zones
        if self._instance is None and len(source.schema) > 0:
            schema = source.schema
            self._schemas.setdefault(
                index, schema.with_metadata(_UNKNOWN_COLUMNS.metadata) if source.is_rows else schema
            )
        return source

    @staticmethod
    def _push(instance: Instance, index: int, source: _tables.Source) -> None:
        for batch in _slices(source, instance.columns[index]):
            instance.push(index, batch)

    def _push_row(self, index: int, row: _tables.Row) -> bool:
        """The short way for a row of plain values."""
        if (instance := self._instance) is None:
            return False
        if packed := _row.pack(row, instance.columns[index], self._zones, self._query.zone):
            self._convert_back = _tables.to_rows
            self._tick()
            instance.push_row(index, packed[0])
        return packed is not None

    def _tick(self) -> None:
        if not self._manual_clock and (self._instance is None or self._instance.reads_clock):
            now = time.time_ns() // 1000
            self._do(lambda instance: instance.advance_clock(now))

    def _do(self, action: Callable[[Instance], None]) -> None:
        if self._instance is None:
            self._waiting.append(action)
        else:
            action(self._instance)

    def _start(self) -> Instance:
        if self._instance is None:
            # If the columns do not fit the query, the next push may try others.
            given, waiting = self._schemas, self._waiting
            self._schemas, self._waiting = {}, []
            schemas = {index: given.get(index, _UNKNOWN_COLUMNS) for index in self._indexes()}
            self._instance = Instance(self._query, schemas)
            for action in waiting:
                action(self._instance)
        return self._instance

    def _report_rejects(self, instance: Instance) -> None:
        if self._on_reject is not None:
            for reject in instance.rejects():
                self._on_reject(reject)

    def _results(self, *, ended: bool, depth: int = 3) -> Any:
        if instance := self._instance:
            self._report_rejects(instance)
            # A stream warns of the first late row, and at its end of them all.
            if (ended or not self._late_notice) and instance.late_notice() != self._late_notice:
                self._late_notice = instance.late_notice()
                warnings.warn(self._late_notice, LateRowsWarning, stacklevel=depth)
        if self._gives_dict:
            return {name: self._pull(index) for index, name in enumerate(self._outputs)}
        return self._pull(0)

    def _pull(self, output: int) -> Any:
        if self._instance is None:
            return self._convert_back(pa.table({}))
        batches = self._instance.pull(output)
        if not batches and self._convert_back is _tables.to_rows:
            return []
        table = pa.Table.from_batches(batches, self._instance.schemas[output])
        return self._convert_back(_tables.with_zones(table, self._zones))
