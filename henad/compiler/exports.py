"""Runs this package's own hot loops as machine code. They work on `Struct`s, and have no state and no heap.

A module's `exported` functions are compiled together. With their code in the cache, the front end is not even imported.
"""

import ctypes
import functools
import inspect
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from henad.compiler import cache
from henad.compiler.marks import treatment_of
from henad.compiler.runtime.layout import FAILED

if TYPE_CHECKING:
    from henad.compiler.backends.native import LoadedCode


class Failed(Exception):
    """The only exception that an exported function can raise. Whoever caused it knows why."""


@functools.cache
def entry_point(function: Callable[..., Any]) -> int:
    """The address of an `exported` function. It gives `FAILED` in place of raising."""
    with cache.compiling_or_loading:
        return _code_of(function.__module__).address(function.__name__)


@functools.cache
def compiled(function: Callable[..., Any]) -> Callable[..., int]:
    """An `exported` function, which then runs without the GIL. It takes ints and structs, and gives an int."""
    call = ctypes.CFUNCTYPE(*[ctypes.c_int64] * (1 + function.__code__.co_argcount))(entry_point(function))

    def checked(*arguments: Any) -> int:
        result: int = call(*[getattr(argument, "address", argument) for argument in arguments])
        if result == FAILED:
            raise Failed
        return result

    return checked


def run_loop(function: Callable[..., Any], *arguments: Any, large: bool) -> None:
    """Call an `exported` loop over `uint64` values: compiled if the work is `large`, else without loading LLVM."""
    with np.errstate(over="ignore"):
        (compiled(function) if large else function)(*arguments)


@functools.cache
def _code_of(module: str) -> "LoadedCode":
    from henad.compiler.backends import native

    def text() -> str:
        from henad.compiler.annotated import exports_text

        members = inspect.getmembers(sys.modules[module], lambda member: treatment_of(member) == "exported")
        return exports_text([function for _, function in members if function.__module__ == module])

    return native.LoadedCode(native.object_code(f"{module} {cache.package_digest()}", text))
