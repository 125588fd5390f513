"""What an author's Python helper is lent: copies of containers, not to change, and views of arrays, not to keep."""

import contextlib
import ctypes
import gc
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np

from henad.compiler import ir, marshal
from henad.compiler.marks import is_interpreted
from henad.compiler.runtime import layout as at


@contextlib.contextmanager
def views_returned(function: Any) -> Iterator[None]:
    """A view that outlives the call could miss a change, or make one unseen. Its memory is never used again."""
    if not is_interpreted(function):
        yield
        return
    views = marshal.latest.views = list[Any]()
    try:
        yield
    except BaseException as error:
        _drop_variables(error)
        raise
    finally:
        marshal.latest.views = None
        if kept := _still_viewed(views):
            for address in kept:
                ctypes.c_int64.from_address(address + 8 * at.SHAPE).value = at.KEPT_BY_PYTHON
            raise TypeError(ir.Limit(f"{function.__name__} keeps one of the rule's arrays; let it keep a .copy()"))


def _drop_variables(error: BaseException | None) -> None:
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def _still_viewed(views: list[Any]) -> list[int]:
    for generation in range(3):  # garbage in a cycle does not count
        if all(view() is None for view, _ in views):
            return []
        gc.collect(generation)
    return [address for view, address in views if view() is not None]


@contextlib.contextmanager
def copies_unchanged(function: Any, arguments: tuple[Any, ...]) -> Iterator[None]:
    """An author's helper gets copies of containers, as arguments and from fields. A change to one would be lost."""
    if not is_interpreted(function):
        yield
        return
    copies = marshal.latest.copies = [(each, _contents(each)) for each in arguments]
    try:
        yield
    finally:
        marshal.latest.copies = None
    if any(_contents(copy) != contents for copy, contents in copies):
        raise TypeError(
            f"{function.__name__} gets copies of its arguments and of the containers in fields, so it cannot change "
            "them; return the result"
        )


class FieldItems(marshal.Items):
    def __getitem__(self, index: int) -> Any:
        copy = super().__getitem__(index)
        if (copies := getattr(marshal.latest, "copies", None)) is not None:
            copies.append((copy, _contents(copy)))
        return copy


def _contents(value: Any) -> str:
    """Of a copy. An array is a view, and a row only points into the state."""
    return "" if isinstance(value, np.ndarray) or hasattr(value, "_row_") else repr(getattr(value, "__dict__", value))
