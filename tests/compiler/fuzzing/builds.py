"""Ways to compile a generated program. None writes to the cache."""

import contextlib
import ctypes
from typing import NamedTuple
from unittest import mock

import llvmlite.binding as llvm

from henad.compiler.backends import native
from henad.compiler.routines import load_runtime
from henad.compiler.runtime import layout as at
from tests.compiler.support import Compiled

_COLLECTOR = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
_COLLECT = "henad.collect"


class Build(NamedTuple):
    """Optimising takes longer than all else. `collects_always` has each checkpoint that can collect do so."""

    is_optimised: bool
    collects_always: bool


def _word(address, word):
    return ctypes.c_int64.from_address(address + 8 * word)


@_COLLECTOR
def _collect_and_spoil(state, context, flag):
    """What is freed is overwritten and never used again, so a reference that the collector missed shows."""
    _COLLECTOR(load_runtime().address(_COLLECT))(state, context, flag)
    for kind in range(at.SIZE_CLASSES):
        free = _word(context, at.FREE_LISTS + kind)
        while address := free.value:
            free.value = _word(address, at.NEXT).value
            ctypes.memset(address - at.HEADER_BYTES, 0x5A, at.HEADER_BYTES + kind * at.SIZE_CLASS_BYTES)
    _word(context, at.BUDGET).value = -1


def _object_code(text, is_optimised):
    if is_optimised:
        return native.emitted(native.optimised(text))
    module = native.parsed(text)
    target = llvm.Target.from_default_triple()
    return target.create_target_machine(opt=0, reloc="pic", codemodel="small", jit=True).emit_object(module)


def built(function, build):
    runtime = load_runtime()
    with contextlib.ExitStack() as stack:
        stack.enter_context(
            mock.patch.object(native, "object_code", lambda _, text: _object_code(text(), build.is_optimised))
        )
        if build.collects_always:
            llvm.add_symbol(_COLLECT, ctypes.cast(_collect_and_spoil, ctypes.c_void_p).value)
            stack.callback(runtime.publish, _COLLECT)
        compiled = Compiled(function)

    def call(*arguments):
        _word(_word(_word(compiled.state.address, at.CONTEXTS).value, 0).value, at.BUDGET).value = -1
        return compiled(*arguments)

    return call if build.collects_always else compiled
