"""A short dict with constant keys that is only asked for them. It is never built: the key is compared with each."""

import enum
from dataclasses import dataclass
from types import NoneType
from typing import Any

from henad.compiler.library.primitives import each_type, is_fixed_tuple, map_tuple, rarely, select
from henad.compiler.marks import by_value, expanded, static

UNCHECKED = True
_PLAIN = (int, str, NoneType)


@dataclass(frozen=True, eq=False)
class ConstantKeys:
    keys: tuple[Any, ...]


def is_plain_key(key: Any) -> bool:
    return all(map(is_plain_key, key)) if type(key) is tuple else _is_plain_class(type(key))


@static
def _is_plain_class(cls: type) -> bool:
    """Whether its values are one key exactly when they are equal."""
    return cls in (bool, *_PLAIN) or (issubclass(cls, enum.Enum) and cls.__eq__ in (object.__eq__, int.__eq__))


@expanded
def _is_plain(key: Any) -> bool:
    return _all_hold(map_tuple(_is_plain, key)) if is_fixed_tuple(key) else each_type(_has_plain_class, key)


@expanded
def _has_plain_class(key: Any) -> bool:
    return _is_plain_class(type(key))


@expanded
def _all_hold(truths: Any) -> bool:
    """Without a branch."""
    return truths[0] & _all_hold(truths[1:]) if truths else True


@expanded
def _matches(key: Any, constant: Any) -> bool:
    if is_fixed_tuple(key) and is_fixed_tuple(constant) and len(key) == len(constant):
        return _all_hold(map_tuple(_matches, key, constant))
    return bool(key == constant)


@by_value
class Lookup:
    _python_ = dict
    _keys: ConstantKeys
    _values: tuple[Any, ...]

    def _find(self, key: Any) -> tuple[bool, Any]:
        """Whether it is there, and its value. Of two equal keys, the later counts."""
        is_found, value, place = False, self._values[0], 0
        if not _is_plain(key):
            built = dict(zip(self._keys.keys, self._values))  # noqa: B905
            return key in built, built.get(key, value)
        for constant in self._keys.keys:
            is_here = _matches(key, constant)
            is_found, value, place = is_found | is_here, select(is_here, self._values[place], value), place + 1
        return is_found, value

    def __getitem__(self, key: Any) -> Any:
        is_found, value = self._find(key)
        if rarely(not is_found):
            raise KeyError(key)
        return value

    def __contains__(self, key: Any) -> bool:
        return self._find(key)[0]

    def get(self, key: Any, default: Any = None, /) -> Any:
        is_found, value = self._find(key)
        return value if is_found else default
