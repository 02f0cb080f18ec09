"""flowjit.h and frames.h, for ctypes, which releases the GIL around each call."""

import ctypes
import os
import threading
from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any

from . import _errors, _threads

ALL = NONE = c_size_t(-1).value
BEFORE_ALL, NEVER = -(2**63), 2**63 - 1
INTERPRET, OPTIMIZE, KEEP_REJECTS, SORT_INPUTS, HOST_WATERMARK, MEMORY_LIMIT = range(6)
FOLLOW_COLUMNS, SURVIVE_BAD_ROWS, FIXED_QUERY, UPGRADE, BATCH_ROWS = range(6, 11)
THREADS, EXPECTED_ROWS = range(11, 13)
HAS_LATE_NOTICE, HAS_TIME_NOTICE, HAS_REJECTS = 1, 2, 4
WANTED, WAITING, SATISFIED, FINISHED = range(4)
UNUSABLE, OPEN, NANOSECONDS = "flowjit:unusable", "flowjit:open", "flowjit:nanoseconds"
CARRIED, ROW_NUMBER, FAULT, PARSE = "flowjit:", "flowjit:row", "flowjit:fault", "flowjit:parse"
KINDS: tuple[str, ...] = (
    "null",
    "bool",
    "int",
    "float",
    "decimal",
    "string",
    *["time", "duration"] * 2,
)
KINDS += ("bytes", "json", "list", "map", "struct")
WHOLE = "flowjit:whole"


class Text(Structure):
    _fields_ = [("data", POINTER(ctypes.c_char)), ("size", c_size_t)]

    @staticmethod
    def of(data: bytes) -> "Text":
        """Borrows `data`."""
        return Text(ctypes.cast(c_char_p(data), POINTER(ctypes.c_char)), len(data))


class Value(Structure):
    class Payload(ctypes.Union):
        _fields_ = [("integer", c_int64), ("real", ctypes.c_double), ("text", Text)]

    _fields_ = [("kind", c_int), ("scale", c_int), ("payload", Payload)]

    @staticmethod
    def of(value: bool | int | float | str) -> "Value":
        kind = {bool: "bool", int: "int", float: "float", str: "string"}[type(value)]
        made = Value(KINDS.index(kind))
        if isinstance(value, str):
            made.payload.text = Text.of(value.encode(errors="surrogatepass"))
        elif isinstance(value, float):
            made.payload.real = value
        elif BEFORE_ALL <= value <= NEVER:
            made.payload.integer = value
        else:
            return Value()
        return made


class Diagnostic(Structure):
    _fields_ = [("is_warning", c_bool)]


class Error(Structure):
    _fields_ = [
        ("status", c_int),
        ("text", c_char_p),
        ("detail", c_char_p),
        ("input", c_size_t),
        ("label", c_int64),
        ("diagnostics", POINTER(POINTER(Diagnostic))),
        ("diagnostic_count", c_size_t),
    ]


class Type(Structure):
    _fields_ = [("kind", c_int), ("scale", c_int)]


class Column(Structure):
    _fields_ = [("name", c_char_p), ("kind", c_int), ("scale", c_int), ("is_used", c_bool)]


class Input(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("is_table", c_bool),
        ("has_event_time", c_bool),
        ("columns", POINTER(POINTER(Column))),
        ("column_count", c_size_t),
    ]


class QueryInfo(Structure):
    _fields_ = [
        ("zone", c_char_p),
        ("inputs", POINTER(POINTER(Input))),
        ("input_count", c_size_t),
        ("streams", c_void_p),
        ("stream_count", c_size_t),
        ("mentions", POINTER(c_char_p)),
        ("mention_count", c_size_t),
        ("passes_columns_through", c_bool),
        ("reshapes_objects", c_bool),
    ]


class ProgramInfo(Structure):
    _fields_ = [
        ("zone", c_char_p),
        ("inputs", POINTER(POINTER(Input))),
        ("input_count", c_size_t),
        ("outputs", c_void_p),
        ("output_count", c_size_t),
        ("warnings", POINTER(POINTER(Diagnostic))),
        ("warning_count", c_size_t),
        ("reads_clock", c_bool),
        ("uses_arrival_time", c_bool),
        ("counts_nanoseconds", c_bool),
        ("drops_finer_digits", c_bool),
    ]


class Use(Structure):
    _fields_ = [
        (name, c_bool) for name in ("is_read", "is_key", "is_ordered", "gives_time", "makes_times")
    ]


class InputUses(Structure):
    _fields_ = [("columns", POINTER(POINTER(Use))), ("column_count", c_size_t)]


