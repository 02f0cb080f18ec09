"""Makes the library's results into columns: new ones, and those of the inputs as they came."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

import pyarrow as pa

from . import _arrow, _pandas, _tables
from ._engine import Passage, Program
from ._extras import Codec
from ._feed import INDEX, Feeder
from ._fields import Field, sort_of_type
from ._frame import Column, Frame, Kind, pc
from ._layout import Carrying, Layout
from ._query import fold
from ._rows import ROWS, Row
from ._threads import unforked
from ._values import is_missing


@dataclass
class Piece:
    """Some of an output's rows."""

    columns: list[Column]
    length: int
    index: Any = None  # pandas' index, or a list of labels.
    is_of_one_dict: bool = False  # Then its columns are lists.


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
        self._needs_cast = [pa.types.is_temporal(kind) for kind in self.output.schema.types]
        self._extras_at = (
            [] if is_numbered else [each.carried for each in routes if each.carried is not None]
        )
        fields = [self.field(each) for slot in self.slots for each in slot.passages]
        self._is_plain = (
            len(routes) < 2
            and all(len(slot.passages) < 2 for slot in self.slots)
            and not any(field.form in ("uuid", "number") or field.spelling for field in fields)
            and not any(field.is_nested or field.label is None for field in fields)
        )

    def field(self, passage: Passage) -> Field:
        return self.layout.inputs[passage.input].fields[passage.column]

    def _without_nested_twice(self, slots: list[Slot]) -> list[Slot]:
        """A nested field that only passes is in its object already."""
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
        name = self.field(slot.passages[0]).name
        for spelling in (name, name.rpartition(".")[2]):
            prefix = slot.name[: -len(spelling)]  # A joined stream's.
            if fold(prefix + spelling) == fold(slot.name) and prefix[-1:] in ("", "_"):
                return prefix + spelling
        return slot.name

    def piece_of_row(self, batches: list[Any], row: Row) -> Piece | None:
        """The short way for the results of one dict, if they need nothing but that and a cast."""
        if len(batches) > 1 or not self._is_plain:
            return None
        arrays, length, columns = batches[0].columns, batches[0].num_rows, []
        if any(arrays[at].null_count < length for at in self._extras_at):
            return None
        for slot in self.slots:
            if slot.at is None and self._extras_at:
                values = [None] * length
            elif slot.at is None:
                value = row.get(self.field(slot.passages[0]).label)
                values = [None if is_missing(value) else value] * length
            elif not self._needs_cast[slot.at]:
                values = arrays[slot.at].to_pylist()
            elif slot.passages:
                array = _arrow.chunked(arrays[slot.at])
                values = self.as_given(self.field(slot.passages[0]), array).to_pylist()
            else:
                values = self.new_column(slot, _arrow.chunked(arrays[slot.at])).to_pylist()
            columns.append(Column(slot.label, ROWS, values))
        return Piece(columns, length, is_of_one_dict=True)

    def new_column(self, slot: Slot, array: Any) -> Any:
        """Times come in the query's zone, or with none if its times had none."""
        if not pa.types.is_timestamp(array.type):
            return array
        zone = self._zones.get(fold(slot.name), None if self._is_naive else array.type.tz)
        return self.program.local_times(array) if zone is None else array

    def as_given(self, field: Field, array: Any) -> Any:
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
                array = self.program.local_times(array)
            if pa.types.is_interval(kind):
                spans = array.cast(pa.duration("ns")).cast(pa.int64()).to_pylist()
                days = [None if n is None else (0, *divmod(n, 86_400 * 10**9)) for n in spans]
                return _arrow.chunked(pa.array(days, kind))
            if pa.types.is_time(kind):
                array = array.cast(pa.int64()).cast(pa.time64(array.type.unit))
            array = array if array.type == kind else array.cast(kind)
            return _encoded(array, field) if pa.types.is_dictionary(field.type) else array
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


def _interleaving(routes: Sequence[Any]) -> Any:
    """For each result, its place when those of each route in turn are put together.

    For the rows [7, null, 9] and [null, 4, null] that is [0, 2, 1].
    """
    places, start = [], -1
    for rows in routes:
        has_row = rows.is_valid()
        counts = pc.cumulative_sum(has_row.cast(pa.int64()), start=start)
        places.append(pc.if_else(has_row, counts, None))
        start += len(rows) - rows.null_count
    return pc.coalesce(*places)


