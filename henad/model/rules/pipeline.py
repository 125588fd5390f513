"""How the functions that a kernel's routines call are compiled."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding
from numba.core.compiler import Compiler

from henad.jit.linked import LinkedCompiler


class _RecursiveCompiler(Compiler):
    """A recursive call finds its target by a symbol, which numba links when it compiles but not when it loads.

    So the function gets machine code of its own, and a mark that keeps all of its callers out of the cache.
    """

    def compile_extra(self, function: Any) -> Any:
        library = self.state.library = self.state.targetctx.codegen().create_library(function.__qualname__)
        library.needs_machine_code = True
        library.add_llvm_module(binding.parse_assembly('@"numba.dynamic.globals.recursive" = weak global i8 0'))
        return super().compile_extra(function)


def callee(function: Callable[..., Any], *, inline: bool = True, checked: bool = False, recursive: bool = False) -> Any:
    """A form of `function` that only compiled code can call. `checked` adds Python's index and division errors."""
    return numba.njit(
        function,
        pipeline_class=_RecursiveCompiler if recursive else LinkedCompiler,
        forceinline=inline and not recursive,
        boundscheck=checked,
        error_model="python" if checked else "numpy",
        fastmath=False,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
