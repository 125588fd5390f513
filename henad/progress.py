"""Work that may take long says here how far it is. Nothing is shown unless a command is `watching`."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

Piece = TypeVar("Piece")


@dataclass(eq=False)
class Task:
    """`done` is called from another thread. With a `total` of 0, only the time is known."""

    label: str
    total: int = 0
    done: Callable[[], int] = lambda: 0
    began: float = field(default_factory=time.monotonic)


Watcher = Callable[[Task], contextlib.AbstractContextManager[None]]
_watcher: ContextVar[Watcher] = ContextVar("watcher", default=lambda task: contextlib.nullcontext())


@contextlib.contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Each task of this thread runs inside `watcher(task)`."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def task(label: str, total: int = 0, done: Callable[[], int] = lambda: 0) -> contextlib.AbstractContextManager[None]:
    """`with task("drawing the charts"): ...`"""
    return _watcher.get()(Task(label, total, done))


def tracked(
    label: str, pieces: Iterable[Piece], total: int, size: Callable[[Piece], int] = lambda piece: 1
) -> Iterator[Piece]:
    """`pieces`, as a task. A piece counts as done once the next is asked for."""
    done = 0
    with task(label, total, lambda: done):
        for piece in pieces:
            yield piece
            done += size(piece)
