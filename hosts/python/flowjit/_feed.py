"""Makes of a frame, or of one dict, what the library takes for an input."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

from . import _arrow, _capi, _fields, _row, _tables, _values
from ._engine import InputColumn, Program
from ._errors import UsageError
from ._extras import Codec
from ._fields import Field, is_null_word, sort_of_type
from ._frame import Column, Frame, Unreadable, pc
from ._layout import EXTRAS, LABEL, Carrying, Layout, label_type_of, spelled
from ._threads import unforked
from ._values import LARGEST_EXACT_FLOAT, NUMBERS, sort_of

INDEX = -1  # Among a row's extras, which go by the numbers of their columns.

_PLAIN: dict[str, tuple[type, Any]] = {
    "bool": (bool, pa.bool_()),
    "int": (int, pa.int64()),
    "float": (float, pa.float64()),
    "string": (str, pa.large_string()),
    "duration": (timedelta, pa.duration("us")),
}
_SHOWN_CHARACTERS = 80


class _Misfit(Exception):
    pass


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
        self._learns_types = layout.carrying is Carrying.NOTHING
        # Those of which a value that the engine would change goes among the extras.
        self._kept_exact = by_route if layout.carrying is Carrying.VALUES else set()
        self._used = {column.name for column in self._columns if column.is_used}
        self.index_like: Any = None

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
                array, parses = self._array(field, column, given.readable, faults)
            else:
                array, parses = self._passing_array(field, column, given, is_exact), False
            fields.append(
                pa.field(field.name, array.type, metadata={_capi.PARSE: ""} if parses else None)
            )
            arrays.append(array)
        for name, array in self._carried(frame, extras).items():
            fields.append(pa.field(name, array.type))
            arrays.append(array)
        if faults:
            fields.append(pa.field(_capi.FAULT, pa.large_string()))
            arrays.append(pa.array(map(faults.get, range(frame.length)), pa.large_string()))
        return _arrow.table_of(fields, arrays, frame.length)

    def _carried(self, frame: Frame, extras: dict[int, dict[int, Any]]) -> dict[str, Any]:
        carried, index = {}, frame.index
        if index is not None:
            self.index_like = index[:0].copy(deep=True)
        if EXTRAS not in self._used:
            return {}
        is_counted = LABEL in self._used and label_type_of(index) == self._input.label_type
        if is_counted:
            carried[LABEL] = pa.array(index.asi8 if index.dtype.kind in "mM" else index.to_numpy())
        elif LABEL in self._used:
            carried[LABEL] = pa.nulls(frame.length)
        for row, label in enumerate([] if index is None or is_counted else index.tolist()):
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
        if at not in self._kept_exact:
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
        packer = _PACKERS.get(column.sort)
        if packer is None or field.form == "uuid":
            return _never
        return lambda value: packer(value, []) is not None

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
        if column.sort == "time" and not field.zone and self._program.zone != "UTC":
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
            return self._array(field, column, plain, {})[0]
        if isinstance(values, Unreadable) or not is_exact or values.null_count == len(values):
            return pa.nulls(len(given.data))
        return values

    def _array(
        self, field: Field, column: InputColumn, values: Any, faults: dict[int, str]
    ) -> tuple[Any, bool]:
        """The array, and whether it is text to parse."""
        if isinstance(values, Unreadable):
            raise UsageError(f"column {field.name} cannot be read: {values}")
        if not isinstance(values, list):
            self._check_order(field, column, values)
            if _library_converts(field, column, values):
                return values, field.parses or field.is_declared
            values = _values.without_missing(values.to_pylist())
        if (array := _plain_array(field, column, values)) is not None:
            return array, field.parses or field.is_declared
        texts = []
        for row, value in enumerate(values):
            try:
                texts.append(None if value is None else _text_for(field, column, value).encode())
            except (_Misfit, ValueError):
                texts.append(None)
                faults.setdefault(row, self._explain(field, column, value))
        return pa.array(texts, pa.large_string()), True

    @staticmethod
    def _check_order(field: Field, column: InputColumn, array: Any) -> None:
        if not (column.is_ordered and pa.types.is_dictionary(array.type) and array.type.ordered):
            return
        given = _fields.categories_of(array) or []
        places = {value: place for place, value in enumerate(field.categories or sorted(given))}
        order = [places[value] for value in given if value in places]
        if order != sorted(order):
            raise UsageError(f"the categories of {field.name} are not in the order that they were")

    def _explain(self, field: Field, column: InputColumn, value: Any) -> str:
        shown = ascii(value) if isinstance(value, str) and not value.isprintable() else repr(value)
        shown = shown if len(shown) <= _SHOWN_CHARACTERS else shown[:_SHOWN_CHARACTERS] + "..."
        message = f"column {field.name}: {shown} does not fit {column.type_name}"
        sort = sort_of(type(value))
        if sort in ("object", "other") or sort == column.sort not in NUMBERS:
            return message
        if sort in NUMBERS and column.sort in NUMBERS:
            sort = "decimal(9)" if sort == "int" and abs(value) < 10**29 else "float"
        elif not field.is_blank or sort == "uuid":
            sort = "string"
        elif sort in NUMBERS and not (sort == "int" and column.is_key):
            sort = "float"
        return f"{message}; `input {self._name}({spelled(field.name)}: {sort})` would accept it"

    def packers(self, *, is_sampling: bool) -> list[tuple[str, _row.Packer | None]]:
        """For the short way with one dict. While the sample lasts, a new type takes the long way."""
        packers: list[tuple[str, _row.Packer | None]] = []
        for at, field, column in self._pairs():
            packer: _row.Packer | None
            if not column.is_used:
                packer = _row.pack_nothing if at in self._kept_exact else None
            elif field.is_blank and (
                self._learns_types or (is_sampling and column.is_read and not field.is_declared)
            ):
                packer = _row.pack_nothing
            else:
                packer = self._packer(field, column, at in self._kept_exact, is_sampling)
            packers.append((field.name, packer))
        return packers + [(column.name, None) for column in self._columns[len(packers) :]]

    def _packer(
        self, field: Field, column: InputColumn, is_exact: bool, is_sampling: bool
    ) -> _row.Packer:
        if column.sort == "time":
            is_utc = self._program.zone == "UTC"
            is_restored = pa.types.is_timestamp(field.type) and not field.parses
            is_restored &= column.is_read or (is_utc and not self._program.counts_nanoseconds)
            return _row.time_packer(
                is_utc=is_utc,
                takes=(lambda zone: is_restored and zone == field.zone) if is_exact else None,
                takes_text=not is_exact,
            )
        if (
            column.is_timely
            and column.sort != "float"
            and not self._program.counts_nanoseconds
            and is_sampling
        ):
            return _row.pack_coarse_epoch if column.sort == "int" else _row.pack_nothing
        if column.sort == "float" and not is_exact:
            return _row.pack_number
        if field.form == "uuid" and is_exact:
            return _row.pack_nothing
        return _PACKERS.get(column.sort, _row.pack_nothing)


_PACKERS = {
    "bool": _row.pack_bool,
    "int": _row.pack_int,
    "float": _row.pack_float,
    "string": _row.pack_text,
}


def _never(_: Any) -> bool:
    return False


def _library_converts(field: Field, column: InputColumn, array: Any) -> bool:
    """Whether it can have the array, as it keeps each value's meaning or refuses the row."""
    sort = sort_of_type(array.type)
    if sort in (column.sort, "null", "other") or field.is_declared:
        return True
    if sort == "string":
        return field.parses or column.sort == "time"
    if (sort, column.sort) == ("int", "float"):
        extremes = pc.min_max(_arrow.decoded(array)).values()
        return all(abs(each.as_py() or 0) <= LARGEST_EXACT_FLOAT for each in extremes)
    return sort in NUMBERS and column.sort in NUMBERS


