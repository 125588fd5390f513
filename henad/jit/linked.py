"""numba pipelines that optimise and make machine code once for each entry point.

numba does both for each function, and then again inside every caller. That is most of a cold start. A function compiled
with `pipeline_class=LinkedCompiler` stays as LLVM IR until it reaches a caller compiled in the usual way, or with
`EntryCompiler`. Python must never call it.
"""

from types import CodeType
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary, RuntimeLinker
from numba.core.compiler import Compiler
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.core.untyped_passes import InlineClosureLikes, MakeFunctionToJitFunction

from henad.jit.runtime import replace_runtime

_FOR_CLOSURES = (InlineClosureLikes, MakeFunctionToJitFunction)
_homes: dict[str, "_LinkedLibrary"] = {}  # by the symbols that they define


class _NoMachineCode:
    """Stands for the code generator of a library that has no address at which to keep its environment."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _LinkedLibrary(JITCodeLibrary):
    # `print` finds its environment by symbol at run time, so it and its callers need real code.
    needs_machine_code = False
    _recursive_callees: tuple[str, ...] = ()
    _shared_module: Any

    @property
    def codegen(self) -> Any:
        return self._codegen if self.needs_machine_code else _NoMachineCode(self._codegen)

    def add_ir_module(self, ir_module: Any) -> None:
        self.needs_machine_code |= str(ir_module).count("NumbaEnv") > 1
        for name, pointer in list(ir_module.globals.items()):
            if name.startswith(RuntimeLinker.PREFIX):
                self._link_recursive_call(ir_module, pointer)
        _homes.update((function.name, self) for function in ir_module.functions if function.blocks)
        self._final_module.link_in(binding.parse_assembly(cgutils.normalize_ir_text(str(ir_module))))

    def _link_recursive_call(self, module: Any, pointer: Any) -> None:
        """numba fills in the callee's address when it compiles, but not when it loads from a cache."""
        if self.needs_machine_code:  # now, before the callee exists. This mark keeps all callers out of the cache
            mark = cgutils.add_global_variable(module, pointer.value_type, "numba.dynamic.globals")
            mark.linkage = "weak"
            return
        symbol = pointer.name.removeprefix(RuntimeLinker.PREFIX)
        callee = cgutils.get_or_insert_function(module, ir.FunctionType(ir.VoidType(), ()), symbol)
        pointer.initializer, pointer.linkage = callee.bitcast(pointer.value_type), "private"
        pointer.global_constant = True
        pointer._clear_string_cache()
        self._recursive_callees += (symbol,)

    def add_linking_library(self, library: Any) -> None:
        super().add_linking_library(library)
        self.needs_machine_code |= getattr(library, "needs_machine_code", False)

    def finalize(self) -> None:
        if self.needs_machine_code:
            super().finalize()
        self._finalized = True

    def _callees(self) -> list[Any]:
        recursive = (_homes[symbol] for symbol in self._recursive_callees)
        return [*self._linking_libraries, *(library for library in recursive if library._finalized)]

    def _get_module_for_linking(self) -> Any:
        """Callees are joined only for the outermost function. Joining them at each level copies them many times."""
        self._ensure_finalized()
        if self.needs_machine_code:
            return super()._get_module_for_linking()
        reached, joined = [self], self._final_module.clone()
        for library in reached:  # which grows
            if isinstance(library, _LinkedLibrary):
                reached += (callee for callee in dict.fromkeys(library._callees()) if callee not in reached)
        deferred = [library._final_module for library in reached[1:] if isinstance(library, _LinkedLibrary)]
        finished = [library._get_module_for_linking() for library in reached if not isinstance(library, _LinkedLibrary)]
        for module in (*deferred, *finished):
            joined.link_in(module, preserve=True)
        for function in joined.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"
        return joined

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return super().get_pointer_to_function(name) if self.needs_machine_code else 0


class _EntryLibrary(JITCodeLibrary):
    """Keeps its callees to itself. Code from another process may use the same names for other functions."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        replace_runtime(self._final_module)
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:
                function.linkage = "internal"
        super()._optimize_final_module()


class LinkedCompiler(Compiler):
    library_class: type = _LinkedLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        """Most functions are too plain for the passes on closures, which are among the dearest."""
        [pipeline] = super().define_pipelines()
        if not any(isinstance(constant, CodeType) for constant in self.state.func_id.code.co_consts):
            pipeline.passes = [entry for entry in pipeline.passes if entry[0] not in _FOR_CLOSURES]
        return [pipeline]


class EntryCompiler(LinkedCompiler):
    library_class = _EntryLibrary


# numba's options for a function that only compiled code calls, as the `jit_options` of an overload.
LINKED: dict[str, Any] = {"pipeline_class": LinkedCompiler, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
INLINED = {**LINKED, "forceinline": True}


def make_callable(function: Any, **options: Any) -> None:
    """Let compiled code call `function`. numba's `register_jitable` compiles it again for each caller's options."""
    dispatcher = numba.njit(function, **{**LINKED, **options})

    class Template(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return types.Dispatcher(dispatcher).get_call_type(self.context, arguments, keywords)

        def get_impl_key(self, signature: Any) -> Any:
            return dispatcher.get_overload(signature.args)

    infer_global(function, types.Function(Template))
