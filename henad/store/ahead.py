"""Work on the pieces of a large table, shared among threads."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from henad.limits import address_space_limit, usable_cpus

Item, Result = TypeVar("Item"), TypeVar("Result")

# Each holds a piece of some megabytes, and more would only wait for the GIL.
_MOST_THREADS = 8


def mapped_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, with threads a few items ahead of the caller. An error comes in its turn, also one of `items`."""
    threads = 1 if address_space_limit() else min(usable_cpus(), _MOST_THREADS)  # a thread reserves many addresses
    items = iter(items)
    yield from map(function, items if threads == 1 else itertools.islice(items, 1))  # most tables are one piece
    pool, pending = ThreadPoolExecutor(threads, "table"), collections.deque[Future[Result]]()
    try:
        for future in _submitted(pool, function, items):
            pending.append(future)
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=not pending, cancel_futures=True)


def _submitted(
    pool: ThreadPoolExecutor, function: Callable[[Item], Result], items: Iterator[Item]
) -> Iterator[Future[Result]]:
    try:
        for item in items:
            yield pool.submit(function, item)
    except Exception as error:
        (failed := Future[Result]()).set_exception(error)
        yield failed
