"""One live row as `flowjit_value`s, which is many times quicker than making an Arrow batch of it."""

import ctypes
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from struct import Struct
from typing import Any

from ._frame import is_of
from ._values import EPOCH, LARGEST_EXACT_FLOAT, MICROSECOND, zone_name

_NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
_BOOL, _INT, _FLOAT, _STRING, _TIME = 1, 2, 3, 5, 6
_integer, _real, _text = (Struct("i4x" + payload).pack for payload in ("q8x", "d8x", "PN"))
_NULL = _integer(0, 0)
_LONG_FRACTION = re.compile(r"[.,]\d{6}\d*[1-9]")

# Packs a value, and keeps in the list what that points to. None if it needs the long way.
Packer = Callable[[Any, list[Any]], bytes | None]


def pack_bool(value: Any, _: list[Any]) -> bytes | None:
    return _integer(_BOOL, value) if type(value) is bool else None


def pack_int(value: Any, _: list[Any]) -> bytes | None:
    return _integer(_INT, value) if type(value) is int and -(2**63) <= value < 2**63 else None


def pack_short_int(value: Any, _: list[Any]) -> bytes | None:
    return _integer(_INT, value) if type(value) is int and -(2**53) <= value <= 2**53 else None


def pack_coarse_epoch(value: Any, _: list[Any]) -> bytes | None:
    if type(value) is int and -(2**63) <= value < 2**63 and (value < 10**17 or not value % 1000):
        return _integer(_INT, value)
    return None


def pack_float(value: Any, _: list[Any]) -> bytes | None:
    if type(value) is not float:
        return None
    return _real(_FLOAT, value) if value == value else _NULL


def pack_number(value: Any, kept: list[Any]) -> bytes | None:
    if type(value) is int and abs(value) <= LARGEST_EXACT_FLOAT:
        return _real(_FLOAT, value)
    return pack_float(value, kept)


def pack_text(value: Any, kept: list[Any]) -> bytes | None:
    if type(value) is not str:
        return None
    try:
        kept.append(text := ctypes.create_string_buffer(value.encode()))
    except UnicodeError:
        return None
    return _text(_STRING, ctypes.addressof(text), len(text) - 1)


def pack_coarse_text(value: Any, kept: list[Any]) -> bytes | None:
    """Text with more than 6 decimals may change the query's precision."""
    is_coarse = type(value) is str and not (
        ("." in value or "," in value) and _LONG_FRACTION.search(value)
    )
    return pack_text(value, kept) if is_coarse else None


def pack_printed(value: Any, kept: list[Any]) -> bytes | None:
    return pack_text(str(value) if type(value) is int else value, kept)


def pack_nothing(value: Any, _: list[Any]) -> bytes | None:
    return None


def time_packer(
    *, is_utc: bool, takes: Callable[[str | None], bool] | None, takes_text: bool
) -> Packer:
    """`takes`, if there is one, is asked about each datetime's zone."""

    def pack_time(value: Any, kept: list[Any]) -> bytes | None:
        if type(value) is not datetime:
            if (
                takes_text
                and type(value) is not str
                and is_of("pandas", "Timestamp", value)
                and not value.nanosecond
            ):
                is_near = 1 < value.year < 9999
                return pack_time(value.to_pydatetime(), kept) if is_near else None
            return pack_coarse_text(value, kept) if takes_text else None
        if takes and not takes(zone_name(value.tzinfo)):
            return None
        if value.tzinfo is None and not is_utc:
            return pack_text(value.isoformat(), kept)
        return _integer(_TIME, (value - (EPOCH if value.tzinfo else _NAIVE_EPOCH)) // MICROSECOND)

    return pack_time


def pack_values(values: Sequence[bool | int | float | str]) -> tuple[bytes, object]:
    """The values, and what they point to."""
    kept: list[Any] = []
    packers = {bool: pack_bool, int: pack_int, float: pack_float, str: pack_text}
    return b"".join(packers[type(value)](value, kept) or _NULL for value in values), kept


def pack(
    row: Mapping[Any, Any], packers: Sequence[tuple[str, Packer | None]]
) -> tuple[bytes, object] | None:
    """As `pack_values`, or None. A column that is not needed has no packer."""
    values: list[bytes] = []
    kept: list[Any] = []
    for name, packer in packers:
        if packer is None or (value := row.get(name)) is None:
            # A name that the row lacks may be a nested field's, or a key that is not text.
            if packer is not None and name not in row and not name.isidentifier():
                return None
            values.append(_NULL)
        elif packed := packer(value, kept):
            values.append(packed)
        else:
            return None
    return b"".join(values), kept
