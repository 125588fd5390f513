"""How the functions that a kernel's routines call are compiled."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import LiteralUnroll

from henad.jit.linked import LINKED, LinkedCompiler
from henad.kernels.rules.guards import AddChecks, RefuseNarrowing


class _CheckedCompiler(LinkedCompiler):
    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.add_pass_after(AddChecks, LiteralUnroll)
        pipeline.add_pass_after(RefuseNarrowing, NopythonTypeInference)
        pipeline.finalize()
        return [pipeline]


def callee(function: Callable[..., Any], *, inline: bool = True, checked: bool = False) -> Any:
    """A form of `function` that only compiled code can call. `checked` adds the errors that Python would raise."""
    options = {**LINKED, "forceinline": inline, "fastmath": False, "boundscheck": checked, "error_model": "numpy"}
    if checked:
        options.update(pipeline_class=_CheckedCompiler, error_model="python")
    return numba.njit(function, **options)
