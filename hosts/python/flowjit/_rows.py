"""Rows as dicts. A column is a list, with None for whatever stands for null."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from typing import Any

from . import _nested, _values
from ._frame import Column, Frame, Kind

Row = Mapping[Any, Any]


class Rows(Kind):
    def readable(self, data: Any) -> Any:
        return data

    def from_arrow(self, array: Any, like: Any = None) -> Any:
        return _nested.to_python(array)

    def to_list(self, data: Any) -> list[Any]:
        return list(data)

    def from_list(self, values: list[Any], like: Any = None) -> Any:
        return values

    def head(self, data: Any, length: int) -> Any:
        return data[:length]

    def empty(self, data: Any) -> Any:
        return []

    def take(self, data: Any, rows: Any) -> Any:
        return [None if row is None else data[row] for row in rows.to_pylist()]

    def concat(self, parts: Sequence[Any]) -> Any:
        return list(chain.from_iterable(parts))

    def assemble(self, columns: Sequence[Column], length: int, index: Any) -> Any:
        if not columns:
            return [{} for _ in range(length)]
        labels = [column.label for column in columns]
        rows = zip(*(column.data for column in columns), strict=True)
        return [dict(zip(labels, row, strict=True)) for row in rows]


ROWS = Rows()


def column_of(rows: Sequence[Any], label: Hashable) -> list[Any]:
    return _values.without_missing([row.get(label) for row in rows])


def open_rows(rows: Sequence[Row]) -> Frame:
    labels = list(dict.fromkeys(chain.from_iterable(rows)))
    return Frame(ROWS, labels, lambda at: column_of(rows, labels[at]), len(rows))
