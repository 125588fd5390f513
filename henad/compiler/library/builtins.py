"""The builtins for iterables, and `range` and `slice`."""

import operator
from collections.abc import Iterator
from types import FunctionType, GeneratorType
from typing import Any

import numpy as np

from henad.compiler.ir import Limit
from henad.compiler.library import implements, package_of, replaces
from henad.compiler.library.numbers import TOO_LARGE, whole
from henad.compiler.library.primitives import (
    Exhausted,
    advance,
    called_by_author,
    checkpoint,
    does_not_fit,
    each_type,
    first_that_fits,
    in_interpreter,
    is_fixed_tuple,
    is_known,
    map_tuple,
    mismatch,
    rarely,
    refuse,
    resumable,
    tuple_length,
    type_name,
)
from henad.compiler.marks import by_value, expanded, static

UNCHECKED = True
_PLAIN = int | float | str | tuple | None
_SHORT_LOOP = 1024
_NAN_IN_CONTAINER = Limit("NaN cannot be sorted, looked for or compared as an item; test for it with math.isnan first")
_CHANGED_EARLY = Limit("a dict, a set or a deque was changed after a generator over it was made; loop over a copy")
_UNEQUAL = "zip() has arguments of different lengths"


class NotGiven:
    """The default of an argument for which None is a value like any other."""


@implements(range)
@by_value
class Range:
    start: int
    stop: int
    step: int
    _may_be_long: Any  # None if it is known to be short, or is the library's own

    @staticmethod
    def _fields_(value: range) -> dict[str, Any]:
        return {"start": value.start, "stop": value.stop, "step": value.step, "_may_be_long": NotGiven}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> range:
        return range(fields["start"], fields["stop"], fields["step"])

    @expanded
    def __len__(self) -> int:
        if self.step > 0:
            return (self._span() - 1) // self.step + 1 if self.start < self.stop else 0
        return (self._span() + 1) // self.step + 1 if self.stop < self.start else 0

    @expanded
    def _span(self) -> int:
        if self._may_be_long is None:
            return self.stop - self.start
        return -operator.sub(self.start, self.stop) if self.step < 0 else operator.sub(self.stop, self.start)

    def __iter__(self) -> Iterator[int]:
        if is_known(self.step) and self.step == 1:
            number = self.start
            while number < self.stop:
                if self._may_be_long is not None:
                    checkpoint(True)
                yield number
                number += 1
        else:
            index, count = 0, len(self)
            while index < count:
                if self._may_be_long is not None:
                    checkpoint(True)
                yield self.start + index * self.step
                index += 1

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            start, stop, step = index.indices(len(self))
            return Range(self._at(start), self._at(stop), operator.mul(self.step, step), self._may_be_long)
        return self.start + place_in(index, len(self), "range object index out of range") * self.step

    def _at(self, place: int) -> int:
        """It may lie past an end."""
        return operator.add(self.start, operator.mul(place, self.step))

    def __contains__(self, value: Any) -> bool:
        if isinstance(value, float | np.floating):
            return value.is_integer() and abs(value) < 2.0**63 and int(value) in self
        if not isinstance(value, int | np.integer):
            return is_among(self, value)
        is_inside = self.start <= value < self.stop if self.step > 0 else self.stop < value <= self.start
        return bool(is_inside and operator.sub(int(value), self.start) % self.step == 0)

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, range):
            return NotImplemented
        return len(self) == len(other) and (not self or (self[0], self[-1]) == (other[0], other[-1]))

    def count(self, value: Any, /) -> int:
        return int(value in self)

    def index(self, value: Any, /) -> int:
        if value not in self:
            raise ValueError(f"{value!r} is not in range")
        return (int(value) - self.start) // self.step


