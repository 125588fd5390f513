"""Appends runs to a directory's tables."""

import contextlib
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, Self

from henad.durable import naming, sync
from henad.store.recorded import TableFiles, journal_bytes
from henad.store.rows import Rows

_SYNC_EVERY_S = 5.0


class TableWriter:
    """A run's series and recorded rows go first, so a row in `runs.csv` means that the run is whole."""

    def __init__(self, runs_path: Path, series_path: Path, recorded: Sequence[TableFiles] = ()) -> None:
        with contextlib.ExitStack() as opened:
            self._files = [(path, opened.enter_context(_appending(path))) for path in (series_path, runs_path)]
            self._opened = opened.pop_all()
        self._unopened = list(recorded)
        self._unsynced_since: float | None = None

    def _open_journals(self) -> None:
        """Only once there is something to add, since that unpacks a finished table."""
        while self._unopened:
            (files := self._unopened.pop()).unseal()
            self._files.insert(0, (files.journal, self._opened.enter_context(_appending(files.journal))))

    def write(self, rows: Rows) -> None:
        self._open_journals()
        contents = (*map(journal_bytes, rows.recorded), rows.series, [rows.runs])
        for (path, file), pieces in zip(self._files, contents, strict=True):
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
