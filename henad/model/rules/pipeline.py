"""How the functions that a kernel's routines call are compiled."""

from collections.abc import Callable
from typing import Any

import numba

from henad.jit.linked import LinkedCompiler


def callee(function: Callable[..., Any], *, inline: bool = True, checked: bool = False) -> Any:
    """A form of `function` that only compiled code can call. `checked` adds Python's index and division errors."""
    return numba.njit(
        function,
        pipeline_class=LinkedCompiler,
        forceinline=inline,
        boundscheck=checked,
        error_model="python" if checked else "numpy",
        fastmath=False,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
