"""Calls by address, which let the run loop be compiled once for all models.

A routine takes a record and up to four integers, and returns an integer or nothing. It is either compiled or, for
a debugger and for plain models, a Python function behind a callback. An exception reaches the loop's caller.
"""

import ctypes
import functools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from henad.jit import compiled
from henad.jit.ahead import Entry
from henad.jit.helpers import inlined
from henad.jit.record import RecordType

_RAISED = -(2**63)
_raised = threading.local()


class RoutineFailed(Exception):
    """Stands for a routine's exception in compiled code, which cannot hold one."""


def original_error(error: Exception) -> BaseException:
    """The exception that a routine raised, given the one that left the compiled loop."""
    return vars(_raised).pop("error", error) if isinstance(error, RoutineFailed) else error


@functools.cache
def compiled_routine(
    function: Callable[..., Any], record: RecordType, arguments: tuple[Any, ...], returns: bool
) -> Entry:
    """`function` as a routine, which `address_of` compiles. Kept for good, since the loop holds only its address."""
    return compiled(function, from_python=False), (types.int64 if returns else types.none)(record, *arguments)


def address_of(entry: Entry) -> int:
    function, signature = entry
    function.compile(signature)
    result = function.overloads[signature.args]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def python_routine(function: Callable[..., Any], state: Any, arguments: tuple[Any, ...]) -> Any:
    """A callback with numba's calling convention. It is valid for as long as the caller keeps it."""

    def callback(result: Any, _exception: int, _record: int, *values: int) -> int:
        try:
            with np.errstate(over="ignore"):  # 64-bit arithmetic wraps, as it does when compiled
                result[0] = int(function(state, *values) or 0)
        except BaseException as error:
            _raised.error = error
            result[0] = _RAISED
        return 0

    integers = [ctypes.c_uint64 if argument == types.uint64 else ctypes.c_int64 for argument in arguments]
    head: list[Any] = [ctypes.POINTER(ctypes.c_int64), ctypes.c_void_p, ctypes.c_void_p]
    return ctypes.CFUNCTYPE(ctypes.c_int32, *head, *integers)(callback)


@intrinsic
def _call(typing_context: Any, address: Any, arguments: Any) -> Any:
    kinds = [types.int64] * len(arguments)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        routine = builder.inttoptr(values[0], convention.get_function_type(types.int64, kinds).as_pointer())
        words = [builder.extract_value(values[1], index) for index in range(len(kinds))]
        status, result = convention.call_function(builder, routine, types.int64, kinds, words)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(types.int64, types.UniTuple(types.int64, len(kinds))), emit


@inlined
def call(address: int, arguments: tuple[Any, ...]) -> int:
    """Call the routine at `address`. The first argument is its record's address. Compiled code only."""
    result: int = _call(address, arguments)
    if result == _RAISED:
        raise RoutineFailed
    return result