class Renderer:
    """Makes one piece. `frames` has, by input, the rows at hand and the number of their first."""

    def __init__(
        self,
        shape: Shape,
        table: Any,
        kind: Kind,
        frames: Mapping[int, tuple[Frame, int]],
        feeders: Sequence[Feeder],
        codec: Codec,
    ) -> None:
        self._shape, self._table, self._kind = shape, table, kind
        self._frames, self._feeders, self._codec = frames, feeders, codec
        self._routes, self._carrying = shape.output.routes, shape.layout.carrying
        self._rows: dict[int, Any] = {}
        self._extras: dict[int, list[dict[int, Any]]] = {}

    @unforked
    def piece(self) -> Piece:
        index = self._index() if isinstance(self._kind, _pandas.Pandas) else None
        slots = self._shape.slots
        if index is not None:
            slots = [slot for slot in slots if not self._is_in_index(slot)]
        columns = [self.column(slot) for slot in slots]
        if index is None and isinstance(self._kind, _pandas.Pandas):
            return self._with_levels_as_index(Piece(columns, self._table.num_rows))
        return Piece(columns, self._table.num_rows, index)

    def rows(self, route: int) -> Any:
        """Each result's row in its frame, or None if they are the frame's first rows, in order."""
        if route not in self._rows:
            self._rows[route] = None
            if (at := self._routes[route].carried) is not None:
                frame, first = self._frames.get(self._routes[route].input, (None, 0))
                rows = self._table.column(at)
                rows = pc.subtract(rows, first) if first else rows
                if frame is None or not _counts_up_to(rows, frame.length):
                    self._rows[route] = _arrow.chunked(rows.combine_chunks())
        return self._rows[route]

    def column(self, slot: Slot) -> Column:
        kind, array = self._kind, None if slot.at is None else self._table.column(slot.at)
        if not slot.passages:
            return Column(slot.label, kind, kind.from_arrow(self._shape.new_column(slot, array)))
        fields = [self._shape.field(passage) for passage in slot.passages]
        is_uniform = all(field.type == fields[0].type for field in fields)
        has_rows = all(
            each.route is not None and each.input in self._frames for each in slot.passages
        )
        if self._carrying is Carrying.NUMBER and has_rows and (array is None or is_uniform):
            return Column(slot.label, kind, self._gathered(slot))
        like = fields[0].like if is_uniform else None
        like = like.data if like and kind.shares_columns_with(like.kind) else None
        if array is None:
            column = Column(slot.label, ROWS, [None] * self._table.num_rows)
        elif is_uniform:
            column = self._restored(slot, fields[0], array, like)
        else:
            column = Column(slot.label, kind, kind.from_arrow(self._shape.new_column(slot, array)))
        if self._carrying is Carrying.VALUES:
            column = self._with_extras(slot, column)
        return Column(slot.label, kind, column.to(kind, like))

    def _gathered(self, slot: Slot) -> Any:
        kind, parts, routes = self._kind, [], []
        for passage in slot.passages:
            assert passage.route is not None
            field, rows = self._shape.field(passage), self.rows(passage.route)
            given = _tables.find(self._frames[passage.input][0], field.name, field.nth)
            if given is None:
                return kind.from_list([None] * self._table.num_rows)
            if rows is None:
                data = given.kind.head(given.data, self._table.num_rows)
                return Column(slot.label, given.kind, data).to(kind)
            data = given.kind.take(given.data, rows.drop_null() if slot.passages[1:] else rows)
            parts.append(Column(slot.label, given.kind, data).to(kind))
            routes.append(rows)
        return kind.take(kind.concat(parts), _interleaving(routes)) if parts[1:] else parts[0]

    def _restored(self, slot: Slot, field: Field, array: Any, like: Any) -> Column:
        if field.spelling and (texts := self._spelled(field.spelling, array)) is not None:
            return Column(slot.label, ROWS, texts)
        if (field.form, sort_of_type(array.type)) in (("uuid", "string"), ("number", "decimal")):
            make = UUID if field.form == "uuid" else _int_or_float
            values = [None if value is None else make(value) for value in array.to_pylist()]
            return Column(slot.label, ROWS, values)
        array = self._shape.as_given(field, array)
        return Column(
            slot.label, self._kind, self._kind.from_arrow(array, None if field.parses else like)
        )

    def _spelled(self, spelling: str, array: Any) -> list[str | None] | None:
        """None if some value, which came after the sample, would lose digits."""
        if is_time := pa.types.is_timestamp(array.type):
            is_utc = spelling.endswith("Z")
            array = (
                array.cast(pa.timestamp(array.type.unit))
                if is_utc
                else self._shape.program.local_times(array)
            )
        values = array.to_pylist()
        texts = {value: format(value, spelling) for value in set(values) - {None}}
        for value, text in texts.items():
            if value != (datetime.strptime(text, spelling) if is_time else type(value)(text)):
                return None
        return list(map(texts.get, values))

    def _extras_of(self, route: int | None) -> list[dict[int, Any]]:
        """By result, or empty if none has any."""
        if route is None or (at := self._routes[route].carried) is None:
            return []
        if route not in self._extras:
            texts = self._table.column(at)
            has_any = texts.null_count < len(texts)
            self._extras[route] = [
                self._codec.loads(text) if text else {}
                for text in (texts.to_pylist() if has_any else [])
            ]
        return self._extras[route]

    def _with_extras(self, slot: Slot, column: Column) -> Column:
        exact = {
            row: extras[passage.column]
            for passage in slot.passages
            for row, extras in enumerate(self._extras_of(passage.route))
            if passage.column in extras
        }
        if not exact:
            return column
        values = [exact.get(*pair) for pair in enumerate(column.kind.to_list(column.data))]
        return Column(slot.label, ROWS, values)

    def _index(self) -> Any:
        """The labels of the rows that the results are, or None if none is an input's row."""
        own = self._shape.own_routes
        if not own or self._carrying is Carrying.NOTHING:
            return None
        if self._carrying is Carrying.VALUES:
            return self._carried_index(own)
        if not self._frames:
            like = self._feeders[0].index_like
            return _pandas.default_index(0) if like is None else like
        parts, routes, length = [], [], self._table.num_rows
        for route in own:
            frame, rows = self._frames[self._routes[route].input][0], self.rows(route)
            index = _pandas.default_index(frame.length) if frame.index is None else frame.index
            if rows is None:
                return index if length == len(index) else index[:length]
            parts.append(_pandas.take_labels(index, rows.drop_null() if rows.null_count else rows))
            routes.append(rows)
        if len(parts) == 1 and len(parts[0]) == length:
            return parts[0]
        if sum(map(len, parts)) < length:  # A window made the others.
            parts.append(_pandas.index_of([None]))
        return parts[0].append(parts[1:]).take(_pandas.numpy_rows(_interleaving(routes)))

    def _carried_index(self, own: list[int]) -> Any:
        labels: list[Any] = [None] * self._table.num_rows
        for route in own:
            input, at = self._routes[route].input, self._routes[route].carried
            like = self._feeders[input].index_like
            if at is not None and (dtype := self._shape.layout.inputs[input].label_type):
                counts = self._table.column(at + 1)
                index = _pandas.counted_index(counts.fill_null(0), dtype, like)
                if not counts.null_count and len(own) == 1:
                    return index
                for row, label in enumerate(index.tolist()):
                    labels[row] = label if counts[row].is_valid else labels[row]
            for row, extras in enumerate(self._extras_of(route)):
                labels[row] = extras.get(INDEX, labels[row])
        return _pandas.index_of(labels, self._feeders[self._routes[own[0]].input].index_like)

    def _level_of(self, passage: Passage) -> int | None:
        like = self._feeders[passage.input].index_like
        field = self._shape.field(passage)
        return None if like is None or passage.is_renamed else field.level

    def _is_in_index(self, slot: Slot) -> bool:
        return bool(slot.passages) and all(
            self._level_of(passage) is not None and passage.route in self._shape.own_routes
            for passage in slot.passages
        )

    def _with_levels_as_index(self, piece: Piece) -> Piece:
        """After a window, keys that are all the levels of the index are its index again."""
        levels = {
            level: (at, slot.passages[0].input)
            for at, slot in enumerate(self._shape.slots)
            if slot.passages and (level := self._level_of(slot.passages[0])) is not None
        }
        inputs = {input for _, input in levels.values()}
        like = self._feeders[inputs.pop()].index_like if len(inputs) == 1 else None
        if like is None or len(levels) < like.nlevels:
            return piece
        places = [levels[level][0] for level in range(like.nlevels)]
        index = _pandas.index_of_levels([piece.columns[at].data for at in places], like.names)
        others = [column for at, column in enumerate(piece.columns) if at not in places]
        return Piece(others, piece.length, index)