@replaces(range)
@expanded
def _range(start: Any, stop: Any = NotGiven, step: Any = 1, /) -> Any:
    if stop is NotGiven:
        start, stop = 0, start
    start, stop, step = whole(start, "range"), whole(stop, "range"), whole(step, "range")
    if step == 0:
        raise ValueError("range() arg 3 must not be zero")
    is_short = not called_by_author() or (
        is_known(start) and is_known(stop) and -_SHORT_LOOP < stop - start < _SHORT_LOOP
    )
    return Range(start, stop, step, None if is_short else NotGiven)


@expanded
def place_in(index: Any, length: int, problem: str) -> int:
    """An index as a place from 0 up."""
    place = whole(index, "an index")
    if place < 0:
        place += length
    if rarely(place < 0 or place >= length):
        raise IndexError(problem)
    return place


@implements(slice)
@by_value
class Slice:
    start: Any
    stop: Any
    step: Any

    @staticmethod
    def _fields_(value: slice) -> dict[str, Any]:
        return {"start": value.start, "stop": value.stop, "step": value.step}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> slice:
        return slice(*fields.values())

    @expanded
    def indices(self, length: int) -> tuple[int, int, int]:
        step = 1 if self.step is None else whole(self.step, "a slice")
        if step == 0:
            raise ValueError("slice step cannot be zero")
        low, high = (0, length) if step > 0 else (-1, length - 1)
        start = (low if step > 0 else high) if self.start is None else _clamped(self.start, length, low, high)
        stop = (high if step > 0 else low) if self.stop is None else _clamped(self.stop, length, low, high)
        return start, stop, step


def _clamped(bound: Any, length: int, low: int, high: int) -> int:
    place = whole(bound, "a slice")
    return max(place + length, low) if place < 0 else min(place, high)


@replaces(slice)
@expanded
def _slice(start: Any, stop: Any = NotGiven, step: Any = None, /) -> Any:
    return Slice(None, start, None) if stop is NotGiven else Slice(start, stop, step)


@replaces(len)
@expanded
def _len(value: Any, /) -> Any:
    if is_fixed_tuple(value):
        return tuple_length(value)
    if isinstance(value, type):
        return len(tuple(value))
    if not hasattr(value, "__len__"):
        advice = "; make a list of it, or count with sum(1 for ...)" if isinstance(value, GeneratorType) else ""
        advice = "; call it, with brackets" if callable(value) else advice
        mismatch(f"{type_name(value)} has no len(){advice}")
    return value.__len__()


@expanded
def count_items(items: Any) -> int:
    count = 0
    for _ in items:
        count += 1
    return count


def each(items: Any) -> Iterator[Any]:
    yield from items


def unless_changed(items: Any, tables: Any, changes: Any) -> Iterator[Any]:
    if changes_of(tables) != changes:
        raise RuntimeError(_CHANGED_EARLY)
    yield from items


@expanded
def changes_of(tables: Any) -> Any:
    return map_tuple(lambda table: table._changes, tables)


def remaining(iterator: Any) -> Iterator[Any]:
    while (item := advance(iterator)) is not Exhausted:
        yield item


def by_next_method(iterator: Any) -> Iterator[Any]:
    while True:
        checkpoint(True)
        try:
            item = iterator.__next__()
        except StopIteration:
            return
        yield item


@static
def _has_own_equality(cls: Any) -> bool:
    """By which an object need not equal itself."""
    return isinstance(cls.__eq__, FunctionType) and package_of(cls.__eq__) != "henad"


@expanded
def is_same(one: Any, other: Any) -> bool:
    """How a container compares its items. In Python one NaN is the same as itself there, but not as another."""
    if (not isinstance(one, _PLAIN) and _has_own_equality(type(one)) and one is other) or one == other:
        return True
    if isinstance(one, float) and isinstance(other, float) and rarely(one != one and other != other):
        raise ValueError(_NAN_IN_CONTAINER)
    return False


def is_among(items: Any, wanted: Any) -> bool:
    for item in items:  # noqa: SIM110
        if is_same(item, wanted):
            return True
    return False


