"""Sequences of rows, such as the agents near a point.

A query is a call that has not been made yet. Each use makes it, and collects the rows first. So a loop visits the rows
that matched when it began, less those that have died since, whatever its body does to them.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from henad.compiler.library.primitives import (
    RUN,
    current_mode,
    fill_run,
    for_gpu,
    in_lanes,
    is_compiled,
    map_tuple,
    move_items,
    new_buffer,
    one_of_all,
    pack_run,
    rarely,
    recent_item,
    stack_buffer,
    stack_cell,
)
from henad.compiler.marks import by_value, expanded, rare

UNCHECKED = True
_ON_STACK = 2048  # rows. Fresh memory from the heap would not be in the cache
_ON_GPU_STACK = 32
_COUNT, _CAPACITY = 0, 1
_OUT_OF_RANGE = "index out of range"


@by_value
@dataclass(eq=False)
class Found:
    """The list that a query adds its rows to. It is on the stack until it outgrows it."""

    _sizes: Any
    _holder: Any  # of the buffer

    @expanded
    def reserve(self, calls: int) -> None:
        """Make room for this many more calls of `add`."""
        count = self._sizes[_COUNT]
        if rarely(count + calls > self._sizes[_CAPACITY]):
            self._holder[0], self._sizes[_CAPACITY] = (
                (_larger if for_gpu() else _rarely_larger)(self._holder[0], count, 4 * count + calls),
                4 * count + calls,
            )

    def add(self, row: int, wanted: bool) -> None:
        """It has no branch on `wanted`, which is often a toss-up."""
        count = self._sizes[_COUNT]
        self._holder[0][count], self._sizes[_COUNT] = row, count + bool(wanted)

    def add_run(self, first: int, count: int) -> None:
        """Up to `RUN` rows that follow each other. It reserves its own room."""
        self.reserve(RUN)
        fill_run(self._holder[0], self._sizes[_COUNT], first)
        self._sizes[_COUNT] += count

    @expanded
    def add_from(self, column: Any, start: int, count: int, *unwanted: int) -> None:
        """The same for the rows that a stretch of a column holds."""
        self.reserve(RUN)
        self._sizes[_COUNT] += pack_run(self._holder[0], self._sizes[_COUNT], column, start, count, *unwanted)


@rare
def _rarely_larger(rows: Any, count: int, capacity: int) -> Any:
    """The loops around it need no checkpoints for its garbage."""
    return _larger(rows, count, capacity)


def _larger(rows: Any, count: int, capacity: int) -> Any:
    larger = new_buffer(rows, capacity)
    move_items(larger, 0, rows, 0, count)
    return larger


@dataclass(frozen=True, eq=False)
class Whole:
    """For a query that takes much of a table. The methods are those of an `ir.RowSet`."""

    table: str
    extent: str
    includes: str


@dataclass(frozen=True, eq=False)
class Source:
    """A method of the world that adds rows to a `Found`. The others are optional, and take the same arguments.

    Attributes:
        length: Counts the rows without collecting them.
        item: Finds one row, from its index.
        each: Yields the rows, for where they cannot change meanwhile.
        sweep: Yields the rows near an agent in its parallel method, in a way that suits vector lanes.
        walk: Yields the rows in place of `collect` on a GPU, whose threads have neither vectors nor room for a list.
        is_fixed: The rows never change.
        only_grows: But for deaths, rows are only added, and `each` leaves out those that come meanwhile.
    """

    collect: Callable[..., None]
    length: str
    item: str
    each: str
    sweep: str
    walk: str
    is_fixed: bool
    only_grows: bool
    whole: Whole | None


def query(
    *,
    length: str = "",
    item: str = "",
    each: str = "",
    sweep: str = "",
    walk: str = "",
    is_fixed: bool = False,
    only_grows: bool = False,
    whole: Whole | None = None,
) -> Callable[[Any], Any]:
    """Callers leave out the method's first argument, and get a sequence of the rows."""

    def wrap(collect: Any) -> Any:
        source = Source(collect, length, item, each, sweep, walk, is_fixed, only_grows, whole)

        @expanded
        def method(self: Any, *arguments: Any) -> Any:
            return Query(self, source, arguments, None, None)

        return method

    return wrap


