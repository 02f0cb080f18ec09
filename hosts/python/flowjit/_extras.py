"""Python's values as text and back, exactly: for those that a held row has beyond Flow's types.

A value is JSON. One that JSON lacks is a list that starts with its tag, so a list has a tag too:
`[date(2024, 1, 1)]` is `["list", ["date", "2024-01-01"]]`.
"""

import base64
import json
import pickle
import secrets
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from importlib import import_module
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import pyarrow as pa

from ._errors import SnapshotError, UsageError
from ._frame import is_of

_CONTAINERS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_ISO: dict[str, Any] = {"date": date, "time": time}
_SPELLED: dict[str, Any] = {kind.__name__: kind for kind in (Decimal, UUID, complex)}


def _zone_text(moment: datetime) -> str | float | None:
    key = getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)
    offset = moment.utcoffset()
    return key or (None if offset is None else offset.total_seconds())


def _zone(text: str | float | None) -> Any:
    if isinstance(text, str):
        return ZoneInfo(text)
    return None if text is None else timezone(timedelta(seconds=text))


def _pandas() -> Any:
    return import_module("pandas")


def _timestamp(count: int, unit: str, zone: str | float | None) -> Any:
    moment = _pandas().Timestamp(import_module("numpy").datetime64(count, unit))
    return moment if zone is None else moment.tz_localize("UTC").tz_convert(_zone(zone))


def _array(dtype: str, shape: list[int], data: str) -> Any:
    array = import_module("numpy").frombuffer(base64.b64decode(data), dtype)
    return array.reshape(shape).copy()[()]


_MAKERS: dict[str, Callable[..., Any]] = {
    "bytes": base64.b64decode,
    "datetime": lambda text, zone, fold: datetime.fromisoformat(text).replace(
        tzinfo=_zone(zone), fold=fold
    ),
    "timedelta": timedelta,
    "months": lambda *parts: pa.MonthDayNano(parts),
    "Timestamp": _timestamp,
    "Timedelta": lambda *parts: _pandas().Timedelta(import_module("numpy").timedelta64(*parts)),
    "Period": lambda ordinal, freq: _pandas().Period(ordinal=ordinal, freq=freq),
    "array": _array,
}


# Any other class is pickled. Unpickling runs code, so it is only for what has this mark, which no
# snapshot can have.
_MARK = secrets.token_hex(16)


class Codec:
    def __init__(self) -> None:
        self.pickled_class = ""

    def dumps(self, value: Any) -> str:
        return json.dumps(self._encode(value), separators=(",", ":"))

    def loads(self, text: str) -> Any:
        return self._decode(json.loads(text))

    def _encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is dict:
            return ["dict", *(self._encode(part) for pair in value.items() for part in pair)]
        if kind in _CONTAINERS.values():
            return [kind.__name__, *map(self._encode, value)]
        if kind in _SPELLED.values():
            return [kind.__name__, str(value)]
        if kind in _ISO.values():
            return [kind.__name__, value.isoformat()]
        if kind is datetime:
            return [
                "datetime",
                value.replace(tzinfo=None).isoformat(),
                _zone_text(value),
                value.fold,
            ]
        if kind is timedelta:
            return ["timedelta", value.days, value.seconds, value.microseconds]
        if kind is bytes:
            return ["bytes", base64.b64encode(value).decode()]
        return ["months", *value] if kind is pa.MonthDayNano else self._encode_other(value)

    def _encode_other(self, value: Any) -> Any:
        if is_of("pandas", "Timestamp", value):
            return ["Timestamp", int(value.asm8.view("i8")), value.unit, _zone_text(value)]
        if is_of("pandas", "Timedelta", value):
            return ["Timedelta", int(value.asm8.view("i8")), value.unit]
        if is_of("pandas", "Period", value):
            return ["Period", value.ordinal, value.freqstr]
        if is_of("pandas", "Interval", value):
            return ["Interval", *map(self._encode, (value.left, value.right, value.closed))]
        if type(value).__name__ in ("NAType", "NaTType"):
            return None
        if is_of("numpy", "ndarray", value) and value.dtype == "O" and value.ndim == 1:
            return ["objects", *map(self._encode, value)]
        if is_of("numpy", "ndarray", value) or is_of("numpy", "generic", value):
            if value.dtype.kind not in "OV" and value.dtype.itemsize:
                data = base64.b64encode(value.tobytes()).decode()
                return ["array", value.dtype.str, value.shape, data]
        try:
            data = base64.b64encode(pickle.dumps(value)).decode()
        except (pickle.PickleError, TypeError, AttributeError) as error:
            raise UsageError(
                f"the query holds rows, and cannot hold a {type(value).__name__}: {error}\n"
                "hint: leave its column out with `select`"
            ) from None
        self.pickled_class = type(value).__name__
        return ["pickle", _MARK, data]

    def _decode(self, item: Any) -> Any:
        if type(item) is not list:
            return item
        tag, *parts = item
        if tag in _CONTAINERS:
            return _CONTAINERS[tag](map(self._decode, parts))
        if tag in _MAKERS:
            return _MAKERS[tag](*parts)
        if tag in _SPELLED or tag in _ISO:
            return _SPELLED[tag](parts[0]) if tag in _SPELLED else _ISO[tag].fromisoformat(parts[0])
        if tag == "pickle" and parts[0] == _MARK:
            return pickle.loads(base64.b64decode(parts[1]))
        values = list(map(self._decode, parts))
        if tag == "dict":
            return dict(zip(values[::2], values[1::2], strict=True))
        if tag == "Interval":
            return _pandas().Interval(*values)
        if tag == "objects":
            return import_module("numpy").fromiter(values, object, len(values))
        raise SnapshotError("the snapshot is damaged: a value in it makes no sense")
