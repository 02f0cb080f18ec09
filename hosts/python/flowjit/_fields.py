"""What a column's values show of it: its type, zone and categories, and any nanoseconds."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any

import pyarrow as pa

from . import _arrow, _nested, _values
from ._engine import InputColumn, Program
from ._frame import Unreadable, pc
from ._values import LARGEST_EXACT_FLOAT, NUMBERS, sort_of

NOT_WHOLE = "the query was not expected to read it whole"
NULL_WORDS = frozenset(["", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "\\N", "-"])

_SORTS: dict[int, str] = {}  # By the id of an Arrow type.
_DIGITS = 38
_EARLIEST_EPOCH_SECOND = 631_152_000  # Of 1990.
_SAMPLE_ROWS = 20_000
_FINER_FRACTION = r"[.,]\d{6}\d*[1-9]"
_CACHED_ROWS = 1 << 15


@dataclass
class Field:
    """A column of an input, as the library is told of it."""

    name: str
    nth: int = 0  # Among the columns of that name.
    type: Any = pa.null()
    unusable: str = ""
    is_nested: bool = False
    is_whole: bool = False  # If it holds lists, objects or bytes, the query may read those.
    level: int | None = None  # Of the index, if it is one.
    is_declared: bool = False
    # Its values are Python's, each of its own type. It then has the form that they come back in:
    # "plain", "uuid", or "number" for ints and floats that only a decimal holds together.
    form: str = ""
    parses: bool = False  # It is text, read as `type`.
    spelling: str = ""  # If it `parses` and is a key, the format that gives its text back.
    is_blank: bool = False  # It has shown no value, so any type is a guess.
    is_assumed: bool = False  # Though it is blank, a snapshot has given it a type.
    has_long_ints: bool = False  # Too long for a float.
    is_respelled: bool = False  # A number prints as it was not written, such as 1 as "1.0".
    prints_numbers: bool = False  # It has widened from numbers to text.
    passes_as_utc: bool = False  # Its local times are only passed on, so no zone need change them.
    has_nanoseconds: bool = False
    categories: list[Any] | None = None
    label: Hashable = None
    like: Any = None  # An empty Column, of the latest push.

    @property
    def zone(self) -> str | None:
        zone: str | None = getattr(_arrow.value_type(self.type), "tz", None)
        return zone

    def may_widen(self, column: InputColumn, program: Program) -> bool:
        return column.is_read and (
            self.awaits_value(column)
            or self.may_get_finer(column, program)
            or (column.sort in (*NUMBERS, "list", "struct") and not self.is_declared)
        )

    def awaits_value(self, column: InputColumn) -> bool:
        """Whether its first value will give it a type, or the query a zone."""
        is_free = not self.is_declared or column.sort == "time"
        return column.is_read and self.is_blank and not self.is_assumed and is_free

    def may_get_finer(self, column: InputColumn, program: Program) -> bool:
        """Whether a later value can make the query count nanoseconds."""
        is_settled = program.counts_nanoseconds or program.drops_finer_digits
        return column.is_timely and not (
            is_settled or self.has_nanoseconds or column.sort == "float"
        )

    def may_be_respelled(self, column: InputColumn) -> bool:
        """Whether an int among its floats would be the first."""
        is_free = column.is_read and not (self.is_declared or self.is_respelled)
        return column.sort == "float" and is_free

    def may_lose_digits(self, column: InputColumn) -> bool:
        """Whether it would become a float, as it has had no int that is too long for one."""
        return column.sort == "int" and not (self.is_declared or self.has_long_ints)


def sort_of_type(kind: Any) -> str:
    """The Flow type that the library reads an Arrow type as, if any."""
    kind = _arrow.value_type(kind)
    if kind == _nested.JSON:
        return "json"
    return _SORTS.get(kind.id) or _SORTS.setdefault(kind.id, _find_sort(kind))


def _find_sort(kind: Any) -> str:
    types = pa.types
    tests = {
        "int": types.is_integer,
        "float": types.is_floating,
        "string": _arrow.is_text,
        "time": lambda kind: types.is_timestamp(kind) or types.is_date(kind),
        "bool": types.is_boolean,
        "decimal": types.is_decimal,
        "duration": types.is_temporal,
        "null": types.is_null,
    }
    return next(
        (sort for sort, test in tests.items() if test(kind)), _nested.sort_of_type(kind) or "other"
    )


def describe(field: Field, values: Any) -> None:
    """Takes a Column's `readable`."""
    if isinstance(values, Unreadable):
        field.unusable = str(values)
    elif isinstance(values, list):
        field.form = "plain"
        _describe_values(field, values)
    elif sort_of_type(values.type) in _nested.SORTS and not field.is_whole:
        field.unusable = NOT_WHOLE
    else:
        field.type = values.type
        field.is_blank = pa.types.is_null(values.type)
        if pa.types.is_dictionary(values.type) and values.type.ordered:
            field.categories = categories_of(values)