@by_value
@dataclass(eq=False, repr=False)
class Query:
    _name_, _public_ = "a sequence of agents, cells or edges", ("count", "index")
    _world: Any
    _source: Source
    _arguments: tuple[Any, ...]
    _kinds: Any  # None gives the rows' numbers
    _centre: Any  # the agent whose sequence it is, so that one which is kept cannot pass to a newborn

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> Any:
        return Query(**fields)

    @expanded
    def _of(self, kinds: Any, centre: Any = None) -> "Query":
        return Query(self._world, self._source, self._arguments, kinds, centre)

    @expanded
    def _wrapped(self, row: Any) -> Any:
        return int(row) if self._kinds is None else self._kinds.row(self._world, int(row))

    @expanded
    def _turn(self, row: Any) -> Any:
        """Tells the compiler when a loop takes a whole set, whose turns it may be able to do in another way."""
        source, world = self._source, self._world
        if source.whole is not None and self._kinds is not None and is_compiled():
            names = (source.whole.extent, source.whole.includes, source.length, source.item)
            row = one_of_all(int(row), source.whole.table, map_tuple(_method, (world,) * 4, names), *self._arguments)
        return self._wrapped(row)

    @expanded
    def _collected(self) -> tuple[Any, int]:
        room = _ON_GPU_STACK if for_gpu() else _ON_STACK
        found = Found(stack_buffer(int, 2), stack_cell(stack_buffer(np.int32, room)))
        found._sizes[_COUNT], found._sizes[_CAPACITY] = 0, room
        if self._walks():
            for row in self._walk():
                found.reserve(1)
                found.add(row, True)
        else:
            self._source.collect(self._world, found, *self._arguments)
        return found._holder[0], found._sizes[_COUNT]

    @expanded
    def _walks(self) -> Any:
        return for_gpu() and self._source.walk

    @expanded
    def _walk(self) -> Any:
        return getattr(self._world, self._source.walk)(*self._arguments)

    @expanded
    def _can_sweep(self) -> Any:
        return self._source.sweep and self._world.lanes and self._centre is not None and self._centre._is_own_

    def __iter__(self) -> Iterator[Any]:
        source, world = self._source, self._world
        can_change = not source.is_fixed and not (self._kinds is not None and current_mode().limit)
        if source.each and (not can_change or (source.only_grows and world.immortal)):
            for row in getattr(world, source.each)(*self._arguments):
                yield self._turn(row)
        elif self._walks() and not can_change:
            for row in self._walk():
                yield self._wrapped(row)
        elif self._can_sweep() and in_lanes():
            for row in getattr(world, source.sweep)(*self._arguments):
                yield self._wrapped(row)
        elif source.item and not can_change:
            for index in range(len(self)):
                yield self._turn(getattr(world, source.item)(*self._arguments, index))
        else:
            rows, count = self._collected()
            for index in range(count):
                item = self._turn(recent_item(rows, index))
                if not (
                    can_change
                    and self._kinds is not None
                    and self._kinds.table.can_expire
                    and rarely(item._has_expired_)
                ):
                    yield item

    def __len__(self) -> int:
        if self._source.length:
            return int(getattr(self._world, self._source.length)(*self._arguments))
        if self._walks():
            return sum(1 for _ in self._walk())
        if self._can_sweep() and in_lanes():
            return sum(1 for _ in getattr(self._world, self._source.sweep)(*self._arguments))
        return int(self._collected()[1])

    @expanded
    def __getitem__(self, index: Any) -> Any:
        return list(self)[index] if isinstance(index, slice) else self._at(operator.index(index))

    @expanded
    def _for_indexing(self) -> Any:
        """For many reads by index, each of which would otherwise search anew."""
        return self if self._source.item else list(self)

    @expanded
    def _for_one_read(self) -> Any:
        """For `len` and then an index, with one search for both."""
        return self if self._source.item or self._walks() else _Collected(self, *self._collected())

    def _at(self, index: int) -> Any:
        if self._source.item:
            return self._wrapped(getattr(self._world, self._source.item)(*self._arguments, _place(index, len(self))))
        if self._walks():
            for place, row in enumerate(self._walk(), -len(self) if index < 0 else 0):
                if place == index:
                    return self._wrapped(row)
            raise IndexError(_OUT_OF_RANGE)
        rows, count = self._collected()
        return self._wrapped(rows[_place(index, count)])

    def __contains__(self, wanted: Any) -> bool:
        return any(item == wanted for item in self)

    @expanded
    def __add__(self, other: Any) -> Any:
        return [*self, *other]

    @expanded
    def __radd__(self, other: Any) -> Any:
        return [*other, *self]

    def count(self, wanted: Any) -> int:
        return sum(item == wanted for item in self)

    def index(self, wanted: Any) -> int:
        return list(self).index(wanted)

    def __repr__(self) -> str:
        return repr(list(self))


@by_value
@dataclass(eq=False)
class _Collected:
    """The rows lie on the caller's stack."""

    _query: Query
    _rows: Any
    _count: int

    @expanded
    def __len__(self) -> int:
        return self._count

    @expanded
    def __getitem__(self, index: int) -> Any:
        return self._query._wrapped(self._rows[index])


@expanded
def _method(world: Any, name: str) -> Any:
    return getattr(world, name) if name else None


def _place(index: int, length: int) -> int:
    if not -length <= index < length:
        raise IndexError(_OUT_OF_RANGE)
    return index + length if index < 0 else index
