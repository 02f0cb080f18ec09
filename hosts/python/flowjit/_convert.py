"""Brings a pushed column to its type in the program. A value that would change makes a bad row."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

from . import _arrow, _fields, _nested, _values
from ._engine import InputColumn
from ._errors import UsageError
from ._fields import Field, is_null_word, sort_of_type
from ._frame import Unreadable, pc
from ._query import spelled
from ._values import LARGEST_EXACT_FLOAT, NUMBERS, sort_of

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


def to_array(
    input: str, field: Field, column: InputColumn, values: Any, faults: dict[int, str]
) -> tuple[Any, bool]:
    """The array, and whether it is text to parse."""
    if isinstance(values, Unreadable):
        raise UsageError(f"column {field.name} cannot be read: {values}")
    if column.sort in _nested.SORTS:
        return _nested_array(input, field, column, values, faults), True
    if not isinstance(values, list):
        _check_order(field, column, values)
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
            faults.setdefault(row, _explain(input, field, column, value))
    return pa.array(texts, pa.large_string()), True


def _nested_array(
    input: str, field: Field, column: InputColumn, values: Any, faults: dict[int, str]
) -> Any:
    def holds(kind: Any) -> bool:
        return field.is_declared or _nested.wider_type(field.type, kind) == field.type

    if not isinstance(values, list):
        if holds(values.type):
            return values
        values = _nested.to_python(values)
    if column.sort != "json" and (array := _nested.array_of(values)) is not None:
        if holds(array.type):
            return array
    parts: list[bytes | None] = []
    for row, value in enumerate(values):
        try:
            if value is not None and not holds(_nested.type_of([value])):
                raise _Misfit
            if value is None or (column.sort == "bytes" and isinstance(value, bytes)):
                parts.append(value)
            elif column.sort == "bytes":
                raise _Misfit
            else:
                parts.append(_nested.text_of(value).encode())
        except (_Misfit, ValueError):
            parts.append(None)
            faults.setdefault(row, _explain(input, field, column, value))
    return pa.array(parts, pa.large_binary() if column.sort == "bytes" else pa.large_string())


def _check_order(field: Field, column: InputColumn, array: Any) -> None:
    if not (column.is_ordered and pa.types.is_dictionary(array.type) and array.type.ordered):
        return
    given = _fields.categories_of(array) or []
    places = {value: place for place, value in enumerate(field.categories or sorted(given))}
    order = [places[value] for value in given if value in places]
    if order != sorted(order):
        raise UsageError(f"the categories of {field.name} are not in the order that they were")


def _explain(input: str, field: Field, column: InputColumn, value: Any) -> str:
    shown = ascii(value) if isinstance(value, str) and not value.isprintable() else repr(value)
    shown = shown if len(shown) <= _SHOWN_CHARACTERS else shown[:_SHOWN_CHARACTERS] + "..."
    message = f"column {field.name}: {shown} does not fit {column.type_name}"
    sort = sort_of(type(value))
    if _nested.is_nested(value) or column.sort in _nested.SORTS:
        return f"{message}; `input {input}({spelled(field.name)}: json)` would accept it"
    if sort in ("object", "other") or sort == column.sort not in NUMBERS:
        return message
    if sort in NUMBERS and column.sort in NUMBERS:
        sort = "decimal(9)" if sort == "int" and abs(value) < 10**29 else "float"
    elif not field.is_blank or sort == "uuid":
        sort = "string"
    elif sort in NUMBERS and not (sort == "int" and column.is_key):
        sort = "float"
    return f"{message}; `input {input}({spelled(field.name)}: {sort})` would accept it"


def _library_converts(field: Field, column: InputColumn, array: Any) -> bool:
    """Whether it can have the array, as it keeps each value's meaning or refuses the row."""
    sort = sort_of_type(array.type)
    if sort in (column.sort, "null", "other", *_nested.SORTS) or field.is_declared:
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
    if sort in ("int", "float") and field.prints_numbers:
        return text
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
    field.is_respelled |= column.sort in NUMBERS and not _prints_as_written(text, column)
    return text


def _prints_as_written(text: str, column: InputColumn) -> bool:
    """Also of a word, which makes a bad row and so leaves no value."""
    try:
        return repr(int(text) if column.sort == "int" else float(text)) == text
    except ValueError:
        return not is_null_word(text)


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
