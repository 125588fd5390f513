"""The errors that a user can cause. The command line prints them without a traceback."""

import linecache
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class HenadError(Exception):
    """Bad input, or a state of affairs that the user has to put right."""


class ModelError(HenadError):
    """A model cannot be declared, loaded or compiled. No run of it can work."""


class DeviceLost(HenadError):
    """The GPU is gone. The runs that finished before are sound."""


class SoftwareAdapter(HenadError):
    """A GPU is required, and the only adapter computes on the CPU."""


class Refused(Exception):
    """Raised by a model that rejects a config. The run is recorded as `refused`."""


class ShapeError(Exception):
    """A sample does not fit the declared stat columns. The run is recorded as `shape_error`."""


def unknown(what: str, name: str, choices: Iterable[str]) -> HenadError:
    """The error for a name that is not among `choices`, with the nearest of them."""
    names = list(choices)
    if not names:
        return HenadError(f"unknown {what} '{name}', and there is none to choose from")
    import difflib

    by_lower_case = {choice.lower(): choice for choice in names}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    hint = f" (did you mean '{by_lower_case[nearest[0]]}'?)" if nearest else ""
    return HenadError(f"unknown {what} '{name}', expected one of {', '.join(names)}{hint}")


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put `subject` in front of the message of any `HenadError` raised inside."""
    try:
        yield
    except HenadError as error:
        error.args = (f"{subject}: {error}",)
        raise


class Place(NamedTuple):
    """A span of one line of an author's file."""

    file: str
    line: int
    column: int = 0
    end_column: int = 0


NOWHERE = Place("", 0)


class PlacedError(ModelError):
    """Mistakes in a model's files, each with its place."""

    mistakes: list[tuple[Place, str]]


def placed_error(mistakes: Iterable[tuple[Place, str]]) -> PlacedError:
    """All of them, in the order of their lines."""
    distinct = sorted(dict.fromkeys(mistakes), key=lambda mistake: mistake[0])
    error = PlacedError("\n".join(_described(place, message) for place, message in distinct))
    error.mistakes = distinct
    return error


def _described(place: Place, message: str) -> str:
    if not place.file:
        return message
    if not place.line:
        return f"{Path(place.file).name}: {message}"
    heading, line = (
        f"{Path(place.file).name}:{place.line}: {message}",
        linecache.getline(place.file, place.line).rstrip(),
    )
    if not line:
        return heading
    # Python counts columns in bytes.
    start, end = (len(line.encode()[:column].decode(errors="ignore")) for column in (place.column, place.end_column))
    indent = len(line) - len(line.lstrip())
    start = max(start, indent)
    return f"{heading}\n    {line[indent:]}\n    {' ' * (start - indent)}{'^' * max(1, end - start)}"


class Interrupted(BaseException):
    """A model's code was asked to stop, and did. No `except Exception` of its own catches this."""
