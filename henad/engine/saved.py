"""A saved simulation: a zip file that says how the run came about, and that may hold its state as well.

The history is what lasts. The state only spares the steps, for the code and the user that saved it.
"""

import contextlib
import math
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from henad.durable import replacing
from henad.engine.snapshots import Snapshot
from henad.errors import HenadError
from henad.model.base import Streams
from henad.model.schema import Backend
from henad.plan.records import RunRecords

FORMAT = 1
_HISTORY, _STATE, _LOGS = "simulation.json", "state", "logs"

State = tuple[Snapshot, RunRecords]


class Edit(msgspec.Struct, frozen=True, omit_defaults=True):
    """An action that was fired by hand, or a parameter that was set."""

    tick: int
    action: str | None = None
    param: str | None = None
    value: Any = None


class Setup(msgspec.Struct, frozen=True):
    """The arguments of a `Simulation` that decide its course."""

    params: dict[str, Any]
    seed: int | None
    actions: list[tuple[str, int]]
    changes: list[dict[str, Any]]
    warmup: int
    stats_every: int
    logs: list[str]
    streams: Streams
    device: Backend


class History(msgspec.Struct, frozen=True, kw_only=True):
    """All that is needed to step a run to where it was.

    Attributes:
        digest: None for a built-in model.
        stats: As they were at `tick`, to check that. None stands for any that is not a finite number.
        intervals: How far each `henad.incidence` had been counted.
    """

    format: int = FORMAT
    version: str
    model: str
    digest: str | None
    setup: Setup
    edits: list[Edit]
    tick: int
    stats: dict[str, float | None]
    population: int
    intervals: list[int]

    def require_same(self, reached: "History") -> None:
        """Sums of floats may differ in their last bits under `jit=False`."""
        pairs = {column: (value, reached.stats.get(column)) for column, value in self.stats.items()}
        for name, (saved, found) in {"the population": (self.population, reached.population), **pairs}.items():
            if saved != found and (saved is None or found is None or not math.isclose(saved, found, abs_tol=1e-12)):
                cause = "The model has draws that its seed does not decide, or keeps something between runs"
                if (self.version, self.setup) != (reached.version, reached.setup):
                    cause = f"It was computed by henad {self.version} on the {self.setup.device.upper()}"
                raise HenadError(
                    f"the run does not repeat: at tick {self.tick}, {name} is {found}, not {saved}. {cause}"
                )


class _Format(msgspec.Struct):
    format: int


def write_saved(path: Path, history: History, state: State | None, code: str) -> None:
    if path.exists() and not _is_saved(path):
        raise HenadError(f"'{path}' exists and is not a saved simulation, so it is left as it is")
    text = msgspec.json.format(msgspec.json.encode(history))
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_HISTORY, text)
        if state:
            member: Any
            with archive.open(_STATE, "w", force_zip64=True) as member:
                state[0].write(member, f"{code} {text.decode()}")
            with archive.open(_LOGS, "w", force_zip64=True) as member:
                state[1].write(member)


def _is_saved(path: Path) -> bool:
    """An empty file, such as a new temporary one, has nothing to lose either."""
    with contextlib.suppress(OSError, zipfile.BadZipFile):
        if path.is_file():
            return not path.stat().st_size or zipfile.Path(path, _HISTORY).exists()
    return False


class SavedFile:
    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self._archive, self._text = archive, archive.read(_HISTORY)
        if msgspec.json.decode(self._text, type=_Format).format > FORMAT:
            raise HenadError(f"'{path}' was saved by a later version of henad")
        self.history = msgspec.json.decode(self._text, type=History)

    def state(self, code: str) -> State | None:
        archive = self._archive
        with contextlib.suppress(KeyError, zipfile.BadZipFile, zlib.error, EOFError, HenadError):
            with archive.open(_STATE) as member:
                snapshot = Snapshot.read(member, archive.getinfo(_STATE).file_size, f"{code} {self._text.decode()}")
            if snapshot:
                logs: Any
                with archive.open(_LOGS) as member, tempfile.TemporaryFile() as logs:  # in which seeking is quick
                    shutil.copyfileobj(member, logs)
                    logs.seek(0)
                    return snapshot, RunRecords.read(logs, len(self.history.setup.logs))
        return None


@contextlib.contextmanager
def open_saved(path: Path) -> Iterator[SavedFile]:
    with contextlib.ExitStack() as resources:
        try:
            saved = SavedFile(path, resources.enter_context(zipfile.ZipFile(path)))
        except OSError as error:
            raise HenadError(f"cannot read '{path}': {error.strerror}") from None
        except (zipfile.BadZipFile, zlib.error, KeyError, msgspec.DecodeError):
            raise HenadError(f"'{path}' is not a saved simulation, or it is damaged") from None
        yield saved
