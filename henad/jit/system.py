"""The clock, atomics and the scheduler, for compiled code."""

import time
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_INT, _WORD = ir.IntType(32), ir.IntType(64)

sched_yield = types.ExternalFunction("sched_yield", types.int32())
usleep = types.ExternalFunction("usleep", types.int32(types.uint32))


def now() -> int:
    """What `clock` gives, for Python."""
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC)


@intrinsic
def clock(typing_context: Any) -> Any:
    """Monotonic nanoseconds."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        timespec = cgutils.alloca_once(builder, _WORD, size=2)
        kind = ir.FunctionType(_INT, [_INT, timespec.type])
        function = cgutils.get_or_insert_function(builder.module, kind, "clock_gettime")
        builder.call(function, [_INT(time.CLOCK_MONOTONIC), timespec])
        seconds, nanoseconds = builder.load(timespec), builder.load(builder.gep(timespec, [_WORD(1)]))
        return builder.add(builder.mul(seconds, _WORD(10**9)), nanoseconds)

    return types.int64(), emit


def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


@intrinsic
def atomic_load(typing_context: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_item(context, builder, signature, arguments), "acquire", 8)

    return types.int64(array, types.int64), emit


def _atomic_update(operation: str) -> Any:
    @intrinsic
    def update(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.atomic_rmw(operation, _item(context, builder, signature, arguments), arguments[2], "acq_rel")

        return types.int64(array, types.int64, types.int64), emit

    return update


# Each takes an int64 array, an index and a value, and returns what the item held before.
atomic_add = _atomic_update("add")
atomic_max = _atomic_update("max")
