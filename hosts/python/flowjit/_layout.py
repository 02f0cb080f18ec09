"""What the library is told of each input's columns, and of how to carry its rows."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import pyarrow as pa

from . import _capi, _fields, _nested, _pandas, _tables
from ._cache import Cache
from ._engine import InputColumn, Program
from ._fields import Field, sort_of_type
from ._frame import Frame
from ._query import Query, fold

LABEL, EXTRAS = _capi.CARRIED + "label", _capi.CARRIED + "extras"


class Carrying(Enum):
    """How a result finds the label and the columns of the row that it is."""

    NOTHING = "nothing"  # Its columns come through the engine.
    NUMBER = "number"  # By the row's number, from a frame that is still at hand.
    VALUES = "values"  # What the engine has no type for goes with the row, as text.


@dataclass
class InputLayout:
    fields: list[Field]
    is_open: bool  # Then a column that it lacks is null.
    label_types: list[str]  # Of the levels of an index that is carried in columns.
    awaits_columns: bool = False  # An upgrade reads it from its start, so it may bring more.
    # Its columns come through the engine, though others' rows are numbered.
    is_copied: bool = False


_programs: Cache[Program] = Cache(64)


def _told_of(input: InputLayout) -> Hashable:
    """All that `Layout.compile` tells the library. The repr tells 1 from 1.0 and True."""
    fields = [
        (
            *(field.name, field.type, field.unusable, field.has_nanoseconds),
            bool(field.form and field.is_declared),
            field.categories and repr(field.categories) or "",
        )
        for field in input.fields
    ]
    return input.is_open, input.is_copied, tuple(input.label_types), *fields


@dataclass
class Layout:
    inputs: list[InputLayout]
    carrying: Carrying
    zone: str | None = None  # The time column's, once that has had a value.
    follows_from_types: bool = False  # No value had a say, so it suits any frames of those types.

    def compile(self, query: Query, *, is_trial: bool = False) -> Program:
        key = query, is_trial, self.carrying, self.zone, *map(_told_of, self.inputs)
        if (known := _programs.get(key)) is not None:
            return known
        schemas = [self._schema(input) for input in self.inputs]
        program = Program(query, schemas, self.zone, self.categories(), is_trial=is_trial)
        return _programs.keep(key, program)

    def numbers_rows_of(self, input: InputLayout) -> bool:
        return self.carrying is Carrying.NUMBER and not input.is_copied

    def copy(self) -> "Layout":
        inputs = [replace(each, fields=list(map(replace, each.fields))) for each in self.inputs]
        return replace(self, inputs=inputs)

    def categories(self) -> dict[tuple[int, str], list[Any]]:
        return {
            (index, field.name): field.categories
            for index, input in enumerate(self.inputs)
            for field in input.fields
            if field.categories
        }

    def learn_types(self, index: int, frame: Frame) -> bool:
        """For types that a snapshot gave. Says if a column has shown its first value."""
        learnt = False
        for field in self.inputs[index].fields:
            if field.is_assumed and (column := _tables.find(frame, field.name)):
                _fields.describe(shown := Field(field.name), column.readable)
                if shown.is_blank:
                    continue
                sort = sort_of_type(field.type)
                if sort == sort_of_type(shown.type) and sort != "decimal":
                    field.type, field.form = shown.type, shown.form
                field.is_blank = field.is_assumed = False
                field.level, learnt = frame.levels.get(field.name), True
        return learnt

    def _schema(self, input: InputLayout) -> Any:
        fields = []
        for field in input.fields:
            marks = {_capi.UNUSABLE: field.unusable} if field.unusable else {}
            marks |= {_capi.NANOSECONDS: ""} if field.has_nanoseconds else {}
            # Python's values are converted one by one to a declared type.
            kind = pa.null() if field.form and field.is_declared else field.type
            if kind == _nested.JSON:
                kind, marks = pa.large_string(), marks | _nested.JSON_MARKS
            fields.append(pa.field(field.name, kind, metadata=marks | {_capi.WHOLE: ""}))
        if self.numbers_rows_of(input):
            fields.append(pa.field(_capi.ROW_NUMBER, pa.int64()))
        if self.carrying is Carrying.VALUES:
            fields.append(pa.field(EXTRAS, pa.large_string()))
            for level, dtype in enumerate(input.label_types):
                fields.append(pa.field(f"{LABEL}{level}", _pandas.carrier_type(dtype)))
        return pa.schema(fields, {_capi.OPEN: ""} if input.is_open else None)

    def add_unseen(self, query: Query, program: Program) -> None:
        """Adds the columns that the program has, though no row has shown them."""
        for input, columns, declared in zip(
            self.inputs, program.inputs, query.declared, strict=True
        ):
            input.fields += [
                Field(name, form="plain", is_blank=True, is_declared=fold(name) in declared)
                for name in (column.name for column in columns[len(input.fields) :])
                if not name.startswith(_capi.CARRIED)
            ]

    def columns(self, program: Program) -> Iterator[tuple[int, Field, InputColumn]]:
        for index, input in enumerate(self.inputs):
            for field, column in zip(input.fields, program.inputs[index], strict=False):
                yield index, field, column
