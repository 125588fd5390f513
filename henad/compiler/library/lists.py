"""`list`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from henad.compiler.ir import Limit
from henad.compiler.library import implements, replaces
from henad.compiler.library.builtins import is_same, place_in
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import (
    admit,
    clear_items,
    is_fixed_tuple,
    move_items,
    new_buffer,
    rarely,
    will_change,
)
from henad.compiler.library.sequences import LONGEST, MutableSequence
from henad.compiler.library.sorting import stable_order
from henad.compiler.marks import expanded, outlined, rare

UNCHECKED = True
_CHANGED_IN_SORT = Limit("the list was changed while it was being sorted")


@implements(list)
class List(MutableSequence):
    _item = MutableSequence._stored

    @staticmethod
    def _fields_(items: list[Any]) -> dict[str, Any]:
        return {"_length": len(items), "_capacity": len(items), "_items": items}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> list[Any]:
        return MutableSequence._as_read(fields["_items"].first(fields["_length"]), fields)

    @expanded
    def _is_like(self, other: Any) -> bool:
        return isinstance(other, list)

    def __iter__(self) -> Iterator[Any]:
        place = 0
        while place < self._length:
            yield self._item(place)
            place += 1

    @expanded
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._item(place) for place in range(*index.indices(self._length))]
        return self._get(index)

    def _get(self, index: Any) -> Any:
        return self._item(place_in(index, self._length, "list index out of range"))

    def __setitem__(self, index: Any, item: Any) -> None:
        will_change(self)
        if isinstance(index, slice):
            self._assign_slice(range(*index.indices(self._length)), list(item))
        else:
            self._items[place_in(index, self._length, "list assignment index out of range")] = item

    def _assign_slice(self, places: range, items: list[Any]) -> None:
        if places.step == 1:
            tail = self[places.start + len(places) :]
            self._truncate(places.start)
            self.extend(items)
            self.extend(tail)
        elif len(places) != len(items):
            raise ValueError(f"attempt to assign sequence of size {len(items)} to extended slice of size {len(places)}")
        else:
            for place, item in zip(places, items):  # noqa: B905
                self._items[place] = item

    def __delitem__(self, index: Any) -> None:
        will_change(self)
        if isinstance(index, slice):
            places, kept = range(*index.indices(self._length)), 0
            for place in range(self._length):
                if place not in places:
                    move_items(self._items, kept, self._items, place, 1)
                    kept += 1
            self._truncate(kept)
        else:
            self._remove_at(place_in(index, self._length, "list assignment index out of range"))

    def _truncate(self, length: int) -> None:
        clear_items(self._items, length, self._length - length)
        self._length = length

    def _remove_at(self, place: int) -> None:
        if place < self._length - 1:
            move_items(self._items, place, self._items, place + 1, self._length - 1 - place)
        self._truncate(self._length - 1)

    def _reserve(self, capacity: int) -> None:
        if capacity > self._capacity:
            self._items, self._capacity = _larger(self._items, self._length, capacity), capacity

    def append(self, item: Any, /) -> None:
        will_change(self)
        self._append(item)

    def _append(self, item: Any, is_wanted: bool = True) -> None:
        """Only `strategies/filters.py` passes False."""
        admit(self._items, item)
        length = self._length
        if rarely(length == self._capacity):
            self._items, self._capacity = _grown(self._items, length, 2 * length + 8), 2 * length + 8
        self._items[length], self._length = item, length + is_wanted

    def extend(self, items: Any, /) -> None:
        will_change(self)
        self._extend(items[:] if items is self else items)

    def _extend(self, items: Any) -> None:
        for item in items:
            self._append(item)

    def insert(self, index: int, item: Any, /) -> None:
        place = slice(whole(index, "insert"), None).indices(self._length)[0]
        self.append(item)
        added = self._items[self._length - 1]
        move_items(self._items, place + 1, self._items, place, self._length - 1 - place)
        self._items[place] = added

    def pop(self, index: int = -1, /) -> Any:
        will_change(self)
        if not self._length:
            raise IndexError("pop from empty list")
        place = place_in(index, self._length, "pop index out of range")
        item = self._item(place)
        self._remove_at(place)
        return item

    def remove(self, wanted: Any, /) -> None:
        will_change(self)
        for place in range(self._length):
            if is_same(self._item(place), wanted):
                return self._remove_at(place)
        raise ValueError("list.remove(x): x not in list")

    def clear(self) -> None:
        will_change(self)
        self._truncate(0)

    @expanded
    def copy(self) -> Any:
        return list(self)

    def reverse(self) -> None:
        will_change(self)
        items, last = self._items, self._length - 1
        for place in range(self._length // 2):
            items[place], items[last - place] = items[last - place], items[place]

    @expanded
    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        will_change(self)
        is_reversed = bool(reverse if isinstance(reverse, np.bool_) else whole(reverse, "reverse"))
        self._sort_by(self if key is None else self._keys_while_empty(key), is_reversed)

    @expanded
    def _keys_while_empty(self, key: Any) -> Any:
        """Python hides a list's items from the key that sorts it."""
        items, length, capacity, copy = self._items, self._length, self._capacity, list(self)
        self._length = self._capacity = 0
        try:
            keys = [key(item) for item in copy]
        finally:
            is_changed = self._capacity > 0
            self._items, self._length, self._capacity = items, length, capacity
        if is_changed:
            raise ValueError(_CHANGED_IN_SORT)
        return keys

    @outlined
    def _sort_by(self, keys: Any, reverse: bool) -> None:
        length, order = self._length, stable_order(keys, reverse)
        if self._length != length:
            raise ValueError(_CHANGED_IN_SORT)
        arranged = new_buffer(self._items, length)
        for place in range(length):
            arranged[place] = self._items[order[place]]
        move_items(self._items, 0, arranged, 0, length)

    @expanded
    def __add__(self, other: Any) -> Any:
        if not isinstance(other, list):
            return NotImplemented
        made = list(self)
        made._extend(other)
        return made

    @expanded
    def __mul__(self, times: Any) -> Any:
        if isinstance(times, np.ndarray):
            return NotImplemented
        made = List()
        made._repeat(self, whole(times, "repeating a list"))
        return made

    __rmul__ = __mul__

    def __imul__(self, times: Any) -> Any:
        self[:] = self * times
        return self

    def _repeat(self, items: list[Any], times: int) -> None:
        if items and times > 0:
            admit(self._items, items[0])
            self._reserve(min(times, 4 * LONGEST) * len(items))
            for _ in range(times):
                self._extend(items)


@rare
def _grown(items: Any, length: int, capacity: int) -> Any:
    """A loop that only appends need not collect, since it leaves less garbage than it keeps."""
    return _larger(items, length, capacity)


@outlined
def _larger(items: Any, length: int, capacity: int) -> Any:
    """It does not see the list, which can so stay in registers."""
    if length >= LONGEST or capacity > 2 * LONGEST + 8:
        raise MemoryError("the list is too long")
    grown = new_buffer(items, capacity)
    if length:
        move_items(grown, 0, items, 0, length)
    return grown


@replaces(list)
@expanded
def _list(items: Any = (), /) -> Any:
    made = List()
    if is_fixed_tuple(items):
        return fill(made, items) if items else made
    made._extend(items)
    return made


def fill(made: List, items: Any) -> List:
    """With the items of a fixed tuple."""
    for item in items:
        admit(made._items, item)
    made._reserve(len(items))
    made._extend(items)
    return made


@replaces(sorted)
@expanded
def _sorted(items: Any, /, *, key: Any = None, reverse: bool = False) -> Any:
    made = list(items)
    made._sort_by(made if key is None else [key(item) for item in made], bool(reverse))
    return made
