"""The base of a kernel that is written by hand, for numba."""

import ctypes
import functools
import pickle
from typing import Any

from numba import types

from henad.compiler.backends import native
from henad.compiler.runtime.layout import FAILED
from henad.jit import compiled
from henad.kernels.kernel import Kernel

# Each routine's arguments after the state, and whether it returns a value.
_SIGNATURES = {
    "init": ((types.uint64, types.int64), False),
    "act": ((types.int64,) * 3, True),
    "sample": ((types.int64,), True),
    "step": ((types.int64,) * 2, True),
    "work": ((types.int64,) * 4, False),
}


class TunedKernel(Kernel):
    """Its `state` is a `Record`, with `values` and `stats`."""

    @property
    def values(self) -> Any:  # type: ignore[override]
        return self.state.values

    @property
    def stats(self) -> Any:  # type: ignore[override]
        return self.state.stats

    def address_of(self, routine: str) -> int:
        return _c_function(getattr(self.routines, routine), self.state._numba_type_, routine).address("entry")

    def take_error(self) -> BaseException | None:
        description, _failure.value = _failure.value, 0
        if not description:
            return None
        size = ctypes.c_int32.from_address(description + 8).value
        error, arguments, _ = pickle.loads(ctypes.string_at(ctypes.c_int64.from_address(description).value, size))
        return error(*arguments or ())


_failure = ctypes.c_int64()
_kept = []


@functools.cache
def _c_function(function: Any, record: Any, routine: str) -> native.LoadedCode:
    """From numba's calling convention to that of `Kernel.address_of`."""
    arguments, returns = _SIGNATURES[routine]
    _kept.append(dispatcher := compiled(function, from_python=False))
    dispatcher.compile((types.int64 if returns else types.none)(record, *arguments))
    result = dispatcher.overloads[(record, *arguments)]
    words = ", ".join(f"i64 %a{index}" for index in range(1 + len(arguments)))
    text = f"""@targets = global [2 x ptr] zeroinitializer
define i64 @entry({words}) {{
%out = alloca i64
%target = load ptr, ptr @targets
%failure = load ptr, ptr getelementptr (ptr, ptr @targets, i64 1)
%status = call i32 %target(ptr %out, ptr %failure, {words})
%failed = icmp sgt i32 %status, 0
%value = load i64, ptr %out
%result = select i1 %failed, i64 {FAILED}, i64 {"%value" if returns else 0}
ret i64 %result
}}"""
    _kept.append(code := native.LoadedCode(native.object_code(text, lambda: text)))
    target = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
    (ctypes.c_int64 * 2).from_address(code.address("targets"))[:] = target, ctypes.addressof(_failure)
    return code
