"""Notices when a model's files are saved."""

import contextlib
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from henad.model.source_files import read_source_files

_POLL_S = 0.04

_Stamp = tuple[int, int, int] | None


class SaveWatcher:
    """It polls, since a cluster's file system tells of no edit that another node makes."""

    def __init__(self, on_save: Callable[[], None]) -> None:
        self._on_save, self._closed = on_save, threading.Event()
        self._stamps: dict[Path, _Stamp] = {}
        threading.Thread(target=self._poll, name="save watcher", daemon=True).start()

    def watch_models(self, files: Iterable[Path]) -> None:
        """These and the modules beside them that they import, from now on."""
        stamps = _stamps(files)
        for file in list(stamps):
            with contextlib.suppress(OSError):  # which loading it will report
                sources = read_source_files(file)
                stamps = _stamps(sources.root / name for name in sources.files) | stamps
        self._stamps = stamps

    def also_watch(self, paths: Iterable[Path]) -> None:
        self._stamps = _stamps(paths) | self._stamps

    def close(self) -> None:
        self._closed.set()

    def _poll(self) -> None:
        last = None
        while not self._closed.wait(_POLL_S):
            known = self._stamps
            found = _stamps(known)
            if found != known and found == last and known is self._stamps:  # twice alike, so the editor has finished
                self._stamps = found
                self._on_save()
            last = found


def _stamps(paths: Iterable[Path]) -> dict[Path, _Stamp]:
    return {path: _stamp(path) for path in paths}


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
