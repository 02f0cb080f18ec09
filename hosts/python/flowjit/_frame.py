"""Tables of any library behind one interface, so that a column can stay as its owner made it."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import pyarrow as pa


class _Compute:
    """pyarrow.compute, which is slow to import and which many programs never need."""

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("pyarrow.compute"), name)


pc = _Compute()


def is_of(module: str, name: str, data: object) -> bool:
    # An object cannot be of a library that nobody has imported.
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))


class Unreadable(Exception):
    """Why a query cannot read a column."""


class Kind(ABC):
    """One library's columns. `like` is None, or an empty column whose type to take if that fits."""

    @abstractmethod
    def readable(self, data: Any) -> Any:
        """A chunked array that means what the column does, or else a list of its values."""

    @abstractmethod
    def from_arrow(self, array: Any, like: Any = None) -> Any: ...

    @abstractmethod
    def to_list(self, data: Any) -> list[Any]: ...

    @abstractmethod
    def from_list(self, values: list[Any], like: Any = None) -> Any: ...

    @abstractmethod
    def head(self, data: Any, length: int) -> Any: ...

    @abstractmethod
    def empty(self, data: Any) -> Any:
        """A column of its type, which keeps none of its rows alive."""

    @abstractmethod
    def take(self, data: Any, rows: Any) -> Any:
        """`rows` is an Arrow array, in which null gives null."""

    @abstractmethod
    def concat(self, parts: Sequence[Any]) -> Any: ...

    @abstractmethod
    def assemble(self, columns: Sequence["Column"], length: int, index: Any) -> Any:
        """The table that a user gets."""

    def take_all(self, columns: Sequence[Any], rows: Any) -> list[Any]:
        """`take` for each, on the library's own threads if it has any."""
        return [self.take(data, rows) for data in columns]

    def prepare_rows(self, rows: Any, length: int) -> Any:
        """The same rows, in the type with which `take` is quickest on a column of that length."""
        return rows

    def is_like(self, data: Any, like: Any) -> bool:
        """Whether that is sure to be what `empty` would give."""
        return False

    def to_arrow(self, data: Any) -> Any:
        """As it is, for another library; or None if Arrow would change it."""
        return None

    def shares_columns_with(self, other: "Kind") -> bool:
        return type(other) is type(self)


@dataclass
class Column:
    label: Hashable
    kind: Kind
    data: Any
    _readable: Any = None

    # Not a cached_property: before Python 3.12 those have one lock, which a fork may catch held.
    @property
    def readable(self) -> Any:
        """As `Kind.readable`, or the Unreadable."""
        if self._readable is None:
            try:
                self._readable = self.kind.readable(self.data)
            except Unreadable as reason:
                self._readable = Unreadable(str(reason))
        return self._readable

    @readable.setter
    def readable(self, values: Any) -> None:
        self._readable = values

    @property
    def is_read(self) -> bool:
        return self._readable is not None

    def to(self, kind: Kind, like: Any = None) -> Any:
        """Its data, as a column of that kind."""
        if kind.shares_columns_with(self.kind):
            return self.data
        if (array := self.kind.to_arrow(self.data)) is not None:
            return kind.from_arrow(array, like)
        return kind.from_list(self.kind.to_list(self.data), like)


class Frame:
    """A user's table. Its columns are fetched when they are first needed."""

    def __init__(
        self,
        kind: Kind,
        labels: Sequence[Hashable],
        fetch: Callable[[int], Any],
        length: int,
        index: Any = None,
    ) -> None:
        self.kind, self.labels, self.length = kind, labels, length
        self.index = index  # Of pandas.
        self._fetch = fetch
        self._columns: dict[int, Column] = {}
        self.found: dict[tuple[str, int], Column | None] = {}  # By `_tables.find`.
        self.positions: dict[str, list[int]] = {}  # By the name that a query knows.
        for at, label in enumerate(labels):
            self.positions.setdefault(str(label), []).append(at)
        self.levels: dict[str, int] = {}  # Of the index, by their names as columns.
        for level, name in enumerate([] if index is None else index.names):
            if name is None:
                name = "index" if index.nlevels == 1 else f"level_{level}"
            if str(name) not in self.positions:
                self.levels[str(name)] = level

    @property
    def has_columns(self) -> bool:
        return bool(self.labels) or (self.index is not None and self.length > 0)

    def whole(self) -> Any:
        """As a user's table again."""
        columns = [self.column(at) for at in range(len(self.labels))]
        return self.kind.assemble(columns, self.length, self.index)

    def column(self, at: int) -> Column:
        """Or the level `~at` of the index."""
        if at not in self._columns:
            self._columns[at] = (
                Column(self.labels[at], self.kind, self._fetch(at)) if at >= 0 else self._level(~at)
            )
        return self._columns[at]

    def _level(self, level: int) -> Column:
        name = next(name for name, each in self.levels.items() if each == level)
        values = self.index.get_level_values(level)
        return Column(name, self.kind, sys.modules["pandas"].Series(values, dtype=values.dtype))

    def columns_read(self) -> list[int]:
        """The places of those that have been made readable."""
        return [at for at, column in self._columns.items() if column.is_read]

    def find(self, name: str, nth: int = 0) -> Column | None:
        """The `nth` column of that name, or else the level of the index."""
        if nth < len(positions := self.positions.get(name, ())):
            return self.column(positions[nth])
        return None if (level := self.levels.get(name)) is None else self.column(~level)


def count_up(length: int) -> Any:
    return pc.indices_nonzero(pa.repeat(True, length)).cast(pa.int64())
