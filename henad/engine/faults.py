"""A failure inside a model, as data."""

import sysconfig
import traceback
from pathlib import Path

from henad.errors import HenadError, Refused, ShapeError
from henad.plan.runs import Status

_PACKAGE = Path(__file__).parents[1]
_BUILT_IN_MODELS = _PACKAGE / "models"
_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")]


class Fault(HenadError):
    """A model failed while it was built or stepped. A study records this and goes on."""

    def __init__(self, status: Status, note: str) -> None:
        super().__init__(note)
        self.status = status


def fault_of(error: BaseException, *, building: bool) -> Fault:
    phase = "building the model" if building else "stepping the simulation"
    if isinstance(error, Refused):
        return Fault(Status.REFUSED, f"while {phase}, {error}")
    if isinstance(error, ShapeError):
        return Fault(Status.SHAPE_ERROR, f"while {phase}, {error}")
    message = ": ".join(filter(None, (type(error).__name__, str(error))))
    place = authors_place(error)
    return Fault(Status.PANICKED, f"while {phase}, the simulation panicked: {message}{f' ({place})' if place else ''}")


def authors_place(error: BaseException) -> str | None:
    """The innermost line of the model's own code. Only the file's name is given, so that tables don't hold paths."""
    frames = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    outside = [
        (path, line) for path, line in frames if path.is_relative_to(_BUILT_IN_MODELS) or _PACKAGE not in path.parents
    ]
    # The first such frame is the model's, even if it is installed among the libraries.
    own = [
        (path, line)
        for path, line in outside
        if path == outside[0][0] or not any(path.is_relative_to(library) for library in _LIBRARIES)
    ]
    own = [(path, line) for path, line in own if path.name != "contextlib.py"]
    return f"{own[-1][0].name}:{own[-1][1]}" if own else None
