"""A numba pipeline for functions that only compiled code calls.

numba optimises each function and makes machine code of it, and then does both again inside every caller. That is most
of a cold start. A function compiled with `pipeline_class=LinkedCompiler` stays as LLVM IR until it reaches a caller
compiled in the usual way. Python must never call it.
"""

from types import CodeType
from typing import Any

from llvmlite import binding
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.untyped_passes import InlineClosureLikes, MakeFunctionToJitFunction

_FOR_CLOSURES = (InlineClosureLikes, MakeFunctionToJitFunction)


class _NoMachineCode:
    """Stands for the code generator of a library that has no address at which to keep its environment."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _LinkedLibrary(JITCodeLibrary):
    # `print` and mutual recursion find their targets by symbol at run time, so they and their callers need real code.
    needs_machine_code = False
    _shared_module: Any

    @property
    def codegen(self) -> Any:
        return self._codegen if self.needs_machine_code else _NoMachineCode(self._codegen)

    def add_ir_module(self, ir_module: Any) -> None:
        text = cgutils.normalize_ir_text(str(ir_module))
        self.needs_machine_code |= text.count("NumbaEnv") > 1 or ".numba.unresolved$" in text
        self._final_module.link_in(binding.parse_assembly(text))

    def add_linking_library(self, library: Any) -> None:
        super().add_linking_library(library)
        self.needs_machine_code |= getattr(library, "needs_machine_code", False)

    def finalize(self) -> None:
        if self.needs_machine_code:
            super().finalize()
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """Callees are joined only for the outermost function. Joining them at each level copies them many times."""
        self._ensure_finalized()
        if self._shared_module is None and not self.needs_machine_code:
            deferred, finished = {}, {}
            pending = list(self._linking_libraries)
            while pending:
                library = pending.pop()
                if not isinstance(library, _LinkedLibrary):
                    finished[library] = library._get_module_for_linking()
                elif library not in deferred:
                    deferred[library] = library._final_module
                    pending += library._linking_libraries
            joined = self._final_module.clone()
            for module in (*deferred.values(), *finished.values()):
                joined.link_in(module, preserve=True)
            for function in joined.functions:
                if not function.is_declaration and function.linkage == binding.Linkage.external:
                    function.linkage = "linkonce_odr"
            self._shared_module = joined
        return super()._get_module_for_linking()

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return super().get_pointer_to_function(name) if self.needs_machine_code else 0


class LinkedCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        """Most functions are too plain for the passes on closures, which are among the dearest."""
        [pipeline] = super().define_pipelines()
        if not any(isinstance(constant, CodeType) for constant in self.state.func_id.code.co_consts):
            pipeline.passes = [entry for entry in pipeline.passes if entry[0] not in _FOR_CLOSURES]
        return [pipeline]
