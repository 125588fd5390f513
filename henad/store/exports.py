"""Where an export, a report or a picture may go: never in the place of a result or of a model's file."""

import os
import re
from pathlib import Path

from henad.errors import HenadError
from henad.store.files import DESIGN, MANIFEST, MODEL_FOLDER, is_result_name
from henad.store.lock import LOCK

_MODEL_FOLDERS = re.compile(rf"{MODEL_FOLDER}(-[0-9a-f]{{12}})?")


def require_replaceable(path: Path, starts: tuple[bytes, ...], inputs: set[Path] | None = None) -> None:
    """Refuse a path where the writer would destroy something.

    Args:
        path: As the user gave it.
        starts: How the files that the writer makes begin. In a result directory, only such a file is replaced.
        inputs: The data files of the models that are loaded.
    """
    target = Path(os.path.realpath(path))
    if target.is_file() and target.suffix == ".py":
        raise HenadError(f"'{path}' is a program, which is never replaced. Choose another name")
    require_no_input(path, inputs or set())
    for place in (target, Path(os.path.realpath(path.parent), path.name)):  # a table may be a link to another disk
        for directory in filter(_is_result_directory, place.parents):
            name = place.relative_to(directory).parts[0]
            is_reserved = is_result_name(name) or name in (DESIGN, LOCK) or _MODEL_FOLDERS.fullmatch(name)
            if is_reserved or not is_free_or_like(target, starts):
                raise HenadError(f"'{path}' belongs to the results in '{directory}'. Choose another name")


def require_no_input(path: Path, inputs: set[Path]) -> None:
    if path.is_file() and any(file.exists() and path.samefile(file) for file in inputs):
        raise HenadError(f"'{path}' is a file that a model reads, which is never replaced. Choose another name")


def is_free_or_like(path: Path, starts: tuple[bytes, ...]) -> bool:
    """Whether nothing is lost, but for an earlier file of the same kind, if `path` is replaced."""
    if not path.is_file():
        return True
    with path.open("rb") as file:
        start = file.read(256).lstrip()
    return not start or start.startswith(starts)


def _is_result_directory(directory: Path) -> bool:
    """Other programs write a `manifest.json` too, and ours may be too damaged to parse."""
    try:
        return (directory / MANIFEST).is_file() and b'"results_fingerprint"' in (directory / MANIFEST).read_bytes()
    except OSError:
        return False
