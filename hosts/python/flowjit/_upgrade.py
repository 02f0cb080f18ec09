"""Fits the layout in a snapshot to a query that may have changed since."""

from contextlib import suppress

from . import _choose
from ._engine import Program
from ._errors import QueryError, UsageError
from ._fields import NOT_WHOLE, Field
from ._layout import Carrying, InputLayout, Layout
from ._query import Query, fold, parse, spelled
from ._threads import unforked


def layout_in(query: Query, state: bytes) -> tuple[Layout, list[str]]:
    """Of a snapshot that is the library's alone, with its inputs' names."""
    try:
        program = Program(query, state, is_trial=True)
    except (QueryError, UsageError):
        if (only := _only_input(query, state)) is None:
            raise
        program = only
    inputs = [
        InputLayout(
            [
                Field(each.name, type=kind, form="plain", is_blank=True, is_assumed=True)
                for each in columns
                for kind in [each.arrow_type(program.zone)]
            ],
            True,
            [],
        )
        for columns in program.inputs
    ]
    layout = Layout(inputs, Carrying.NOTHING)
    for _, field, column in layout.columns(program):
        field.has_nanoseconds = program.counts_nanoseconds and column.is_timely
    return layout, program.input_names


def _only_input(query: Query, state: bytes) -> Program | None:
    """Any query of that input can tell its columns."""
    for source in ["", *(f"from {spelled(name)} | " for name in query.inputs if name)]:
        with suppress(QueryError, UsageError):
            return Program(parse(source + "where true", {}, [""], {}), state, is_trial=True)
    return None


@unforked
def fit(query: Query, layout: Layout, names: list[str]) -> list[str]:
    """Changes the layout, whose inputs had these names. Gives lines for the report.

    Columns keep their places, since held rows know them by their numbers.
    """
    saved = dict(zip(names, layout.inputs, strict=True))
    if len(names) == 1 and names[0] not in query.inputs and "" in (names[0], query.inputs[0]):
        streams = [name for name in query.inputs if name not in query.tables]
        saved = dict(zip(streams, layout.inputs, strict=False))
    layout.inputs = [
        saved.get(name) or InputLayout([], True, [], awaits_columns=True) for name in query.inputs
    ]
    for input, declared in zip(layout.inputs, query.declared, strict=True):
        for field in input.fields:
            field.is_declared = fold(field.name) in declared

    lines = []
    if (program := _try(query, layout)) is None:
        _await_values(layout, query.mentions)
        program = _try(query, layout)
    if program is None:
        lines = _add_columns(query, layout)
        program = _try(query, layout)
    if program is None:
        _await_values(layout, None)  # A union may read a column that the query does not name.
        program = _choose.refit(query, layout)
    if layout.carrying is Carrying.NUMBER and not program.is_prompt:
        layout.carrying = Carrying.VALUES
        _choose.refit(query, layout)
    return lines


def _try(query: Query, layout: Layout) -> Program | None:
    try:
        return _choose.refit(query, layout)
    except QueryError:
        return None


def _await_values(layout: Layout, names: set[str] | None) -> None:
    """Columns that nothing has looked at get their types from the next rows."""
    for field in (field for input in layout.inputs for field in input.fields):
        if field.unusable in (_choose.NOT_NEEDED, NOT_WHOLE) and (
            names is None or fold(field.name) in names
        ):
            field.unusable, field.form, field.is_blank = "", "plain", True


def _add_columns(query: Query, layout: Layout) -> list[str]:
    """Those that the query reads and the snapshot does not know."""
    empty = Layout([InputLayout([], True, []) for _ in query.inputs], layout.carrying, layout.zone)
    if _try(query, empty) is None:
        return []
    lines = []
    known = {fold(field.name) for input in layout.inputs for field in input.fields}
    for input, read in zip(layout.inputs, empty.inputs, strict=True):
        for field in read.fields if input.fields else []:
            if fold(field.name) not in known:
                field.is_nested = any(field.name.startswith(f"{f.name}.") for f in input.fields)
                input.fields.append(field)
                lines.append(f"expects the column `{field.name}`, which it has not seen")
    return lines
