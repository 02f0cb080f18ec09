"""Polars' frames. A column is a Series."""

import sys
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from . import _arrow
from ._errors import UsageError
from ._frame import Column, Frame, Kind, Unreadable

# The commonest types, which mean in Arrow just what they do here.
_PLAIN = {"Float64", "Int64", "String", "Datetime"}


def _polars() -> Any:
    return sys.modules["polars"]


def _refusals() -> tuple[type[Exception], ...]:
    return (_polars().exceptions.PolarsError, *_arrow.REFUSALS)


def _is_wide(dtype: Any) -> bool:
    return "Int128" in str(dtype)


def _export(series: Any) -> Any:
    return pa.RecordBatchReader.from_stream(series.to_frame()).read_all()


class Polars(Kind):
    def readable(self, data: Any) -> Any:
        if type(data.dtype).__name__ in _PLAIN:
            return _export(data).column(0)
        if data.dtype == _polars().Object or (_is_wide(data.dtype) and data.dtype.is_nested()):
            return self.to_list(data)
        try:
            # Arrow has no 128-bit integers, so they are decimals, as DuckDB's are.
            table = _export(data.cast(_polars().Decimal(38, 0)) if _is_wide(data.dtype) else data)
        except _refusals() as error:
            reason = "an integer has more than 38 digits" if _is_wide(data.dtype) else error
            raise Unreadable(reason) from None
        array = _arrow.ARROW.readable(table)
        if isinstance(data.dtype, _polars().Enum):
            return _arrow.as_ordered(array)
        return array

    def to_arrow(self, data: Any) -> Any:
        if data.dtype == _polars().Object or _is_wide(data.dtype):
            return None
        return _arrow.chunked(data.to_arrow())

    def from_arrow(self, array: Any, like: Any = None) -> Any:
        if like is not None and pa.types.is_dictionary(array.type):
            array = _arrow.decoded(array)
        try:
            first, *rest = map(_polars().Series, array.chunks or [array])
            series = _polars().concat([first, *rest], rechunk=False) if rest else first
        except _refusals():
            if not pa.types.is_timestamp(array.type) or array.type.tz in (None, "UTC"):
                return self.from_list(array.to_pylist())
            # Polars has no zones such as +05:30.
            return self.from_arrow(array.cast(pa.timestamp(array.type.unit, "UTC")))
        if like is None or like.dtype == series.dtype:
            return series
        try:
            if like.dtype.is_numeric() == series.dtype.is_numeric():
                typed = series.cast(like.dtype)
                return typed if typed.cast(series.dtype).equals(series) else series
        except _refusals():
            pass
        return series

    def to_list(self, data: Any) -> list[Any]:
        # Python's own times would lose nanoseconds.
        if "time_unit='ns'" in str(data.dtype) and not _is_wide(data.dtype):
            return list(data.to_arrow().to_pylist())
        return list(data.to_list())

    def from_list(self, values: list[Any], like: Any = None) -> Any:
        if like is not None and "time_unit='ns'" in str(like.dtype):
            return self.from_arrow(_arrow.ARROW.from_list(values, _export(like)).column(0), like)
        for dtype in [None] if like is None else [like.dtype, None]:
            try:
                return _polars().Series(values=values, dtype=dtype)
            except _refusals():
                continue
        return _polars().Series(values=values, dtype=_polars().Object)

    def head(self, data: Any, length: int) -> Any:
        return data if length == len(data) else data.head(length)

    def empty(self, data: Any) -> Any:
        return data.clear()

    def is_like(self, data: Any, like: Any) -> bool:
        dtype = data.dtype
        return type(dtype).__name__ in _PLAIN and bool(dtype == like.dtype)

    def prepare_rows(self, rows: Any, length: int) -> Any:
        return rows.cast(pa.uint32(), safe=False) if length < 2**32 else rows

    def take(self, data: Any, rows: Any) -> Any:
        return data[self.from_arrow(_arrow.chunked(self.prepare_rows(rows, len(data))))]

    def take_all(self, columns: Sequence[Any], rows: Any) -> list[Any]:
        frame = _polars().DataFrame({str(at): data for at, data in enumerate(columns)})
        return list(self.take(frame, rows).get_columns())

    def concat(self, parts: Sequence[Any]) -> Any:
        try:
            frames = [part.to_frame("x") for part in parts]
            return _polars().concat(frames, how="vertical_relaxed").to_series()
        except _refusals():
            return self.from_list([value for part in parts for value in self.to_list(part)])

    def assemble(self, columns: Sequence[Column], length: int, index: Any) -> Any:
        by_name = {str(column.label): column.data for column in columns}
        if len(by_name) < len(columns):
            raise UsageError("two columns of the results have one name, which Polars refuses")
        named = [data if data.name == name else data.alias(name) for name, data in by_name.items()]
        return named[0].to_frame().hstack(named[1:]) if named else _polars().DataFrame()


POLARS = Polars()


def open_frame(frame: Any) -> Frame:
    return Frame(POLARS, frame.columns, frame.clone().to_series, frame.height)
