"""Why code cannot be compiled, in its author's terms."""

from collections.abc import Iterable

from henad.errors import NOWHERE, ModelError, Place, placed_error


class Refusal(Exception):
    """One thing that cannot be compiled. It gets its place on the way out of the author's code."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message)
        self.message, self.place = message, place


class Mismatch(Refusal):
    """Python would raise `error` here. If the value may have another type, this is left to happen at run time."""

    def __init__(self, message: str, error: type[Exception] = TypeError) -> None:
        super().__init__(message)
        self.error = error


class WrongInPython(Refusal):
    """Python would go on, but give a wrong result or one that does not repeat. So it is refused without `jit` too."""


class AlreadyRefused(Refusal):
    """It depends on something that was refused, so there is nothing new to say."""

    def __init__(self) -> None:
        super().__init__("")


class NoSource(ModelError):
    """A function's text cannot be found, as for one typed at Python's prompt."""


def compile_error(refusals: Iterable[Refusal]) -> ModelError:
    """All of them, in the order of their lines."""
    distinct = {(refusal.place or NOWHERE): refusal.message for refusal in reversed(list(refusals))}
    return placed_error(distinct.items())


def compiled_place(error: BaseException) -> Place | None:
    """The author's line at which compiled code raised this."""
    return getattr(error, "compiled_at", None)
