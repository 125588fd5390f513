"""The progress line on stderr. On a terminal it rewrites itself, and elsewhere it is logged now and then."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

import click

from henad.progress import Task, watching
from henad.text import duration

_LOG_EVERY_S = 5.0
_POLL_EVERY_S = 0.25
_SHOWN_AFTER_S = 1.0


class StatusLine:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        # A process forked in the middle of a write would find stderr locked for ever.
        lock = self._lock
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
        self._live: Any = None
        self._tasks: list[Task] = []
        self._logged_at = time.monotonic()

    def show(self, line: str) -> None:
        with self._lock:
            if sys.stderr.isatty():
                self._rewrite(f"  {line}")
            elif time.monotonic() - self._logged_at >= _LOG_EVERY_S:
                self.say(f"  {line}")

    def say(self, line: str) -> None:
        """A line that stays."""
        with self._lock:
            self.clear()
            click.echo(line, err=True)
            self._logged_at = time.monotonic()

    def clear(self) -> None:
        with self._lock:
            if self._live:
                self._live.stop()
                self._live = None

    def _rewrite(self, line: str) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        if self._live is None:
            console = Console(stderr=True)
            self._live = Live(
                console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._live.start()
        self._live.update(Text(line), refresh=True)

    @contextlib.contextmanager
    def showing_tasks(self) -> Iterator[None]:
        """A thread polls the tasks, so that they cost the work nothing and move even during one long call."""
        ended, self._logged_at = threading.Event(), time.monotonic()
        threading.Thread(target=self._poll, args=(ended,), name="status", daemon=True).start()
        try:
            with watching(self._watch):
                yield
        finally:
            ended.set()
            self.clear()

    @contextlib.contextmanager
    def _watch(self, task: Task) -> Iterator[None]:
        with self._lock:
            self._tasks.append(task)
        try:
            yield
        finally:
            with self._lock:
                self._tasks.remove(task)
                if _age(task) >= _SHOWN_AFTER_S:
                    self.clear()

    def _poll(self, ended: threading.Event) -> None:
        while not ended.wait(_POLL_EVERY_S):
            with self._lock, contextlib.suppress(OSError):
                if slow := [task for task in self._tasks if _age(task) >= _SHOWN_AFTER_S and not ended.is_set()]:
                    self.show(_task_text(slow[-1]))


def _age(task: Task) -> float:
    return time.monotonic() - task.began


def _task_text(task: Task) -> str:
    share = f"{min(100 * task.done() // task.total, 100)}%, " if task.total else ""
    return f"{task.label}: {share}{duration(_age(task))} elapsed"


status = StatusLine()
