"""An output's columns: their labels, and the types that they go back to."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from . import _arrow, _nested, _row
from ._engine import Passage, Program
from ._fields import Field, sort_of_type
from ._frame import pc
from ._layout import Carrying, Layout
from ._query import fold

_FORMATS = {"bool": "b", "float": "g", "string": "U", "decimal": "d"}


@dataclass
class Slot:
    """A column of an output."""

    name: str
    label: Hashable
    at: int | None  # In the library's results.
    passages: list[Passage]


class Shape:
    """What stays the same for all of an output's results."""

    def __init__(self, layout: Layout, program: Program, index: int) -> None:
        self.layout, self.program, self.output = layout, program, program.outputs[index]
        by_position: dict[int, list[Passage]] = {}
        for passage in self.output.passages:
            by_position.setdefault(passage.position, []).append(passage)
        names, at, slots = self.output.schema.names, 0, []
        for position in range(self.output.width):
            passages = by_position.get(position, [])
            is_left_out = bool(passages) and passages[0].is_left_out
            name = passages[0].name if passages else names[at]
            slots.append(Slot(name, name, None if is_left_out else at, passages))
            at += not is_left_out
        self.slots = self._without_nested_twice(slots)
        self._restore_labels()
        self.own_routes = [at for at, each in enumerate(self.output.routes) if not each.is_joined]

        read = [(field, each) for _, field, each in layout.columns(program) if each.is_read]
        times = [(field, each) for field, each in read if sort_of_type(field.type) == "time"]
        self._zones = {fold(field.name): field.zone for field, _ in reversed(times)}
        leading = [field for field, each in times if each.gives_time][:1] or [f for f, _ in times]
        self._is_naive = bool(leading) and not any(field.zone for field in leading)

        routes, is_numbered = self.output.routes, layout.carrying is Carrying.NUMBER
        self._extras_at = (
            [] if is_numbered else [each.carried for each in routes if each.carried is not None]
        )

    def field(self, passage: Passage) -> Field:
        return self.layout.inputs[passage.input].fields[passage.column]

    def _without_nested_twice(self, slots: list[Slot]) -> list[Slot]:
        """A nested field that only passes is in its object already."""
        if not any(self.field(each).is_nested for each in self.output.passages):
            return slots
        whole = {(each.route, self.field(each).name) for slot in slots for each in slot.passages}

        def is_in_its_object(passage: Passage) -> bool:
            name = self.field(passage).name
            is_unmoved = self.field(passage).is_nested and fold(passage.name).endswith(fold(name))
            roots = (name[:at] for at, letter in enumerate(name) if letter == ".")
            return is_unmoved and any((passage.route, root) in whole for root in roots)

        return [
            slot
            for slot in slots
            if not slot.passages or not all(map(is_in_its_object, slot.passages))
        ]

    def _restore_labels(self) -> None:
        taken = {slot.name for slot in self.slots}
        labels = {
            field.name: field.label
            for input in reversed(self.layout.inputs)
            for field in input.fields
            if field.label is not None
        }
        for slot in self.slots:
            name = self._name_in_data(slot)
            if name != slot.name and name not in taken:
                taken.add(name)
                slot.name = name
            slot.label = labels.get(slot.name, slot.name)

    def _name_in_data(self, slot: Slot) -> str:
        if not slot.passages or slot.passages[0].is_renamed:
            return slot.name
        if (name := self.field(slot.passages[0]).name) == slot.name:
            return name
        for spelling in (name, name.rpartition(".")[2]):
            prefix = slot.name[: -len(spelling)]  # A joined stream's.
            if fold(prefix + spelling) == fold(slot.name) and prefix[-1:] in ("", "_"):
                return prefix + spelling
        return slot.name

    def givers(self) -> tuple[tuple[_row.Giver, ...], tuple[int, ...]] | None:
        """For the short way with one dict, if its results need nothing but that and a cast. Also
        gives the columns in which any value calls for the long way."""
        fields = [self.field(each) for slot in self.slots for each in slot.passages]
        if (
            len(self.output.routes) > 1
            or any(
                sort_of_type(each.type) in (*_nested.SORTS, "other") for each in self.output.schema
            )
            or any(len(slot.passages) > 1 for slot in self.slots)
            or any(field.form in ("uuid", "number") or field.spelling for field in fields)
            or any(field.is_nested or field.label is None for field in fields)
        ):
            return None
        return tuple(map(self._giver, self.slots)), tuple(self._extras_at)

    def _giver(self, slot: Slot) -> _row.Giver:
        if slot.at is None and self._extras_at:
            return _row.Giver(slot.label)
        if slot.at is None:
            source = self.field(slot.passages[0]).label
            return _row.Giver(slot.label, source=source, convert=_row.unless_missing)
        kind = self.output.schema.field(slot.at).type
        giver = _row.Giver(slot.label, slot.at, ord(_FORMATS.get(sort_of_type(kind), "l")))
        if pa.types.is_decimal(kind):
            return giver._replace(convert=_row.decimal_maker(kind.scale))
        if not pa.types.is_temporal(kind):
            return giver
        cast = partial(self.new_column, slot)
        if slot.passages:
            cast = partial(self.as_given, self.field(slot.passages[0]))
        return giver._replace(
            convert=_row.time_maker(kind, cast, is_utc=self.program.zone == "UTC")
        )

    def new_column(self, slot: Slot, array: Any) -> Any:
        """Times come in the query's zone, or with none if its times had none."""
        if not pa.types.is_timestamp(array.type):
            return array
        zone = self._zones.get(fold(slot.name), None if self._is_naive else array.type.tz)
        return self.program.local_times(array) if zone is None else array

    def as_given(self, field: Field, array: Any, *, encodes: bool = True) -> Any:
        """In the Arrow type that the library was given, if the values fit that."""
        kind = _arrow.value_type(field.type)
        if (
            array.type == field.type
            or field.parses
            or sort_of_type(kind) != sort_of_type(array.type)
        ):
            return array
        try:
            if pa.types.is_timestamp(array.type) and not field.zone:
                naive = pa.timestamp(array.type.unit)
                array = (
                    array.cast(naive) if field.passes_as_utc else self.program.local_times(array)
                )
            if pa.types.is_interval(kind):
                spans = array.cast(pa.duration("ns")).cast(pa.int64()).to_pylist()
                days = [None if n is None else (0, *divmod(n, 86_400 * 10**9)) for n in spans]
                return _arrow.chunked(pa.array(days, kind))
            if pa.types.is_time(kind):
                array = array.cast(pa.int64()).cast(pa.time64(array.type.unit))
            array = array if array.type == kind else array.cast(kind)
            return (
                _encoded(array, field) if encodes and pa.types.is_dictionary(field.type) else array
            )
        except _arrow.REFUSALS:
            return array


def _encoded(array: Any, field: Field) -> Any:
    values = _arrow.decoded(array)
    known = pa.array(field.categories or [], values.type)
    dictionary = pa.chunked_array([known, *values.drop_null().chunks]).unique()
    if field.type.ordered and not field.categories:
        dictionary = dictionary.sort()
    indices = pc.index_in(values, dictionary).cast(field.type.index_type)
    entries, ordered = dictionary.cast(field.type.value_type), field.type.ordered
    chunks = [
        pa.DictionaryArray.from_arrays(each, entries, ordered=ordered) for each in indices.chunks
    ]
    return pa.chunked_array(chunks, field.type)
