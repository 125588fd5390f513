"""`collections.deque`: a ring whose capacity is a power of two."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from henad.compiler.library import implements, replaces
from henad.compiler.library.builtins import place_in
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import admit, clear_items, mismatch, move_items, new_buffer, rarely, will_change
from henad.compiler.library.sequences import LONGEST, MutableSequence
from henad.compiler.marks import expanded, outlined

UNCHECKED = True
_OUT_OF_RANGE = "deque index out of range"


@implements(deque)
class Deque(MutableSequence):
    _head: int  # where the first item lies
    _too_long: int  # one more than `maxlen`, or 0 if there is none
    _changes: int  # so that a loop can tell that there was one

    @staticmethod
    def _fields_(items: deque[Any]) -> dict[str, Any]:
        capacity = 1 << len(items).bit_length()
        return {
            "_length": len(items),
            "_capacity": capacity if items else 0,
            "_items": [*items, *items][:capacity],
            "_too_long": 0 if items.maxlen is None else items.maxlen + 1,
        }

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> deque[Any]:
        places = ((fields["_head"] + place) % fields["_capacity"] for place in range(fields["_length"]))
        items = MutableSequence._as_read([fields["_items"][place] for place in places], fields)
        return deque(items, fields["_too_long"] - 1 if fields["_too_long"] else None)

    @expanded
    def _is_like(self, other: Any) -> bool:
        return isinstance(other, deque)

    @property
    def maxlen(self) -> int | None:
        return self._too_long - 1 if self._too_long else None

    @expanded
    def _in_ring(self, place: int) -> int:
        return (self._head + place) & (self._capacity - 1)

    @expanded
    def _item(self, place: int) -> Any:
        return self._stored(self._in_ring(place))

    def _items_at(self, places: range) -> Iterator[Any]:
        changes = self._changes
        for place in places:
            yield self._item(place)
            if rarely(self._changes != changes):
                raise RuntimeError("deque mutated during iteration")

    @expanded
    def __iter__(self) -> Iterator[Any]:
        return self._items_at(range(self._length))

    @expanded
    def __reversed__(self) -> Iterator[Any]:
        return self._items_at(range(self._length - 1, -1, -1))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            mismatch("a deque cannot be sliced; slice list(...) of it")
        return self._item(place_in(index, self._length, _OUT_OF_RANGE))

    def __setitem__(self, index: Any, item: Any) -> None:
        will_change(self)
        self._items[self._in_ring(place_in(index, self._length, _OUT_OF_RANGE))] = item

    def __delitem__(self, index: Any) -> None:
        will_change(self)
        self._remove_at(place_in(index, self._length, _OUT_OF_RANGE))

    def _move(self, to: int, start: int) -> None:
        move_items(self._items, self._in_ring(to), self._items, self._in_ring(start), 1)

    def _remove_at(self, place: int) -> None:
        for later in range(place + 1, self._length):
            self._move(later - 1, later)
        self._drop_last()

    def _drop_first(self) -> None:
        clear_items(self._items, self._head, 1)
        self._head, self._length, self._changes = self._in_ring(1), self._length - 1, self._changes + 1

    def _drop_last(self) -> None:
        clear_items(self._items, self._in_ring(self._length - 1), 1)
        self._length, self._changes = self._length - 1, self._changes + 1

    def _add_place_for(self, item: Any) -> None:
        will_change(self)
        admit(self._items, item)
        if rarely(self._length == self._capacity):
            self._grow()
        self._length, self._changes = self._length + 1, self._changes + 1

    @outlined
    def _grow(self) -> None:
        if self._length >= LONGEST:
            raise MemoryError("the deque is too long")
        capacity = max(8, 2 * self._capacity)
        items, to_the_end = new_buffer(self._items, capacity), self._length - self._head
        if self._length:
            move_items(items, 0, self._items, self._head, to_the_end)
            move_items(items, to_the_end, self._items, 0, self._head)
        self._items, self._capacity, self._head = items, capacity, 0

    def append(self, item: Any, /) -> None:
        self._add_place_for(item)
        self._items[self._in_ring(self._length - 1)] = item
        if self._length == self._too_long:
            self._drop_first()

    def appendleft(self, item: Any, /) -> None:
        self._add_place_for(item)
        self._head = self._in_ring(-1)
        self._items[self._head] = item
        if self._length == self._too_long:
            self._drop_last()

    def extend(self, items: Any, /) -> None:
        for item in list(items) if isinstance(items, deque) else items:
            self.append(item)

    def extendleft(self, items: Any, /) -> None:
        for item in list(items) if isinstance(items, deque) else items:
            self.appendleft(item)

    def insert(self, index: Any, item: Any, /) -> None:
        if self._length == self._too_long - 1:
            raise IndexError("deque already at its maximum size")
        place = slice(whole(index, "insert"), None).indices(self._length)[0]
        self._add_place_for(item)
        for later in range(self._length - 1, place, -1):
            self._move(later, later - 1)
        self._items[self._in_ring(place)] = item

    def _end(self, place: int) -> Any:
        will_change(self)
        if rarely(not self._length):
            raise IndexError("pop from an empty deque")
        return self._item(place)

    def pop(self) -> Any:
        item = self._end(self._length - 1)
        self._drop_last()
        return item

    def popleft(self) -> Any:
        item = self._end(0)
        self._drop_first()
        return item

    def remove(self, wanted: Any, /) -> None:
        del self[self.index(wanted)]

    def clear(self) -> None:
        will_change(self)
        while self._length:
            self._drop_last()

    def rotate(self, steps: Any = 1, /) -> None:
        will_change(self)
        length, to_the_right = self._length, whole(steps, "rotate") % max(1, self._length)
        self._changes += length > 1
        goes_right = 2 * to_the_right <= length
        for _ in range(to_the_right if goes_right else length - to_the_right):
            to, start = (-1, length - 1) if goes_right else (length, 0)
            self._move(to, start)
            if length < self._capacity:
                clear_items(self._items, self._in_ring(start), 1)
            self._head = self._in_ring(-1 if goes_right else 1)

    def reverse(self) -> None:
        will_change(self)
        self._changes += 1
        for place in range(self._length // 2):
            one, other = self._in_ring(place), self._in_ring(self._length - 1 - place)
            self._items[one], self._items[other] = self._items[other], self._items[one]

    @expanded
    def copy(self) -> Any:
        return deque(self, self.maxlen)

    @expanded
    def __add__(self, other: Any) -> Any:
        return self.copy().__iadd__(other) if isinstance(other, deque) else NotImplemented

    @expanded
    def __mul__(self, times: Any) -> Any:
        return deque(list(self) * times, self.maxlen)

    __rmul__ = __mul__

    def __imul__(self, times: Any) -> Any:
        items = list(self) * times
        self.clear()
        return self.__iadd__(items)


@replaces(deque)
@expanded
def _deque(iterable: Any = (), maxlen: Any = None) -> Any:
    made = Deque()
    if maxlen is not None:
        if whole(maxlen, "maxlen") < 0:
            raise ValueError("maxlen must be non-negative")
        made._too_long = whole(maxlen) + 1
    made.extend(iterable)
    return made
