"""The files that a spec names."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from henad.app.study.document import Document, Keys
from henad.app.workspace import Workspace
from henad.plan.upstream import path_of
from henad.store.files import CHECKPOINTS, MANIFEST


def _named(document: Document) -> Iterator[tuple[Keys, str]]:
    lists: list[Keys] = [("block",), ("measure", "fit")]
    tables = [("draws",), *((*keys, number) for keys in lists for number in range(len(document.items(keys))))]
    models = [("models", number) for number in range(len(document.items(("models",))))]
    for keys in (*models, *((*table, key) for table in tables for key in ("file", "from"))):
        if isinstance(name := document.get(keys), str):
            yield keys, name


def model_files(document: Document, folder: Path) -> list[Path]:
    return [path_of(name, folder) for keys, name in _named(document) if keys[0] == "models"]


def checked_inputs(document: Document, folder: Path, workspace: Workspace) -> list[Path]:
    """Raises unless each is in the workspace."""
    return checked_files((path_of(name, folder) for _, name in _named(document)), workspace)


def checked_files(paths: Iterable[Path], workspace: Workspace) -> list[Path]:
    """A directory counts with its tables, manifest and checkpoints, which may be links."""
    found = [each for path in paths for each in (path, *_tables_in(workspace.checked(path)))]
    for path in found:
        workspace.checked(path)
    return found


def _tables_in(path: Path) -> list[Path]:
    patterns = ("*.csv", CHECKPOINTS, f"{CHECKPOINTS}/*")
    return [path / MANIFEST, *(each for pattern in patterns for each in path.glob(pattern))] if path.is_dir() else []


def result_directories_over(paths: Iterable[Path]) -> set[Path]:
    """Code in one of them may be anybody's."""
    places = (place for path in paths for place in (Path(os.path.realpath(path)), path.parent.resolve() / path.name))
    return {folder for place in places for folder in place.parents if os.path.lexists(folder / MANIFEST)}


def relative_name(path: Path, folder: Path) -> str:
    return os.path.relpath(path, folder)


def moved(document: Document, old_folder: Path, new_folder: Path) -> Document:
    """So that it names the same files from there."""
    for keys, name in list(_named(document)):
        if old_folder != new_folder and not path_of(name, Path()).is_absolute():
            document = document.set(keys, relative_name(path_of(name, old_folder), new_folder))
    return document
