"""What Python's, numpy's and pandas' values mean in Flow, each by itself."""

import numbers
import sys
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Any
from uuid import UUID

import pyarrow as pa

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MICROSECOND = timedelta(microseconds=1)
NUMBERS = ("int", "float", "decimal")
LARGEST_EXACT_FLOAT = 2**53

_SORTS: dict[type, str] = {}
_NEVER_MISSING = {type(None), bool, int, str, datetime, date, timedelta, list, dict}
_NANOSECONDS_IN = {"W": 604_800 * 10**9, "D": 86_400 * 10**9, "h": 3600 * 10**9, "m": 60 * 10**9}
_NANOSECONDS_IN |= {"s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}


def _is_a(kind: type, module: str, name: str) -> bool:
    return module in sys.modules and issubclass(kind, getattr(sys.modules[module], name))


def sort_of(kind: type) -> str:
    """The Flow type of a class's values; or "uuid", "object" or "other"."""
    return _SORTS.get(kind) or _SORTS.setdefault(kind, _find_sort(kind))


def _find_sort(kind: type) -> str:
    if kind is bool or _is_a(kind, "numpy", "bool_"):
        return "bool"
    if issubclass(kind, timedelta | time) or _is_a(kind, "numpy", "timedelta64"):
        return "duration"
    if (
        issubclass(kind, date)
        or _is_a(kind, "numpy", "datetime64")
        or _is_a(kind, "pandas", "Period")
    ):
        return "time"
    sorts = {numbers.Integral: "int", Decimal: "decimal", numbers.Real: "float", str: "string"}
    sorts |= {UUID: "uuid", Mapping: "object"}
    return next((sort for base, sort in sorts.items() if issubclass(kind, base)), "other")


def is_missing(value: Any) -> bool:
    """NaN, NaT and NA are null, as in pandas."""
    if value is None:
        return True
    if type(value) in _NEVER_MISSING:
        return False
    sort = sort_of(type(value))
    if sort == "decimal":
        return bool(value.is_nan())
    if sort == "other":
        return "pandas" in sys.modules and value is sys.modules["pandas"].NA
    return sort != "object" and bool(value != value)


def without_missing(values: list[Any]) -> list[Any]:
    kinds = set(map(type, values)) - _NEVER_MISSING
    if kinds == {float}:
        return [None if value != value else value for value in values]
    return [None if is_missing(value) else value for value in values] if kinds else values


def types_of(values: list[Any]) -> set[type]:
    return set(map(type, values)) - {type(None)}


def are_of_one_plain_type(values: list[Any]) -> bool:
    return types_of(values) in ({bool}, {int}, {float}, {str})


def zone_name(zone: tzinfo | None) -> str | None:
    """As Arrow has it. A zone with no name is UTC."""
    if zone is None or zone is timezone.utc:
        return zone and "UTC"
    if key := getattr(zone, "key", None):
        return str(key)
    try:
        return str(pa.lib.tzinfo_to_string(zone))
    except (pa.ArrowException, TypeError, ValueError):
        return "UTC"


def nanoseconds_of(value: Any) -> int:
    """Of a duration, or of a time of day. It raises ValueError if it has no such length."""
    if isinstance(value, time):
        value = datetime.combine(date.min, value, None) - datetime.min
    if isinstance(value, timedelta):
        micros = (value.days * 86_400 + value.seconds) * 10**6 + value.microseconds
        return micros * 1000 + int(getattr(value, "nanoseconds", 0))
    unit, step = sys.modules["numpy"].datetime_data(value.dtype)
    if unit not in _NANOSECONDS_IN:
        raise ValueError(f"{value!r} is not a whole number of nanoseconds")
    return int(value.astype("int64")) * int(step) * _NANOSECONDS_IN[unit]


def has_nanoseconds(value: Any) -> bool:
    """Whether a time or a duration has digits below the microsecond."""
    if _is_a(type(value), "pandas", "Period"):
        value = value.start_time
    if str(getattr(value, "dtype", "")).endswith("ns]"):
        return nanoseconds_of(value) % 1000 != 0
    return bool(getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0))


def as_datetime(value: Any) -> tuple[datetime, int]:
    """A time of any class, and its nanoseconds beyond that."""
    if isinstance(value, datetime):
        plain = datetime.combine(value.date(), value.timetz())
        return plain, int(getattr(value, "nanosecond", 0))
    whole, _, fraction = time_text(value).partition(".")
    micros, nanoseconds = divmod(int(fraction.ljust(9, "0")), 1000)
    return datetime.fromisoformat(whole).replace(microsecond=micros), nanoseconds


def time_text(value: Any) -> str:
    """ISO 8601, with no offset if the value has none."""
    if _is_a(type(value), "pandas", "Period"):
        value = value.start_time
    if not isinstance(value, date):
        unit = sys.modules["numpy"].datetime_data(value.dtype)[0]
        return str(value if unit.endswith("s") else value.astype("datetime64[s]"))
    offset = value.utcoffset() if isinstance(value, datetime) else None
    if isinstance(value, datetime) and offset and offset % timedelta(minutes=1):
        value = value.astimezone(timezone.utc)
    return str(value.isoformat())


def text_of(value: Any) -> str:
    """As the library reads it back."""
    sort = sort_of(type(value))
    if sort == "bool":
        return "true" if value else "false"
    if sort == "time":
        return time_text(value)
    if sort == "duration":
        return f"{Decimal(nanoseconds_of(value)).scaleb(-9).normalize():f}"
    if sort == "string":
        return str.__str__(value)
    if sort == "int":
        return str(int(value))
    if sort == "float":
        return repr(float(value))
    return f"{value:f}" if sort == "decimal" else str(value)