class Route(Structure):
    _fields_ = [
        ("input", c_size_t),
        ("carried", c_size_t),
        ("is_joined", c_bool),
        ("is_prompt", c_bool),
    ]


class Passage(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("position", c_size_t),
        ("is_left_out", c_bool),
        ("is_renamed", c_bool),
        ("input", c_size_t),
        ("column", c_size_t),
        ("route", c_size_t),
    ]


class Provenance(Structure):
    _fields_ = [
        ("width", c_size_t),
        ("routes", POINTER(POINTER(Route))),
        ("route_count", c_size_t),
        ("passages", POINTER(POINTER(Passage))),
        ("passage_count", c_size_t),
    ]


class Reject(Structure):
    _fields_ = [("input", c_size_t), ("label", c_int64), ("reason", c_char_p)]


class RowCount(Structure):
    """The start of the stats of an input or an output."""

    _fields_ = [("rows", c_uint64)]


class StageStats(Structure):
    _fields_ = [
        ("text", c_char_p),
        ("line", c_uint32),
        ("keys", c_uint64),
        ("timers", c_uint64),
        ("bytes", c_uint64),
    ]


class Stats(Structure):
    _fields_ = [
        ("rejected_rows", c_uint64),
        ("dropped_late_rows", c_uint64),
        ("diverted_late_rows", c_uint64),
        ("lag_needed", c_int64),
        ("late_notice", c_char_p),
        ("inputs", POINTER(POINTER(RowCount))),
        ("input_count", c_size_t),
        ("outputs", POINTER(POINTER(RowCount))),
        ("output_count", c_size_t),
        ("stages", POINTER(POINTER(StageStats))),
        ("stage_count", c_size_t),
        ("lag_needed_ns", c_int64),
        ("time_notice", c_char_p),
    ]


# Room for an ArrowArray or an ArrowSchema, which only pyarrow and the library look into.
ArrowStruct = c_int64 * 10

Importer = ctypes.CFUNCTYPE(c_bool, c_void_p, c_char_p, c_char_p, POINTER(Text), POINTER(Text))

Callback = ctypes.CFUNCTYPE(c_bool, c_void_p, POINTER(Value), POINTER(Value))

_POINTER = c_void_p
_FUNCTION = (None, _POINTER, c_char_p, POINTER(Type), c_size_t, Type, _POINTER)
_SIGNATURES: dict[str, tuple[Any, ...]] = {  # The result, then the parameters.
    "version": (c_char_p,),
    "error_free": (None, _POINTER),
    "text_free": (None, _POINTER),
    "options_new": (_POINTER,),
    "options_free": (None, _POINTER),
    "options_set_file_name": (None, _POINTER, c_char_p),
    "options_set_param": (None, _POINTER, c_char_p, c_char_p),
    "options_set_importer": (None, _POINTER, Importer, _POINTER),
    "options_add_function": (*_FUNCTION, _POINTER, _POINTER),
    "options_add_native_function": _FUNCTION,
    "options_set_schema": (None, _POINTER, c_char_p, _POINTER),
    "options_set_schemas_from_snapshot": (None, _POINTER, Text),
    "options_add_output": (None, _POINTER, c_char_p),
    "options_set_default_zone": (None, _POINTER, c_char_p),
    "options_set_categories": (None, _POINTER, c_size_t, c_char_p, _POINTER, c_size_t),
    "options_set_wording": (None, _POINTER, c_int, c_char_p),
    "options_set": (None, _POINTER, c_int, c_int64),
    "options_discard": (None, _POINTER, c_uint32),
    "parse": (c_int, Text, _POINTER, _POINTER, _POINTER),
    "check": (c_int, _POINTER, _POINTER, _POINTER),
    "query_free": (None, _POINTER),
    "query_describe": (POINTER(QueryInfo), _POINTER),
    "compile": (c_int, _POINTER, _POINTER, _POINTER, _POINTER),
    "program_free": (None, _POINTER),
    "program_describe": (POINTER(ProgramInfo), _POINTER),
    "describe_uses": (POINTER(InputUses), _POINTER, c_size_t),
    "describe_provenance": (POINTER(Provenance), _POINTER, c_size_t),
    "local_times": (None, _POINTER, _POINTER, c_size_t, _POINTER),
    "output_schema": (c_int, _POINTER, c_size_t, _POINTER, _POINTER),
    "start": (c_int, _POINTER, _POINTER, _POINTER, _POINTER),
    "instance_free": (None, _POINTER),
    "push": (c_int, _POINTER, c_size_t, c_size_t, _POINTER, _POINTER, _POINTER, _POINTER),
    "finish": (c_int, _POINTER, c_size_t, c_size_t, _POINTER),
    "input_demand": (c_int, _POINTER, c_size_t, c_size_t),
    "advance_clock": (c_int, _POINTER, c_int64, _POINTER),
    "advance_clock_ns": (c_int, _POINTER, c_int64, _POINTER),
    "advance_watermark_ns": (c_int, _POINTER, c_size_t, c_int64, _POINTER),
    "next_deadline_ns": (c_int64, _POINTER),
    "next_deadline": (c_int64, _POINTER),
    "advance_watermark": (c_int, _POINTER, c_size_t, c_int64, _POINTER),
    "pull": (c_bool, _POINTER, c_size_t, _POINTER),
    "pull_reject": (POINTER(Reject), _POINTER),
    "news": (c_int, _POINTER),
    "get_stats": (POINTER(Stats), _POINTER),
    "snapshot": (c_int, _POINTER, _POINTER, _POINTER),
    "restore_with": (c_int, _POINTER, Text, _POINTER, _POINTER, _POINTER),
    "parse_type": (c_int, c_char_p, POINTER(Type), _POINTER),
    "type_name": (c_int, Type, _POINTER, _POINTER),
    "widen": (c_int, _POINTER, _POINTER, _POINTER),
}
_EXCEPTIONS: dict[int, type[_errors.Error]] = {
    1: _errors.QueryError,
    2: _errors.UsageError,
    3: _errors.SnapshotError,
    4: _errors.DataError,
    5: _errors.MemoryLimitError,
}
_ROW_REFUSED = 8


