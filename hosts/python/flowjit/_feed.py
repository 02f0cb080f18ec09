"""Makes of a frame, or of one dict, what the library takes for an input."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

import pyarrow as pa

from . import _arrow, _capi, _pandas, _row, _tables, _values
from ._convert import to_array
from ._engine import InputColumn, Program
from ._errors import UsageError
from ._extras import Codec
from ._fields import Field, sort_of_type
from ._frame import Column, Frame, Unreadable, pc
from ._layout import EXTRAS, LABEL, Carrying, Layout
from ._threads import unforked

_SURROGATE = re.compile("[\ud800-\udfff]")
INDEX = -1  # Among a row's extras, which go by the numbers of their columns.


class Feeder:
    def __init__(self, layout: Layout, program: Program, index: int, codec: Codec) -> None:
        self._input, self._program, self._codec = layout.inputs[index], program, codec
        self._name = program.input_names[index] or "rows"
        self._columns = program.inputs[index]
        self.fields = self._input.fields
        passed = {
            passage.column
            for output in program.outputs
            for passage in output.passages
            if passage.input == index
        }
        by_route = {
            passage.column
            for output in program.outputs
            for passage in output.passages
            if passage.input == index and passage.route is not None
        }
        self._passed = passed
        # Those of which a value that the engine would change goes among the extras.
        self._kept_exact = by_route if layout.carrying is Carrying.VALUES else set()
        self._used = {column.name for column in self._columns if column.is_used}
        self.index_like: Any = None
        self._pushed_fields: list[tuple[str, Any, bool]] = []  # Those of `_schema`.
        self._schema = pa.schema([])
        in_unions = _columns_in_unions(program, index) if self._kept_exact else set()
        for at, field, column in self._pairs():
            field.passes_as_utc = (
                at in self._kept_exact and at not in in_unions and not column.is_read
            )
        self.may_widen = [each for each in self._pairs() if each[1].may_widen(each[2], program)]

    def _pairs(self) -> list[tuple[int, Field, InputColumn]]:
        return [
            (at, field, column)
            for at, (field, column) in enumerate(zip(self.fields, self._columns, strict=False))
        ]

    @unforked
    def table(self, frame: Frame) -> Any:
        fields, arrays = [], []
        faults: dict[int, str] = {}
        extras: dict[int, dict[int, Any]] = {}  # By row.
        for at, field, column in self._pairs():
            if not column.is_used and at not in self._passed:
                continue
            if (given := _tables.find(frame, field.name, field.nth)) is None:
                if column.is_read or not field.is_nested:
                    raise UsageError(f"the table has no column {field.name}")
                given = Column(field.name, _arrow.ARROW, pa.table({"": pa.nulls(frame.length)}))
            like = field.like
            if not (
                like
                and given.kind.shares_columns_with(like.kind)
                and given.kind.is_like(given.data, like.data)
            ):
                field.like = Column(given.label, given.kind, given.kind.empty(given.data))
            is_exact = self._keep_exact(at, field, column, given, extras)
            if not column.is_used:
                continue
            if column.is_read or at not in self._kept_exact:
                array, parses = to_array(self._name, field, column, given.readable, faults)
            else:
                array, parses = self._passing_array(field, column, given, is_exact), False
            fields.append((field.name, array.type, parses))
            arrays.append(array)
        for name, array in self._carried(frame, extras).items():
            fields.append((name, array.type, False))
            arrays.append(array)
        if faults:
            fields.append((_capi.FAULT, pa.large_string(), False))
            arrays.append(pa.array(map(faults.get, range(frame.length)), pa.large_string()))
        if fields != self._pushed_fields:
            self._pushed_fields = fields
            self._schema = pa.schema(
                pa.field(
                    name, kind, metadata={_capi.WHOLE: ""} | ({_capi.PARSE: ""} if parses else {})
                )
                for name, kind, parses in fields
            )
        if not arrays:
            return _arrow.table_of([], [], frame.length)
        return pa.Table.from_arrays(arrays, schema=self._schema)

    def _carried(self, frame: Frame, extras: dict[int, dict[int, Any]]) -> dict[str, Any]:
        carried, index = {}, frame.index
        if index is not None:
            self.index_like = index[:0].copy(deep=True)
        if EXTRAS not in self._used:
            return {}
        dtypes = self._input.label_types
        levels = _pandas.carried_levels(index, dtypes) if dtypes else None
        for level in range(len(dtypes)):
            carried[f"{LABEL}{level}"] = levels[level] if levels else pa.nulls(frame.length)
        for row, label in enumerate([] if index is None or levels else index.tolist()):
            extras.setdefault(row, {})[INDEX] = label
        texts = {row: self._codec.dumps(values) for row, values in extras.items()}
        carried[EXTRAS] = (
            pa.array(map(texts.get, range(frame.length)), pa.large_string())
            if texts
            else pa.nulls(frame.length, pa.large_string())
        )
        return carried

    def _keep_exact(
        self,
        at: int,
        field: Field,
        column: InputColumn,
        given: Column,
        extras: dict[int, dict[int, Any]],
    ) -> bool:
        """Adds to `extras` what would not come back as it is. Says if that is nothing."""
        if at not in self._kept_exact or field.prints_numbers:
            return True
        is_plain: Callable[[Any], bool] = _never
        if column.is_used and isinstance(values := given.readable, list):
            is_plain = self._plainness(field, column)
        elif column.is_used and self._survives(field, column, values):
            return True
        odd = [
            (row, value)
            for row, value in enumerate(given.kind.to_list(given.data))
            if value is not None and not is_plain(value)
        ]
        for row, value in odd:
            extras.setdefault(row, {})[at] = value
        return not odd

    def _plainness(self, field: Field, column: InputColumn) -> Callable[[Any], bool]:
        if column.sort == "time" and not field.parses:
            is_local_safe = column.is_read or self._program.zone == "UTC"
            if pa.types.is_date(field.type):
                return lambda value: type(value) is date and is_local_safe and self._is_near(value)
            return lambda value: (
                type(value) is datetime
                and _values.zone_name(value.tzinfo) == field.zone
                and (is_local_safe or field.zone is not None)
                and self._is_near(value)
            )
        if column.sort not in _row.PLAIN or field.form == "uuid":
            return _never
        plain = _row.PLAIN[column.sort].plain
        return lambda value: type(value) is plain and _fits_the_engine(value)

    @staticmethod
    def _is_near(moment: date) -> bool:
        return 1680 < moment.year < 2260

    def _survives(self, field: Field, column: InputColumn, array: Any) -> bool:
        """Whether the engine gives all of an array's values back, for a cast to restore."""
        if isinstance(array, Unreadable) or field.parses or field.form == "uuid":
            return False
        kind = _arrow.value_type(array.type)
        if sort_of_type(kind) != column.sort or kind != _arrow.value_type(field.type):
            return column.sort == sort_of_type(kind) == "string"
        if column.is_read or column.sort in ("bool", "float", "string"):
            return True
        is_local = column.sort == "time" and not field.zone and not field.passes_as_utc
        if is_local and self._program.zone != "UTC":
            return False
        unit = "ns" if self._program.counts_nanoseconds else "us"
        held = {"int": pa.int64(), "duration": pa.duration(unit)}
        held |= {"time": pa.timestamp(unit, field.zone), "decimal": pa.decimal128(38, column.scale)}
        try:
            converted = array.cast(held[column.sort])
            extremes = pc.min_max(converted).values() if column.sort == "time" else []
            return all(not each.is_valid or self._is_near(each.as_py()) for each in extremes)
        except _arrow.REFUSALS:
            return False

    def _passing_array(
        self, field: Field, column: InputColumn, given: Column, is_exact: bool
    ) -> Any:
        """Of a column that is only passed on, with null for what the extras have."""
        if isinstance(values := given.readable, list):
            is_plain = self._plainness(field, column)
            plain = [value if is_exact or is_plain(value) else None for value in values]
            return to_array(self._name, field, column, plain, {})[0]
        if isinstance(values, Unreadable) or not is_exact or values.null_count == len(values):
            return pa.nulls(len(given.data))
        if column.sort == "time" and not field.zone and field.passes_as_utc:
            unit = "ns" if self._program.counts_nanoseconds else "us"
            return values.cast(pa.timestamp(unit)).cast(pa.timestamp(unit, "UTC"))
        return values

    def takers(self) -> tuple[_row.Taker | None, ...] | None:
        """For the short way with one dict. A value that may widen a type takes the long way."""
        if self._input.awaits_columns:
            return None
        takers: list[_row.Taker | None] = []
        for at, field, column in self._pairs():
            if not column.is_used and at not in self._kept_exact:
                takers.append(None)
                continue
            taker = _row.NOTHING
            if column.is_used and not (field.is_assumed or field.awaits_value(column)):
                taker = self._taker(field, column, at in self._kept_exact)
            # A name that the row lacks may be a nested field's, or a key that is not text.
            takers.append(taker._replace(name=field.name, may_be_absent=field.name.isidentifier()))
        return *takers, *[None] * (len(self._columns) - len(takers))

    def _taker(self, field: Field, column: InputColumn, is_exact: bool) -> _row.Taker:
        if column.sort == "time":
            is_utc = self._program.zone == "UTC"
            is_restored = pa.types.is_timestamp(field.type) and not field.parses
            is_restored &= column.is_read or (is_utc and not self._program.counts_nanoseconds)
            return _row.time_taker(
                is_utc=is_utc,
                takes=({field.zone} if is_restored else set()).__contains__ if is_exact else None,
                takes_text=not is_exact,
            )
        if column.is_read and field.may_lose_digits(column):
            return _row.SHORT_INT
        if field.may_get_finer(column, self._program):
            return _row.COARSE.get(column.sort, _row.NOTHING)
        if field.prints_numbers:
            return _row.PRINTED
        if column.sort == "float" and not is_exact and not field.may_be_respelled(column):
            return _row.NUMBER
        if field.form == "uuid" and is_exact:
            return _row.NOTHING
        return _row.PLAIN.get(column.sort, _row.NOTHING)


def _columns_in_unions(program: Program, index: int) -> set[int]:
    passages = [(at, each) for at, output in enumerate(program.outputs) for each in output.passages]
    places = Counter((at, each.position) for at, each in passages)
    return {
        each.column
        for at, each in passages
        if each.input == index and places[at, each.position] > 1
    }


def _fits_the_engine(plain: Any) -> bool:
    if isinstance(plain, str):
        return not _SURROGATE.search(plain)
    return isinstance(plain, float) or -(2**63) <= plain < 2**63


def _never(_: Any) -> bool:
    return False
