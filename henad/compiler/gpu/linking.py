"""Puts functions that a GPU can run in place of the runtime's symbols, of the C library and of some operations."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from henad.compiler import ir
from henad.compiler.annotated import translated_alone
from henad.compiler.frontend.inference import Inference
from henad.compiler.gpu import runtime
from henad.compiler.gpu.maths import Own, Tabulated
from henad.compiler.libm import EXACT, ROUNDED
from henad.compiler.passes.copying import copy_of
from henad.compiler.runtime import calls, heap

_C_LIBRARY = ("calloc", "realloc", "free", "memset", "memcpy")
_RARE = ("collect", "flag_shared_objects", "charge_parallel_calls")
_LONGEST_CLEAR = 512  # bytes that are cleared without a loop
_inference = Inference(lambda value: False, for_gpu=True)


@functools.cache
def for_gpu(function: Any) -> ir.Function:
    """One of the package's own functions of numbers. It is not to be changed."""
    return translated_alone(function, _inference)


def nothing(parameters: int, results: int = 0) -> ir.Function:
    body: ir.Body = [ir.Exit("return", [ir.word(0)] * results)]
    return ir.Function("nothing", [ir.Temp("i64") for _ in range(parameters)], ["i64"] * results, body, "always")


class Linker:
    """Copies functions. In the copies, a `c_function` or a symbol with one of these names calls that function."""

    def __init__(self, named: Mapping[str, ir.Function]) -> None:
        self._named = named
        self._copies: dict[ir.Function, ir.Function] = {}

    def linked(self, function: ir.Function) -> ir.Function:
        if function.symbol:
            return self._symbol(function)
        if function not in self._copies:
            self._link(self._copies.setdefault(function, copy_of(function)).body)
        return self._copies[function]

    def _symbol(self, function: ir.Function) -> ir.Function:
        return self.linked(self._named[function.name]) if function.name in self._named else function

    def _link(self, body: ir.Body) -> None:
        body[:] = [new for each in body for new in (self._in_place_of(each) if type(each) is ir.Op else [each])]
        for statement in body:
            if type(statement) is ir.Call:
                statement.function = self.linked(statement.function)
            for inner in ir.bodies(statement):
                self._link(inner)

    def _in_place_of(self, op: ir.Op) -> ir.Body:
        is_named = op.name == "c_function" and op.detail in self._named
        return [ir.Call(self._named[op.detail], op.results, op.operands)] if is_named else [op]


class RuntimeLinker(Linker):
    """It leaves no symbol. `tabulated` numbers the maths calls that the host has to answer, from 1."""

    def __init__(self, named: Mapping[str, ir.Function], tabulated: dict[Tabulated, int]) -> None:
        super().__init__(named)
        self._tabulated = tabulated

    def _symbol(self, function: ir.Function) -> ir.Function:
        name = function.name
        written = next(vars(module)[name] for module in (runtime, heap, calls) if name in vars(module))
        linked = self.linked(self._named.get(name) or for_gpu(written))
        linked.inlining = "cold" if name in _RARE else linked.inlining
        return linked

    def _in_place_of(self, op: ir.Op) -> ir.Body:
        body: ir.Body = []
        if op.name == "frem" or type(op.detail) is Own:
            body += _by_libm(op)
        elif type(op.detail) is Tabulated:
            number = ir.word(self._tabulated.setdefault(op.detail, len(self._tabulated) + 1))
            bits: list[ir.Operand] = [ir.emit(body, "bitcast", "i64", _double(body, each)) for each in op.operands]
            (found,) = _call(body, for_gpu(runtime.tabulated), number, *[*bits, ir.word(0)][:2])
            _give_float(body, op, ir.emit(body, "bitcast", "f64", found))
        elif op.name == "c_function" and op.detail in _C_LIBRARY:
            body.append(ir.Call(for_gpu(vars(runtime)[op.detail]), op.results, op.operands))
        elif op.name == "move" or (op.name == "clear" and not _is_short(op.operands[1])):
            addresses = [ir.emit(body, "address", "i64", each) for each in op.operands[:-1]]
            _call(body, for_gpu(vars(runtime)[op.name]), *addresses, op.operands[-1])
        elif op.name == "exchange" and op.results[0].scalar == "i64":  # only the CPU's threads share those
            body += ir.Op("load", op.results, op.operands[:2], op.detail), ir.Op("store", (), op.operands, op.detail)
        elif op.name in ("sdiv", "srem", "udiv", "urem") and op.results[0].scalar == "i128":
            halves = [half for each in op.operands for half in _halves(body, each)]
            both = _call(body, for_gpu(runtime.sdiv if op.name[0] == "s" else runtime.udiv), *halves)
            body.append(ir.Op("same_as", op.results, [both[op.name.endswith("rem")]]))
        return body or super()._in_place_of(op)


class MathsLinker(Linker):
    """For dataflow, which tabulates calls itself. What is rare in `libm` fails, so that it is never worked out."""

    def __init__(self) -> None:
        super().__init__({})
        self._rare: set[ir.Function] = set()

    def linked(self, function: ir.Function) -> ir.Function:
        return replace(function, body=[ir.Exit("fail")]) if function in self._rare else super().linked(function)

    def _in_place_of(self, op: ir.Op) -> ir.Body:
        if type(op.detail) is not Own:
            return [replace(op, detail=op.detail.name) if type(op.detail) is Tabulated else op]
        body = _by_libm(op)
        if op.results[0].scalar == "f64":  # the call gives the result itself, since dataflow has no `same_as`
            call = body[-2]
            assert type(call) is ir.Call
            body[-2:] = [replace(call, results=op.results)]
        called = ir.reachable([each.function for each in body if type(each) is ir.Call])
        self._rare.update(each for each in called if each.inlining == "cold")
        return body


def _by_libm(op: ir.Op) -> ir.Body:
    body, function = ir.Body(), for_gpu((EXACT | ROUNDED)["fmod" if op.name == "frem" else op.detail.name])
    _give_float(body, op, _call(body, function, *(_double(body, each) for each in op.operands))[0])
    return body


def _is_short(size: ir.Operand) -> bool:
    return type(size) is ir.Literal and size.value <= _LONGEST_CLEAR


def _call(body: ir.Body, function: ir.Function, *operands: ir.Operand) -> list[ir.Temp]:
    body.append(ir.Call(function, results := [ir.Temp(each) for each in function.results], operands))
    return results


def _double(body: ir.Body, number: ir.Operand) -> ir.Operand:
    return number if number.scalar == "f64" else ir.emit(body, "fpext", "f64", number)


def _give_float(body: ir.Body, op: ir.Op, double: ir.Operand) -> None:
    body.append(ir.Op("same_as" if op.results[0].scalar == "f64" else "fptrunc", op.results, [double]))


def _halves(body: ir.Body, wide: ir.Operand) -> list[ir.Temp]:
    high = ir.emit(body, "lshr", "i128", wide, ir.Literal("i128", 64))
    return [ir.emit(body, "trunc", "i64", each) for each in (wide, high)]
