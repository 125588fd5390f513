"""How the functions that a kernel's routines call are compiled."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.compiler import Compiler

from henad.jit.linked import LinkedCompiler


def callee(function: Callable[..., Any], *, inline: bool = True, checked: bool = False, recursive: bool = False) -> Any:
    """A form of `function` that only compiled code can call. `checked` adds Python's index and division errors."""
    return numba.njit(
        function,
        # A recursive call may find its target by symbol, so the target needs machine code of its own.
        pipeline_class=Compiler if recursive else LinkedCompiler,
        forceinline=inline and not recursive,
        boundscheck=checked,
        error_model="python" if checked else "numpy",
        fastmath=False,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
