"""Chooses a layout, from the inputs' first rows and what the query does with them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa

from . import _arrow, _fields, _pandas, _tables, _text
from ._engine import InputColumn, Program
from ._errors import DataError, QueryError
from ._fields import NOT_WHOLE, Field, sort_of_type
from ._frame import Column, Frame, Unreadable, pc
from ._layout import Carrying, InputLayout, Layout
from ._nested import SORTS
from ._query import Query, fold, spelled
from ._rows import ROWS
from ._threads import unforked
from ._values import NUMBERS

_SAFE_MICROSECONDS = 9 * 10**15  # From 1970, under either precision.
_MOST_COPIED_COLUMNS = 4
NOT_NEEDED = "the query was not expected to read it"


@unforked
def choose(
    query: Query,
    samples: Sequence[Sequence[Frame]],
    *,
    is_whole: bool,
    is_live: bool,
    needs_rows: bool = False,
) -> Layout:
    """`samples` has each input's frames so far. If `is_whole`, no others will come."""
    chooser = _Chooser(query, samples, is_whole, is_live, Layout([], Carrying.NUMBER))
    program = None
    with suppress(QueryError):
        program = chooser.fit(Carrying.NUMBER, converts_all=False)
    # A union may read a column that the query does not name.
    program = program or chooser.fit(Carrying.NUMBER, converts_all=True)
    if not is_whole and not program.is_prompt:
        program = chooser.fit(Carrying.VALUES, converts_all=query.passes_columns_through)
    elif is_whole and not needs_rows and chooser.copying_is_quicker(program):
        program = chooser.fit(Carrying.NOTHING, converts_all=query.passes_columns_through)
    elif is_whole and not needs_rows and len(samples) > 1:
        program = chooser.copy_joined_inputs(program)
    chooser.settle(program)
    chooser.layout.follows_from_types = not chooser.has_read_values
    return chooser.layout


@unforked
def refit(query: Query, layout: Layout, first_values: Sequence[tuple[Field, Any]] = ()) -> Program:
    """Completes a stream's layout, in which some fields have new types. Gives a trial of it."""
    chooser = _Chooser(query, [], False, True, layout)
    chooser.values = {id(field): values for field, values in first_values}
    return chooser.settle(chooser.find_types())


@unforked
def with_columns(query: Query, layout: Layout, index: int, frame: Frame) -> Layout:
    """A stream's layout, with the frame's columns added to an input."""
    layout = layout.copy()
    chooser = _Chooser(query, [[frame]] * len(layout.inputs), False, True, layout)
    had, shown = layout.inputs[index], chooser.input(index)
    if all(field.is_blank and field.label is None for field in had.fields):
        layout.inputs[index] = replace(shown, label_types=had.label_types)
    else:
        known = {(field.name, field.nth) for field in had.fields}
        had.fields += [field for field in shown.fields if (field.name, field.nth) not in known]
        had.awaits_columns = False
    chooser.settle(chooser.find_types())
    return layout


