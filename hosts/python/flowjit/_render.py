"""Makes the library's results into columns: new ones, and those of the inputs as they came."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

import pyarrow as pa

from . import _arrow, _pandas, _tables
from ._engine import Passage
from ._extras import Codec
from ._feed import INDEX, Feeder
from ._fields import Field, sort_of_type
from ._frame import Column, Frame, Kind, pc
from ._layout import Carrying
from ._results import Piece
from ._rows import ROWS
from ._shape import Shape, Slot
from ._threads import unforked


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
        *,
        uses_threads: bool = False,
    ) -> None:
        self._uses_threads = uses_threads
        self._shape, self._table, self._kind = shape, table, kind
        self._frames, self._feeders, self._codec = frames, feeders, codec
        self._routes, self._carrying = shape.output.routes, shape.layout.carrying
        layout = shape.layout
        self._numbered = [index for index in frames if layout.numbers_rows_of(layout.inputs[index])]
        self._rows: dict[int, Any] = {}
        self._prepared: dict[tuple[int, type], Any] = {}
        self._taken: dict[Passage, Any] = {}
        self._extras: dict[int, list[dict[int, Any]]] = {}

    @unforked
    def piece(self) -> Piece:
        index = self._index() if isinstance(self._kind, _pandas.Pandas) else None
        slots = self._shape.slots
        if index is not None:
            slots = [slot for slot in slots if not self._is_in_index(slot)]
        if self._uses_threads:
            self._take_at_once(slots)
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
                    self._rows[route] = rows
        return self._rows[route]

    def column(self, slot: Slot) -> Column:
        kind, array = self._kind, None if slot.at is None else self._table.column(slot.at)
        if not slot.passages:
            return Column(slot.label, kind, kind.from_arrow(self._shape.new_column(slot, array)))
        has_rows = self._has_rows(slot)
        if has_rows and array is None:
            return Column(slot.label, kind, self._gathered(slot))
        fields = [self._shape.field(passage) for passage in slot.passages]
        is_uniform = all(field.type == fields[0].type for field in fields)
        if has_rows and is_uniform:
            return Column(slot.label, kind, self._gathered(slot))
        like = fields[0].like if is_uniform and not fields[0].prints_numbers else None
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

    def _has_rows(self, slot: Slot) -> bool:
        return all(
            each.route is not None and each.input in self._numbered for each in slot.passages
        )

    def _given(self, passage: Passage) -> Column | None:
        field = self._shape.field(passage)
        return _tables.find(self._frames[passage.input][0], field.name, field.nth)

    def _take_at_once(self, slots: Sequence[Slot]) -> None:
        """The columns that come by one route, since a library may share those among its threads."""
        by_route: dict[int, dict[Passage, Column]] = {}
        for slot in slots:
            if len(slot.passages) != 1 or not self._has_rows(slot):
                continue
            passage = slot.passages[0]
            assert passage.route is not None
            if self.rows(passage.route) is not None and (given := self._given(passage)):
                by_route.setdefault(passage.route, {})[passage] = given
        for route, columns in by_route.items():
            first = next(iter(columns.values()))
            arrays = [each.data for each in columns.values()]
            taken = first.kind.take_all(arrays, self._places(route, first))
            self._taken |= zip(columns, taken, strict=True)

    def _gathered(self, slot: Slot) -> Any:
        kind, parts, routes = self._kind, [], []
        for passage in slot.passages:
            assert passage.route is not None
            rows, given = self.rows(passage.route), self._given(passage)
            if given is None:
                return kind.from_list([None] * self._table.num_rows)
            if rows is None:
                data = given.kind.head(given.data, self._table.num_rows)
                return Column(slot.label, given.kind, data).to(kind)
            if passage in self._taken and not slot.passages[1:]:
                return Column(slot.label, given.kind, self._taken[passage]).to(kind)
            places = rows.drop_null() if slot.passages[1:] else self._places(passage.route, given)
            data = given.kind.take(given.data, places)
            parts.append(Column(slot.label, given.kind, data).to(kind))
            routes.append(rows)
        return kind.take(kind.concat(parts), _interleaving(routes)) if parts[1:] else parts[0]

    def _places(self, route: int, column: Column) -> Any:
        key = route, type(column.kind)
        if key not in self._prepared:
            rows = column.kind.prepare_rows(self.rows(route), len(column.data))
            self._prepared[key] = _arrow.chunked(rows.combine_chunks())
        return self._prepared[key]

    def _restored(self, slot: Slot, field: Field, array: Any, like: Any) -> Column:
        if field.spelling and (texts := self._spelled(field.spelling, array)) is not None:
            return Column(slot.label, ROWS, texts)
        if (field.form, sort_of_type(array.type)) in (("uuid", "string"), ("number", "decimal")):
            make = UUID if field.form == "uuid" else _int_or_float
            values = [None if value is None else make(value) for value in array.to_pylist()]
            return Column(slot.label, ROWS, values)
        # pandas and Polars have their categories in `like`.
        encodes = like is None or isinstance(self._kind, _arrow.Arrow)
        array = self._shape.as_given(field, array, encodes=encodes)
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
            if at is not None and (dtypes := self._shape.layout.inputs[input].label_types):
                levels = self._table.columns[at + 1 : at + 1 + len(dtypes)]
                index = _pandas.index_of_carried(levels, dtypes, like)
                if len(own) == 1 and not any(level.null_count for level in levels):
                    return index
                rows = zip(*(level.is_valid().to_pylist() for level in levels), strict=True)
                for row, (label, are_valid) in enumerate(zip(index.tolist(), rows, strict=True)):
                    labels[row] = label if any(are_valid) else labels[row]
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
