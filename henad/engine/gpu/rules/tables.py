"""Works out the values of maths functions that a GPU's threads ask for, by the very calls that the CPU would make."""

import ctypes
import functools
from typing import Any

import numpy as np

from henad.compiler import ir
from henad.compiler.backends import llvm, native
from henad.compiler.gpu.maths import Tabulated
from henad.compiler.gpu.words import TABLE_ENTRIES


class MathsTable:
    """A hash table with linear probing. An entry is a function's number, two arguments and a result."""

    def __init__(self, functions: dict[int, Tabulated]) -> None:
        self._functions, self.count = functions, 0
        self.entries = np.zeros((TABLE_ENTRIES if functions else 1, 4), np.int64)

    def answer(self, requests: np.ndarray) -> list[int] | None:
        """Returns the entries that have changed, or None if all may have."""
        is_full = 2 * (self.count + len(requests)) > TABLE_ENTRIES
        if is_full:
            self.entries[:], self.count = 0, 0
        changed = []
        arguments = np.ascontiguousarray(requests[:, 2:]).view(np.int64).tolist()
        for asked, (first, second) in zip(requests[:, 1].tolist(), arguments, strict=True):
            number, entry = divmod(asked, TABLE_ENTRIES)
            while self.entries[entry, 0] and self.entries[entry, :3].tolist() != [number, first, second]:
                entry = (entry + 1) % TABLE_ENTRIES
            self.entries[entry] = number, first, second, _compiled(self._functions[number])(first, second)
            changed.append(entry)
        self.count += len(changed)
        return None if is_full else changed


@functools.cache
def _compiled(call: Tabulated) -> Any:
    """LLVM picks another function for some constants, as for `10 ** x`, so it has to see them."""
    bits, body = [ir.Temp("i64"), ir.Temp("i64")], ir.Body()

    def converted(number: ir.Operand, name: str, scalar: ir.Scalar) -> ir.Operand:
        return number if call.scalar == "f64" else ir.emit(body, name, scalar, number)

    varying = [converted(ir.emit(body, "bitcast", "f64", each), "fptrunc", "f32") for each in bits]
    arguments = [constant or each for constant, each in zip(call.constants, varying, strict=False)]
    result = converted(ir.emit(body, "c_function", call.scalar, *arguments, detail=call.name), "fpext", "f64")
    body.append(ir.Exit("return", [ir.emit(body, "bitcast", "i64", result)]))
    text = llvm.exports_text({"value": ir.Function(call.name, bits, ["i64"], body)})
    code = native.LoadedCode(native.object_code(text, lambda: text))
    function = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 3)(code.address("value"))
    vars(function)["code"] = code
    return function
