"""`dict`."""

from collections.abc import Iterator, Set
from typing import Any

from henad.compiler.library import implements, replaces
from henad.compiler.library.builtins import NotGiven, is_same
from henad.compiler.library.hashing import ABSENT, HashTable, hash_of
from henad.compiler.library.primitives import (
    Buffer,
    admit,
    clear_items,
    is_fixed_tuple,
    operation,
    room_for,
    will_change,
)
from henad.compiler.marks import by_value, expanded, rare

UNCHECKED = True


@implements(dict)
class Dict(HashTable):
    _item_buffers_, _are_keys_ = ("_keys", "_values"), (True, False)
    _values: Buffer[Any]

    @expanded
    def _begin_(self) -> None:
        HashTable._begin_(self)
        self._capacity = operation("smin", self._capacity, room_for(self, "_values", 8))

    @staticmethod
    def _fields_(items: dict[Any, Any]) -> dict[str, Any]:
        return HashTable._table_fields(list(items)) | {"_values": list(items.values())}

    @classmethod
    def _from_fields_(cls: Any, fields: dict[str, Any]) -> Any:
        return cls._python_({fields["_keys"][entry]: fields["_values"][entry] for entry in HashTable._present(fields)})

    @expanded
    def _empty(self) -> Any:
        """A new one of the same class."""
        return Dict()

    def _make_room(self, capacity: int) -> None:
        self._values = self._packed(self._values, capacity)

    def _remove(self, entry: int) -> None:
        clear_items(self._values, entry, 1)
        HashTable._remove(self, entry)

    def __getitem__(self, key: Any) -> Any:
        entry = self._find(key, hash_of(key))
        return self.__missing__(key) if entry == ABSENT else self._values[entry]

    @expanded
    def __missing__(self, key: Any) -> Any:
        # With a copy in the error, a tuple that is only looked up can stay on the stack.
        raise KeyError(_copy_of(key) if type(key) is tuple and not is_fixed_tuple(key) else key)

    def __setitem__(self, key: Any, value: Any) -> None:
        will_change(self)
        admit(self._keys, key)
        admit(self._values, value)
        code = hash_of(key)
        entry = self._find(key, code)
        if entry == ABSENT:
            entry = self._add(key, code)
        self._values[entry] = value

    def __delitem__(self, key: Any) -> None:
        self.pop(key)

    def get(self, key: Any, default: Any = None, /) -> Any:
        entry = self._find(key, hash_of(key))
        return default if entry == ABSENT else self._values[entry]

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        entry = self._find(key, hash_of(key))
        if entry == ABSENT:
            self[key] = default
        return self._values[self._used - 1 if entry == ABSENT else entry]

    def pop(self, key: Any, default: Any = NotGiven, /) -> Any:
        will_change(self)
        entry = self._find(key, hash_of(key))
        if entry == ABSENT:
            if default is NotGiven:
                raise KeyError(key)
            return default
        return self._pop_entry(entry)[1]

    def popitem(self) -> Any:
        will_change(self)
        if not self._length:
            raise KeyError("popitem(): dictionary is empty")
        return self._pop_entry(self._last_entry())

    def _pop_entry(self, entry: int) -> Any:
        item = self._keys[entry], self._values[entry]
        self._remove(entry)
        return item

    @expanded
    def update(self, items: Any = (), /, **named: Any) -> None:
        self._update(items)
        if named:
            self._update(named)

    def _update(self, items: Any) -> None:
        for key, value in pairs_of(items):
            self[key] = value

    @expanded
    def copy(self) -> Any:
        made = self._empty()
        made._update(self)
        return made

    def __reversed__(self) -> Iterator[Any]:
        for entry in self._entries(-1):
            yield self._keys[entry]

    @expanded
    def keys(self) -> Any:
        return Keys(self)

    @expanded
    def values(self) -> Any:
        return Values(self)

    @expanded
    def items(self) -> Any:
        return Pairs(self)

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        return len(self) == len(other) and all(
            key in other and is_same(value, other[key]) for key, value in self.items()
        )

    @expanded
    def __or__(self, other: Any) -> Any:
        if not isinstance(other, dict) or (type(self) is dict and type(other) is not dict):
            return NotImplemented  # a subclass decides the class of the result
        return self.copy().__ior__(other)

    @expanded
    def __ror__(self, other: Any) -> Any:
        return self._empty().__ior__(other).__ior__(self) if isinstance(other, dict) else NotImplemented

    def __ior__(self, other: Any) -> Any:
        self.update(other)
        return self


