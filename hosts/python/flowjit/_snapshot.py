"""A Stream's snapshot: the library's, and after it what only Python knows.

That is text, then its length and its CRC-32 as 4 bytes each, then a mark.
"""

import base64
import re
import struct
import zlib
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import pyarrow as pa

from . import _capi, _upgrade
from ._engine import Instance
from ._errors import QueryError, SnapshotError, UsageError
from ._fields import Field
from ._frame import Column
from ._layout import Carrying, InputLayout, Layout
from ._query import Query
from ._results import Piece
from ._rows import ROWS
from ._run import Outbox, Run
from ._wiring import Wiring

_END = struct.Struct("<II8s")
_MARK = b"FLOWPY01"
_SAVED = [each.name for each in fields(Field) if each.name not in ("type", "like")]


def _saved_input(input: InputLayout) -> dict[str, Any]:
    types = pa.schema([("", field.type) for field in input.fields])
    return {
        "types": base64.b64encode(types.serialize()).decode(),
        "fields": [{name: getattr(field, name) for name in _SAVED} for field in input.fields],
        "is_open": input.is_open,
        "label_types": input.label_types,
        "awaits_columns": input.awaits_columns,
    }


def _restored_input(saved: dict[str, Any]) -> InputLayout:
    types = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(saved["types"]))).types
    pairs = zip(saved["fields"], types, strict=True)
    restored = [Field(**field, type=kind) for field, kind in pairs]
    return InputLayout(restored, saved["is_open"], saved["label_types"], saved["awaits_columns"])


def _saved_piece(piece: Piece) -> tuple[Any, ...]:
    columns = [(column.label, column.kind.to_list(column.data)) for column in piece.columns]
    return columns, piece.length, None if piece.index is None else list(piece.index)


def _labels(run: Run, output: int) -> list[Any]:
    return [slot.label for slot in run.shapes[output].slots]


def save(run: Run) -> bytes:
    layout, outbox = run.layout, run.outbox
    state = run.instance.snapshot()
    text = outbox.codec.dumps(
        {
            "carrying": layout.carrying.value,
            "zone": layout.zone,
            "inputs": list(map(_saved_input, layout.inputs)),
            "names": run.program.input_names,
            "results": {
                outbox.names[at]: (_labels(run, at), list(map(_saved_piece, pieces)))
                for at, pieces in outbox.pieces.items()
            },
        }
    ).encode()
    if outbox.codec.pickled_class:
        raise UsageError(
            f"a snapshot cannot hold a {outbox.codec.pickled_class}, and the query has held one\n"
            "hint: leave its column out with `select`"
        )
    return state + text + _END.pack(len(text), zlib.crc32(text), _MARK)


def _split(snapshot: bytes, outbox: Outbox) -> tuple[bytes, dict[str, Any] | None]:
    """Python's part is None in a snapshot that is the library's alone."""
    if not snapshot.endswith(_MARK) or len(snapshot) < _END.size:
        return snapshot, None
    length, checksum, _ = _END.unpack(snapshot[-_END.size :])
    start = len(snapshot) - _END.size - length
    if start < 0 or zlib.crc32(text := snapshot[start : -_END.size]) != checksum:
        raise SnapshotError("the snapshot is damaged: its checksum does not match")
    return snapshot[:start], outbox.codec.loads(text.decode())


def restore(
    query: Query, snapshot: bytes, outbox: Outbox, *, upgrade: bool, discard: Sequence[int]
) -> tuple[Run, list[str]]:
    """The run, and the lines of the report."""
    state, saved = _split(snapshot, outbox)
    try:
        if saved is None:
            layout, names = _upgrade.layout_in(query, state)
        else:
            inputs, names = list(map(_restored_input, saved["inputs"])), saved["names"]
            layout = Layout(inputs, Carrying(saved["carrying"]), saved["zone"])
        notes = _upgrade.fit(query, layout, names)
    except QueryError as error:
        if upgrade:
            raise
        raise _hopeless(f"its columns do not fit the query\n{error}") from None
    results = saved["results"] if saved else {}
    if lost := [name for name in results if name not in outbox.names]:
        reason = (
            f"it holds results of {lost[0] or 'the main output'} that have not been returned\n"
            "hint: restore it with the query that it was taken with, take those, and take another"
        )
        raise SnapshotError(reason) if upgrade else _hopeless(reason)

    instance = Instance(layout.compile(query))
    try:
        report = instance.restore(state, upgrade=upgrade, discard=discard)
    except SnapshotError as error:
        raise SnapshotError(_with_one_list(str(error), discard)) from None
    for name, input in zip(query.inputs, layout.inputs, strict=True):
        input.awaits_columns |= f"reads the table {name} from its start" in report
    run = Run(Wiring.of(layout, instance.program, outbox.codec), instance, outbox)
    for name, (labels, pieces) in results.items():
        output = outbox.names.index(name)
        outbox.pieces[output] = [_restored_piece(each, labels, run, output) for each in pieces]
    return run, [line for line in report if f"`{_capi.CARRIED}" not in line] + notes


def _hopeless(reason: str) -> SnapshotError:
    return SnapshotError(
        f"the snapshot was taken with a different query\nupgrade=True would not work: {reason}"
    )


def _with_one_list(message: str, discard: Sequence[int]) -> str:
    """The library's `discard=[3] discard=[5]` is `discard=[3, 5]`, with those already given."""

    def joined(found: re.Match[str]) -> str:
        stages = {*map(int, discard), *map(int, re.findall(r"\d+", found[0]))}
        return f"discard={sorted(stages)}"

    return re.sub(r"discard=\[\d+\]( discard=\[\d+\])*$", joined, message)


def _restored_piece(saved: tuple[Any, ...], labels: list[Any], run: Run, output: int) -> Piece:
    """`labels` are those that the output had, of which the piece lacks any in its index."""
    columns, rows, index = saved
    if (now := _labels(run, output)) != labels:
        had = dict(columns)
        columns = [
            (label, had.get(label, [None] * rows))
            for label in now
            if label in had or label not in labels
        ]
    return Piece([Column(label, ROWS, values) for label, values in columns], rows, index)
