"""One live row as `flowjit_value`s, which is many times quicker than making an Arrow batch of it."""

import ctypes
from collections.abc import Container, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from struct import Struct
from typing import Any

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MICROSECOND = timedelta(microseconds=1)

_NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
_BOOL, _INT, _FLOAT, _STRING, _TIME = 1, 2, 3, 5, 6
_integer, _real, _text = (Struct("i4x" + payload).pack for payload in ("q8x", "d8x", "PN"))
_NULL = _integer(0, 0)


def pack(
    row: Mapping[str, Any], columns: Sequence[str | None], times: Container[str], zone: str
) -> tuple[bytes, object] | None:
    """The values and what they point to, or None if the row needs Arrow's conversions.

    `columns` has None for those that are not read. `times` are those known to hold times.
    """
    values, texts = [], []
    for name in columns:
        value = None if name is None else row.get(name, ...)
        kind: type = type(value)
        if value is None:
            values.append(_NULL)
        elif kind is float:
            values.append(_real(_FLOAT, value))
        elif kind is int and -(2**63) <= value < 2**63:
            values.append(_integer(_INT, value))
        elif kind is str:
            texts.append(text := ctypes.create_string_buffer(value.encode()))
            values.append(_text(_STRING, ctypes.addressof(text), len(text) - 1))
        elif kind is bool:
            values.append(_integer(_BOOL, value))
        elif kind is datetime and name in times and (value.tzinfo or zone == "UTC"):
            since = value - (EPOCH if value.tzinfo else _NAIVE_EPOCH)
            values.append(_integer(_TIME, since // MICROSECOND))
        else:
            return None
    return b"".join(values), texts
