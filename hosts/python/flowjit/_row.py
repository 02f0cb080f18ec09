"""What native/rows.cpp does with each column of one dict, which is many times quicker than a batch."""

import re
from collections.abc import Callable, Hashable
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any, NamedTuple

import pyarrow as pa

from . import _capi
from ._frame import is_of
from ._values import EPOCH, LARGEST_EXACT_FLOAT, MICROSECOND, is_missing, zone_name

_NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
_LONG_FRACTION = re.compile(r"[.,]\d{6}\d*[1-9]")

Convert = Callable[[Any], Any]


def _load() -> Any:
    """None for a library that was built without it."""
    path = _capi.LIBRARY.with_name("flowjit_rows.abi3.so")
    spec = spec_from_file_location("flowjit_rows", path)
    if not (path.exists() and spec and spec.loader):
        return None
    spec.loader.exec_module(module := module_from_spec(spec))
    return module.push


push = _load()


def _refuse(_: Any) -> None:
    return None


class Taker(NamedTuple):
    """A value of the `plain` type is taken as it is. For any other, `convert` gives a bool, int,
    float or str; or None if it needs the long way."""

    name: str = ""
    plain: type | None = None
    convert: Convert = _refuse
    is_time: bool = False  # Then an int counts microseconds.
    may_be_absent: bool = True


class Giver(NamedTuple):
    """A result's value is in a `column` of the library's, or else under `source` in the pushed row."""

    label: Hashable
    column: int | None = None
    format: int = 0  # The first letter of the column's Arrow format.
    source: Hashable = object()
    convert: Convert | None = None


def _short_int(value: Any) -> int | None:
    return value if type(value) is int and -(2**53) <= value <= 2**53 else None


def _coarse_epoch(value: Any) -> int | None:
    return value if type(value) is int and (value < 10**17 or not value % 1000) else None


def _exact_float(value: Any) -> float | None:
    return float(value) if type(value) is int and abs(value) <= LARGEST_EXACT_FLOAT else None


def _coarse_text(value: Any) -> str | None:
    """Text with more than 6 decimals may change the query's precision."""
    is_coarse = type(value) is str and not (
        ("." in value or "," in value) and _LONG_FRACTION.search(value)
    )
    return value if is_coarse else None


NOTHING = Taker()
SHORT_INT = Taker(convert=_short_int)
NUMBER = Taker(plain=float, convert=_exact_float)
PRINTED = Taker(plain=str, convert=lambda value: str(value) if type(value) is int else None)
PLAIN = {
    "bool": Taker(plain=bool),
    "int": Taker(plain=int),
    "float": Taker(plain=float),
    "string": Taker(plain=str),
}
COARSE = {"int": Taker(convert=_coarse_epoch), "string": Taker(convert=_coarse_text)}


def time_taker(
    *, is_utc: bool, takes: Callable[[str | None], bool] | None, takes_text: bool
) -> Taker:
    """`takes`, if there is one, is asked about each datetime's zone."""

    def convert(value: Any) -> int | str | None:
        if type(value) is not datetime:
            if (
                takes_text
                and type(value) is not str
                and is_of("pandas", "Timestamp", value)
                and not value.nanosecond
            ):
                return convert(value.to_pydatetime()) if 1 < value.year < 9999 else None
            return _coarse_text(value) if takes_text else None
        zone = value.tzinfo
        if takes and not takes(zone_name(zone) if zone else None):
            return None
        if zone is None and not is_utc:
            return value.isoformat()
        return (value - (_NAIVE_EPOCH if zone is None else EPOCH)) // MICROSECOND

    return Taker(convert=convert, is_time=True)


def unless_missing(value: Any) -> Any:
    return None if is_missing(value) else value


def decimal_maker(scale: int) -> Convert:
    return lambda digits: Decimal(f"{int.from_bytes(digits, 'little', signed=True)}e-{scale}")


def time_maker(kind: Any, cast: Callable[[Any], Any], *, is_utc: bool) -> Convert:
    """For times or durations of an Arrow type. It gives what `cast` would make of their column."""

    def by_arrow(ticks: int) -> Any:
        return cast(pa.chunked_array([pa.array([ticks], kind)]))[0].as_py()

    sample = by_arrow(0) if kind.unit == "us" else None
    if type(sample) is timedelta:
        return MICROSECOND.__mul__
    if type(sample) is not datetime or (sample.tzinfo is None and not is_utc):
        return by_arrow
    zone = sample.tzinfo
    if zone is None or zone is timezone.utc or zone_name(zone) == "UTC":
        epoch = EPOCH.replace(tzinfo=zone)
        return lambda ticks: epoch + MICROSECOND * ticks
    return lambda ticks: (EPOCH + MICROSECOND * ticks).astimezone(zone)
