"""The names in a result directory, and how its two largest tables are replaced together."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from henad.durable import create, naming, sync, sync_directory
from henad.model.table_schema import TableSchema

RUNS, SERIES, SUMMARY, MANIFEST = "runs.csv", "series.csv", "summary.csv", "manifest.json"
EVALUATIONS, BATCHES, GENERATIONS = "evaluations.csv", "batches.csv", "generations.csv"
BEST, ARCHIVE = "best.csv", "archive.csv"
PROPOSALS, FRONT, PARTICLES, POSTERIOR = "proposals.csv", "front.csv", "particles.csv", "posterior.csv"
CHECKPOINTS = "checkpoints"
PRECISION = "precision.csv"
DESIGN, MODEL_FOLDER = "design.csv", "model"
CONFIRMATION, LEADERS = "confirmation", "leaders.csv"
CONFIRMED_LEADERS = f"{CONFIRMATION}/{LEADERS}"
GROWING_TABLES = (PROPOSALS, EVALUATIONS, BATCHES, GENERATIONS, PARTICLES)
LAST_TABLES = (BEST, ARCHIVE, FRONT, POSTERIOR)  # a search writes one of these at its end
SEARCH_TABLES = (*GROWING_TABLES, *LAST_TABLES)
# While this exists, `runs.csv.staged` and the other staged files are whole and count as the tables.
STAGED_MARKER = "tables.staged"
RESULT_NAMES = (
    RUNS,
    SERIES,
    SUMMARY,
    MANIFEST,
    PRECISION,
    *SEARCH_TABLES,
    f"{RUNS}.staged",
    f"{SERIES}.staged",
    STAGED_MARKER,
)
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
