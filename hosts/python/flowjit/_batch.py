"""Runs a query on tables from start to end."""

import time
import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any

from . import _capi, _choose, _tables, _threads, _wiring
from ._engine import Instance
from ._errors import ArrivalTimeWarning, DataError, UsageError
from ._frame import Frame
from ._layout import Carrying
from ._query import Query
from ._run import TURN_ROWS, Outbox, Run, slices
from ._wiring import Wiring

# Results come in batches of this size, unless their number is known.
_BATCH_ROWS = 520_000
_SMALL_BATCH_ROWS = 8192  # The library's own.


def tables_by_input(query: Query, data: Any) -> dict[int, Any]:
    if isinstance(data, Mapping) and not all(map(_tables.is_table, data.values())):
        raise TypeError("a dict must hold a table for each input; for columns, use pyarrow.table")
    return by_input(query, data)


def by_input(query: Query, data: Any) -> dict[int, Any]:
    """In the order given."""
    if not isinstance(data, Mapping):
        return {query.find_input(None): data}
    given = {query.find_input(name): table for name, table in data.items()}
    if missing := [name for at, name in enumerate(query.inputs) if at not in given]:
        raise UsageError(f"there is no data for the input {', '.join(missing)}")
    return given


class BatchRun:
    def __init__(
        self,
        query: Query,
        tables: dict[int, Any],
        outbox: Outbox,
        *,
        needs_rows: bool,
        threads: int | None,
    ) -> None:
        if threads is not None and (not isinstance(threads, int) or threads < 1):
            raise UsageError(f"threads is 1 or more, or None for all cores, not {threads!r}")
        if query.calls_python:
            threads = threads or 1  # They would only take turns with the GIL.
        self.frames: dict[int, Frame] = {}
        self._rest: dict[int, Iterator[Frame]] = {}
        leader = next(iter(tables))
        # Of DuckDB's relations only one can be read in parts, while nothing else uses DuckDB.
        for index, table in reversed(tables.items()):
            is_exposed = index != leader or outbox.on_reject is not None
            if needs_rows or (is_exposed and _tables.is_relation(table)):
                self.frames[index] = _tables.open_whole(table)
                continue
            self.frames[index], rest = _tables.open_in_parts(table)
            self._rest |= {} if rest is None else {index: rest}
        outbox.kind = self.frames[leader].kind

        frames = [self.frames[index] for index in range(len(tables))]
        self._key = query, needs_rows, not self._rest, *map(_wiring.names_of, frames)
        wiring = _wiring.spare.take(self._key)
        if wiring is None or not wiring.suits(frames):
            samples = [[frame] for frame in frames]
            layout = _choose.choose(
                query, samples, is_whole=not self._rest, is_live=False, needs_rows=needs_rows
            )
            wiring = Wiring.of(layout, layout.compile(query), outbox.codec)
            wiring.note_types(frames)
        self._wiring = wiring
        settings = self._settings(threads)
        outbox.uses_threads = bool(settings) and threads != 1
        self.run = Run(wiring, Instance(wiring.program, settings), outbox, is_new=True)
        if self.run.program.uses_arrival_time:
            message = "the query has no `time` stage, so every row has the time of this run"
            warnings.warn(message, ArrivalTimeWarning, stacklevel=3)

    def __enter__(self) -> "BatchRun":
        return self

    def __exit__(self, *_: object) -> None:
        if self._wiring.layout.follows_from_types and not self._rest:
            _wiring.spare.keep(self._key, self._wiring)

    def _settings(self, threads: int | None) -> dict[int, int]:
        lengths = [frame.length for frame in self.frames.values()]
        if not self._rest and max(lengths) <= _SMALL_BATCH_ROWS:
            return {}
        return {
            _capi.BATCH_ROWS: 0 if self._rest else self._batch_rows(max(lengths)),
            _capi.THREADS: threads or 0,
            _capi.EXPECTED_ROWS: sum(lengths),
        }

    def _batch_rows(self, rows: int) -> int:
        """A result for each row then makes one array, which no library has to put together."""
        layout, program = self._wiring.layout, self._wiring.program
        routes = [route for output in program.outputs for route in output.routes]
        only_count = len(routes) > 0 and all(
            route.carried is None and not route.is_joined for route in routes
        )
        return rows if only_count and layout.carrying is Carrying.NUMBER else _BATCH_ROWS

    def at_hand(self) -> dict[int, tuple[Frame, int]]:
        return {} if self._rest else {index: (frame, 0) for index, frame in self.frames.items()}

    def to_the_end(self) -> None:
        run, instance = self.run, self.run.instance
        if run.program.reads_clock:
            instance.advance_clock(time.time_ns() // 1000 * 1000)
        batches = {index: self._batches(index) for index in sorted(self.frames)}
        while batches:
            index = next(at for at in batches if instance.demand(at) != _capi.WAITING)
            if (batch := next(batches[index], None)) is not None:
                self._call(partial(instance.push, index, batch))
            else:
                del batches[index]
                self._call(partial(instance.finish, index))
            run.report_rejects()
        run.warn(ended=True, stacklevel=3)

    def _call(self, call: Any) -> None:
        try:
            _threads.interruptibly(call) if self.run.program.is_slow_to_compile else call()
        except DataError as error:
            cause = self.run.program.query.cause_of(str(error))
            if error.row is None or self.run.outbox.on_reject is not None:
                raise error from cause
            hint = "hint: on_reject=FUNCTION takes such rows, and the run goes on"
            raise DataError(f"{error}\n{hint}", error.row) from cause

    def _batches(self, index: int) -> Iterator[Any]:
        first = 0
        for frame in chain([self.frames[index]], self._rest.get(index, ())):
            table = self.run.feeders[index].table(frame)
            for batch in slices(table, rows=TURN_ROWS) if len(self.frames) > 1 else slices(table):
                if self.run.instance.demand(index) == _capi.SATISFIED:
                    break
                yield batch
            if self._rest:
                self.run.collect({index: (frame, first)})
            if self.run.instance.demand(index) == _capi.SATISFIED:
                return
            first += frame.length
