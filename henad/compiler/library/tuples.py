"""Tuples. One of known length is only its items, which the front end indexes and slices. Others are on the heap."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from henad.compiler.library import implements, replaces
from henad.compiler.library.builtins import is_same, place_in
from henad.compiler.library.primitives import (
    Buffer,
    admit,
    fields_of,
    is_fixed_tuple,
    is_known,
    map_tuple,
    named,
    names_of,
    new_buffer,
    operation,
    room_for,
)
from henad.compiler.library.sequences import Sequence
from henad.compiler.marks import expanded, static

UNCHECKED = True
_OUT_OF_RANGE = "tuple index out of range"


class Tuple(Sequence):
    @expanded
    def _is_like(self, other: Any) -> bool:
        return isinstance(other, tuple)

    @expanded
    def __add__(self: Any, other: Any) -> Any:
        return tuple([*self, *other]) if isinstance(other, tuple) else NotImplemented  # noqa: C409

    @expanded
    def __mul__(self: Any, times: Any) -> Any:
        return tuple(list(self) * times) if isinstance(times, int | np.integer) else NotImplemented

    __rmul__ = __mul__


class FixedTuple(Tuple):
    @expanded
    def __getitem__(self: Any, index: Any) -> Any:
        """For an index that is not a constant."""
        if isinstance(index, slice):
            return tuple(list(self)[index])
        if not self:
            raise IndexError(_OUT_OF_RANGE)
        if is_known(self) and len(self) > 2:
            return _as_list(self)[place_in(index, len(self), _OUT_OF_RANGE)]
        return _item_at(self, place_in(index, len(self), _OUT_OF_RANGE))

    @expanded
    def count(self: Any, wanted: Any) -> int:
        if len(self) > 8:
            return Sequence.count(self, wanted)
        # Counting a mask's bits keeps a loop over cells in narrow vector lanes. LLVM would widen a sum to 64 bits.
        matches, bit = np.uint8(0), np.uint8(1)
        for item in self:
            matches, bit = matches | (bit if is_same(item, wanted) else np.uint8(0)), bit << np.uint8(1)
        return int(operation("ctpop", matches))


_lists: dict[str, list[Any]] = {}


@static
def _as_list(items: tuple[Any, ...]) -> list[Any]:
    return _lists.setdefault(
        repr([(type(item), id(item) if not isinstance(item, int | float | str | tuple) else item) for item in items]),
        list(items),
    )


def _item_at(items: Any, place: int) -> Any:
    if len(items) > 8:
        half = len(items) // 2
        return _item_at(items[:half], place) if place < half else _item_at(items[half:], place - half)
    return items[0] if len(items) == 1 or place == 0 else _item_at(items[1:], place - 1)


class NamedTupleMethods:
    @expanded
    def _replace(self: Any, **changes: Any) -> Any:
        return type(self)(**(named(self._fields, fields_of(self)) | changes))

    @expanded
    def _asdict(self: Any) -> Any:
        return dict(named(self._fields, fields_of(self)))

    @classmethod
    @expanded
    def _make(cls: Any, iterable: Any) -> Any:
        items = list(iterable)
        if len(items) != len(cls._fields):
            raise TypeError(f"Expected {len(cls._fields)} arguments, got {len(items)}")
        return cls(*first_items(items, _places(cls._fields)))


@static
def _places(items: tuple[Any, ...]) -> tuple[int, ...]:
    return tuple(range(len(items)))


class Keywords:
    """The class of the record that `**keywords` gives."""

    _python_, _name_ = dict, "keywords"

    @expanded
    def _names(self) -> Any:
        return names_of(self)

    @expanded
    def items(self) -> Any:
        return map_tuple(_pair, names_of(self), fields_of(self))

    @expanded
    def values(self) -> Any:
        return fields_of(self)

    keys = __iter__ = _names

    @expanded
    def __len__(self) -> int:
        return len(fields_of(self))

    @expanded
    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    @expanded
    def __contains__(self, name: str) -> bool:
        return name in names_of(self)

    @expanded
    def get(self, name: str, default: Any = None) -> Any:
        return getattr(self, name, default)

    @expanded
    def __or__(self, other: Any) -> Any:
        """As keywords, of two with one name the later counts."""
        names = _distinct(names_of(self) + names_of(other))
        return named(names, map_tuple(_latest, names, map_tuple(lambda _: (self, other), names)))


@static
def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


@expanded
def _latest(name: str, both: Any) -> Any:
    return both[1][name] if _is_among(name, names_of(both[1])) else both[0][name]


@static
def _is_among(name: str, names: tuple[str, ...]) -> bool:
    return name in names


@expanded
def _pair(one: Any, other: Any) -> Any:
    return one, other


@implements(tuple)
class AnyLengthTuple(Tuple):
    _item_buffers_, _are_keys_ = ("_items",), (False,)
    _length: int
    _items: Buffer[Any]

    @staticmethod
    def _fields_(items: tuple[Any, ...]) -> dict[str, Any]:
        return {"_length": len(items), "_items": items}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(fields["_items"].first(fields["_length"]))

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        for place in range(self._length):
            yield self._items[place]

    @expanded
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(list(self)[index])
        return self._items[place_in(index, self._length, _OUT_OF_RANGE)]

    def _take(self, items: list[Any], room: int) -> None:
        for item in items:
            admit(self._items, item)
        self._length = len(items)
        if len(items) > room:
            self._items = new_buffer(self._items, len(items))
        for place, item in enumerate(items):
            self._items[place] = item

    def _fixed(self, places: Any) -> Any:
        return first_items(sequence_of_length(self, len(places)), places)


@expanded
def any_length(items: Any) -> Any:
    """A fixed tuple's items on the heap."""
    made = AnyLengthTuple()
    made._take(_listed(items), room_for(made, "_items", 16))
    return made


