"""A failure inside a model, as data."""

import sysconfig
import traceback
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from henad.compiler.errors import compiled_place
from henad.errors import HenadError, Interrupted, Refused, ShapeError
from henad.model.schema import Schema
from henad.plan.measure import Protocol
from henad.plan.runs import Status

_PACKAGE = Path(__file__).parents[1]
_BUILT_IN_MODELS = _PACKAGE / "builtin"
_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")]


class Fault(HenadError):
    """A model failed while it was built or stepped. A study records this and goes on."""

    def __init__(self, status: Status, note: str) -> None:
        super().__init__(note)
        self.status = status


def fault_of(error: BaseException, *, building: bool) -> Fault:
    if isinstance(error, Interrupted):
        return Fault(
            Status.TIMED_OUT, f"{_phase(building)}, it was stopped at {authors_place(error) or 'no line of its own'}"
        )
    if isinstance(error, Refused):
        return Fault(Status.REFUSED, f"{_phase(building)}, {error}")
    if isinstance(error, ShapeError):
        return Fault(Status.SHAPE_ERROR, f"{_phase(building)}, {error}")
    from henad.compiler.library.primitives import call_in_mode
    from henad.kernels.access import READING

    text = call_in_mode(READING, str, error)  # an author's `__str__` may read the fields of an agent
    message = ": ".join(filter(None, (type(error).__name__, text)))
    return Fault(Status.PANICKED, panic_note(message, authors_place(error), building=building))


def refusal_notes(schema: Schema, protocol: Protocol, ticks: np.ndarray, refused: np.ndarray) -> dict[int, list[str]]:
    """By run. Both arrays are `[run, scheduled action]`."""
    notes: dict[int, list[str]] = {}
    for row, scheduled in sorted(np.argwhere(refused).tolist(), key=lambda cell: ticks[cell[0], cell[1]]):
        id = schema.actions[protocol.actions[scheduled]].id
        notes.setdefault(row, []).append(f"model refused action '{id}' at tick {ticks[row, scheduled]}")
    return notes


def _phase(building: bool) -> str:
    return "while building the model" if building else "while stepping the simulation"


def panic_note(message: str, place: str | None, *, building: bool) -> str:
    return f"{_phase(building)}, the simulation panicked: {message}{f' ({place})' if place else ''}"


def authors_place(error: BaseException) -> str | None:
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    place = compiled_place(error)
    return innermost_own([(place.file, place.line), *frames] if place else frames)


def is_users_file(path: Path) -> bool:
    """A built-in model's counts too."""
    return path.is_relative_to(_BUILT_IN_MODELS) or not any(map(path.is_relative_to, (_PACKAGE, *_LIBRARIES)))


def innermost_own(frames: Sequence[tuple[str, int | None]]) -> str | None:
    """The innermost line of the model's own code. Only the file's name is given, so that tables don't hold paths."""
    paths = [(Path(file), line) for file, line in frames if not file.startswith("<frozen")]
    outside = [
        (path, line)
        for path, line in paths
        if path.is_relative_to(_BUILT_IN_MODELS) or not (_PACKAGE in path.parents or path.name == "contextlib.py")
    ]
    # The first such frame is the model's, even if it is installed among the libraries.
    own = [(path, line) for path, line in outside if path == outside[0][0] or is_users_file(path)]
    return f"{own[-1][0].name}:{own[-1][1]}" if own else None
