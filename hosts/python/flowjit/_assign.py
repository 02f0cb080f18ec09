"""Puts a query's new columns beside the rows that they were worked out for."""

from typing import Any

from ._batch import BatchRun
from ._errors import UsageError
from ._frame import Column, count_up, pc
from ._query import fold
from ._shape import Slot
from ._threads import unforked


def input_of(batch: BatchRun, order: list[int]) -> int:
    """The first of these inputs whose rows are the results."""
    shape = batch.run.shapes[0]
    inputs = {shape.output.routes[route].input for route in shape.own_routes}
    if not inputs:
        raise UsageError(
            "the results are not rows of the input, as a `window` makes new ones\n"
            "hint: write `each` before its aggregates to keep the rows, or use flowjit.run"
        )
    return next(index for index in order if index in inputs)


def _places(rows: Any, length: int) -> Any:
    """For each of the frame's rows, its place among the results, or null."""
    if hasattr(pc, "inverse_permutation") and length > 0:
        places = pc.inverse_permutation(rows, max_index=length - 1)
    else:
        places = pc.index_in(count_up(length), rows.combine_chunks())
    if length - places.null_count < len(rows) - rows.null_count:
        counts = pc.value_counts(rows.drop_null())
        row = counts.field("values").filter(pc.greater(counts.field("counts"), 1))[0].as_py()
        raise UsageError(
            f"row {row + 1} has several results, so they cannot be its columns\n"
            "hint: keep one with `distinct` or `top`, or use flowjit.run"
        )
    return places


@unforked
def assigned(batch: BatchRun, index: int) -> Any:
    run, frame = batch.run, batch.frames[index]
    kind, shape = frame.kind, run.shapes[0]
    run.outbox.kind = kind
    renderer = run.renderer(0, run.instance.pull(0), batch.at_hand())
    routes = [route for route in shape.own_routes if shape.output.routes[route].input == index]
    rows = [renderer.rows(route) for route in routes]
    places = None
    if all(each is not None for each in rows):
        places = _places(pc.coalesce(*rows) if rows[1:] else rows[0], frame.length)

    def is_the_frames(slot: Slot) -> bool:
        own = [each for each in slot.passages if each.route in routes]
        return len(own) == len(routes) and not any(each.is_renamed for each in own)

    columns = [frame.column(at) for at in range(len(frame.labels))]
    kept = {slot.name for slot in shape.slots if is_the_frames(slot)}
    for slot in (slot for slot in shape.slots if not is_the_frames(slot)):
        data = renderer.column(slot).data
        column = Column(slot.label, kind, data if places is None else kind.take(data, places))
        alike = [name for name in frame.positions if fold(name) == fold(slot.name)]
        name = alike[0] if len(alike) == 1 and alike[0] not in kept else slot.name
        if name in frame.positions:
            columns[frame.positions[name][0]] = column
            kept.add(name)
        else:
            columns.append(column)
    return kind.assemble(columns, frame.length, frame.index)