class _Chooser:
    def __init__(
        self,
        query: Query,
        samples: Sequence[Sequence[Frame]],
        is_whole: bool,
        is_live: bool,
        layout: Layout,
    ) -> None:
        self._query, self._samples = query, samples
        self._is_whole, self._is_live = is_whole, is_live
        self.layout, self._converts_all = layout, True
        self.values: dict[int, Any] = {}  # By the id of each Field whose type is being chosen.
        self.has_read_values = False
        self._wholes = set(query.mentions)  # The names whose lists and objects the query may read.
        self._maps: set[str] = set()  # Those that a path leads into, and that have no fields.
        fields = (field for input in layout.inputs for field in input.fields)
        self._finer = {id(field) for field in fields if field.has_nanoseconds}
        self._roots = {
            name[:at] for name in query.mentions for at, c in enumerate(name) if c == "."
        }

    def fit(self, carrying: Carrying, *, converts_all: bool) -> Program:
        self.layout.carrying, self._converts_all = carrying, converts_all
        # A list or an object that only passes need not have a type.
        self._wholes = (self._query.mentions | self._roots) if self._query.reshapes else set()
        try:
            program = self._fit_inputs()
        except QueryError:
            fields = (field for input in self.layout.inputs for field in input.fields)
            held = {fold(field.name) for field in fields if field.unusable == NOT_WHOLE}
            if not (wholes := held & (self._query.mentions | self._maps)) - self._wholes:
                raise
            self._wholes |= wholes
            program = self._fit_inputs()
        columns = [
            (fold(field.name), field, each) for _, field, each in self.layout.columns(program)
        ]
        read = {name for name, _, column in columns if column.is_read}
        idle = {name for name, field, _ in columns if sort_of_type(field.type) in SORTS} - read
        self._wholes -= idle
        return self._fit_inputs() if idle else program

    def _fit_inputs(self) -> Program:
        self.values.clear()
        self.layout.inputs = [self.input(index) for index in range(len(self._samples))]
        return self.find_types()

    def find_types(self) -> Program:
        program = self._try()
        if isinstance(program, QueryError):
            program = self._read_text_as_needed(program)
        return self._order_as_what_they_hold(program)

    def settle(self, program: Program) -> Program:
        self._settle_times(program)
        self._note_spellings(program)
        self.layout.add_unseen(self._query, program)
        return program

    def copying_is_quicker(self, program: Program) -> bool:
        """The engine filters columns of its own types faster than they can be gathered."""
        routes = [route for output in program.outputs for route in output.routes]
        if not routes or not all(each.is_prompt and each.carried is not None for each in routes):
            return False
        frame = self._samples[0][0]
        return frame.index is None and self._passes_engines_types(0, program)

    def copy_joined_inputs(self, program: Program) -> Program:
        """A join copies a few such columns of a partner faster than they can be gathered."""
        for index, input in enumerate(self.layout.inputs):
            routes = [route for output in program.outputs for route in output.routes]
            passed = self._passed(index, program)
            input.is_copied = (
                all(route.is_joined for route in routes if route.input == index)
                and 0 < len(passed) <= _MOST_COPIED_COLUMNS
                and not any(field.unusable for field in passed)
                and self._passes_engines_types(index, program)
            )
        return self.find_types() if any(each.is_copied for each in self.layout.inputs) else program

    def _passed(self, index: int, program: Program) -> list[Field]:
        passages = (each for output in program.outputs for each in output.passages)
        fields = self.layout.inputs[index].fields
        return [fields[each.column] for each in passages if each.input == index]

    def _passes_engines_types(self, index: int, program: Program) -> bool:
        (frame,), fields = self._samples[index], self.layout.inputs[index].fields
        is_utc = program.zone == "UTC" and all(each.zone in (None, "UTC") for each in fields)
        passed = self._passed(index, program)
        if frame.kind is ROWS or any(field.is_nested for field in passed):
            return False
        columns = (_tables.find(frame, field.name, field.nth) for field in passed)
        arrays = []
        for column in columns:
            if column is None or not _is_the_engines(column.readable, is_utc=is_utc):
                return False
            arrays.append(column.readable)
        times = [array for array in arrays if pa.types.is_timestamp(array.type)]
        self.has_read_values |= bool(times)
        return all(map(_has_safe_times, times))

    def _read(self, field: Field) -> Any:
        """Its values, if its type is being chosen."""
        self.has_read_values = True
        return self.values.get(id(field))

    def _try(self) -> Program | QueryError:
        """A query that writes nanoseconds passes too: whether the data has any is seen later."""
        errors = []
        for has_nanoseconds in (False, True):
            for field in (field for input in self.layout.inputs for field in input.fields):
                field.has_nanoseconds = has_nanoseconds or id(field) in self._finer
            try:
                return self.layout.compile(self._query, is_trial=True)
            except QueryError as error:
                errors.append(error.with_traceback(None))
        for field in (field for input in self.layout.inputs for field in input.fields):
            field.has_nanoseconds = id(field) in self._finer
        return min(errors, key=_faults)

    def input(self, index: int) -> InputLayout:
        if not (frames := [frame for frame in self._samples[index] if frame.has_columns]):
            return InputLayout([], True, [])
        first, fields = frames[0], list[Field]()
        # An index with no name is a column only for a query that asks for it.
        for name, level in first.levels.items():
            is_asked_for = len(self._samples) == 1 and fold(name) in self._query.mentions
            if is_asked_for or first.index.names[level] is not None:
                fields += self._fields(index, Field(name, level=level))
        for at, label in enumerate(first.labels):
            nth = first.positions[str(label)].index(at)
            fields += self._fields(index, Field(str(label), nth, label=label))
        # A dict may have both "a.b" and {"a": {"b": ...}}.
        own = {field.name for field in fields if not field.is_nested and first.kind is ROWS}
        fields = [field for field in fields if not (field.is_nested and field.name in own)]
        return InputLayout(fields, first.kind is ROWS, _pandas.level_types(first.index))

    def _fields(self, index: int, field: Field) -> Iterator[Field]:
        """The column, and then the nested fields that the query may read."""
        yield field
        name = fold(field.name)
        field.is_declared = name in self._query.declared[index]
        is_named = name in self._query.mentions or field.is_nested
        if not (is_named or self._converts_all or name in self._roots):
            field.unusable = NOT_NEEDED
            return
        found = (_tables.find(frame, field.name, field.nth) for frame in self._samples[index])
        column = _joined([column for column in found if column is not None])
        self.values[id(field)] = column.readable
        self.has_read_values |= not _fields.is_told_by_type(column.readable)
        field.is_whole = name in self._wholes
        _fields.describe(field, column.readable)
        if name not in self._roots or sort_of_type(field.type) in SORTS:
            return
        if not (inners := list(_tables.fields_in(column))):
            self._maps.add(name)
        for inner in inners:
            nested = Field(str(inner.label), label=inner.label, is_nested=True)
            yield from self._fields(index, nested)

    def _is_text(self, field: Field) -> bool:
        is_free = not (field.is_declared or field.categories or field.form == "uuid")
        return is_free and id(field) in self.values and sort_of_type(field.type) == "string"

    def _read_text_as_needed(self, error: QueryError) -> Program:
        """Takes all the likely types, then gives back each that the query does as well without."""
        doubtful = []
        for field in (field for input in self.layout.inputs for field in input.fields):
            if self._is_text(field) and fold(field.name) in self._query.mentions:
                if (likely := _text.likely_type(self._read(field))) is not None:
                    doubtful.append((field, field.type, likely))
                    _parse_as(field, likely)
        best = self._try() if doubtful else error
        for field, text, likely in doubtful:
            field.type, field.parses, field.is_blank = text, False, False
            if _faults(as_text := self._try()) <= _faults(best):
                best = as_text
            else:
                _parse_as(field, likely)
        if isinstance(best, QueryError):
            raise best
        return best

    def _order_as_what_they_hold(self, program: Program) -> Program:
        for index, field, column in list(self.layout.columns(program)):
            if not column.is_ordered or field.is_declared:
                continue
            likely = _text.likely_type(self._read(field)) if self._is_text(field) else None
            if likely is not None and not pa.types.is_null(likely) and likely != pa.bool_():
                _parse_as(field, likely)
                if isinstance(tried := self._try(), QueryError):
                    raise self._refusal(index, field, "the query also needs it as text")
                program = tried
            elif (
                not (self._is_whole or field.is_assumed)
                and column.sort == "string"
                and (field.is_blank or likely is not None)
            ):
                program = self._guess_numbers(field) or program
            if field.parses and column.is_key and sort_of_type(field.type) in NUMBERS:
                values = self._read(field)
                if values is not None and _text.spells_a_number_twice(values):
                    raise self._refusal(index, field, "as a key it has a number in two spellings")
        return program

    def _guess_numbers(self, field: Field) -> Program | None:
        """So that numbers that come after the sample are not ordered as text."""
        given = replace(field)
        field.type, field.parses, field.is_blank = pa.float64(), True, True
        if isinstance(tried := self._try(), Program):
            return tried
        vars(field).update(vars(given))
        return None

    def _refusal(self, index: int, field: Field, cause: str) -> QueryError:
        is_time = sort_of_type(field.type) == "time"
        name = spelled(field.name)
        return QueryError(
            f"error: the column `{field.name}` is text that holds {'times' if is_time else 'numbers'}"
            f", and cannot be ordered as those: {cause}\n"
            f"hint: order by `{'parse_time' if is_time else 'float'}({name})`; and to take the column"
            f" as text, declare `input {self._query.inputs[index] or 'rows'}({name}: string)`"
        )

    def _note_spellings(self, program: Program) -> None:
        for _, field, column in self.layout.columns(program):
            if field.parses and column.is_key and not field.is_blank and id(field) in self.values:
                field.spelling = _text.spelling_of(self._read(field), column.sort)

    def _settle_times(self, program: Program) -> None:
        read = [(field, each) for _, field, each in self.layout.columns(program) if each.is_read]
        for _, field, column in self.layout.columns(program):
            field.has_nanoseconds = id(field) in self._finer or (
                self._query.has_nanoseconds and column.is_read and column.is_timely
            )
            if not (column.is_read and column.is_timely):
                continue
            if _fields.is_coarse_time(self.values.get(id(field))):
                continue
            if isinstance(values := self._read(field), list | pa.ChunkedArray):
                # The rest of a table that is read in parts cannot be looked at, nor begun again.
                may_come = not self._is_whole and not self._is_live
                field.has_nanoseconds = (
                    field.has_nanoseconds
                    or (may_come and _fields.may_have_nanoseconds(field.type))
                    or _fields.has_nanoseconds(values)
                )
                if column.gives_time and not column.makes_times and _fields.are_hour_stamps(values):
                    name = spelled(field.name)
                    raise DataError(
                        f"column {field.name} may hold dates and hours, or seconds since 1970\n"
                        f'hint: write `time parse_time(string(int({name})), "%Y%m%d%H")`, '
                        f"or `time from_epoch({name}, 1s)`"
                    )
        if self.layout.zone is None:
            self.layout.zone = _zone_of(read)


