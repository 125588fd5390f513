"""A numba pipeline for functions that only compiled code calls.

numba optimises each function and makes machine code of it, and then does both again inside every caller. That is most
of a cold start. A function compiled with `pipeline_class=LinkedCompiler` stays as LLVM IR until it reaches a caller
compiled in the usual way. Python must never call it.
"""

from typing import Any

from llvmlite import binding
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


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
            return
        for library in dict.fromkeys(self._linking_libraries):
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return super().get_pointer_to_function(name) if self.needs_machine_code else 0


class LinkedCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
