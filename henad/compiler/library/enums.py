"""The members of an `Enum` or a `Flag`."""

import enum
import functools
import operator
from collections.abc import Iterator
from typing import Any

from henad.compiler.library.primitives import cast, fall_back, map_tuple, mismatch
from henad.compiler.marks import expanded, static
from henad.errors import unknown


@functools.cache
def _attribute_by_code(cls: Any, attribute: str, ids: tuple[int, ...]) -> Any:
    """One object for as long as the members' attributes, which have these `ids`, stay the same."""
    is_its_value = issubclass(cls, int | enum.Flag)
    found = {each.value if is_its_value else place: getattr(each, attribute) for place, each in enumerate(cls)}
    return tuple(found.values()) if list(found) == list(range(len(found))) else found


@static
def _table(cls: Any, attribute: str) -> Any:
    return _attribute_by_code(cls, attribute, tuple(id(getattr(each, attribute)) for each in cls))


@static
def _why_missing(cls: Any, attribute: str) -> str:
    """Empty if the members have it."""
    names = ["name", "value", *(name for each in cls for name in vars(each) if not name.startswith("_"))]
    return "" if attribute in names else f"{cls.__name__}: {unknown('attribute', attribute, dict.fromkeys(names))}"


@static
def _is_texts(cls: Any, attribute: str) -> bool:
    return issubclass(cls, str) and hasattr(str, attribute)


class Member:
    @property
    def name(self) -> Any:
        return _table(type(self), "name")[cast(self, int)]

    @property
    def value(self) -> Any:
        return cast(self, int) if isinstance(self, int | enum.Flag) else _table(type(self), "value")[cast(self, int)]

    @expanded
    def __getattr__(self, name: str) -> Any:
        """What `__init__` has given each member."""
        if _is_texts(type(self), name):
            return getattr(self.value, name)
        if _why_missing(type(self), name):
            mismatch(_why_missing(type(self), name), AttributeError)
        return _table(type(self), name)[cast(self, int)]


class TextMember:
    """Of a `StrEnum`."""


@expanded
def plain_text(value: Any) -> Any:
    """The text of a member of a `StrEnum`. Any other value stays as it is."""
    return value.value if isinstance(value, enum.Enum) and isinstance(value, str) else value


def _as_its_text(name: str, function: Any) -> None:
    def method(self: Any, *others: Any) -> Any:
        return function(self.value, *map_tuple(plain_text, others))

    setattr(TextMember, name, method)


for _name in ("eq", "lt", "le", "gt", "ge", "add", "mul", "getitem", "contains"):
    _as_its_text(f"__{_name}__", getattr(operator, _name))
for _name, _function in {"len": len, "iter": iter, "radd": lambda text, other: other + text}.items():
    _as_its_text(f"__{_name}__", _function)


@static
def _all_bits(cls: Any) -> int:
    return functools.reduce(operator.or_, (each.value for each in cls), 0)


class FlagMember:
    """Any combination is a member too."""

    @property
    def name(self: Any) -> Any:
        names = _table(type(self), "name")
        return names[self.value] if self.value in names else fall_back(getattr, str | None, self, "name")

    def __bool__(self: Any) -> bool:
        return bool(self.value)

    def __len__(self: Any) -> int:
        return int(self.value.bit_count())

    def __iter__(self: Any) -> Iterator[Any]:
        for member in type(self):
            if member in self:
                yield member

    def __contains__(self: Any, other: Any) -> bool:
        if type(other) is not type(self):
            mismatch(f"only a {type(self).__name__} can be in a {type(self).__name__}")
        return bool(other.value & self.value == other.value)

    def _combined(self: Any, other: Any, function: Any) -> Any:
        if type(other) is type(self) or (isinstance(self, int) and isinstance(other, int)):
            return type(self)(function(self.value, cast(other, int)))
        return NotImplemented

    def __or__(self, other: Any) -> Any:
        return self._combined(other, operator.or_)

    def __and__(self, other: Any) -> Any:
        return self._combined(other, operator.and_)

    def __xor__(self, other: Any) -> Any:
        return self._combined(other, operator.xor)

    __ror__, __rand__, __rxor__ = __or__, __and__, __xor__

    def __invert__(self: Any) -> Any:
        if self.value & ~_all_bits(type(self)):
            return fall_back(operator.invert, type(self), self)
        return type(self)(_all_bits(type(self)) & ~self.value)


def member_with_value(cls: Any, value: Any) -> Any:
    if isinstance(value, cls):
        return value
    if issubclass(cls, enum.Flag):
        if isinstance(value, int) and not value & ~_all_bits(cls):
            return cast(cast(value, int), cls)
    else:
        for member in cls:
            if member.value == value:
                return member
    return fall_back(cls, cls, value)  # which asks the class's `_missing_`, or raises


@functools.cache
def _members_by_name(cls: Any) -> dict[str, Any]:
    return dict(cls.__members__)


@static
def members_by_name(cls: Any) -> dict[str, Any]:
    return _members_by_name(cls)