@replaces(iter)
@expanded
def _iter(items: Any, sentinel: Any = NotGiven, /) -> Any:
    if sentinel is not NotGiven:
        return _results_until(items, sentinel)
    return items if isinstance(items, GeneratorType) or hasattr(items, "__next__") else each(items)


def _results_until(function: Any, sentinel: Any) -> Iterator[Any]:
    while (result := function()) != sentinel:
        checkpoint(True)
        yield result


@replaces(next)
def _next(iterator: Any, default: Any = NotGiven, /) -> Any:
    if not isinstance(iterator, GeneratorType) and not hasattr(iterator, "__next__"):
        mismatch(f"{type_name(iterator)} is no iterator; write next(iter(...))")
    for item in iterator:
        return item
    if default is NotGiven:
        raise StopIteration
    return default


@replaces(enumerate)
def _enumerate(iterable: Any, start: int = 0) -> Iterator[Any]:
    number = whole(start, "enumerate")
    if rarely(number > 2**62):  # so that no turn needs a check
        raise OverflowError(TOO_LARGE)
    for item in iterable:
        yield number, item
        number += 1


@expanded
def can_be_indexed(items: Any) -> bool:
    """Whether a loop by index gives what its own would."""
    return isinstance(items, list | tuple | str | range | np.ndarray)


@replaces(zip)
@expanded
def _zip(*iterables: Any, strict: bool = False) -> Iterator[Any]:
    if not is_fixed_tuple(iterables):
        return _transposed(iterables, strict)
    return _zipped(iterables[0], iterables[1:], strict) if iterables else each(())


def _zipped(first: Any, others: Any, strict: bool) -> Iterator[Any]:
    sources, index = map_tuple(source_of, others), 0
    for item in first:
        rest = _next_of_each(sources, index)
        if rest is Exhausted:
            if strict:
                raise ValueError(_UNEQUAL)
            return
        yield (item, *rest)
        index += 1
    if strict:
        _require_ended(sources, index)


def _transposed(rows: Any, strict: bool) -> Iterator[Any]:
    sources, index = [source_of(row) for row in rows], 0
    while sources:
        checkpoint(True)
        column: list[Any] = []
        for source in sources:
            if (item := next_of(source, index)) is Exhausted:
                if strict and column:
                    raise ValueError(_UNEQUAL)
                if strict:
                    _require_ended(sources, index)
                return
            column.append(item)
        yield tuple(column)
        index += 1


def _require_ended(sources: Any, index: int) -> None:
    for source in sources:
        if next_of(source, index) is not Exhausted:
            raise ValueError(_UNEQUAL)


def source_of(items: Any) -> Any:
    """For `next_of`."""
    return items if can_be_indexed(items) else resumable(items)


def next_of(source: Any, index: int) -> Any:
    """`index` counts the items that were taken before."""
    if can_be_indexed(source):
        return source[index] if len(source) and index < len(source) else Exhausted
    return advance(source)


def _next_of_each(sources: Any, index: int) -> Any:
    if not sources:
        return ()
    item = next_of(sources[0], index)
    if item is Exhausted:
        return Exhausted
    rest = _next_of_each(sources[1:], index)
    return Exhausted if rest is Exhausted else (item, *rest)


@replaces(map)
def _map(function: Any, first: Any, /, *others: Any) -> Iterator[Any]:
    if is_fixed_tuple(others) and not others:
        for item in first:
            yield function(item)
    else:
        for items in zip(first, *others):  # noqa: B905
            yield function(*items)


@replaces(filter)
def _filter(function: Any, items: Any, /) -> Iterator[Any]:
    for item in items:
        if item if function is None else function(item):
            yield item


@replaces(reversed)
@expanded
def _reversed(items: Any, /) -> Any:
    return each_type(_reversed_of_one, items)


