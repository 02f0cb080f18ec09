"""The library's queries and instances, with Python's types."""

import ctypes
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa

from . import _capi
from ._capi import Handle, Text, call, decode, lib
from ._errors import UsageError
from ._row import MICROSECOND


@dataclass(frozen=True)
class Reject:
    """A bad row. `input` and `row` (from 1) are None if a window or a join made it."""

    input: str | None
    row: int | None
    reason: str


@dataclass(frozen=True)
class Stats:
    rows_in: int = 0
    rows_out: int = 0
    rejected_rows: int = 0
    dropped_late_rows: int = 0
    lag_needed: timedelta = timedelta(0)
    """The `lag` that would have kept all the dropped rows."""
    keys: int = 0
    timers: int = 0
    state_bytes: int = 0


def _c_string(text: str) -> bytes:
    if "\0" in text:
        raise UsageError(f"{text!r} holds a null character")
    return text.encode()


def _param_text(name: str, value: object) -> str:
    if value is None:
        raise UsageError(f"the param {name} is None: give it a value, or leave it out")
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, timedelta):
        return f"{value // MICROSECOND}us"
    return value.isoformat() if isinstance(value, date) else str(value)


class _FileImporter:
    """Finds a file beside the one that imports it."""

    def __call__(self, _: object, importer: bytes, path: bytes, name: Any, text: Any) -> bool:
        self._name = os.path.realpath(os.path.join(os.path.dirname(importer), path))
        found = True
        try:
            self._text = Path(os.fsdecode(self._name)).read_bytes()
        except OSError as error:
            self._text, found = str(error.strerror).encode(), False
        name[0], text[0] = Text.of(self._name), Text.of(self._text)
        return found


class Query:
    """Parsed, and checked as far as it can be without its inputs' columns."""

    def __init__(
        self,
        query: str | os.PathLike[str],
        params: Mapping[str, object],
        outputs: Sequence[str],
        settings: Mapping[int, int],
    ) -> None:
        self._outputs = outputs
        self._settings = settings
        options = self.new_options()
        if isinstance(query, str):
            if query.endswith(".flow") and os.path.isfile(query):
                raise UsageError(f"a str is the query's text; for its file, give Path({query!r})")
            text = query.encode(errors="surrogatepass")
        elif isinstance(query, os.PathLike):
            text = Path(query).read_bytes()
            lib.flowjit_options_set_file_name(options, os.fsencode(query))
        else:
            raise TypeError(f"the query is its text or a Path, not a {type(query).__name__}")
        for name, value in params.items():
            written = _param_text(name, value)
            lib.flowjit_options_set_param(options, _c_string(name), _c_string(written))
        importer = _capi.Importer(_FileImporter())
        lib.flowjit_options_set_importer(options, importer, None)
        self.handle = Handle.make(lib.flowjit_parse, lib.flowjit_query_free, Text.of(text), options)
        call(lib.flowjit_check, self.handle, options)

        info = lib.flowjit_query_describe(self.handle)[0]
        inputs = [each[0] for each in info.inputs[: info.input_count]]
        self.zone = decode(info.zone)
        self.inputs = [decode(each.name) for each in inputs]
        self.declares_columns = [each.column_count > 0 for each in inputs]

    def new_options(self) -> Handle:
        options = Handle(lib.flowjit_options_new(), lib.flowjit_options_free)
        for name in self._outputs:
            lib.flowjit_options_add_output(options, _c_string(name))
        for setting, value in self._settings.items():
            lib.flowjit_options_set(options, setting, value)
        return options

    def find_input(self, name: str | None) -> int:
        if name is None and len(self.inputs) == 1:
            return 0
        if name in self.inputs:
            return self.inputs.index(name)
        fault = "name the input" if name is None else f"there is no input {name}"
        raise UsageError(f"{fault}: the query has {', '.join(self.inputs) or 'one with no name'}")


