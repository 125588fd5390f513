"""Speeds Python up while it imports and translates, which is most of the wait for a first step."""

import contextlib
import gc
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

Result = TypeVar("Result")


def on_roomy_stack(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function whose calls go deep, and come back, again and again.

    CPython keeps its frames in chunks of 16 KiB, and maps and unmaps one each time that calls cross a chunk's end. This
    frame asks for 1 MiB, so it gets a chunk of 2 MiB, and the frames above it fit in what is left.
    """
    return function(*arguments)


on_roomy_stack.__code__ = on_roomy_stack.__code__.replace(co_stacksize=2**17)


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many objects which stay."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if not gc.get_freeze_count():  # this moves them to the oldest generation, without a walk over them
                gc.freeze()
                gc.unfreeze()
            gc.enable()