@rare
def _copy_of(key: Any) -> Any:
    return tuple(list(key))  # noqa: C414


@expanded
def pairs_of(items: Any) -> Any:
    """Of a mapping, or of anything else that `dict()` takes."""
    if not hasattr(items, "keys"):
        return items
    return items.items() if hasattr(items, "items") else ((key, items[key]) for key in items.keys())  # noqa: SIM118


class _View:
    _table: Dict

    @classmethod
    def _from_fields_(cls: Any, fields: dict[str, Any]) -> Any:
        return getattr(fields["_table"], cls._python_.__name__.removeprefix("dict_"))()

    @expanded
    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[Any]:
        for entry in self._table._entries():
            yield self._at(entry)

    def __reversed__(self) -> Iterator[Any]:
        for entry in self._table._entries(-1):
            yield self._at(entry)


class _SetView(_View):
    def isdisjoint(self, other: Any, /) -> bool:
        return not any(item in self for item in other)

    def __le__(self: Any, other: Any) -> Any:
        return all(item in other for item in self) if isinstance(other, Set) else NotImplemented

    def __ge__(self: Any, other: Any) -> Any:
        return all(item in self for item in other) if isinstance(other, Set) else NotImplemented

    def __eq__(self, other: Any) -> Any:
        return len(self) == len(other) and self <= other if isinstance(other, Set) else NotImplemented

    def __lt__(self, other: Any) -> Any:
        return len(self) < len(other) and self <= other if isinstance(other, Set) else NotImplemented

    def __gt__(self, other: Any) -> Any:
        return len(self) > len(other) and self >= other if isinstance(other, Set) else NotImplemented

    @expanded
    def __and__(self, other: Any) -> Any:
        """Of two equal items, Python keeps the other's, unless that is a larger view, or a set that is no smaller."""
        keeps_own = isinstance(other, _SetView | set) and len(other) + isinstance(other, set) > len(self)
        return set(self)._common(other, keeps_own)

    @expanded
    def __or__(self, other: Any) -> Any:
        return set(self).union(other)

    @expanded
    def __xor__(self, other: Any) -> Any:
        return set(self).symmetric_difference(other)

    @expanded
    def __sub__(self, other: Any) -> Any:
        return set(self).difference(other)

    @expanded
    def __rsub__(self, other: Any) -> Any:
        return set(other).difference(self)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__


@by_value
class Keys(_SetView):
    _python_: Any = type({}.keys())

    @expanded
    def _at(self, entry: int) -> Any:
        return self._table._keys[entry]

    def __contains__(self, key: Any) -> bool:
        return key in self._table


@by_value
class Values(_View):
    _python_: Any = type({}.values())

    @expanded
    def _at(self, entry: int) -> Any:
        return self._table._values[entry]


@by_value
class Pairs(_SetView):
    _python_: Any = type({}.items())

    @expanded
    def _at(self, entry: int) -> Any:
        return self._table._keys[entry], self._table._values[entry]


@replaces(dict)
@expanded
def _dict(items: Any = (), /, **named: Any) -> Any:
    made = Dict()
    made.update(items, **named)
    return made


@replaces(dict.fromkeys)
@expanded
def _fromkeys(keys: Any, value: Any = None, /) -> Any:
    shared = [value]  # which gives a generator one state for all the keys
    return {key: shared[0] for key in keys}  # noqa: C420
