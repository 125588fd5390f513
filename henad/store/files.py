"""The names in a result directory, and writes that never leave half a file or follow a link."""

import contextlib
import errno
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from henad.model.table_schema import TableSchema

RUNS, SERIES, SUMMARY, MANIFEST = "runs.csv", "series.csv", "summary.csv", "manifest.json"
EVALUATIONS, BATCHES, GENERATIONS = "evaluations.csv", "batches.csv", "generations.csv"
BEST, ARCHIVE = "best.csv", "archive.csv"
DESIGN, MODEL_FOLDER = "design.csv", "model"
CONFIRMATION, LEADERS = "confirmation", "leaders.csv"
CONFIRMED_LEADERS = f"{CONFIRMATION}/{LEADERS}"
SEARCH_TABLES = (EVALUATIONS, BATCHES, GENERATIONS, BEST, ARCHIVE)
# While this exists, `runs.csv.staged` and the other staged files are whole and count as the tables.
STAGED_MARKER = "tables.staged"
RESULT_NAMES = (RUNS, SERIES, SUMMARY, MANIFEST, *SEARCH_TABLES, f"{RUNS}.staged", f"{SERIES}.staged", STAGED_MARKER)
_PARTIAL = ".henad-partial"
_RECORDED = re.compile(r"(logs|agents)\.[^.]+\.(parquet|journal|journal\.staged)")


def parquet_name(table: TableSchema) -> str:
    return f"{table.key}.parquet"


def journal_name(table: TableSchema) -> str:
    return f"{table.key}.journal"


def is_result_name(name: str) -> bool:
    return name in RESULT_NAMES or bool(_RECORDED.fullmatch(name))


def result_file_in(directory: Path) -> str | None:
    recorded = (path.name for path in directory.glob("*.*.*") if _RECORDED.fullmatch(path.name))
    return next((name for name in RESULT_NAMES if os.path.lexists(directory / name)), None) or next(recorded, None)


def table_path(directory: Path, name: str) -> Path:
    """The file that holds the table `name` now."""
    staged = directory / f"{name}.staged"
    return staged if (directory / STAGED_MARKER).exists() and staged.exists() else directory / name


def partial_path(path: Path) -> Path:
    """Where `path` is written until it is whole. No user's file has such a name, so what a kill left can be removed."""
    return path.with_name(f".{path.name}{_PARTIAL}")


def create(path: Path) -> BinaryIO:
    """A new, empty file in place of whatever had the name."""
    path.unlink(missing_ok=True)
    return path.open("xb")


def sync(file: BinaryIO) -> None:
    file.flush()
    _fsync(file.fileno())


def sync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        _fsync(descriptor)
    finally:
        os.close(descriptor)


def _fsync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # the filesystem has nothing to sync
            raise


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """An error from a write does not say which file it was."""
    try:
        yield
    except OSError as error:
        named = Path(os.fsdecode(error.filename or path))
        if named.name.endswith(_PARTIAL):
            named = named.with_name(named.name.removesuffix(_PARTIAL).removeprefix("."))
        error.filename = os.fspath(named)
        raise


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` once it is whole. After an error, `path` is as it was."""
    partial = partial_path(path)
    try:
        with naming(path), create(partial) as file:
            yield file
            sync(file)
        partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink(missing_ok=True)


@contextlib.contextmanager
def staging(directory: Path, names: Sequence[str]) -> Iterator[list[BinaryIO]]:
    """Write new tables, which take the place of the old ones together or not at all."""
    try:
        with naming(directory), contextlib.ExitStack() as opened:
            files = [opened.enter_context(create(directory / f"{name}.staged")) for name in names]
            yield files
            for file in reversed(files):
                sync(file)
        create(directory / STAGED_MARKER).close()
    finally:
        settle_staged(directory)


def settle_staged(directory: Path) -> None:
    """Finish a rewrite whose tables are whole, and discard one whose tables are not."""
    whole = (directory / STAGED_MARKER).exists()
    if whole:
        sync_directory(directory)
    journals = [path.stem for path in directory.glob("*.journal.staged") if _RECORDED.fullmatch(path.name)]
    for name in (*journals, SERIES, RUNS):
        staged = directory / f"{name}.staged"
        if whole and staged.exists():
            staged.replace(directory / name)
        else:
            staged.unlink(missing_ok=True)
    if whole:
        sync_directory(directory)
    (directory / STAGED_MARKER).unlink(missing_ok=True)
