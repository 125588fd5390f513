"""Gathers the mistakes in a model's declarations, each with its place, so that one attempt shows all."""

import functools
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import TracebackType
from typing import Any, TypeVar

from henad.errors import NOWHERE, HenadError, ModelError, Place, PlacedError, placed_error, unknown
from henad.model.places import class_place, frame_place, member_place

Declaration = TypeVar("Declaration", bound=type)
_postponed: ContextVar["Mistakes | None"] = ContextVar("postponed", default=None)


class Mistakes:
    def __init__(self) -> None:
        self.found: list[tuple[Place, str]] = []
        self.stood_in: set[Place] = set()  # where rules find a value of the type that was meant

    @contextmanager
    def at(self, owner: type, name: str = "", entry: str | int | None = None) -> Iterator[None]:
        """An independent check of a class, of its member `name`, or of an entry of that. Its error is noted."""
        token = _postponed.set(None)
        try:
            yield
        except PlacedError as error:
            self.found += error.mistakes
        except HenadError as error:
            self.note(str(error), owner, name, entry)
        finally:
            _postponed.reset(token)

    def note(self, message: str, owner: type, name: str = "", entry: str | int | None = None) -> None:
        place = member_place(owner, name, entry) if name else NOWHERE
        if (not place.file or message.startswith(("it ", "its "))) and owner.__name__ not in message.split(".")[0]:
            message = f"{owner.__name__}: {message}"
        self.found.append((place if place.file else class_place(owner), message))

    def raise_any(self) -> None:
        if self.found:
            raise placed_error(self.found)

    def raise_or_postpone(self) -> None:
        """For a class that can be made in spite of them."""
        if postponed := _postponed.get():
            postponed.found += self.found
        else:
            self.raise_any()

    @contextmanager
    def postponing(self) -> Iterator[None]:
        """While a file runs, take the mistakes that it can go on from."""
        token = _postponed.set(self)
        try:
            yield
        finally:
            _postponed.reset(token)


@contextmanager
def declared_at(owner: type, name: str = "") -> Iterator[None]:
    """Give an error that is raised inside the place of this class or member."""
    noted = Mistakes()
    with noted.at(owner, name):
        yield
    noted.raise_any()


def refuse_arguments(message: str, *, misleads_rules: bool = False) -> None:
    """Raise, or else postpone with the place of the author's call. The caller then goes on with a stand-in."""
    postponed = _postponed.get()
    if postponed is None:
        raise ModelError(message)
    frame = sys._getframe()
    while frame.f_back and "__snapshot__" not in frame.f_globals:
        frame = frame.f_back
    call = traceback.extract_tb(TracebackType(None, frame, frame.f_lasti, frame.f_lineno))[0]
    postponed.found.append((frame_place(call), message))
    if not misleads_rules:
        postponed.stood_in.add(frame_place(call))


def written_as(example: str, *stand_in: Any, misleads_rules: bool = False) -> Callable[[Declaration], Declaration]:
    """For a class that authors call. If it cannot take their arguments, it shows `example`, and takes `stand_in`."""

    def decorate(cls: Any) -> Any:
        initialise = cls.__init__

        @functools.wraps(initialise)
        def checked(self: Any, *arguments: Any, **keywords: Any) -> None:
            try:
                initialise(self, *arguments, **keywords)
            except (TypeError, ValueError, OverflowError):
                name, known = f"henad.{type(self).__name__}", list(inspect.signature(initialise).parameters)[1:]
                wrong = [str(unknown("argument", keyword, known)) for keyword in keywords if keyword not in known]
                cause = wrong[0] if wrong else f"it is written as in {name}({example})"
                refuse_arguments(f"{name} cannot take these arguments: {cause}", misleads_rules=misleads_rules)
                initialise(self, *stand_in)

        cls.__init__ = checked
        return cls

    return decorate


def raise_postponed() -> None:
    """A file that uses its own model must not do so with stand-ins."""
    if postponed := _postponed.get():
        postponed.raise_any()
