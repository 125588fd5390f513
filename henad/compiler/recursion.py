"""Python's recursion limit is the whole process's, so it is raised only while some thread needs that."""

import contextlib
import sys
import threading
from collections.abc import Iterator

_changing = threading.Lock()
_limits_found: list[int] = []


@contextlib.contextmanager
def recursion_limit(limit: int) -> Iterator[None]:
    with _changing:
        _limits_found.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(_limits_found[-1], limit))
    try:
        yield
    finally:
        with _changing:
            sys.setrecursionlimit(_limits_found.pop())
