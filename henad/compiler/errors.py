"""Why code cannot be compiled, in its author's terms."""

from collections.abc import Iterable

from henad.errors import NOWHERE, ModelError, Place, placed_error


class Refusal(Exception):
    """One thing that cannot be compiled. It gets its place on the way out of the author's code."""

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message)
        self.message, self.place = message, place
        self.loses_a_field = False  # its statement, which was passed over, may have given a field its type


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


class WronglyDeclared(AlreadyRefused):
    """It uses a declaration whose mistake is reported by the code that found it."""


class NoSource(ModelError):
    """A function's text cannot be found, as for one typed at Python's prompt."""


def compile_error(refusals: Iterable[Refusal]) -> ModelError:
    """All that have something new to say, in the order of their lines."""
    found = list(refusals)
    others = [each for each in found if not (isinstance(each, Mismatch) and "None" in each.message)]
    has_other_cause = any(type(each) is not AlreadyRefused for each in others)
    if has_other_cause and any(each.loses_a_field for each in others):  # which then seems to hold only None
        found = others
    distinct = {
        (each.place or NOWHERE): each.message for each in reversed(found) if not isinstance(each, AlreadyRefused)
    }
    return placed_error(distinct.items())


def compiled_place(error: BaseException) -> Place | None:
    """The author's line at which compiled code raised this."""
    return getattr(error, "compiled_at", None)
