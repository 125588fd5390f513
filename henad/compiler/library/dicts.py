"""`dict`."""

from collections.abc import Iterator
from typing import Any

from henad.compiler.library import implements, replaces
from henad.compiler.library.builtins import NotGiven, is_among, is_same
from henad.compiler.library.hashing import ABSENT, HashTable, hash_of
from henad.compiler.library.primitives import Buffer, admit, clear_items, will_change
from henad.compiler.marks import by_value, expanded

UNCHECKED = True


@implements(dict)
class Dict(HashTable):
    _item_buffers_, _are_keys_ = ("_keys", "_values"), (True, False)
    _values: Buffer[Any]

    @staticmethod
    def _fields_(items: dict[Any, Any]) -> dict[str, Any]:
        return HashTable._table_fields(list(items)) | {"_values": list(items.values())}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> dict[Any, Any]:
        return {fields["_keys"][entry]: fields["_values"][entry] for entry in HashTable._present(fields)}

    def _make_room(self, capacity: int) -> None:
        self._values = self._packed(self._values, capacity)

    def _remove(self, entry: int) -> None:
        clear_items(self._values, entry, 1)
        HashTable._remove(self, entry)

    def __getitem__(self, key: Any) -> Any:
        entry = self._find(key, hash_of(key))
        if entry == ABSENT:
            raise KeyError(key)
        return self._values[entry]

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
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: Any, default: Any = NotGiven, /) -> Any:
        will_change(self)
        entry = self._find(key, hash_of(key))
        if entry == ABSENT:
            if default is NotGiven:
                raise KeyError(key)
            return default
        value = self._values[entry]
        self._remove(entry)
        return value

    def popitem(self) -> Any:
        will_change(self)
        if not self._length:
            raise KeyError("popitem(): dictionary is empty")
        entry = self._last_entry()
        item = self._keys[entry], self._values[entry]
        self._remove(entry)
        return item

    @expanded
    def update(self, items: Any = (), /, **named: Any) -> None:
        self._update(items.items() if isinstance(items, dict) else items)
        for name, value in named.items():
            self[name] = value

    def _update(self, pairs: Any) -> None:
        for key, value in pairs:
            self[key] = value

    @expanded
    def copy(self) -> Any:
        return dict(self)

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
        return {**self, **other} if isinstance(other, dict) else NotImplemented

    def __ior__(self, other: Any) -> Any:
        self.update(other)
        return self


class _View:
    _table: Dict

    @expanded
    def __len__(self) -> int:
        return len(self._table)

    def __contains__(self, wanted: Any) -> bool:
        return is_among(self, wanted)


@by_value
class Keys(_View):
    _python_: Any = type({}.keys())

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> Any:
        return fields["_table"].keys()

    def __iter__(self) -> Iterator[Any]:
        yield from self._table

    def __contains__(self, key: Any) -> bool:
        return key in self._table

    def __eq__(self, other: Any) -> Any:
        return set(self) == (set(other) if isinstance(other, Keys) else other)

    @expanded
    def __and__(self, other: Any) -> Any:
        return set(self).intersection(other)

    @expanded
    def __or__(self, other: Any) -> Any:
        return set(self).union(other)

    @expanded
    def __sub__(self, other: Any) -> Any:
        return set(self).difference(other)

    @expanded
    def __rsub__(self, other: Any) -> Any:
        return set(other).difference(self)

    __rand__, __ror__ = __and__, __or__


@by_value
class Values(_View):
    _python_: Any = type({}.values())

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> Any:
        return fields["_table"].values()

    def __iter__(self) -> Iterator[Any]:
        for entry in self._table._entries():
            yield self._table._values[entry]


@by_value
class Pairs(_View):
    _python_: Any = type({}.items())

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> Any:
        return fields["_table"].items()

    def __iter__(self) -> Iterator[Any]:
        for entry in self._table._entries():
            yield self._table._keys[entry], self._table._values[entry]


@replaces(dict)
@expanded
def _dict(items: Any = (), /, **named: Any) -> Any:
    made = Dict()
    made.update(items, **named)
    return made


@replaces(dict.fromkeys)
@expanded
def _fromkeys(keys: Any, value: Any = None, /) -> Any:
    return {key: value for key in keys}  # noqa: C420
