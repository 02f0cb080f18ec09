"""Gives a stream's inferred columns wider types when its later rows call for them."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa

from . import _arrow, _choose, _fields, _nested, _tables, _text, _values
from ._engine import InputColumn, Program
from ._errors import QueryError, SnapshotError
from ._fields import Field, sort_of_type
from ._frame import Frame, Unreadable, pc
from ._layout import Layout
from ._query import Query
from ._run import Run
from ._threads import unforked
from ._values import LARGEST_EXACT_FLOAT, NUMBERS, sort_of


class Widener:
    def __init__(self, query: Query, run: Run) -> None:
        self._query, self._run = query, run
        # So that a column of bad values does not cost a compilation for each.
        self._refused: set[tuple[Any, ...]] = set()

    def fit(self, index: int, frame: Frame) -> None:
        """Widens what the frame needs wider, as far as the query and its state allow."""
        run = self._run
        if run.layout.inputs[index].awaits_columns and frame.has_columns:
            layout = _choose.with_columns(self._query, run.layout, index, frame)
            run.layout.inputs[index].awaits_columns = False
            try:
                self._move_to(layout)
            except SnapshotError:
                run.describe()
        # First values give a type, which others of the frame may then widen.
        for _ in range(2):
            if not (needs := self._needs(index, frame)):
                return
            if not self._widen(index, needs) and len(needs) > 1:
                for at, need in needs.items():
                    self._widen(index, {at: need})

    @unforked
    def _needs(self, index: int, frame: Frame) -> dict[int, tuple[Field, Any]]:
        """By column, its wider field and the values that call for that."""
        run, needs = self._run, {}
        for at, field, column in run.feeders[index].may_widen:
            given = _tables.find(frame, field.name, field.nth)
            if given is None or isinstance(values := given.readable, Unreadable):
                continue
            if type(values) is list and _are_alike(field, column, values):
                continue
            if field.may_lose_digits(column) and _has_long_ints(values):
                field.has_long_ints = True
                run.describe()
            if field.may_be_respelled(column) and _has_ints(values):
                field.is_respelled = True
                run.describe()
            if (wider := _wider(field, column, values, run.program)) is not None:
                needs[at] = wider, values
        return needs

    def _widen(self, index: int, needs: dict[int, tuple[Field, Any]]) -> bool:
        run = self._run
        attempt = index, *((at, each.type, each.has_nanoseconds) for at, (each, _) in needs.items())
        if attempt in self._refused:
            return False
        layout, first_values = run.layout.copy(), []
        for at, (field, values) in needs.items():
            layout.inputs[index].fields[at] = field = replace(field)
            if run.layout.inputs[index].fields[at].is_blank and not field.is_assumed:
                first_values.append((field, values))
        try:
            _choose.refit(self._query, layout, first_values)
            self._move_to(layout)
        except (QueryError, SnapshotError):
            # Whether text will do depends on what it holds.
            if not any(sort_of_type(field.type) == "string" for field, _ in first_values):
                self._refused.add(attempt)
            return False
        return True

    def _move_to(self, layout: Layout) -> None:
        run = self._run
        try:
            run.move_to(self._query, layout)
        except SnapshotError:
            if layout.zone == run.layout.zone:
                raise
            layout.zone = run.program.zone  # Windows are open in it.
            run.move_to(self._query, layout)
        self._refused.clear()


def _are_alike(field: Field, column: InputColumn, values: list[Any]) -> bool:
    """A quick test for the commonest values that need nothing."""
    if field.is_blank or len(values) > 8:  # More are quicker to judge by their types.
        return False
    for value in values:
        kind = type(value)
        if kind is int:
            fits = column.sort == "int" and abs(value) <= LARGEST_EXACT_FLOAT
        elif kind is float:
            fits = column.sort == "float"
        elif kind is Decimal and column.sort == "decimal" and not column.is_timely:
            fits = value.is_finite() and -value.as_tuple().exponent <= column.scale
        else:
            fits = value is None or (
                isinstance(value, datetime) and not getattr(value, "nanosecond", 0)
            )
        if not fits:
            return False
    return True


def _wider(field: Field, column: InputColumn, values: Any, program: Program) -> Field | None:
    if field.awaits_value(column):
        shown = _first_shown(field, values)
        if shown is not None:
            return shown
    wider = None
    if column.sort in NUMBERS and not field.is_declared and not field.awaits_value(column):
        wider = _wider_number(field, column, values)
    if column.sort in ("list", "struct") and not field.is_declared:
        kind = _nested.type_of(values) if isinstance(values, list) else values.type
        if (both := _nested.wider_type(field.type, kind)) != field.type:
            wider = replace(field, type=both)
    if field.may_get_finer(column, program) and _fields.has_nanoseconds(values):
        wider = replace(wider or field, has_nanoseconds=True)
    return wider


def _first_shown(field: Field, values: Any) -> Field | None:
    shown = replace(field, is_whole=True, type=pa.null(), form="", parses=False, is_blank=False)
    _fields.describe(shown, values)
    if shown.is_blank or shown.unusable:
        return None
    is_text = sort_of_type(shown.type) == "string" and not field.is_declared
    if is_text and field.parses and _text.likely_type(values) == pa.null():
        return None
    return shown


def _has_ints(values: Any) -> bool:
    if isinstance(values, list):
        return "int" in map(sort_of, _values.types_of(values))
    return sort_of_type(values.type) == "int"


def _has_long_ints(values: Any) -> bool:
    if not _has_ints(values):
        return False
    if not isinstance(values, list):
        values = [each.as_py() for each in pc.min_max(_arrow.decoded(values)).values()]
    if (kinds := _values.types_of(values)) != {int} or None in values:
        ints = {kind for kind in kinds if sort_of(kind) == "int"}
        values = [int(each) for each in values if type(each) in ints]
    return bool(values) and bool(max(-min(values), max(values)) > LARGEST_EXACT_FLOAT)


def _wider_number(field: Field, column: InputColumn, values: Any) -> Field | None:
    had = _arrow.value_type(field.type)
    if sort_of_type(had) not in NUMBERS:
        return None
    if isinstance(values, list):
        kinds = _values.types_of(values)
        if kinds <= {int} and had == pa.int64() and not field.has_long_ints:
            return None
        if kinds <= {float} and column.sort == "float":
            return None
        texts: Any = [each for each in values if isinstance(each, str)]
        numbers = [each for each in values if sort_of(type(each)) in NUMBERS]
    elif (sort := sort_of_type(values.type)) == "string":
        texts, numbers = values, []
    elif sort not in ("float", "decimal") or _arrow.value_type(values.type) == had:
        return None
    else:
        texts, numbers = [], _values.without_missing(_arrow.decoded(values).to_pylist())
        numbers = [each for each in numbers if each is not None]

    likely = _text.likely_type(texts) if len(texts) else pa.null()
    if likely is None or (len(texts) and not field.parses and _text.has_words(texts)):
        # As texts, 9 would be more than 10.
        if not (
            column.is_ordered or field.parses or field.is_respelled or column.sort == "decimal"
        ):
            text = pa.large_string()
            return replace(field, type=text, categories=None, prints_numbers=True)
    elif field.parses or not column.is_key:
        numbers += _examples(likely)
    if not numbers:
        return None

    wider = replace(field, categories=None, is_respelled=True)
    long_ints = [LARGEST_EXACT_FLOAT + 1] if field.has_long_ints else []
    _fields.describe(wider, [*_examples(had), *long_ints, *numbers])
    if (sort_of_type(wider.type), getattr(wider.type, "scale", 0)) == (column.sort, column.scale):
        return None
    if field.form == "number" and Decimal not in _values.types_of(numbers):
        wider.form = "number"
    if field.parses:
        wider.form = field.form
        spelled = [format(1, field.spelling), *_text.texts_of(texts).to_pylist()]
        wider.spelling = field.spelling and _text.spelling_of(spelled, sort_of_type(wider.type))
    return wider


def _examples(kind: Any) -> list[Any]:
    """A number that needs the type, to stand for those of it that have gone by."""
    if (sort := sort_of_type(kind)) == "decimal":
        return [Decimal(1).scaleb(-kind.scale)]
    return [1 if sort == "int" else 0.5] if sort in NUMBERS else []
