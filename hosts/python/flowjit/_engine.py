"""The library's programs and instances, with Python's types."""

import ctypes
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import pyarrow as pa

from . import _capi, _threads
from ._capi import Handle, Text, call, decode, items, lib
from ._nested import JSON, SORTS
from ._query import Query, c_string, parse
from ._values import MICROSECOND

# A query that takes this long to compile takes long over each loop that its data calls for later.
_SLOW_COMPILE_SECONDS = 0.25
_ARROW_TYPES = {
    "null": pa.null(),
    "bool": pa.bool_(),
    "int": pa.int64(),
    "float": pa.float64(),
    "string": pa.large_string(),
    "duration": pa.duration("us"),
    "bytes": pa.large_binary(),
    "json": JSON,
}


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


@dataclass(frozen=True)
class InputColumn:
    name: str
    sort: str
    scale: int
    is_used: bool  # It must be pushed.
    is_read: bool
    is_key: bool
    is_ordered: bool
    gives_time: bool
    makes_times: bool

    @property
    def is_timely(self) -> bool:
        """Whether its values are read as times or durations."""
        return (
            self.sort in ("time", "duration")
            or self.gives_time
            or self.makes_times
            or (
                self.sort in SORTS and re.search(r"\b(time|duration)\b", self.type_name) is not None
            )
        )

    @property
    def type_name(self) -> str:
        text = Text()
        kind = _capi.Type(_capi.KINDS.index(self.sort), self.scale)
        call(lib.flowjit_type_name, kind, ctypes.byref(text))
        return _taken(text).decode()

    def arrow_type(self, zone: str) -> Any:
        if self.sort in ("list", "map", "struct"):
            query = parse(f"input rows(value: {self.type_name}) select value", {}, [""], {})
            program = Program(query, [pa.schema([], {_capi.OPEN: ""})], zone, is_trial=True)
            return program.outputs[0].schema.field(0).type
        if self.sort == "decimal":
            return pa.decimal128(38, self.scale)
        return pa.timestamp("us", zone) if self.sort == "time" else _ARROW_TYPES[self.sort]


@dataclass(frozen=True)
class Route:
    input: int
    carried: int | None
    is_joined: bool
    is_prompt: bool


@dataclass(frozen=True)
class Passage:
    name: str
    position: int
    is_left_out: bool
    is_renamed: bool
    input: int
    column: int
    route: int | None


@dataclass(frozen=True)
class Output:
    schema: Any
    width: int
    routes: list[Route]
    passages: list[Passage]


def _unless_none(index: int) -> int | None:
    return None if index == _capi.NONE else index


class Program:
    def __init__(
        self,
        query: Query,
        schemas: list[Any] | bytes,
        zone: str | None = None,
        categories: Mapping[tuple[int, str], list[Any]] | None = None,
        *,
        is_trial: bool = False,
    ) -> None:
        """Takes Arrow schemas by input, or a snapshot. A trial is only described, so it is quick."""
        self.options = options = query.new_options()
        self.query, self.input_names = query, query.inputs
        lib.flowjit_options_set(options, _capi.FOLLOW_COLUMNS, 1)
        if zone is not None:
            lib.flowjit_options_set_default_zone(options, c_string(zone))
        if is_trial:
            lib.flowjit_options_set(options, _capi.INTERPRET, 1)
        if isinstance(schemas, bytes):
            lib.flowjit_options_set_schemas_from_snapshot(options, Text.of(schemas))
        else:
            for name, schema in zip(query.inputs, schemas, strict=True):
                capsule = schema.__arrow_c_schema__()
                pointer = _capi.capsule_pointer(capsule, b"arrow_schema")
                lib.flowjit_options_set_schema(options, name.encode(), pointer)
        for (index, name), values in (categories or {}).items():
            each = [_capi.Value.of(value) for value in values]  # These keep the texts.
            packed = (_capi.Value * len(each))(*each)
            lib.flowjit_options_set_categories(options, index, c_string(name), packed, len(values))
        arguments = lib.flowjit_compile, lib.flowjit_program_free, query.handle, options
        work = query.work if is_trial else _threads.interruptibly
        started = time.monotonic()
        self.handle: Handle = work(lambda: Handle.make(*arguments))
        self.is_slow_to_compile = time.monotonic() - started > _SLOW_COMPILE_SECONDS

        self._info = info = lib.flowjit_program_describe(self.handle)[0]
        self.zone = decode(info.zone)
        self.reads_clock: bool = info.reads_clock
        self.uses_arrival_time: bool = info.uses_arrival_time
        self.counts_nanoseconds: bool = info.counts_nanoseconds
        self.drops_finer_digits: bool = info.drops_finer_digits
        self.inputs = [self._input(index) for index in range(info.input_count)]
        self.outputs = [self._output(index) for index in range(info.output_count)]
        self.is_prompt = all(route.is_prompt for each in self.outputs for route in each.routes)

    def _input(self, index: int) -> list[InputColumn]:
        input, uses = self._info.inputs[index][0], lib.flowjit_describe_uses(self.handle, index)[0]
        columns = items(input.columns, input.column_count)
        return [
            InputColumn(
                *(decode(column.name), _capi.KINDS[column.kind], column.scale, column.is_used),
                *(use.is_read, use.is_key, use.is_ordered, use.gives_time, use.makes_times),
            )
            for column, use in zip(columns, items(uses.columns, uses.column_count), strict=True)
        ]

    def _output(self, index: int) -> Output:
        schema = _capi.ArrowStruct()
        call(lib.flowjit_output_schema, self.handle, index, schema)
        found = lib.flowjit_describe_provenance(self.handle, index)[0]
        routes = [
            Route(each.input, _unless_none(each.carried), each.is_joined, each.is_prompt)
            for each in items(found.routes, found.route_count)
        ]
        passages = [
            Passage(
                *(decode(each.name), each.position, each.is_left_out, each.is_renamed),
                *(each.input, each.column, _unless_none(each.route)),
            )
            for each in items(found.passages, found.passage_count)
        ]
        return Output(
            pa.Schema._import_from_c(ctypes.addressof(schema)), found.width, routes, passages
        )

    def local_times(self, times: Any) -> Any:
        """Results' timestamps without their zone. pyarrow's own rules for zones end in 2037."""
        kind = pa.timestamp(times.type.unit)
        if self.zone == "UTC":
            return pa.chunked_array([chunk.view(kind) for chunk in times.chunks], kind)
        chunks = []
        for chunk in times.chunks:
            validity, values = chunk.buffers()
            count = chunk.offset + len(chunk)
            readings = pa.allocate_buffer(8 * count)
            lib.flowjit_local_times(self.handle, values.address, count, readings.address)
            buffers = [validity, readings]
            chunks.append(pa.Array.from_buffers(kind, len(chunk), buffers, offset=chunk.offset))
        return pa.chunked_array(chunks, kind)


