"""What the app asks of a result directory, short of its report. None of its code is run."""

import stat
from dataclasses import dataclass
from pathlib import Path

from henad.app.workspace import Workspace
from henad.errors import HenadError
from henad.store import files
from henad.store.builds import changes_since, described
from henad.store.lock import LOCK, DirectoryBusy, require_idle
from henad.store.manifest import read_manifest

Stamps = dict[str, tuple[int, int, int]]


def checked_stamps(directory: Path, workspace: Workspace) -> Stamps:
    """By name, what changes with each file that henad reads there. Refuses one that leads out of the workspace."""
    workspace.checked(directory)
    listed = (path.name for path in directory.glob("*"))
    stamps = {}
    for name in (*filter(files.is_result_name, listed), files.DESIGN, files.CONFIRMED_LEADERS, LOCK):
        try:
            found = workspace.checked(directory / name).stat()
        except (FileNotFoundError, NotADirectoryError):
            continue
        if not stat.S_ISREG(found.st_mode):
            raise HenadError(f"'{directory / name}' is not a file")
        stamps[name] = (found.st_ino, found.st_size, found.st_mtime_ns)
    return stamps


@dataclass(frozen=True)
class Condition:
    """`is_written` says that some process is at work on it. `other_builds` of henad have computed runs of it."""

    is_complete: bool
    is_written: bool
    other_builds: tuple[str, ...]

    @staticmethod
    def of(directory: Path) -> "Condition":
        manifest = read_manifest(directory)
        others = tuple(described(change.recorded) for change in changes_since(manifest))
        return Condition(manifest.status == "complete", manifest.status == "running" and is_written(directory), others)


def is_written(directory: Path) -> bool:
    try:
        require_idle(directory)
    except DirectoryBusy:
        return True
    return False
