"""What leads frames into a program and its results back. On a small frame, choosing that takes
longer than the run, so frames of the same names and types use it again."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _pandas
from ._cache import Cache
from ._engine import Program
from ._extras import Codec
from ._feed import Feeder
from ._frame import Frame
from ._layout import Layout
from ._shape import Shape
from ._threads import unforked


@dataclass
class Wiring:
    layout: Layout
    program: Program
    feeders: list[Feeder]
    shapes: list[Shape]
    # The input, place and Arrow type of each column that the layout was chosen by.
    types: list[tuple[int, int, Any]] = field(default_factory=list)

    @staticmethod
    def of(layout: Layout, program: Program, codec: Codec) -> "Wiring":
        feeders = [Feeder(layout, program, index, codec) for index in range(len(layout.inputs))]
        shapes = [Shape(layout, program, index) for index in range(len(program.outputs))]
        return Wiring(layout, program, feeders, shapes)

    def note_types(self, frames: Sequence[Frame]) -> None:
        self.types = [
            (index, at, _type_of(frame, at))
            for index, frame in enumerate(frames)
            for at in frame.columns_read()
        ]

    @unforked
    def suits(self, frames: Sequence[Frame]) -> bool:
        return all(_type_of(frames[index], at) == kind for index, at, kind in self.types)


# A run takes one out and puts it back at its end, since feeders remember their latest frame.
spare: Cache[Wiring] = Cache(32)


def names_of(frame: Frame) -> Hashable:
    """All that a layout takes from it, but for its columns' types and values."""
    labels, index = tuple(frame.labels), frame.index
    levels = None if index is None else (tuple(index.names), *_pandas.level_types(index))
    return type(frame.kind), frame.has_columns, labels, repr(labels), levels  # 1 is not 1.0.


def _type_of(frame: Frame, at: int) -> Any:
    return getattr(frame.column(at).readable, "type", None)
