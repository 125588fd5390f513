"""Hashes, and the table behind `dict` and `set`. The hashes also run in Python, for tables that are constants."""

import collections
import dataclasses
import datetime
import enum
import math
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from henad.compiler.ir import Limit
from henad.compiler.library import replaces
from henad.compiler.library.builtins import is_same
from henad.compiler.library.primitives import (
    Buffer,
    address_of,
    admit,
    cast,
    clear_items,
    each_type,
    fields_of,
    in_interpreter,
    is_compiled,
    mismatch,
    move_items,
    new_buffer,
    operation,
    peek,
    rarely,
    refuse,
    reinterpret,
    room_for,
    type_name,
    will_change,
)
from henad.compiler.marks import expanded, outlined, static
from henad.compiler.runtime.layout import NEXT

UNCHECKED = True
ABSENT = -1
_REMOVED = -1  # in place of an entry's hash, which is never negative
_KEYS_CHANGED = Limit("keys were removed and added during a loop over them; loop over list(...) of them")
_MULTIPLIER = 0x1E3779B97F4A7C15
_LOW_BITS = 2**62 - 1


@expanded
def mixed(state: int, word: int) -> int:
    product = operation("mul", state ^ word, _MULTIPLIER) if is_compiled() else (state ^ word) * _MULTIPLIER
    product &= _LOW_BITS
    return int(product ^ product >> 29)


def hash_of(key: Any) -> int:
    """Keys that are equal have the same hash, as 1 and 1.0 do."""
    return int(each_type(_hash_of_one, key))


def _hash_of_one(key: Any) -> int:
    if isinstance(key, enum.Enum) and not isinstance(key, int):
        return hash_of(key.value if issubclass(type(key), str | enum.Flag) else key.name)
    if isinstance(key, str):
        return int(key._hash) if is_compiled() else text_hash(map(ord, key))
    if isinstance(key, complex | np.complex64):
        return hash_of((key.real, key.imag)) if key.imag else hash_of(key.real)
    if isinstance(key, float | np.floating):
        if rarely(2.0**63 <= abs(key) < math.inf):  # only the low bits of a whole number count
            return hash_of(int(float(key) % 2.0**62))
        return hash_of(int(key)) if abs(key) < 2.0**63 and key == int(key) else mixed(1, _bits(float(key)))
    if isinstance(key, int | np.integer | np.bool_):
        return mixed(0, cast(key, int) if is_compiled() else int(key))
    if isinstance(key, tuple):
        state = 2
        for item in key:
            state = mixed(state + 1, hash_of(item))
        return state
    if isinstance(key, frozenset):
        return sum(hash_of(item) >> 24 for item in key)
    if isinstance(key, range):
        return hash_of(len(key))
    if type(key) is datetime.date:
        return mixed(7, key.toordinal())
    if type(key) is datetime.timedelta:
        return hash_of((key.days, key.seconds))
    if hasattr(key, "_row_"):
        return mixed(3, key._row_)
    if key is None or callable(key):
        return 0
    if not _is_hashable(type(key)):
        advice = _how_to_freeze(type(key))
        mismatch(f"{type_name(key)} can change, so it cannot be a key or be in a set{advice}")
    if _has_own_hash(type(key)):
        return mixed(4, key.__hash__())
    if _hashes_fields(type(key)):
        return hash_of(fields_of(key))
    if not is_compiled():
        refuse("an object that is compared by identity cannot be a key of a constant")
    return mixed(5, peek(address_of(key), NEXT) or address_of(key))


def _bits(value: float) -> int:
    return reinterpret(value, int) if is_compiled() else struct.unpack("q", struct.pack("d", value))[0]


def text_hash(codes: Any) -> int:
    state = 6
    for code in codes:
        state = mixed(state + 1, int(code))
    return state


@static
def _is_hashable(cls: type) -> bool:
    return cls.__hash__ is not None


@static
def _how_to_freeze(cls: type) -> str:
    if dataclasses.is_dataclass(cls):
        return "; declare it with @dataclass(frozen=True), or with eq=False to tell instances apart by identity"
    if issubclass(cls, set):
        return "; make a frozenset of it"
    return "; make a tuple of it" * issubclass(cls, list | collections.deque | np.ndarray)


@static
def _has_own_hash(cls: type) -> bool:
    return hasattr(cls.__hash__, "__code__") and not _hashes_fields(cls)


@static
def _hashes_fields(cls: type) -> bool:
    return getattr(getattr(cls.__hash__, "__code__", None), "co_filename", "") == "<string>"


@replaces(hash)
@expanded
def _hash(value: Any, /) -> int:
    """Python's own for whole numbers. That of text changes from run to run in Python, so no result can rest on it."""
    if isinstance(value, int):
        remainder = value % (1 - 2**61 if value < 0 else 2**61 - 1)
        return -2 if remainder == -1 else remainder
    return hash_of(value) if isinstance(value, str) else in_interpreter(hash, int, value)


