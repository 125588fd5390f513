"""What a session records of an input, and the same of the input as it is now.

An input is a file, or a pattern: `FOLDER/*` for a folder's names, `FOLDER/*END` for the files that end so. It can
also be an environment variable.
"""

import contextlib
import hashlib
import hmac
import os
from pathlib import Path

from henad.compiler.cache import users_key
from henad.model.base import Model, is_built_in

MODEL_FOLDER, VARIABLE = "<model>/", "<environment>/"
# In place of a file's hash. It changed while the study ran, which the runs may have done themselves.
CHANGING = "changing"
ABSENT = ""


def present_state(name: str, model: type[Model]) -> str:
    if name.startswith(VARIABLE):
        return state_of_variable(name, os.environ.get(name.removeprefix(VARIABLE)))
    return state_of(path_of(name, folder_of(model), Path.cwd()))


def state_of_variable(name: str, value: str | None) -> str:
    """The value may be a secret. Without the user's key, which is in no result, nobody can test a guess at it."""
    return ABSENT if value is None else hmac.new(users_key(), os.fsencode(f"{name}={value}"), "sha256").hexdigest()[:32]


def is_content(name: str, state: str) -> bool:
    """Whether runs read just this content. Any other state, when it changes, only puts them in doubt."""
    return state not in (ABSENT, CHANGING) and not (Path(name).name.startswith("*") or name.startswith(VARIABLE))


def folder_of(model: type[Model]) -> Path | None:
    snapshot = None if is_built_in(model) else model._snapshot_
    return snapshot.root if snapshot else None


def path_of(name: str, model_folder: Path | None, working_directory: Path) -> Path:
    if model_folder and name.startswith(MODEL_FOLDER):
        return model_folder / name.removeprefix(MODEL_FOLDER)
    return Path(os.path.normpath(working_directory / name))


def state_of(path: Path) -> str:
    """A SHA-256, or `ABSENT`."""
    with contextlib.suppress(OSError, ValueError):
        if path.name.startswith("*"):
            return _state_of_matches(path.parent, path.name[1:])
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ABSENT


def _state_of_matches(folder: Path, end: str) -> str:
    """The runs may need few of the files, so none is read."""
    paths = sorted(path for path in folder.iterdir() if path.name.endswith(end) and not path.name.startswith("."))
    holds_results = folder == Path.cwd()
    found: list[object] = [
        (path.name, path.stat().st_size, path.stat().st_mtime_ns) if end else path.name
        for path in paths
        if path.name != "__pycache__" and not (holds_results and path.is_dir())
    ]
    return hashlib.sha256(ascii(found).encode()).hexdigest() if found else ABSENT
