"""Calls that a model schedules with `after`."""

import inspect
import types
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from henad.compiler.marks import by_value
from henad.model.authors import authors_members, plain_function

BAD_DELAY = "the delay of 'after' must be zero or more, and not NaN"
NOT_A_METHOD = "'after' takes the method itself and then its arguments, as in self.after(2.5, self.recover)"
LONGEST_CHAIN = 10_000_000
ENDLESS_CHAIN = "time stands still: events keep scheduling one another without any delay"


@by_value
@dataclass(frozen=True, repr=False)
class Event:
    """A call that `after` has scheduled. Keep it in a field, as in `recovery: henad.Event | None`, to cancel it."""

    _queue: Any
    _slot: int
    _number: int
    time: float
    """When it is due, or was."""

    @property
    def pending(self) -> bool:
        """Whether it is still to come. False once it has begun, was cancelled or has lapsed."""
        return bool(self._queue._is_pending_(self._slot, self._number))

    def cancel(self) -> None:
        """Call it off. This does nothing to an event that is no longer pending."""
        self._queue._cancel_(self._slot, self._number)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Event) and self._number == other._number

    def __hash__(self) -> int:
        return self._number

    def __repr__(self) -> str:
        return f"<Event at {self.time}>"

    @staticmethod
    def _fields_(event: "Event") -> dict[str, Any]:
        return vars(event)

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> "Event":
        return Event(**fields)


def schedules_events(classes: Iterable[Any]) -> bool:
    """Whether a method of one of these classes names `after`. Such a model needs neither a `step` nor agents."""
    members = (member for cls in classes if isinstance(cls, type) for member in authors_members(cls).values())
    return any(_names_after(each.__code__) for each in map(plain_function, members) if inspect.isfunction(each))


def _names_after(code: types.CodeType) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return "after" in code.co_names or any(map(_names_after, inner))
