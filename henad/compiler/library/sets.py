"""`set` and `frozenset`. A loop gives their items in the order in which they came."""

from typing import Any

from henad.compiler.library import implements, replaces
from henad.compiler.library.hashing import ABSENT, HashTable, hash_of
from henad.compiler.library.primitives import admit, is_fixed_tuple, map_tuple, will_change
from henad.compiler.marks import expanded

UNCHECKED = True


def _in_a_fixed_order(items: Any) -> list[Any]:
    """Python's own order of a set of texts changes from process to process."""
    is_stable = all(isinstance(item, int | float) for item in items)
    return list(items) if is_stable else sorted(items, key=hash_of)


class _AnySet(HashTable):
    _item_buffers_, _are_keys_ = ("_keys",), (True,)

    @staticmethod
    def _fields_(items: Any) -> dict[str, Any]:
        return HashTable._table_fields(_in_a_fixed_order(items))

    @classmethod
    def _from_fields_(cls: Any, fields: dict[str, Any]) -> Any:
        return cls._python_(fields["_keys"][entry] for entry in HashTable._present(fields))

    def _include(self, item: Any) -> None:
        admit(self._keys, item)
        code = hash_of(item)
        if self._find(item, code) == ABSENT:
            self._add(item, code)

    def _include_all(self, items: Any) -> None:
        for item in items:
            self._include(item)

    @expanded
    def copy(self) -> Any:
        return type(self)(self)

    @expanded
    def union(self, *others: Any) -> Any:
        made = self.copy()
        for other in others:
            made._include_all(other)
        return made

    @expanded
    def intersection(self, *others: Any) -> Any:
        if not is_fixed_tuple(others):
            made = self.copy()
            for other in others:
                made = made.intersection(other)
            return made
        if len(others) > 1:
            return self.intersection(others[0]).intersection(*others[1:])
        if not others:
            return self.copy()
        return self._common(others[0], isinstance(others[0], _AnySet) and len(others[0]) > len(self))

    @expanded
    def _common(self, other: Any, keeps_own: bool) -> Any:
        """Of two equal items, such as 1 and 1.0, Python keeps the one that it loops over."""
        items = _as_set(other)
        return type(self)(items._either(item, keeps_own) for item in self if item in items)

    @expanded
    def _either(self, item: Any, keeps_it: bool) -> Any:
        if isinstance(item, str | None) or hasattr(item, "_row_") or keeps_it:
            return item
        return self._keys[self._find(item, hash_of(item))]

    @expanded
    def difference(self, *others: Any) -> Any:
        sets = _as_sets(others)
        return type(self)(item for item in self if not any(item in other for other in sets))

    @expanded
    def symmetric_difference(self, other: Any) -> Any:
        items = _as_set(other)
        return self.difference(items).union(item for item in items if item not in self)

    def isdisjoint(self, other: Any) -> bool:
        return not any(item in self for item in other)

    def issuperset(self, other: Any) -> bool:
        return all(item in self for item in other)

    def issubset(self, other: Any) -> bool:
        return bool(_as_set(other).issuperset(self))

    @expanded
    def __or__(self, other: Any) -> Any:
        return self.union(other) if isinstance(other, _AnySet) else NotImplemented

    @expanded
    def __and__(self, other: Any) -> Any:
        return self.intersection(other) if isinstance(other, _AnySet) else NotImplemented

    @expanded
    def __sub__(self, other: Any) -> Any:
        return self.difference(other) if isinstance(other, _AnySet) else NotImplemented

    @expanded
    def __xor__(self, other: Any) -> Any:
        return self.symmetric_difference(other) if isinstance(other, _AnySet) else NotImplemented

    def __eq__(self, other: Any) -> Any:
        return len(self) == len(other) and self.issuperset(other) if isinstance(other, _AnySet) else NotImplemented

    def __ge__(self, other: Any) -> Any:
        return self.issuperset(other) if isinstance(other, _AnySet) else NotImplemented

    def __gt__(self, other: Any) -> Any:
        return len(self) > len(other) and self.issuperset(other) if isinstance(other, _AnySet) else NotImplemented


@expanded
def _as_set(items: Any) -> Any:
    return items if isinstance(items, _AnySet) else set(items)


@expanded
def _as_sets(others: Any) -> Any:
    return map_tuple(_as_set, others) if is_fixed_tuple(others) else [_as_set(other) for other in others]


@implements(frozenset)
class FrozenSet(_AnySet):
    pass


@implements(set)
class Set(_AnySet):
    def add(self, item: Any) -> None:
        will_change(self)
        self._include(item)

    @expanded
    def update(self, *others: Any) -> None:
        will_change(self)
        for other in others:
            self._include_all(other)

    def discard(self, item: Any) -> None:
        will_change(self)
        entry = self._find(item, hash_of(item))
        if entry != ABSENT:
            self._remove(entry)

    def remove(self, item: Any) -> None:
        if item not in self:
            raise KeyError(item)
        self.discard(item)

    def pop(self) -> Any:
        will_change(self)
        if not self._length:
            raise KeyError("pop from an empty set")
        item = self._keys[self._first]
        self._remove(self._first)
        return item

    @expanded
    def difference_update(self, *others: Any) -> None:
        for other in others:
            for item in list(other):
                self.discard(item)

    @expanded
    def intersection_update(self, *others: Any) -> None:
        common = self.intersection(*others)
        self.clear()
        self.update(common)

    @expanded
    def symmetric_difference_update(self, other: Any) -> None:
        items = set(other)
        common = self.intersection(items)
        self.update(items)
        self.difference_update(common)

    def __ior__(self, other: Any) -> Any:
        return self.update(other) or self if isinstance(other, _AnySet) else NotImplemented

    def __iand__(self, other: Any) -> Any:
        return self.intersection_update(other) or self if isinstance(other, _AnySet) else NotImplemented

    def __isub__(self, other: Any) -> Any:
        return self.difference_update(other) or self if isinstance(other, _AnySet) else NotImplemented

    def __ixor__(self, other: Any) -> Any:
        return self.symmetric_difference_update(other) or self if isinstance(other, _AnySet) else NotImplemented


@replaces(set)
@expanded
def _set(items: Any = (), /) -> Any:
    made = Set()
    made._include_all(items)
    return made


@replaces(frozenset)
@expanded
def _frozenset(items: Any = (), /) -> Any:
    made = FrozenSet()
    made._include_all(items)
    return made
