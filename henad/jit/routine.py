"""Calls by address, which let the run loop be compiled once for all models.

A routine takes a record and up to four integers, and returns an integer or nothing. It is either compiled or, for
a debugger and for plain models, a Python function behind a callback. An exception reaches the loop's caller.
"""

import ctypes
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from henad.jit.helpers import inlined

_RAISED = -(2**63)
_raised = threading.local()


class RoutineFailed(Exception):
    """Stands for a routine's exception in compiled code, which cannot hold one."""


def original_error(error: Exception) -> BaseException:
    """The exception that a routine raised, given the one that left the compiled loop."""
    return vars(_raised).pop("error", error) if isinstance(error, RoutineFailed) else error


def python_routine(function: Callable[..., Any], state: Any, arguments: tuple[Any, ...]) -> Any:
    """It is valid for as long as the caller keeps it."""

    def callback(_state: int, *values: int) -> int:
        try:
            with np.errstate(over="ignore"):  # 64-bit arithmetic wraps, as it does when compiled
                return int(function(state, *values) or 0)
        except BaseException as error:
            _raised.error = error
            return _RAISED

    integers = [ctypes.c_uint64 if argument == types.uint64 else ctypes.c_int64 for argument in arguments]
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, *integers)(callback)


@intrinsic
def _call(typing_context: Any, address: Any, arguments: Any) -> Any:
    kinds = [types.int64] * len(arguments)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(64)
        routine = builder.inttoptr(values[0], ir.FunctionType(word, [word] * len(kinds)).as_pointer())
        return builder.call(routine, [builder.extract_value(values[1], index) for index in range(len(kinds))])

    return types.int64(types.int64, types.UniTuple(types.int64, len(kinds))), emit


@inlined
def call(address: int, arguments: tuple[Any, ...]) -> int:
    """Call the routine at `address`. The first argument is its record's address. Compiled code only."""
    result: int = _call(address, arguments)
    if result == _RAISED:
        raise RoutineFailed
    return result