class Instance:
    """A program and its one run."""

    def __init__(self, query: Query, schemas: Mapping[int, Any] | bytes) -> None:
        """Takes Arrow schemas by input, or a snapshot to go on from."""
        options = query.new_options()
        if isinstance(schemas, bytes):
            lib.flowjit_options_set_schemas_from_snapshot(options, Text.of(schemas))
        else:
            for index, schema in schemas.items():
                capsule = schema.__arrow_c_schema__()
                pointer = _capi.capsule_pointer(capsule, b"arrow_schema")
                lib.flowjit_options_set_schema(options, query.inputs[index].encode(), pointer)
        program = Handle.make(lib.flowjit_compile, lib.flowjit_program_free, query.handle, options)
        self._handle = Handle.make(lib.flowjit_start, lib.flowjit_instance_free, program, options)
        if isinstance(schemas, bytes):
            call(lib.flowjit_restore, self._handle, Text.of(schemas))

        info = lib.flowjit_program_describe(program)[0]
        self._input_names = query.inputs
        self.reads_clock: bool = info.reads_clock
        self.uses_arrival_time: bool = info.uses_arrival_time
        # By input, with None for those that the query does not read.
        self.columns = [
            [
                decode(column[0].name) if column[0].is_used else None
                for column in each[0].columns[: each[0].column_count]
            ]
            for each in info.inputs[: info.input_count]
        ]
        self.schemas = [self._output_schema(program, index) for index in range(info.output_count)]

    @staticmethod
    def _output_schema(program: Handle, output: int) -> Any:
        schema = _capi.ArrowStruct()
        call(lib.flowjit_output_schema, program, output, schema)
        return pa.Schema._import_from_c(ctypes.addressof(schema))

    def push(self, index: int, batch: Any) -> None:
        capsules = batch.__arrow_c_array__()
        schema = _capi.capsule_pointer(capsules[0], b"arrow_schema")
        array = _capi.capsule_pointer(capsules[1], b"arrow_array")
        call(lib.flowjit_push, self._handle, index, 0, schema, array, None)

    def push_row(self, index: int, values: bytes) -> None:
        call(lib.flowjit_push_rows, self._handle, index, 0, values, len(self.columns[index]), 1)

    def finish(self, index: int) -> None:
        call(lib.flowjit_finish, self._handle, index, _capi.ALL)

    def demand(self, index: int) -> int:
        return int(lib.flowjit_input_demand(self._handle, index, 0))

    def advance_clock(self, now: int) -> None:
        call(lib.flowjit_advance_clock, self._handle, now)

    def advance_watermark(self, index: int, watermark: int) -> None:
        call(lib.flowjit_advance_watermark, self._handle, index, watermark)

    def next_deadline(self) -> int:
        return int(lib.flowjit_next_deadline(self._handle))

    def pull(self, output: int) -> list[Any]:
        """All the output's batches so far."""
        schema, array, batches = self.schemas[output], _capi.ArrowStruct(), []
        while lib.flowjit_pull(self._handle, output, array):
            batches.append(pa.RecordBatch._import_from_c(ctypes.addressof(array), schema))
        return batches

    def rejects(self) -> Iterator[Reject]:
        while reject := lib.flowjit_pull_reject(self._handle):
            index, reason = reject[0].input, decode(reject[0].reason)
            if index == _capi.NONE:
                yield Reject(None, None, reason)
            else:
                yield Reject(self._input_names[index], reject[0].label, reason)

    def late_notice(self) -> str:
        return decode(lib.flowjit_get_stats(self._handle)[0].late_notice)

    def stats(self) -> Stats:
        stats = lib.flowjit_get_stats(self._handle)[0]
        stages = [stage[0] for stage in stats.stages[: stats.stage_count]]
        return Stats(
            rows_in=sum(each[0].rows for each in stats.inputs[: stats.input_count]),
            rows_out=sum(each[0].rows for each in stats.outputs[: stats.output_count]),
            rejected_rows=stats.rejected_rows,
            dropped_late_rows=stats.dropped_late_rows,
            lag_needed=stats.lag_needed * MICROSECOND,
            keys=sum(stage.keys for stage in stages),
            timers=sum(stage.timers for stage in stages),
            state_bytes=sum(stage.bytes for stage in stages),
        )

    def snapshot(self) -> bytes:
        text = Text()
        call(lib.flowjit_snapshot, self._handle, ctypes.byref(text))
        try:
            return bytes(text.data[: text.size])
        finally:
            lib.flowjit_text_free(ctypes.byref(text))
