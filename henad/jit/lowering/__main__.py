"""Reads a pickled `Request` from standard input, and prints what `machine_code` caches, in hexadecimal."""

import ctypes
import pickle
import re
import sys
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding
from numba.extending import register_jitable

import henad.jit.lowering.vector  # noqa: F401 (it registers its operations)
from henad.compiler.backends import native
from henad.compiler.runtime.layout import FAILED
from henad.jit.helpers import OPTIONS, declared, helper
from henad.jit.lowering.state import RecordType
from henad.jit.machine_code import Request, symbol_of

# A C function cannot raise, so it says that it has failed.
_ENTRY = """
def entry({parameters}):
    try:
        return as_word(function({parameters}))
    except Exception:
        return FAILED
"""


@helper
def _as_word(result: Any) -> Any:
    return 0 if result is None else numba.int64(result)


def _c_function(function: Callable[..., Any], kinds: list[Any]) -> Any:
    names: dict[str, Any] = {"function": numba.njit(function, **OPTIONS)}
    names |= {"FAILED": FAILED, "as_word": _as_word}
    exec(_ENTRY.format(parameters=", ".join(f"argument_{index}" for index in range(len(kinds)))), names)
    return numba.cfunc(numba.int64(*kinds))(names["entry"])


def _llvm_text(request: Request) -> str:
    """One module, which shows nothing but the entries."""
    for function, is_inlined in declared.items():
        register_jitable(forceinline=is_inlined, **OPTIONS)(function)
    record, joined = RecordType(request.layout), binding.parse_assembly("")
    for number, (function, integers) in enumerate(request.entries):
        entry = _c_function(function, [record, *map(numba.from_dtype, integers)])
        module = binding.parse_assembly(entry.inspect_llvm())
        module.get_function(entry.native_name).name = symbol_of(number)
        joined.link_in(module)
    symbols = set(map(symbol_of, range(len(request.entries))))
    for member in (*joined.functions, *joined.global_variables):
        if not member.is_declaration and member.name not in symbols:
            member.linkage = "internal"
    # numba keeps its counting of references out of line. Inlined, it vanishes for arrays that own nothing.
    return re.sub(r"^(attributes .*)\bnoinline\b", r"\1alwaysinline", str(joined), flags=re.MULTILINE)


def main() -> None:
    request, identity = pickle.load(sys.stdin.buffer)
    if request.identity() != identity:
        sys.exit("its files have changed since they were imported; start the program again")
    module, c_library = native.optimised(_llvm_text(request), level=3), ctypes.CDLL(None)
    wanted = (member.name for member in (*module.functions, *module.global_variables) if member.is_declaration)
    needs_numba = any(not name.startswith("llvm.") and not hasattr(c_library, name) for name in wanted)
    print(f"\n{needs_numba:02x}{native.emitted(module).hex()}")


if __name__ == "__main__":
    main()