def _find_library() -> Path:
    packaged = Path(__file__).with_name("_native") / "libflowjit.so.0"
    # A checkout has no library inside the package: there, the variable names the built one.
    return packaged if packaged.exists() else Path(os.environ.get("FLOWJIT_LIBRARY", packaged.name))


LIBRARY = _find_library()


def _load() -> ctypes.CDLL:
    library = ctypes.CDLL(str(LIBRARY.absolute() if LIBRARY.exists() else LIBRARY))
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(library, "flowjit_" + name)
        function.restype, function.argtypes = result, parameters
    return library


lib = _load()

capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def items(pointers: Any, count: int) -> list[Any]:
    return [pointer[0] for pointer in pointers[:count]]


class RowRefused(Exception):
    """A bad or late row that the run has outlived."""

    def __init__(self, text: str, row: int | None) -> None:
        super().__init__(text)
        self.row = row


# By thread: a KeyboardInterrupt or the like from a user's function, which cannot cross the library.
interruptions: dict[int, BaseException] = {}


def call(function: Any, *arguments: object) -> None:
    """Calls a function whose last parameter is its error, and raises that."""
    error = POINTER(Error)()
    _threads.between_forks(function, *arguments, ctypes.byref(error))
    if interruptions and (interruption := interruptions.pop(threading.get_ident(), None)):
        lib.flowjit_error_free(error)
        raise interruption
    if error:
        raise_error(error)


def raise_error(pointer: Any) -> None:
    """Frees the error, which may be given by its address."""
    error = ctypes.cast(pointer, POINTER(Error))
    status = error[0].status
    text, input, label = decode(error[0].text), error[0].input, error[0].label
    diagnostics = items(error[0].diagnostics, error[0].diagnostic_count)
    faults = sum(not each.is_warning for each in diagnostics)
    lib.flowjit_error_free(error)
    if status == _ROW_REFUSED:
        raise RowRefused(text, None if input == NONE else label)
    kind = _EXCEPTIONS.get(status, _errors.Error)
    if kind is _errors.DataError:
        raise _errors.DataError(text, None if input == NONE else label)
    if kind is _errors.QueryError:
        raise _errors.QueryError(text, faults)
    if status != 0:
        raise kind(text)


class Handle:
    """Frees what it points to. ctypes passes it as that pointer."""

    # Kept here, as a module's names may be gone before its objects at exit.
    _between_forks = staticmethod(_threads.between_forks)

    def __init__(self, pointer: int | None, free: Any) -> None:
        self._as_parameter_ = c_void_p(pointer)
        self._free = free

    @staticmethod
    def make(function: Any, free: Any, *arguments: object) -> "Handle":
        handle = Handle(None, free)
        call(function, *arguments, ctypes.byref(handle._as_parameter_))
        return handle

    def __del__(self) -> None:
        self._between_forks(self._free, self._as_parameter_)
