"""What Python gives the instances of an author's classes, and the objects that the compiler itself makes."""

from typing import Any

from henad.compiler import marshal
from henad.compiler.library.primitives import address_of, fields_of, machine, poke
from henad.compiler.marks import by_value, expanded, rare, static
from henad.compiler.runtime import layout as at


class Instance:
    def __init__(self) -> None:
        pass


class ErrorInstance:
    """Of an exception that has attributes of its author's. Any other is only its class and its arguments."""

    def __init__(self, *arguments: Any) -> None:
        self.args = arguments


def as_tuple(*arguments: Any) -> tuple[Any, ...]:
    return arguments


class Expiring:
    """A row that can end while a container holds it. A list in a field then reads it as None."""

    _has_expired_: bool


@static
def _is_made(cls: Any, option: str) -> bool:
    return bool(getattr(cls.__dataclass_params__, option))


class Dataclass:
    def __eq__(self, other: Any) -> Any:
        if _is_made(type(self), "eq") and type(other) is type(self):
            return fields_of(self) == fields_of(other)
        return NotImplemented

    def __lt__(self, other: Any) -> Any:
        return fields_of(self) < fields_of(other) if _are_ordered(self, other) else NotImplemented

    def __le__(self, other: Any) -> Any:
        return fields_of(self) <= fields_of(other) if _are_ordered(self, other) else NotImplemented

    def __gt__(self, other: Any) -> Any:
        return fields_of(self) > fields_of(other) if _are_ordered(self, other) else NotImplemented

    def __ge__(self, other: Any) -> Any:
        return fields_of(self) >= fields_of(other) if _are_ordered(self, other) else NotImplemented


@expanded
def _are_ordered(one: Any, other: Any) -> bool:
    return _is_made(type(one), "order") and type(other) is type(one)


class Box:
    """Holds a variable that a closure shares."""

    content: Any


class ErrorArguments:
    content: Any

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> Any:
        return fields["content"]


@rare
def keep_for_error(arguments: Any) -> ErrorArguments:
    box = ErrorArguments()
    box.content = arguments
    put_in_flight(box)
    return box


@expanded
def put_in_flight(arguments: Any) -> None:
    poke(machine("context"), at.ERROR, address_of(arguments))


@by_value
class Error:
    """An exception that has not been raised."""

    _name_ = "an exception"
    cls: Any
    args: tuple[Any, ...]

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> Any:
        return fields["cls"](*fields["args"])


@by_value
class Caught:
    """The `error` of `except ValueError as error`."""

    _name_ = "an exception"
    _status: int
    _routine: int
    _arguments: Any

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> Any:
        return marshal.latest.caught(fields["_status"], fields["_routine"], fields["_arguments"].address)
