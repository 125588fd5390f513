"""What the app asks of a child process, and what that reports. Each is one line of JSON."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

Stamps = dict[str, tuple[int, int] | None]


def stamps_of(paths: Iterable[str | Path]) -> Stamps:
    """By path, what tells whether a file has changed."""
    return {str(path): _stamp(Path(path)) for path in paths}


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ctime_ns, status.st_size


class Start(Struct, tag=True, kw_only=True):
    """Run the spec `text` as if it were the file `path`. The other fields are the flags of those names."""

    path: str
    text: str
    is_saved: bool = False
    out: str
    resume: bool = False
    retry_failed: bool = False
    reuse: list[str] = []
    threads: int = 0


class Resume(Struct, tag=True, kw_only=True):
    """Finish the study that a directory records. Its model is that in `files` if unchanged, or else its own copy."""

    out: str
    files: list[str] = []
    trust_stored_model: bool = False
    threads: int = 0


class DryRun(Struct, tag=True):
    """`files` and `model` are the spec's, so that the model is described even while the spec has mistakes."""

    study: Start
    files: list[str]
    model: str


Order = Start | Resume | DryRun


class Described(Struct, tag=True, kw_only=True):
    """The names that a spec can use. `sources` are the model's files, as they were when it was loaded."""

    models: list[str] = []
    own_models: list[str] = []
    schema: dict[str, Any] | None = None
    outputs: list[str] = []
    fits: list[str] = []
    logs: list[str] = []
    agents: list[str] = []
    sources: Stamps = {}


class Outline(Struct, tag=True):
    """A study's plan. Each item is a label with its lines."""

    title: str
    items: list[tuple[str, list[str]]]


class Caution(Struct, tag=True):
    message: str


class Advance(Struct, tag=True, kw_only=True):
    """`finished` and `total` include the runs that were `kept` from before. `failed` does not, until the end."""

    finished: int = 0
    total: int = 0
    kept: int = 0
    failed: int = 0
    time_left: str = ""
    standing: str = ""


class End(Struct, tag=True):
    """The last report on an order that was not interrupted."""

    error: str = ""
    counts: str = ""


Report = Described | Outline | Caution | Advance | End
