"""A Stream's snapshot: the library's, and after it what only Python knows.

That is text, then its length and its CRC-32 as 4 bytes each, then a mark.
"""

import base64
import struct
import zlib
from dataclasses import fields
from typing import Any

import pyarrow as pa

from ._engine import Program
from ._errors import SnapshotError, UsageError
from ._fields import Field
from ._frame import Column
from ._layout import Carrying, InputLayout, Layout
from ._query import Query
from ._results import Piece
from ._rows import ROWS
from ._run import Outbox, Run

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
    }


def _restored_input(saved: dict[str, Any]) -> InputLayout:
    types = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(saved["types"]))).types
    pairs = zip(saved["fields"], types, strict=True)
    restored = [Field(**field, type=kind) for field, kind in pairs]
    return InputLayout(restored, saved["is_open"], saved["label_types"])


def _saved_piece(piece: Piece) -> tuple[Any, ...]:
    columns = [(column.label, column.kind.to_list(column.data)) for column in piece.columns]
    return columns, piece.length, None if piece.index is None else list(piece.index)


def save(run: Run) -> bytes:
    layout, outbox = run.layout, run.outbox
    state = run.instance.snapshot()
    text = outbox.codec.dumps(
        {
            "carrying": layout.carrying.value,
            "zone": layout.zone,
            "inputs": list(map(_saved_input, layout.inputs)),
            "results": {at: list(map(_saved_piece, each)) for at, each in outbox.pieces.items()},
        }
    ).encode()
    if outbox.codec.pickled_class:
        raise UsageError(
            f"a snapshot cannot hold a {outbox.codec.pickled_class}, and the query has held one\n"
            "hint: leave its column out with `select`"
        )
    return state + text + _END.pack(len(text), zlib.crc32(text), _MARK)


def restore(query: Query, snapshot: bytes, outbox: Outbox) -> Run:
    if not snapshot.endswith(_MARK) or len(snapshot) < _END.size:
        # The library's alone: its columns pass through the engine.
        program = Program(query, snapshot)
        layout = Layout([InputLayout([], True, []) for _ in query.inputs], Carrying.NOTHING)
        layout.add_unseen(query, program)
        return Run(layout, program, outbox, snapshot)
    length, checksum, _ = _END.unpack(snapshot[-_END.size :])
    start = len(snapshot) - _END.size - length
    if start < 0 or zlib.crc32(text := snapshot[start : -_END.size]) != checksum:
        raise SnapshotError("the snapshot is damaged: its checksum does not match")
    saved = outbox.codec.loads(text.decode())
    inputs = list(map(_restored_input, saved["inputs"]))
    layout = Layout(inputs, Carrying(saved["carrying"]), saved["zone"])
    state = snapshot[:start]
    run = Run(layout, Program(query, state, layout.zone, layout.categories()), outbox, state)
    for output, pieces in saved["results"].items():
        outbox.pieces[output] = [
            Piece([Column(label, ROWS, values) for label, values in columns], rows, index)
            for columns, rows, index in pieces
        ]
    return run