def is_told_by_type(values: Any) -> bool:
    """Whether `describe` needs only its type."""
    if not isinstance(values, pa.ChunkedArray):
        return False
    return not (pa.types.is_nested(values.type) or getattr(values.type, "ordered", False))


def categories_of(array: Any) -> list[Any] | None:
    """None if they are in the order of their type, which is not text."""
    # Each chunk of a file may list only those that it has.
    lists = [chunk.dictionary.to_pylist() for chunk in array.chunks]
    merged = _merged_order(
        [[each for each in part if not _values.is_missing(each)] for part in lists]
    )
    if sort_of_type(array.type) != "string" and merged == sorted(merged):
        return None
    return merged if _values.are_of_one_plain_type(merged) else None


def _merged_order(lists: list[list[Any]]) -> list[Any]:
    merged = max(lists, key=len, default=[])
    for part in lists:
        known = set(merged)
        for at, value in enumerate(part if not known.issuperset(part) else []):
            if value not in known:
                later = (merged.index(each) for each in part[at:] if each in known)
                merged.insert(next(later, len(merged)), value)
    return merged


def _describe_values(field: Field, values: list[Any]) -> None:
    """The type is that of most values. The others are bad rows, if the query reads them."""
    kinds = _values.types_of(values)
    if field.is_whole and any(map(_nested.is_nested, values)):
        field.type, field.is_blank = _nested.type_of(values), False
        return
    groups = {kind: "number" if sort_of(kind) in NUMBERS else sort_of(kind) for kind in kinds}
    field.is_blank = not kinds
    if len(set(groups.values())) > 1:
        shown = (value for value in values if value is not None and not is_null_word(value))
        counts = Counter(groups[type(value)] for value in shown)
        most = max(counts, key=lambda group: (counts[group], group != "string"))
        kinds = {kind for kind in kinds if groups[kind] == most}
    elif not kinds:
        return
    values = [value for value in values if type(value) in kinds]
    sorts = set(map(sort_of, kinds))
    if sorts <= set(NUMBERS):
        _describe_numbers(field, values, sorts)
    elif sorts == {"time"}:
        field.type = _time_type(values)
    elif sorts == {"duration"}:
        field.type = pa.time64("us") if kinds == {time} else pa.duration("us")
    elif sorts == {"bool"}:
        field.type = pa.bool_()
    elif sorts <= {"string", "uuid"}:
        field.type, field.form = pa.large_string(), "uuid" if sorts == {"uuid"} else "plain"
    elif _nested.is_nested(values[0]):
        field.unusable = NOT_WHOLE
    else:
        field.unusable = f"it holds values of the class {type(values[0]).__name__}"


def is_null_word(value: object) -> bool:
    return isinstance(value, str) and value in NULL_WORDS


def _describe_numbers(field: Field, values: list[Any], sorts: set[str]) -> None:
    ints = values if sorts == {"int"} else [v for v in values if sort_of(type(v)) == "int"]
    least, most = int(min(ints, default=0)), int(max(ints, default=0))
    if sorts == {"int"} and -(2**63) <= least and most < 2**63:
        field.type = pa.int64()
    elif "float" in sorts and max(-least, most) <= LARGEST_EXACT_FLOAT:
        field.type = pa.float64()
    else:
        exact = [Decimal(_values.text_of(value)) for value in values]
        finite = [
            each.normalize() if "decimal" not in sorts and each.adjusted() < 17 else each
            for each in exact
            if each.is_finite()
        ]
        scale = max((-int(each.as_tuple().exponent) for each in finite), default=0)
        scale = min(max(scale, 0), _DIGITS)
        whole_digits = max((each.adjusted() + 1 for each in finite), default=0)
        if "float" in sorts and (len(finite) < len(exact) or whole_digits + scale > _DIGITS):
            field.type = pa.float64()
        else:
            field.type = pa.decimal128(_DIGITS, scale)
            field.form = "plain" if "decimal" in sorts else "number"


def _time_type(values: list[Any]) -> Any:
    """With the zone that the values share, or UTC."""
    if not any(isinstance(value, datetime) or not hasattr(value, "toordinal") for value in values):
        return pa.date32()
    zones = {id(zone): zone for zone in (getattr(value, "tzinfo", None) for value in values)}
    names = set(map(_values.zone_name, zones.values()))
    return pa.timestamp("us", names.pop() if len(names) == 1 else "UTC")


