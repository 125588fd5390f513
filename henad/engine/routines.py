"""Calls of a kernel's routines by address, which let the run loop be compiled once for all models."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from henad.compiler.exports import Failed
from henad.compiler.library.primitives import c_function, rarely
from henad.compiler.marks import expanded
from henad.compiler.runtime.layout import FAILED
from henad.kernels.kernel import Kernel

# The integers that each routine takes after the state. Only compiled code needs the number of its thread.
_ARGUMENTS: dict[str, list[Any]] = {
    "init": [ctypes.c_uint64, ctypes.c_int64],
    **{name: [ctypes.c_int64] * count for name, count in {"step": 2, "work": 4, "act": 3, "sample": 1}.items()},
}


@expanded
def call(routine: int, *arguments: int) -> int:
    """Compiled code only."""
    result: int = c_function("", int, routine, *arguments)
    if rarely(result == FAILED):
        raise Failed
    return result


class PythonRoutines:
    """Those of a kernel that is not compiled, as C functions. The addresses are good for as long as this is kept."""

    def __init__(self, kernel: Kernel) -> None:
        self._errors: list[BaseException] = []
        self._callbacks = {
            name: ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, *_ARGUMENTS[name])(_callback(routine, self._errors))
            for name, routine in kernel.routines._asdict().items()
        }

    def address_of(self, routine: str) -> int:
        return ctypes.cast(self._callbacks[routine], ctypes.c_void_p).value or 0

    def take_error(self) -> BaseException | None:
        return self._errors.pop() if self._errors else None


def _callback(routine: Callable[..., Any], errors: list[BaseException]) -> Callable[..., int]:
    wrapping = np.errstate(over="ignore")(routine)  # 64-bit arithmetic wraps, as it does when compiled

    def callback(_state: int, *arguments: int) -> int:
        try:
            return int(wrapping(*arguments) or 0)
        except BaseException as error:
            errors[:] = [error]
            return FAILED

    return callback