def _is_the_engines(array: Any, *, is_utc: bool) -> bool:
    """Whether the engine would take values of this type and give them back as they are."""
    kind = getattr(array, "type", pa.null())
    if not pa.types.is_timestamp(kind):
        return kind in (pa.int64(), pa.float64(), pa.bool_())
    return kind.unit == "us" and bool(kind.tz or is_utc)


def _has_safe_times(array: Any) -> bool:
    return all(abs(each.value or 0) < _SAFE_MICROSECONDS for each in pc.min_max(array).values())


def _zone_of(read: list[tuple[Field, InputColumn]]) -> str | None:
    """The time column's; with no `time` stage, that of the times that are read, if they agree."""
    times = [(field, column) for field, column in read if sort_of_type(field.type) == "time"]
    for field, column in times:
        if column.gives_time:
            return field.zone or "UTC"
    zones = {field.zone for field, _ in times if field.zone and not field.parses}
    return None if not times else zones.pop() if len(zones) == 1 else "UTC"


def _faults(tried: Program | QueryError) -> int:
    return max(tried._faults, 1) if isinstance(tried, QueryError) else 0


def _parse_as(field: Field, kind: Any) -> None:
    field.type, field.parses, field.is_blank = kind, True, pa.types.is_null(kind)


def _joined(columns: list[Column]) -> Column:
    """Several pushes' columns of one name, as one."""
    if len(columns) == 1:
        return columns[0]
    parts = [column.readable for column in columns]
    arrays = [part for part in parts if isinstance(part, pa.ChunkedArray)]
    if any(isinstance(part, Unreadable) for part in parts):
        return columns[0]
    if len(arrays) == len(parts):
        typed = [array for array in arrays if not pa.types.is_null(array.type)] or arrays
        if all(array.type == typed[0].type for array in typed):
            chunks = [chunk for array in typed for chunk in array.chunks]
            table = pa.table({"": pa.chunked_array(chunks, typed[0].type)})
            return Column(columns[0].label, _arrow.ARROW, table)
    lists = (part if isinstance(part, list) else part.to_pylist() for part in parts)
    return Column(columns[0].label, ROWS, [value for part in lists for value in part])
