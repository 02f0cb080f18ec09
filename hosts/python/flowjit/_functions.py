"""The user's functions, as the library calls them."""

import ctypes
import inspect
import json
import pickle
import threading
import traceback
import types
import typing
from collections import deque
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from importlib import import_module
from typing import Any

from . import _capi, _values
from ._capi import Handle, Text, lib
from ._errors import UsageError
from ._values import EPOCH, MICROSECOND

Functions = Mapping[str, Any]

_NATIVE_TYPES = {ctypes.c_double: "float", ctypes.c_int64: "int", ctypes.c_bool: "bool"}
_LIST_ELEMENTS = ("bool", "int", "float", "string")
_ANNOTATIONS = (
    "bool, int, float, str, bytes, datetime, timedelta, or a list of one of the first four"
)


def _bytes_in(payload: Any) -> bytes:
    return bytes(payload.text.data[: payload.text.size])


def _json_of(value: Any) -> bytes:
    return json.dumps(list(value), default=lambda each: each.item()).encode()


def _micros_of(value: datetime) -> int:
    if value.tzinfo is None:
        raise TypeError(f"its result {value} has no zone: give it a tzinfo")
    return (value - EPOCH) // MICROSECOND


_FROM_FLOW: dict[str, Callable[[Any], Any]] = {
    "bool": lambda payload: payload.integer != 0,
    "int": lambda payload: payload.integer,
    "float": lambda payload: payload.real,
    "string": lambda payload: _bytes_in(payload).decode(),
    "bytes": _bytes_in,
    "time": lambda payload: EPOCH + payload.integer * MICROSECOND,
    "duration": lambda payload: payload.integer * MICROSECOND,
    "list": lambda payload: json.loads(_bytes_in(payload)),
}
_TO_FLOW: dict[str, Callable[[Any], int | float | bytes]] = {
    "bool": int,
    "int": int,
    "float": float,
    "string": str.encode,
    "bytes": bytes,
    "time": _micros_of,
    "duration": lambda value: value // MICROSECOND,
    "list": _json_of,
}


def _type_name(annotation: Any) -> str | None:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        others = [part for part in parts if part is not type(None)]
        return _type_name(others[0]) if len(others) == 1 else None
    if origin is list:
        element = _type_name(parts[0]) if parts else None
        return f"list({element})" if element in _LIST_ELEMENTS else None
    known = {bytes: "bytes", datetime: "time", timedelta: "duration"}
    sort = _values.sort_of(annotation) if isinstance(annotation, type) else None
    return sort if sort in _LIST_ELEMENTS else known.get(annotation)


def _annotated_types(name: str, function: Any) -> list[str]:
    """Of its result, and then of each parameter that is not left to its default."""
    try:
        signature = inspect.signature(function, eval_str=True)
    except (TypeError, ValueError, NameError) as error:
        raise UsageError(f"the function {name} has no types that can be read: {error}") from None
    annotations = {"its result": signature.return_annotation}
    for each in signature.parameters.values():
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            if each.default is each.empty or each.annotation is not each.empty:
                annotations[f"its parameter {each.name}"] = each.annotation
    names = []
    for place, annotation in annotations.items():
        if (type_name := _type_name(annotation)) is None:
            raise UsageError(f"in the function {name}, annotate {place} as {_ANNOTATIONS}")
        names.append(type_name)
    return names


def _native_types(name: str, pointer: Any) -> list[str]:
    kinds = [pointer.restype, *(pointer.argtypes or ())]
    if not all(kind in _NATIVE_TYPES for kind in kinds):
        raise UsageError(f"the cfunc {name} can take and give only float64, int64 and boolean")
    return [_NATIVE_TYPES[kind] for kind in kinds]


def _c_type(name: str) -> _capi.Type:
    kind = _capi.Type()
    _capi.call(lib.flowjit_parse_type, name.encode(), ctypes.byref(kind))
    return kind


def _is_cfunc(function: Any) -> bool:
    return hasattr(function, "native_name") and hasattr(function, "ctypes")


class Function:
    def __init__(self, name: str, function: Any) -> None:
        self.name, self.given = name, function
        self.is_native = _is_cfunc(function)
        if self.is_native:
            self._types, self._pointer = _native_types(name, function.ctypes), function.ctypes
        else:
            self._types, self._pointer = (
                _annotated_types(name, function),
                _capi.Callback(self._call),
            )
        self._sort, *parameters = (each.partition("(")[0] for each in self._types)
        self._readers = [_FROM_FLOW[sort] for sort in parameters]
        self._texts = threading.local()  # A result's text must last until the thread's next call.
        self.failures: deque[tuple[str, Exception]] = deque(maxlen=1)

    def add_to(self, options: Handle, name: bytes) -> None:
        result, *parameters = map(_c_type, self._types)
        packed = (_capi.Type * len(parameters))(*parameters)
        arguments = options, name, packed, len(parameters), result, self._pointer
        if self.is_native:
            lib.flowjit_options_add_native_function(*arguments)
        else:
            lib.flowjit_options_add_function(*arguments, None, None)

    def _call(self, _: object, arguments: Any, result: Any) -> bool:
        reason = "the run was interrupted"
        try:
            if not _capi.interruptions or threading.get_ident() not in _capi.interruptions:
                values = [read(arguments[at].payload) for at, read in enumerate(self._readers)]
                self._give(self.given(*values), result[0])
                return True
        except Exception as error:
            # From the user's frame on, after a first line that says it all.
            frames = error.__traceback__.tb_next if error.__traceback__ else None
            lines = traceback.format_exception(type(error), error, frames)
            reason = f"{type(error).__name__}: {error}\n{''.join(lines)}".rstrip()
            self.failures.append((reason, error))
        except BaseException as interruption:
            _capi.interruptions[threading.get_ident()] = interruption
        self._set(result[0], "string", reason.encode(errors="replace"))
        return False

    def _give(self, value: Any, result: Any) -> None:
        sort = self._sort
        if value is None or (sort != "float" and _values.is_missing(value)):
            return
        given = "bytes" if isinstance(value, bytes) else _values.sort_of(type(value))
        fits = given == "other" if sort == "list" else given == sort
        if not fits and (sort, given) not in (("float", "int"), ("float", "decimal")):
            raise TypeError(f"its result {value!r} is not of the type that it is annotated with")
        self._set(result, "json" if sort == "list" else sort, _TO_FLOW[sort](value))

    def _set(self, result: Any, sort: str, value: int | float | bytes) -> None:
        if isinstance(value, bytes):
            result.payload.text = self._texts.last = Text.of(value)
        elif isinstance(value, float):
            result.payload.real = value
        elif _capi.BEFORE_ALL <= value <= _capi.NEVER:
            result.payload.integer = value
        else:
            raise OverflowError(f"its result {value} does not fit in 64 bits")
        result.kind = _capi.KINDS.index(sort)


def _named(module: str, name: str) -> Any:
    return getattr(import_module(module), name)


class _ByName:
    """Pickles a cfunc as Python does a function."""

    def __init__(self, module: str, name: str) -> None:
        self._place = module, name

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, self._place


def picklable(function: Function) -> Any:
    if not function.is_native:
        return function.given
    module, name = function.given.__wrapped__.__module__, function.given.__name__
    if getattr(import_module(module), name, None) is not function.given:
        raise pickle.PicklingError(f"the cfunc {name} must be at the top level of a module")
    return _ByName(module, name)