def _plain_array(field: Field, column: InputColumn, values: list[Any]) -> Any:
    """For values that pyarrow converts as they are meant. Otherwise None."""
    kinds = _values.types_of(values)
    plain, kind = _PLAIN.get(column.sort, (None, None))
    if not kinds:
        return pa.nulls(len(values))
    if kinds == {str} and (field.parses or field.is_declared or column.sort == "time"):
        kind = pa.large_string()
    elif column.sort == "time" and kinds == {date}:
        kind = pa.date32()
    elif column.sort == "time" and kinds == {datetime}:
        are_naive = {value.tzinfo is None for value in values if value is not None}
        kind = pa.timestamp("us", None if True in are_naive else "UTC")
        if len(are_naive) > 1:
            return None
    elif kinds != {plain} and not (column.sort == "float" and kinds <= {int, float}):
        return None
    try:
        return pa.array(values, kind)
    except _arrow.REFUSALS:
        return None


def _text_for(field: Field, column: InputColumn, value: Any) -> str:
    """What the library reads as the value, if the column's type can hold that."""
    sort = sort_of(type(value))
    if sort in ("object", "other"):
        raise _Misfit
    text = _values.text_of(value)
    if sort in NUMBERS and column.sort in NUMBERS:
        return _number_text(text, sort, column, rounds=field.is_declared)
    if sort == column.sort or (sort, column.sort) == ("uuid", "string"):
        return text
    if field.is_declared:
        if sort in NUMBERS and column.sort == "duration":
            return f"{Decimal(text):f}"
        return str(int(value)) if sort == "bool" and column.sort in NUMBERS else text
    # As keys, 1 and "1" are two values.
    is_meant = (
        field.parses or column.sort == "time" or (column.sort in NUMBERS and not column.is_key)
    )
    if sort != "string" or not (is_meant or is_null_word(value)):
        raise _Misfit
    return text


def _number_text(text: str, sort: str, column: InputColumn, *, rounds: bool) -> str:
    number = Decimal(text)
    if column.sort == "float":
        if sort == "int" and not rounds and Decimal(float(text)) != number:
            raise _Misfit
        return text
    if not number.is_finite():
        raise _Misfit
    top, bottom = number.as_integer_ratio()
    digits, rest = divmod(top * 10**column.scale, bottom)
    if rest or not (-(2**63) <= digits < 2**63 if column.sort == "int" else abs(digits) < 10**38):
        raise _Misfit
    return f"{number:f}"
