"""The numba pipeline for the functions that a kernel's routines call."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import ir
from numba.core.compiler import DefaultPassBuilder
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.typed_passes import NopythonTypeInference

from henad.jit.linked import LinkedCompiler
from henad.model.rules.objects import refusal


@register_pass(mutates_CFG=False, analysis_only=True)
class _CheckStores(AnalysisPass):
    """Asks a type's `check_store(attribute, value_type) -> str | None` whether each assignment to it is allowed."""

    _name = "henad_check_stores"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for store in block.find_insts(ir.SetAttr):
                check = getattr(state.typemap[store.target.name], "check_store", None)
                if check and (problem := check(store.attr, state.typemap[store.value.name])):
                    raise refusal(problem, store.loc)
        return False


class _Pipeline(LinkedCompiler):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_CheckStores, NopythonTypeInference)
        passes.finalize()
        return [passes]


def callee(function: Callable[..., Any], *, inline: bool = True, checked: bool = False) -> Any:
    """A form of `function` that only compiled code can call. `checked` adds Python's index and division errors."""
    return numba.njit(
        function,
        pipeline_class=_Pipeline,
        forceinline=inline,
        boundscheck=checked,
        error_model="python" if checked else "numpy",
        fastmath=False,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
