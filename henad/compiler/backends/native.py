"""From LLVM's text to machine code in this process, through the cache."""

import ctypes
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from henad.compiler import cache

# A section that is reserved but never loaded. The linker forgets to reserve the addresses of the functions called.
_SPARE_ROOM = 'module asm ".pushsection .spare,\\22aw\\22,@nobits; .zero 16384; .popsection"'


@functools.cache
def _target() -> tuple[str, str, str]:
    """HENAD_CPU names an older CPU to compile for, such as `haswell`, to test and time the code that it would get."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    if cpu := os.environ.get("HENAD_CPU"):
        return llvm.get_process_triple(), cpu, ""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _is_x86_elf() -> bool:
    return _target()[0].startswith("x86_64") and "apple" not in _target()[0]


def cpu_has(feature: str) -> bool:
    return f"+{feature}" in _target()[2].split(",")


def vector_bytes() -> int:
    """NEON has half this, but registers enough for pairs."""
    return 64 if cpu_has("avx512f") else 32


def _target_machine() -> Any:
    triple, cpu, features = _target()
    return llvm.Target.from_triple(triple).create_target_machine(
        cpu, features, opt=2, reloc="pic", codemodel="small", jit=True
    )


def parsed(text: str) -> Any:
    """A module for this machine, whose code `LoadedCode` can load."""
    machine, spare_room = _target_machine(), _SPARE_ROOM * _is_x86_elf()
    module = llvm.parse_assembly(
        f'target datalayout = "{machine.target_data}"\ntarget triple = "{machine.triple}"\n{spare_room}\n{text}',
        llvm.create_context(),
    )
    module.verify()
    return module


def optimised(text: str, level: int = 2) -> Any:
    """Floats are never reassociated or fused, so results repeat to the last bit."""
    machine, module = _target_machine(), parsed(text)
    options = llvm.create_pipeline_tuning_options(speed_level=level)
    options.loop_vectorization, options.slp_vectorization = True, False
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return module


def emitted(module: Any) -> bytes:
    return bytes(_target_machine().emit_object(module))


def assembly(text: str) -> str:
    """Of a module that is optimised already."""
    return str(_target_machine().emit_assembly(llvm.parse_assembly(text, llvm.create_context())))


def assembled(assembly: str) -> bytes:
    escaped = (line.replace("\\", "\\5c").replace('"', "\\22") for line in assembly.split("\n"))
    return emitted(optimised("\n".join(f'module asm "{line}"' for line in escaped)))


def path_for(identity: str) -> Path:
    """`identity` has to cover all that the code depends on, but for LLVM and the CPU."""
    return cache.path_for(repr((llvmlite.__version__, _target(), _SPARE_ROOM)) + identity)


def cached(identity: str, make: Callable[[], bytes]) -> bytes:
    path = path_for(identity)
    code = cache.read(path)
    if code is None:
        cache.announce()
        code = make()
        cache.write(path, code)
    return code


def object_code(identity: str, text: Callable[[], str]) -> bytes:
    return cached(identity, lambda: emitted(optimised(text())))


@functools.cache
def _load_arithmetic() -> None:
    """Division of 128-bit integers is in the C compiler's support library, which some systems keep apart."""
    if not llvm.address_of_symbol("__divti3") and not hasattr(ctypes.CDLL(None), "__divti3"):
        llvm.load_library_permanently("libgcc_s.so.1")


class LoadedCode:
    """Its addresses are good for as long as it is kept."""

    def __init__(self, code: bytes) -> None:
        _load_arithmetic()
        # Code reaches its data by 32 bits. llvmlite's memory manager maps both in one piece, and LLVM's own anywhere.
        in_one_piece = _is_x86_elf() or None  # which it is by default on ARM
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine(), use_lmm=in_one_piece)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def address(self, symbol: str) -> int:
        return int(self._engine.get_global_value_address(symbol))

    def publish(self, symbol: str) -> None:
        """Let code that is loaded later call this."""
        llvm.add_symbol(symbol, self.address(symbol))
