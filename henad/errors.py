"""The errors that a user can cause. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class HenadError(Exception):
    """Bad input, or a state of affairs that the user has to put right."""


class ModelError(HenadError):
    """A model cannot be declared, loaded or compiled. No run of it can work."""


class DeviceLost(HenadError):
    """The GPU is gone. The runs that finished before are sound."""


class Refused(Exception):
    """Raised by a model that rejects a config. The run is recorded as `refused`."""


class ShapeError(Exception):
    """A sample does not fit the declared stat columns. The run is recorded as `shape_error`."""


def unknown(what: str, name: str, choices: Iterable[str]) -> HenadError:
    """The error for a name that is not among `choices`, with the nearest of them."""
    names = list(choices)
    if not names:
        return HenadError(f"unknown {what} '{name}', and there is none to choose from")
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


class Mistakes:
    """Gathers the errors of independent checks, each in a `with` block of its own, so that one attempt shows all."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    def __enter__(self) -> None:
        pass

    def __exit__(self, cls: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, HenadError):
            self._messages |= dict.fromkeys(str(error).splitlines())
        return isinstance(error, HenadError)

    def raise_any(self) -> None:
        if self._messages:
            raise ModelError("\n".join(self._messages))


class Interrupted(BaseException):
    """A model's code was asked to stop, and did. No `except Exception` of its own catches this."""
