"""`defaultdict`, `OrderedDict` and `Counter`."""

import collections
import operator
from collections.abc import Iterator
from typing import Any

from henad.compiler.library import implements, replaces
from henad.compiler.library.dicts import Dict, pairs_of
from henad.compiler.library.hashing import ABSENT, hash_of
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import checkpoint, mismatch, refuse, type_name, will_change
from henad.compiler.marks import expanded

UNCHECKED = True


@implements(collections.defaultdict)
class DefaultDict(Dict):
    default_factory: Any

    @staticmethod
    def _fields_(items: Any) -> dict[str, Any]:
        return Dict._fields_(items) | {"default_factory": items.default_factory}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> Any:
        return collections.defaultdict(fields["default_factory"], Dict._from_fields_(fields))

    @expanded
    def _empty(self) -> Any:
        return collections.defaultdict(self.default_factory)

    def __missing__(self, key: Any) -> Any:
        factory = self.default_factory
        if factory is None:
            raise KeyError(key)
        will_change(self, "Looking up a missing key adds it; write .get(key, default) to only read")
        self[key] = factory()
        return self._values[self._find(key, hash_of(key))]


@replaces(collections.defaultdict)
@expanded
def _defaultdict(factory: Any = None, items: Any = (), /, **named: Any) -> Any:
    if factory is not None and not callable(factory):
        mismatch(f"defaultdict() needs a function such as int, list or lambda: 0.5, not {type_name(factory)}")
    made = DefaultDict()
    made.default_factory = factory
    made.update(items, **named)
    return made


@implements(collections.OrderedDict)
class OrderedDict(Dict):
    @expanded
    def _empty(self) -> Any:
        return OrderedDict()

    def popitem(self, last: bool = True) -> Any:
        if not self._length:
            raise KeyError("dictionary is empty")
        will_change(self)
        return self._pop_entry(self._last_entry() if last else self._first)

    def move_to_end(self, key: Any, last: bool = True) -> None:
        will_change(self)
        entry = self._find(key, hash_of(key))
        if entry == ABSENT:
            raise KeyError(key)
        self._move_to_end(entry)
        for _ in range(0 if last else self._length - 1):
            self._move_to_end(self._first)

    def _move_to_end(self, entry: int) -> None:
        key, value = self._pop_entry(entry)
        self[key] = value

    def __eq__(self, other: Any) -> Any:
        if isinstance(other, OrderedDict):
            return list(self.items()) == list(other.items())
        return Dict.__eq__(self, other)


@replaces(collections.OrderedDict)
@expanded
def _ordered_dict(items: Any = (), /, **named: Any) -> Any:
    made = OrderedDict()
    made.update(items, **named)
    return made


@replaces(collections.OrderedDict.fromkeys)
@expanded
def _fromkeys(iterable: Any, value: Any = None) -> Any:
    return collections.OrderedDict((key, value) for key in iterable)


@implements(collections.Counter)
class Counter(Dict):
    @expanded
    def _empty(self) -> Any:
        return Counter()

    @expanded
    def __missing__(self, key: Any) -> int:
        return 0

    def __delitem__(self, key: Any) -> None:
        self.pop(key, None)

    def _count(self, items: Any, combine: Any) -> None:
        if hasattr(items, "keys"):
            for key, count in pairs_of(items):
                self[key] = combine(self[key], count)
        elif items is not None:
            for key in items:
                self[key] = combine(self[key], 1)

    @expanded
    def update(self, items: Any = None, /, **named: Any) -> None:
        if hasattr(items, "keys") and not self._length:
            self._update(items)  # so that True stays True
        else:
            self._count(items, operator.add)
        if named:
            self._count(named, operator.add)

    @expanded
    def subtract(self, items: Any = None, /, **named: Any) -> None:
        self._count(items, operator.sub)
        if named:
            self._count(named, operator.sub)

    def total(self) -> Any:
        return sum(self.values())

    @expanded
    def most_common(self, n: Any = None) -> Any:
        ranked = sorted(self.items(), key=_count_in, reverse=True)
        return ranked if n is None else ranked[: max(0, whole(n, "most_common"))]

    def elements(self) -> Iterator[Any]:
        for key, count in self.items():
            for _ in range(count):
                checkpoint(True)
                yield key

    def _holds_for_all(self, test: Any, other: Any) -> Any:
        return all(test(self[key], other[key]) for keys in (self, other) for key in keys)

    def __eq__(self, other: Any) -> Any:
        return self._holds_for_all(operator.eq, other) if isinstance(other, Counter) else Dict.__eq__(self, other)

    def __le__(self, other: Any) -> Any:
        return self._holds_for_all(operator.le, other) if isinstance(other, Counter) else NotImplemented

    def __lt__(self, other: Any) -> Any:
        return self <= other and self != other if isinstance(other, Counter) else NotImplemented

    def _only_positive(self) -> Any:
        for key in [key for key, count in self.items() if not count > 0]:
            del self[key]
        return self

    def __iadd__(self, other: Any) -> Any:
        self._count(other, operator.add)
        return self._only_positive()

    def __isub__(self, other: Any) -> Any:
        self._count(other, operator.sub)
        return self._only_positive()

    def __ior__(self, other: Any) -> Any:
        for key, count in other.items():
            if count > self[key]:
                self[key] = count
        return self._only_positive()

    def __iand__(self, other: Any) -> Any:
        for key, count in self.items():
            self[key] = min(count, other[key])
        return self._only_positive()

    @expanded
    def __add__(self, other: Any) -> Any:
        return self.copy().__iadd__(other) if isinstance(other, Counter) else NotImplemented

    @expanded
    def __sub__(self, other: Any) -> Any:
        return self.copy().__isub__(other) if isinstance(other, Counter) else NotImplemented

    @expanded
    def __or__(self, other: Any) -> Any:
        return self.copy().__ior__(other) if isinstance(other, Counter) else NotImplemented

    @expanded
    def __ror__(self, other: Any) -> Any:
        return {**other, **self} if isinstance(other, dict) else NotImplemented

    @expanded
    def __and__(self, other: Any) -> Any:
        if not isinstance(other, Counter):
            return NotImplemented
        return collections.Counter({key: min(other[key], count) for key, count in self.items()})._only_positive()

    @expanded
    def __pos__(self) -> Any:
        return self.copy()._only_positive()

    @expanded
    def __neg__(self) -> Any:
        return Counter().__isub__(self)


def _count_in(pair: Any) -> Any:
    return pair[1]


@replaces(collections.Counter)
@expanded
def _counter(items: Any = None, /, **named: Any) -> Any:
    made = Counter()
    made.update(items, **named)
    return made


@replaces(collections.namedtuple)
@expanded
def _namedtuple(*arguments: Any, **options: Any) -> None:
    refuse("make this class at the top of the file")
