"""The members of an `Enum`."""

from typing import Any

from henad.compiler.library.primitives import cast
from henad.compiler.marks import static


@static
def _table(cls: Any, attribute: str) -> Any:
    """By each member's code."""
    found = {int(each) if issubclass(cls, int) else place: getattr(each, attribute) for place, each in enumerate(cls)}
    return tuple(found.values()) if list(found) == list(range(len(found))) else found


class Member:
    @property
    def name(self) -> Any:
        return _table(type(self), "name")[cast(self, int)]

    @property
    def value(self) -> Any:
        return cast(self, int) if isinstance(self, int) else _table(type(self), "value")[cast(self, int)]

    def __eq__(self, other: Any) -> Any:
        if isinstance(self, str) and type(other) is not type(self):
            return self.value == (other.value if isinstance(other, Member) else other)
        return NotImplemented


@static
def _not_valid(cls: Any) -> str:
    return f" is not a valid {cls.__qualname__}"


def member_with_value(cls: Any, value: Any) -> Any:
    for member in cls:
        if member.value == value or member is value:
            return member
    raise ValueError(f"{value!r}{_not_valid(cls)}")
