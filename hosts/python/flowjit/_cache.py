"""Parsing and compiling take longer than most runs, so the process keeps what it has lately made."""

from collections import OrderedDict
from collections.abc import Hashable
from contextlib import suppress
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class Cache(Generic[_Item]):
    """The items last used. It has no lock that a fork could catch held: at worst, two threads make
    the same item."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._items: OrderedDict[Hashable, _Item] = OrderedDict()

    def get(self, key: Hashable) -> _Item | None:
        try:
            self._items.move_to_end(key)
            return self._items[key]
        except KeyError:
            return None

    def take(self, key: Hashable) -> _Item | None:
        """For an item that two threads must not share."""
        return self._items.pop(key, None)

    def keep(self, key: Hashable, item: _Item) -> _Item:
        self._items[key] = item
        with suppress(KeyError):
            while len(self._items) > self._capacity:
                self._items.popitem(last=False)
        return item
