"""What lists, tuples and deques have in common: searching, and comparing item by item."""

import operator
import sys
from types import NoneType
from typing import Any

import numpy as np

from henad.compiler.library.builtins import is_among, is_same
from henad.compiler.library.instances import Expiring
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import Buffer, at_run_time, is_fixed_tuple, may_hold, room_for
from henad.compiler.marks import expanded

UNCHECKED = True
LONGEST = 2**28


class Sequence:
    def _is_like(self, other: Any) -> bool:
        raise NotImplementedError

    def __contains__(self, wanted: Any) -> bool:
        return is_among(self, wanted)

    def count(self: Any, wanted: Any) -> int:
        total = 0
        for item in self:
            total += is_same(item, wanted)
        return total

    def index(self: Any, wanted: Any, start: Any = 0, stop: Any = sys.maxsize, /) -> int:
        for place in range(*slice(whole(start, "index"), whole(stop, "index")).indices(len(self))):
            if is_same(self[place], wanted):
                return place
        raise ValueError(f"{wanted!r} is not in {type(self).__name__}")

    def __eq__(self: Any, other: Any) -> Any:
        if not self._is_like(other):
            return NotImplemented
        return len(self) == len(other) and _ordered(self, other, operator.eq)

    def __lt__(self, other: Any) -> Any:
        return _ordered(self, other, operator.lt) if self._is_like(other) else NotImplemented

    def __le__(self, other: Any) -> Any:
        return _ordered(self, other, operator.le) if self._is_like(other) else NotImplemented

    def __gt__(self, other: Any) -> Any:
        return _ordered(self, other, operator.gt) if self._is_like(other) else NotImplemented

    def __ge__(self, other: Any) -> Any:
        return _ordered(self, other, operator.ge) if self._is_like(other) else NotImplemented


class MutableSequence(Sequence):
    _item_buffers_, _are_keys_ = ("_items",), (False,)
    _length: int
    _capacity: int
    _items: Buffer[Any]
    _is_field: bool  # then a row that has expired reads as None

    @expanded
    def _begin_(self) -> None:
        self._capacity = room_for(self, "_items", 128)

    @staticmethod
    def _as_read(items: list[Any], fields: dict[str, Any]) -> list[Any]:
        if not fields["_is_field"]:
            return items
        return [None if getattr(item, "_has_expired_", False) else item for item in items]

    @expanded
    def __len__(self) -> int:
        return self._length

    @expanded
    def _stored(self, place: int) -> Any:
        item = self._items[place]
        if may_hold(self._items, NoneType) and isinstance(item, Expiring) and self._is_field and item._has_expired_:
            return None
        return item

    def __iadd__(self: Any, items: Any) -> Any:
        if isinstance(items, np.ndarray):  # numpy adds them item by item
            return NotImplemented
        self.extend(items)
        return self


def _ordered(left: Any, right: Any, test: Any) -> bool:
    """The first items that differ decide."""
    if is_fixed_tuple(left) and is_fixed_tuple(right):
        if left and right:
            return (
                _ordered(left[1:], right[1:], test) if is_same(left[0], right[0]) else _decide(left[0], right[0], test)
            )
    else:
        for place in range(min(len(left), len(right))):
            if not is_same(left[place], right[place]):
                return _decide(left[place], right[place], test)
    return bool(test(len(left), len(right)))


def _decide(one: Any, other: Any, test: Any) -> bool:
    """A tuple in a heap may end in items that have no order. That is an error only if it comes to them."""
    if test is operator.eq:
        return False
    return bool(at_run_time(test, one, other))