def _listed(items: Any) -> Any:
    """In pieces that are short enough for their loops to unroll."""
    return list(items[:12]) + _listed(items[12:]) if len(items) > 12 else list(items)


@replaces(tuple)
@expanded
def _tuple(items: Any = (), /) -> Any:
    if is_fixed_tuple(items):
        return items[:]
    if isinstance(items, tuple):
        return items
    if isinstance(items, type):
        return _members(items)
    made = AnyLengthTuple()
    made._take(items if isinstance(items, list) else list(items), room_for(made, "_items", 16))
    return made


@static
def _members(cls: Any) -> tuple[Any, ...]:
    return tuple(cls)


@expanded
def sequence_of_length(items: Any, count: int) -> Any:
    """For unpacking."""
    sequence = items if isinstance(items, list | tuple | str) or hasattr(items, "ndim") else _one_more(items, count)
    if len(sequence) > count:
        raise ValueError(f"too many values to unpack (expected {count})")
    if len(sequence) < count:
        raise ValueError(f"not enough values to unpack (expected {count}, got {len(sequence)})")
    return sequence


def first_argument(arguments: list[Any], *default: Any) -> Any:
    if arguments:
        return arguments.pop(0)
    if not default:
        raise TypeError("this call needs more arguments than * gives it")
    return default[0]


@expanded
def _one_more(items: Any, count: int) -> list[Any]:
    """Python takes no more than that from an iterator."""
    taken = []
    for item in items:
        taken.append(item)
        if len(taken) > count:
            break
    return taken


@expanded
def spread_arguments(items: list[Any], required: Any, optional: Any, defaults: Any) -> Any:
    """A tuple with one for each parameter. `required` and `optional` are places."""
    if not len(required) <= len(items) <= len(required) + len(optional):
        raise TypeError(f"this call cannot take {len(items)} arguments from *")
    given = map_tuple(lambda place, default: items[place] if place < len(items) else default, optional, defaults)
    return first_items(items, required) + given


@expanded
def first_items(sequence: Any, places: Any) -> Any:
    return map_tuple(lambda place: sequence[place], places)


@expanded
def around_star(items: list[Any], before: tuple[int, ...], after: tuple[int, ...]) -> Any:
    if len(items) < len(before) + len(after):
        raise ValueError(
            f"not enough values to unpack (expected at least {len(before) + len(after)}, got {len(items)})"
        )
    return first_items(items, before), items[len(before) : len(items) - len(after)], first_items(items, after)
