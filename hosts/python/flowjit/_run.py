"""One run of a query: frames go in, and pieces of results come out."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa

from . import _capi, _results, _row, _rows
from ._capi import RowRefused, decode
from ._engine import Instance, Reject
from ._errors import LateRowsWarning, LocalTimeWarning, UsageError
from ._extras import Codec
from ._frame import Column, Frame, Kind
from ._layout import Layout
from ._query import Query
from ._render import Renderer
from ._results import Piece
from ._rows import ROWS
from ._wiring import Wiring

# Rows pushed at a time. Between slices Ctrl-C works, and several inputs take turns.
_SLICE_ROWS = 1 << 18
TURN_ROWS = 1 << 15  # Rows that wait for another input's should stay in the CPU's cache.


def settings_for(
    *, engine: str, batch: bool, keeps_rejects: bool, memory_limit: float, is_live: bool = False
) -> dict[int, int]:
    if engine not in ("jit", "interpreter"):
        raise UsageError(f"the engine is 'jit' or 'interpreter', not {engine!r}")
    return {
        _capi.INTERPRET: engine == "interpreter",
        _capi.SORT_INPUTS: batch,
        _capi.KEEP_REJECTS: keeps_rejects,
        _capi.MEMORY_LIMIT: int(memory_limit),
        _capi.SURVIVE_BAD_ROWS: is_live and not keeps_rejects,
        _capi.FIXED_QUERY: not is_live,
    }


def slices(table: Any, begin: int = 0, rows: int = _SLICE_ROWS) -> Iterator[Any]:
    for batch in table.to_batches():
        for start in range(max(begin, 0), batch.num_rows, rows):
            count = min(rows, batch.num_rows - start)
            yield batch if count == batch.num_rows else batch.slice(start, count)
        begin -= batch.num_rows


@dataclass
class Outbox:
    """What a user has yet to be given."""

    outputs: str | Sequence[str]
    on_reject: Callable[[Reject], object] | None
    kind: Kind = ROWS
    codec: Codec = field(default_factory=Codec)
    pieces: dict[int, list[Piece]] = field(default_factory=dict)  # By output.
    notices: list[bytes] = field(default_factory=lambda: [b"", b""])
    uses_threads: bool = False
    old_news: int = 0  # The bits of `flowjit_news` that a warning has told of.

    @property
    def names(self) -> list[str]:
        return [self.outputs] if isinstance(self.outputs, str) else list(self.outputs)

    def by_name(self, table_of: Callable[[int], Any]) -> Any:
        if isinstance(self.outputs, str):
            return table_of(0)
        return {name: table_of(index) for index, name in enumerate(self.outputs)}


class Run:
    def __init__(
        self, wiring: Wiring, instance: Instance, outbox: Outbox, *, is_new: bool = False
    ) -> None:
        self.instance, self.outbox = instance, outbox
        self.rows_pushed = [0] * len(wiring.feeders) if is_new else instance.rows_pushed()
        self.refusals: list[RowRefused] = []
        self._take(wiring)

    def move_to(self, query: Query, layout: Layout) -> None:
        """Takes wider types. If the state does not fit them, it raises SnapshotError."""
        self.collect({})
        self.instance.widen(layout.compile(query))
        self.layout, self.program = layout, self.instance.program
        self.describe()

    def describe(self) -> None:
        wiring = Wiring.of(self.layout, self.program, self.outbox.codec)
        for feeder, earlier in zip(wiring.feeders, self.feeders, strict=False):
            feeder.index_like = earlier.index_like
        self._take(wiring)

    def _take(self, wiring: Wiring) -> None:
        self.layout, self.program = wiring.layout, wiring.program
        self.feeders, self.shapes = wiring.feeders, wiring.shapes
        self.row_pushers: list[Any] | None = None  # By input, once a dict has come.

    def attempt(self, call: Callable[..., object], *arguments: object) -> bool:
        """False, with the reason in `refusals`, if a bad row cut the call short."""
        try:
            call(*arguments)
        except RowRefused as refusal:
            self.refusals.append(refusal.with_traceback(None))
            self.rows_pushed = self.instance.rows_pushed()
            return False
        except BaseException:
            self.rows_pushed = self.instance.rows_pushed()
            raise
        return True

    def push(self, index: int, table: Any, *, stops: bool) -> None:
        """Unless it `stops`, it goes on after a bad row."""
        first = self.rows_pushed[index]
        while True:
            for batch in slices(table, self.rows_pushed[index] - first):
                if not self.attempt(self.instance.push, index, batch):
                    break
                self.rows_pushed[index] += batch.num_rows
            else:
                return
            if stops:
                return

    def renderer(
        self, output: int, batches: list[Any], frames: Mapping[int, tuple[Frame, int]]
    ) -> Renderer:
        shape, outbox = self.shapes[output], self.outbox
        table = pa.Table.from_batches(batches, shape.output.schema)
        return Renderer(
            shape,
            table,
            outbox.kind,
            frames,
            self.feeders,
            outbox.codec,
            uses_threads=outbox.uses_threads,
        )

    def collect(self, frames: Mapping[int, tuple[Frame, int]]) -> None:
        """Takes the library's results, while the frames that they may refer to are at hand."""
        for output in range(len(self.shapes)):
            if batches := self.instance.pull(output):
                piece = self.renderer(output, batches, frames).piece()
                self.outbox.pieces.setdefault(output, []).append(piece)

    def make_row_pushers(self) -> list[Any]:
        """Each is None, or takes a dict and the clock as `push` in native/rows.cpp does."""
        shapes = tuple(shape.givers() for shape in self.shapes)
        self.row_pushers = [
            None
            if _row.push is None
            or self.program.query.calls_python
            or (takers := feeder.takers()) is None
            else partial(_row.push, self.instance.address, index, takers, shapes)
            for index, feeder in enumerate(self.feeders)
        ]
        return self.row_pushers

    def collect_row(self, outputs: Sequence[Any], index: int, row: _rows.Row, number: int) -> None:
        """Takes what a row pusher gave."""
        for output, results in enumerate(outputs):
            if isinstance(results, tuple):
                addresses = (_capi.capsule_pointer(each, b"arrow_array") for each in results)
                batches = [self.instance.batch_at(output, address) for address in addresses]
                frames = {index: (_rows.open_rows([row]), number)}
                piece = self.renderer(output, batches, frames).piece()
            elif results:
                lists = {label: [each[label] for each in results] for label in results[0]}
                piece = Piece([Column(label, ROWS, lists[label]) for label in lists], len(results))
            else:
                continue
            self.outbox.pieces.setdefault(output, []).append(piece)

    def report_rejects(self) -> None:
        if self.outbox.on_reject is not None:
            for reject in self.instance.rejects():
                self.outbox.on_reject(reject)

    def warn(self, *, ended: bool, stacklevel: int) -> None:
        """A stream warns of the first such row, and at its end of them all."""
        told = self.outbox.notices
        if (notices := self.instance.notices()) == (b"", b""):
            return
        for at, category in enumerate((LateRowsWarning, LocalTimeWarning)):
            if notices[at] != told[at] and (ended or not told[at]):
                told[at] = notices[at]
                self.outbox.old_news |= (_capi.HAS_LATE_NOTICE, _capi.HAS_TIME_NOTICE)[at]
                warnings.warn(decode(told[at]), category, stacklevel=stacklevel + 1)

    def results(self) -> Any:
        outbox = self.outbox
        if outbox.kind is ROWS and not outbox.pieces and type(outbox.outputs) is str:
            return []
        tables = outbox.by_name(self._table)
        outbox.pieces.clear()
        return tables

    def _table(self, output: int) -> Any:
        if not (pieces := self.outbox.pieces.get(output)):
            if self.outbox.kind is ROWS:
                return []
            pieces = [self.renderer(output, [], {}).piece()]
        return _results.assemble(pieces, self.outbox.kind)