def add_to_index(index: Any, mask: int, code: int, entry: int) -> None:
    place = code & mask
    while index[place]:
        place = (place + 1) & mask
    index[place] = entry + 1


class HashTable:
    """Its entries stay in the order in which they came. `_index` leads from a hash to an entry's number plus one."""

    _length: int
    _used: int  # entries, with those that were removed
    _capacity: int
    _mask: int
    _first: int  # no entry before it is left
    _changes: int  # of the keys, so that a loop can tell that there was one
    _keys: Buffer[Any]
    _hashes: Buffer[int]
    _index: Buffer[np.int32]

    @expanded
    def _begin_(self) -> None:
        room_for(self, "_hashes", 8)
        room_for(self, "_index", 16)
        self._capacity, self._mask = room_for(self, "_keys", 8), 15

    @staticmethod
    def _table_fields(keys: list[Any]) -> dict[str, Any]:
        capacity = 1 << len(keys).bit_length()
        hashes, index = [hash_of(key) for key in keys], np.zeros(2 * capacity, np.int32)
        for entry, code in enumerate(hashes):
            add_to_index(index, 2 * capacity - 1, code, entry)
        # Full, so that the first addition makes room.
        return {
            "_length": len(keys),
            "_used": len(keys),
            "_mask": 2 * capacity - 1,
            "_capacity": len(keys),
            "_keys": keys,
            "_hashes": hashes,
            "_index": index,
        }

    @staticmethod
    def _present(fields: dict[str, Any]) -> list[int]:
        return [entry for entry, code in enumerate(fields["_hashes"].first(fields["_used"])) if code != _REMOVED]

    @expanded
    def __len__(self) -> int:
        return self._length

    def _entries(self, step: int = 1) -> Iterator[int]:
        entry, length, changes = self._first if step > 0 else self._used - 1, self._length, self._changes
        while 0 <= entry < self._used:
            if self._hashes[entry] != _REMOVED:
                yield entry
                if rarely(self._changes != changes):
                    self._refuse_change(length)
            entry += step

    @expanded
    def _refuse_change(self, length: int) -> None:
        if self._length == length:
            raise RuntimeError(_KEYS_CHANGED)
        raise RuntimeError(f"{'dictionary' if isinstance(self, dict) else 'Set'} changed size during iteration")

    def __iter__(self) -> Iterator[Any]:
        for entry in self._entries():
            yield self._keys[entry]

    @expanded
    def __contains__(self, key: Any) -> bool:
        return self._find(key, hash_of(key)) != ABSENT

    def _find(self, key: Any, code: int) -> int:
        if self._length:
            place = code & self._mask
            while entry := int(self._index[place]):
                if self._hashes[entry - 1] == code and is_same(self._keys[entry - 1], key):
                    return entry - 1
                place = (place + 1) & self._mask
        return ABSENT

    def _add(self, key: Any, code: int) -> int:
        """For a key that is absent. Gives its entry."""
        admit(self._keys, key)
        if self._used == self._capacity:
            self._rebuild()
        entry = self._used
        self._keys[entry], self._hashes[entry] = key, code
        add_to_index(self._index, self._mask, code, entry)
        self._used, self._length, self._changes = entry + 1, self._length + 1, self._changes + 1
        return entry

    @outlined
    def _rebuild(self) -> None:
        capacity = 8
        while capacity < 2 * self._length:
            capacity *= 2
        if capacity > 2**29:
            raise MemoryError("there are too many keys")
        index = new_buffer(self._index, 2 * capacity)
        self._make_room(capacity)
        self._keys, self._hashes = self._packed(self._keys, capacity), self._packed(self._hashes, capacity)
        for entry in range(self._length):
            add_to_index(index, 2 * capacity - 1, self._hashes[entry], entry)
        self._index, self._mask, self._capacity = index, 2 * capacity - 1, capacity
        self._used, self._first = self._length, 0

    def _make_room(self, capacity: int) -> None:
        pass

    def _packed(self, items: Buffer[Any], capacity: int) -> Any:
        packed, count = new_buffer(items, capacity), 0
        for entry in range(self._used):
            if self._hashes[entry] != _REMOVED:
                move_items(packed, count, items, entry, 1)
                count += 1
        return packed

    def _remove(self, entry: int) -> None:
        """It stays in the index, so that the keys after it are still found."""
        self._hashes[entry] = _REMOVED
        clear_items(self._keys, entry, 1)
        self._length, self._changes = self._length - 1, self._changes + 1
        while self._first < self._used and self._hashes[self._first] == _REMOVED:
            self._first += 1

    def _last_entry(self) -> int:
        entry = self._used - 1
        while self._hashes[entry] == _REMOVED:
            entry -= 1
        if self._used - entry > self._length + 8:  # or removing all from the end would take quadratic time
            self._rebuild()
            return self._used - 1
        return entry

    def clear(self) -> None:
        will_change(self)
        for entry in range(self._first, self._used):
            if self._hashes[entry] != _REMOVED:
                self._remove(entry)
