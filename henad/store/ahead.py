"""Work on the pieces of a large table, shared among threads."""

import collections
import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from henad.limits import address_space_limit, usable_cpus

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each holds a piece of some megabytes, and more would only wait for the GIL.
_MOST_THREADS = 4
_THREAD_NAME = "henad-table"


def mapped_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, with threads a few items ahead of the caller. An error comes in its turn, also one of `items`."""
    failures: list[Exception] = []
    rest = _until_failure(items, failures)
    firsts = list(itertools.islice(rest, 2))
    threads = min(usable_cpus(), _MOST_THREADS) if len(firsts) > 1 else 1  # most tables are one piece
    is_nested = threading.current_thread().name.startswith(_THREAD_NAME)  # it would wait for its own pool
    if threads == 1 or is_nested or address_space_limit():  # a thread reserves many addresses
        yield from map(function, itertools.chain(firsts, rest))
    else:
        yield from _on_threads(function, itertools.chain(firsts, rest), threads)
    if failures:
        raise failures[0]


@functools.cache
def _pool(threads: int) -> ThreadPoolExecutor:
    """All tables share it, since the C library keeps for each thread the most memory that the thread ever used."""
    return ThreadPoolExecutor(threads, _THREAD_NAME)


os.register_at_fork(after_in_child=_pool.cache_clear)


def _on_threads(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    pool, pending = _pool(threads), collections.deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        _release_memory()
    finally:
        for future in pending:
            future.cancel()


def _release_memory() -> None:
    """What a thread has freed would otherwise stay in its own heap, which no other thread uses."""
    import pyarrow

    pyarrow.system_memory_pool().release_unused()


def _until_failure(items: Iterable[Item], failures: list[Exception]) -> Iterator[Item]:
    try:
        yield from items
    except Exception as error:
        failures.append(error)