def may_have_nanoseconds(kind: Any) -> bool:
    return getattr(_arrow.value_type(kind), "unit", "") == "ns" or "_nano_" in str(kind)


def is_coarse_time(values: Any) -> bool:
    """Whether its type is a time or a duration that has no nanoseconds."""
    if not isinstance(values, pa.ChunkedArray):
        return False
    return pa.types.is_temporal(values.type) and not may_have_nanoseconds(values.type)


def has_nanoseconds(values: Any) -> bool:
    """Whether any value, read as a time or a duration, has digits below the microsecond."""
    if isinstance(values, list):
        return _any_value_has_nanoseconds(values)
    values = _arrow.decoded(values) if pa.types.is_dictionary(values.type) else values
    sort = sort_of_type(values.type)
    if sort in _nested.SORTS:
        return "[ns" in str(values.type)
    if may_have_nanoseconds(values.type):
        if pa.types.is_interval(values.type):
            return any(each and each.nanoseconds % 1000 for each in values.to_pylist())
        return _has_finer_counts(values)
    first = _first_value(values) if sort in ("int", "decimal", "string") else None
    if first is None:
        return False
    if sort == "string":
        return bool(
            pc.any(pc.match_substring_regex(_arrow.decoded(values), _FINER_FRACTION)).as_py()
        )
    if sort == "int":
        return first >= _EARLIEST_EPOCH_SECOND * 10**9 and _has_finer_counts(values)
    decimals = _microsecond_decimals(first)
    if values.type.scale <= decimals:
        return False
    rounded = pc.round(values, decimals, round_mode="towards_zero")
    return bool(pc.any(pc.not_equal(rounded, values)).as_py())


def _first_value(array: Any) -> Any:
    if array.null_count == len(array):
        return None
    return array[pc.index(array.is_valid(), True).as_py() if array.null_count else 0].as_py()


def _microsecond_decimals(epoch: Any) -> int:
    """How many decimals make microseconds, in the unit that `time` would take this to be in."""
    return 6 - 3 * sum(epoch >= _EARLIEST_EPOCH_SECOND * 1000**power for power in (1, 2, 3))


def are_hour_stamps(values: Any) -> bool:
    """Whether every number is like 2022061422, which is a date and an hour as well as an epoch."""
    parts = [values] if isinstance(values, list) else values.chunks
    found = (
        each.as_py() if isinstance(each, pa.Scalar) else each for part in parts for each in part
    )
    sample = islice((each for each in found if not _values.is_missing(each)), _SAMPLE_ROWS)
    return _is_hour_stamp(next(sample, None)) and all(map(_is_hour_stamp, sample))


def _is_hour_stamp(value: Any) -> bool:
    if not isinstance(value, Real | Decimal) or not 1990_01_01_00 <= float(value) <= 2200_12_31_24:
        return False
    day, hour = divmod(float(value), 100)
    try:
        date(int(day) // 10_000, int(day) // 100 % 100, int(day) % 100)
    except ValueError:
        return False
    return hour in range(25)


def _has_finer_counts(array: Any) -> bool:
    try:
        for chunk in array.chunks:
            counts = chunk.view(pa.duration("ns"))
            for start in range(0, len(counts), _CACHED_ROWS):
                counts.slice(start, _CACHED_ROWS).cast(pa.duration("us"))
    except pa.ArrowInvalid:
        return True
    return False


def _any_value_has_nanoseconds(values: list[Any]) -> bool:
    for kind in _values.types_of(values):
        sort = sort_of(kind)
        own: Iterator[Any] = (value for value in values if type(value) is kind)
        if sort == "string":
            is_finer = any(re.search(_FINER_FRACTION, text) for text in own)
        elif sort in ("int", "decimal"):
            step = Decimal(10) ** -_microsecond_decimals(first := next(own))
            is_finer = (sort == "decimal" or step > 1) and any(
                _is_finer(value, step) for value in [first, *own]
            )
        else:
            is_library = sort in ("time", "duration") and kind.__module__ != "datetime"
            is_finer = is_library and any(map(_values.has_nanoseconds, own))
        if is_finer:
            return True
    return False


def _is_finer(number: Any, step: Decimal) -> bool:
    if not isinstance(number, Decimal):
        return bool(int(number) % int(step))
    if not number.is_finite():
        return False
    (top, bottom), (step_top, step_bottom) = number.as_integer_ratio(), step.as_integer_ratio()
    return (top * step_bottom) % (bottom * step_top) != 0