class Instance:
    """A program's one run."""

    def __init__(self, program: Program, settings: Mapping[int, int] | None = None) -> None:
        self.program = program
        self._pulled = _capi.ArrowStruct()
        options = program.options
        if settings:
            options = program.query.new_options()
            for setting, value in settings.items():
                lib.flowjit_options_set(options, setting, value)
        self._handle = Handle.make(
            lib.flowjit_start, lib.flowjit_instance_free, program.handle, options
        )
        self.address = self._handle._as_parameter_.value

    def restore(self, snapshot: bytes, *, upgrade: bool, discard: Sequence[int]) -> list[str]:
        """Gives the lines of the report."""
        options, report = Handle(lib.flowjit_options_new(), lib.flowjit_options_free), Text()
        lib.flowjit_options_set(options, _capi.UPGRADE, upgrade)
        for stage in discard:
            lib.flowjit_options_discard(options, stage)
        arguments = self._handle, Text.of(snapshot), options, ctypes.byref(report)
        call(lib.flowjit_restore_with, *arguments)
        return decode(_taken(report)).splitlines()

    def widen(self, program: Program) -> None:
        call(lib.flowjit_widen, self._handle, program.handle)
        self.program = program

    def push(self, index: int, batch: Any) -> None:
        capsules = batch.__arrow_c_array__()
        schema = _capi.capsule_pointer(capsules[0], b"arrow_schema")
        array = _capi.capsule_pointer(capsules[1], b"arrow_array")
        call(lib.flowjit_push, self._handle, index, 0, schema, array, None)

    def finish(self, index: int) -> None:
        call(lib.flowjit_finish, self._handle, index, _capi.ALL)

    def demand(self, index: int) -> int:
        return int(lib.flowjit_input_demand(self._handle, index, 0))

    def advance_clock(self, nanoseconds: int) -> None:
        if self.program.counts_nanoseconds and abs(nanoseconds) < _capi.NEVER:
            call(lib.flowjit_advance_clock_ns, self._handle, nanoseconds)
        else:
            call(lib.flowjit_advance_clock, self._handle, nanoseconds // 1000)

    def advance_watermark(self, index: int, nanoseconds: int) -> None:
        if self.program.counts_nanoseconds and abs(nanoseconds) < _capi.NEVER:
            call(lib.flowjit_advance_watermark_ns, self._handle, index, nanoseconds)
        else:
            call(lib.flowjit_advance_watermark, self._handle, index, nanoseconds // 1000)

    def next_deadline(self) -> int:
        """In microseconds, rounded up."""
        return int(lib.flowjit_next_deadline(self._handle))

    def pull(self, output: int) -> list[Any]:
        """All the output's batches so far."""
        batches = []
        while lib.flowjit_pull(self._handle, output, self._pulled):
            batches.append(self.batch_at(output, ctypes.addressof(self._pulled)))
        return batches

    def batch_at(self, output: int, address: int) -> Any:
        return pa.RecordBatch._import_from_c(address, self.program.outputs[output].schema)

    def rejects(self) -> Iterator[Reject]:
        while reject := lib.flowjit_pull_reject(self._handle):
            index, reason = reject[0].input, decode(reject[0].reason)
            if index == _capi.NONE:
                yield Reject(None, None, reason)
            else:
                yield Reject(self.program.input_names[index], reject[0].label, reason)

    def notices(self) -> tuple[bytes, bytes]:
        """On late rows, and on local times."""
        if not lib.flowjit_news(self._handle) & ~_capi.HAS_REJECTS:
            return b"", b""
        stats = lib.flowjit_get_stats(self._handle)[0]
        return stats.late_notice, stats.time_notice

    def rows_pushed(self) -> list[int]:
        stats = lib.flowjit_get_stats(self._handle)[0]
        return [each.rows for each in items(stats.inputs, stats.input_count)]

    def stats(self) -> Stats:
        stats = lib.flowjit_get_stats(self._handle)[0]
        stages = items(stats.stages, stats.stage_count)
        return Stats(
            rows_in=sum(each.rows for each in items(stats.inputs, stats.input_count)),
            rows_out=sum(each.rows for each in items(stats.outputs, stats.output_count)),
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
        return _taken(text)


def _taken(text: Text) -> bytes:
    try:
        return bytes(text.data[: text.size])
    finally:
        lib.flowjit_text_free(ctypes.byref(text))