@expanded
def _reversed_of_one(items: Any) -> Any:
    if is_fixed_tuple(items) or isinstance(items, type):
        return each(tuple(items)[::-1])
    if not can_be_indexed(items) and hasattr(items, "__reversed__"):
        return items.__reversed__()
    if not hasattr(items, "__getitem__"):
        advice = "; make a list of it first" if hasattr(items, "__iter__") else ""
        mismatch(f"{type_name(items)} cannot be reversed{advice}")
    return _backwards(items, len(items) - 1)


def _backwards(sequence: Any, index: int) -> Iterator[Any]:
    while 0 <= index < len(sequence):
        if isinstance(sequence, range) and sequence._may_be_long is not None:
            checkpoint(True)
        yield sequence[index]
        index -= 1


@replaces(any)
def _any(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@replaces(all)
def _all(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


@replaces(sum)
@expanded
def _sum(items: Any, /, start: Any = 0) -> Any:
    if isinstance(start, str):
        mismatch('sum() does not add texts; write "".join(...)')
    if isinstance(items, GeneratorType) and is_known(start) and type(start) is int:
        return first_that_fits((_sum_without_floats, _sum_of_floats, _sum_of_any), items, start)
    return _sum_of_any(items, start)


@expanded
def _sum_of_any(items: Any, total: Any) -> Any:
    for item in items:
        total = operator.add(total, item)
    return total


@expanded
def _sum_without_floats(items: Any, total: Any) -> Any:
    for item in items:
        if isinstance(item, float):
            does_not_fit()
        total = operator.add(total, item)
    return total


@expanded
def _sum_of_floats(items: Any, start: int) -> Any:
    """Its total is a float throughout, and not an int until the first item. Such a loop can do without branches."""
    total, has_items = float(start), False
    for item in items:
        if not isinstance(item, float) or isinstance(item, np.floating):
            does_not_fit()
        total, has_items = total + item, True
    return total if has_items else start


@replaces(min)
@expanded
def _min(*items: Any, key: Any = None, default: Any = NotGiven) -> Any:
    if is_fixed_tuple(items) and len(items) == 2 and key is None and default is NotGiven:
        return items[1] if items[1] < items[0] else items[0]
    return _extreme(_candidates(items, default), key, default, operator.lt)


@replaces(max)
@expanded
def _max(*items: Any, key: Any = None, default: Any = NotGiven) -> Any:
    if is_fixed_tuple(items) and len(items) == 2 and key is None and default is NotGiven:
        return items[1] if items[1] > items[0] else items[0]
    return _extreme(_candidates(items, default), key, default, operator.gt)


@expanded
def _candidates(arguments: Any, default: Any) -> Any:
    if not arguments:
        raise TypeError("min() and max() need at least one argument")
    if default is not NotGiven and len(arguments) > 1:
        raise TypeError("min() and max() take a default only with one argument, such as a list")
    return arguments[0] if len(arguments) == 1 else arguments


def _extreme(items: Any, key: Any, default: Any, is_better: Any) -> Any:
    best: Any = NotGiven
    for item in items:
        rank = item if key is None else key(item)
        if best is NotGiven or is_better(rank, best[0]):
            best = (rank,) if key is None else (rank, item)
    if best is not NotGiven:
        return best[-1]
    if default is NotGiven:
        raise ValueError(
            "min() arg is an empty sequence" if is_better is operator.lt else "max() arg is an empty sequence"
        )
    return default


@replaces(print)
@expanded
def _print(*values: Any, **options: Any) -> None:
    in_interpreter(print, None, *values, **options)


@replaces(issubclass)
@static
def _issubclass(cls: Any, classes: Any, /) -> bool:
    return issubclass(cls, classes)


@replaces(id)
@expanded
def _id(value: Any, /) -> None:
    refuse("id() changes from run to run; compare with `is`, use the object itself as a key, or number them yourself")


@replaces(callable)
@expanded
def _callable(value: Any, /) -> bool:
    return hasattr(value, "__call__")  # noqa: B004