def _int_or_float(number: Any) -> int | float:
    return int(number) if number == number.to_integral_value() else float(number)


def _counts_up_to(rows: Any, length: int) -> bool:
    if len(rows) != length or rows.null_count:
        return False
    return length < 2 or bool(pc.all(pc.less(rows[:-1], rows[1:])).as_py())


@unforked
def assemble(pieces: Sequence[Piece], kind: Kind) -> Any:
    """The table that a user gets."""
    pieces = [piece for piece in pieces if piece.length] or pieces[-1:]
    last = pieces[-1]
    columns = []
    for at, column in enumerate(last.columns):
        parts = [column.to(kind)]
        if len(pieces) > 1:
            like = parts[0] if kind.shares_columns_with(column.kind) else None
            parts[:0] = [_same_column(piece, last, at).to(kind, like) for piece in pieces[:-1]]
        columns.append(Column(column.label, kind, kind.concat(parts) if parts[1:] else parts[0]))
    index = None
    if isinstance(kind, _pandas.Pandas) and any(piece.index is not None for piece in pieces):
        like = None if isinstance(last.index, list) else last.index
        indexes = [
            _pandas.index_of([None] * piece.length if piece.index is None else piece.index, like)
            for piece in pieces
        ]
        index = indexes[0].append(indexes[1:]) if indexes[1:] else indexes[0]
    return kind.assemble(columns, sum(piece.length for piece in pieces), index)


def _same_column(piece: Piece, other: Piece, at: int) -> Column:
    """A piece for pandas lacks the columns that are in its index."""
    if len(piece.columns) == len(other.columns):
        return piece.columns[at]
    column = other.columns[at]
    found = (each for each in piece.columns if each.label == column.label)
    return next(found, Column(column.label, ROWS, [None] * piece.length))
