"""Appends runs to a directory's tables."""

import contextlib
import os
import time
from pathlib import Path
from typing import BinaryIO, Self

from henad.store.files import naming, sync
from henad.store.rows import Rows

_SYNC_EVERY_S = 5.0


class TableWriter:
    """A run's series goes first, so a row in `runs.csv` means that the run is whole."""

    def __init__(self, runs_path: Path, series_path: Path) -> None:
        with contextlib.ExitStack() as opened:
            self._files = [(path, opened.enter_context(_appending(path))) for path in (series_path, runs_path)]
            self._opened = opened.pop_all()
        self._unsynced_since: float | None = None

    def write(self, rows: Rows) -> None:
        for (path, file), pieces in zip(self._files, (rows.series, [rows.runs]), strict=True):
            for piece in pieces:
                with naming(path):
                    remaining = memoryview(piece)
                    while remaining:
                        remaining = remaining[file.write(remaining) :]
        self._unsynced_since = self._unsynced_since or time.monotonic()
        self.sync_if_due()

    def sync_if_due(self) -> None:
        if self._unsynced_since and time.monotonic() - self._unsynced_since > _SYNC_EVERY_S:
            self._sync()

    def _sync(self) -> None:
        for path, file in self._files:
            with naming(path):
                sync(file)
        self._unsynced_since = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._opened:
            self._sync()


def _appending(path: Path) -> BinaryIO:
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o666), "ab", buffering=0)
