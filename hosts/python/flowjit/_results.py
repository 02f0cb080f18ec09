"""Pieces of results, and the table that a user gets of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _pandas
from ._frame import Column, Kind
from ._rows import ROWS
from ._threads import unforked


@dataclass
class Piece:
    """Some of an output's rows."""

    columns: list[Column]
    length: int
    index: Any = None  # pandas' index, or a list of labels.


@unforked
def assemble(pieces: Sequence[Piece], kind: Kind) -> Any:
    """The table that a user gets."""
    pieces = [piece for piece in pieces if piece.length] or pieces[-1:]
    last = pieces[-1]
    columns = []
    for at, column in enumerate(last.columns):
        parts = [column.to(kind)]
        if len(pieces) > 1:
            like = parts[0] if kind.shares_columns_with(column.kind) else None
            parts[:0] = [_same_column(piece, last, at).to(kind, like) for piece in pieces[:-1]]
        columns.append(Column(column.label, kind, kind.concat(parts) if parts[1:] else parts[0]))
    index = None
    if isinstance(kind, _pandas.Pandas) and any(piece.index is not None for piece in pieces):
        like = None if isinstance(last.index, list) else last.index
        indexes = [
            _pandas.index_of([None] * piece.length if piece.index is None else piece.index, like)
            for piece in pieces
        ]
        index = indexes[0].append(indexes[1:]) if indexes[1:] else indexes[0]
    return kind.assemble(columns, sum(piece.length for piece in pieces), index)


def _same_column(piece: Piece, other: Piece, at: int) -> Column:
    """A piece for pandas lacks the columns that are in its index."""
    if [each.label for each in piece.columns] == [each.label for each in other.columns]:
        return piece.columns[at]
    column = other.columns[at]
    found = (each for each in piece.columns if each.label == column.label)
    return next(found, Column(column.label, ROWS, [None] * piece.length))
