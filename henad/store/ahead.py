"""Work on the pieces of a large table, shared among threads."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from henad.limits import address_space_limit, usable_cpus

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each holds a piece of some megabytes, and more would only wait for the GIL.
_MOST_THREADS = 4


def mapped_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, with threads a few items ahead of the caller. An error comes in its turn, also one of `items`."""
    failures: list[Exception] = []
    rest = _until_failure(items, failures)
    firsts = list(itertools.islice(rest, 2))
    threads = min(usable_cpus(), _MOST_THREADS) if len(firsts) > 1 else 1  # most tables are one piece
    if threads == 1 or address_space_limit():  # a thread reserves many addresses
        yield from map(function, itertools.chain(firsts, rest))
    else:
        yield from _on_threads(function, itertools.chain(firsts, rest), threads)
    if failures:
        raise failures[0]


def _on_threads(function: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    pool, pending = ThreadPoolExecutor(threads, "table"), collections.deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=not pending, cancel_futures=True)


def _until_failure(items: Iterable[Item], failures: list[Exception]) -> Iterator[Item]:
    try:
        yield from items
    except Exception as error:
        failures.append(error)
