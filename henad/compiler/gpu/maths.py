"""Decides how a GPU gets each `exp`, `log` or `sin`, of which it has none that gives the CPU's bits.

A call whose arguments follow from parameters, constants and integers has few values. The host works those out, so they
are exact. Any other call goes to `libm`, and can differ in the last bit. The choice is made on the code as translated.
"""

import enum
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from henad.compiler import ir
from henad.compiler.libm import EXACT
from henad.compiler.passes.copying import copy_of
from henad.compiler.strategies.folding import as_held, evaluator

CALL_PYTHON = "henad.call_interpreter"
_FLOATS, _POINTERS = ("f32", "f64"), ("ref", "ptr")


class Values(enum.Enum):
    """Of a float. A reference has few if it is a constant's."""

    FEW = enum.auto()
    ANY = enum.auto()


class Tabulated(NamedTuple):
    """The detail of a `c_function` that the host works out. `constants` has None for each argument that varies."""

    name: str
    scalar: ir.Scalar
    constants: tuple[ir.Literal | None, ...]


class Own(NamedTuple):
    """The detail of one that `libm` has."""

    name: str


def is_maths(statement: Any) -> bool:
    is_call = type(statement) is ir.Op and statement.name == "c_function" and bool(statement.detail)
    return is_call and bool(statement.results) and statement.results[0].scalar in _FLOATS


class MathsChooser:
    """`draws` are the functions that give a random float, and `parameters` the region that holds the parameters."""

    def __init__(self, draws: Collection[ir.Function], parameters: str) -> None:
        self._draws, self._parameters = draws, parameters
        self._made: dict[Any, tuple[ir.Function, list[Any]]] = {}
        self._active: set[ir.Function] = set()
        self._has_maths: dict[ir.Function, bool] = {}

    def rewritten(self, function: ir.Function, arguments: Sequence[Any] = ()) -> ir.Function:
        """A copy in which each maths call has its detail. It shares the functions that have none."""
        return self._specialised(function, arguments or [Values.FEW] * len(function.parameters))[0]

    def _specialised(self, function: ir.Function, arguments: Sequence[Any]) -> tuple[ir.Function, list[Any]]:
        if function not in self._has_maths:
            self._has_maths[function] = any(
                is_maths(x) for each in ir.reachable([function]) for x in ir.walk(each.body)
            )
        if function in self._active:
            arguments = [Values.ANY] * len(arguments)
        elif not self._has_maths[function]:  # one summary then serves for all constants
            arguments = [Values.FEW if type(each) is ir.Literal else each for each in arguments]
        if (key := (function, *map(repr, arguments))) not in self._made:
            copy = copy_of(function) if self._has_maths[function] else function
            self._made[key] = copy, [Values.ANY] * len(function.results)
            is_outermost = function not in self._active
            self._active.add(function)
            passed: dict[Any, list[Any]] = {}
            self._read(copy.body, dict(zip(copy.parameters, arguments, strict=True)), passed)
            self._active -= {function} if is_outermost else set()
            if None in passed and function not in self._draws:
                self._made[key] = copy, passed[None]
        return self._made[key]

    def _read(self, body: ir.Body, known: dict[Any, Any], passed: dict[Any, list[Any]]) -> None:
        """`passed` has what the jumps to each block give it, and under None the function's results."""
        is_reached = True  # on a GPU, a run ends where the library falls back on Python, as `round` may
        for statement in list(body):
            operands = [_known(each, known) if is_reached else Values.FEW for each in statement.operands]
            found: Sequence[Any] = ()
            if type(statement) is ir.Op:
                if is_maths(statement):
                    body[body.index(statement)] = _chosen(statement, operands)
                found = [self._result_of(statement, operands)]
            elif type(statement) is ir.Call and statement.function.symbol:
                is_reached &= statement.function.symbol != CALL_PYTHON
            elif type(statement) is ir.Call:
                statement.function, found = self._specialised(statement.function, operands)
            elif type(statement) is ir.Jump or getattr(statement, "how", "") == "return":
                before = passed.get(target := getattr(statement, "target", None), operands)
                passed[target] = [_joined(*pair) for pair in zip(before, operands, strict=True)]
            for inner in ir.bodies(statement):
                self._read(inner, known, passed)
            if type(statement) is not ir.Loop:  # a float that goes round one may have any value
                known.update(zip(getattr(statement, "results", ()), passed.get(statement, found), strict=False))

    def _result_of(self, op: ir.Op, operands: list[Any]) -> Any:
        if op.name == "load":
            return Values.FEW if op.detail.region == self._parameters else _varying(operands[0])
        scalar = op.results[0].scalar if op.results else None
        if scalar and operands and all(type(each) is ir.Literal for each in operands) and "sh" not in op.name:
            evaluate = evaluator(op.name.removeprefix("checked_"), scalar, operands[0].scalar)
            if evaluate and (value := evaluate(*(as_held(x.value, x.scalar) for x in operands))) is not None:
                return ir.Literal(scalar, value)
        is_made = scalar in _POINTERS and op.name != "select"
        is_from_bits = op.name == "bitcast" and scalar in _FLOATS
        return Values.ANY if is_made or is_from_bits or Values.ANY in operands else Values.FEW


def _known(operand: ir.Operand, known: dict[Any, Any]) -> Any:
    if type(operand) is ir.Literal:
        return operand
    found = known.get(operand, Values.ANY) if type(operand) is ir.Temp else Values.FEW
    return found if operand.scalar in (*_FLOATS, *_POINTERS) or type(found) is ir.Literal else Values.FEW


def _varying(known: Any) -> Values:
    return Values.ANY if known is Values.ANY else Values.FEW


def _joined(one: Any, other: Any) -> Any:
    return one if repr(one) == repr(other) else Values.ANY if Values.ANY in (one, other) else Values.FEW


def _chosen(op: ir.Op, operands: list[Any]) -> ir.Op:
    scalar = op.results[0].scalar
    name = op.detail[:-1] if scalar == "f32" else op.detail
    if name in EXACT or Values.ANY in operands:
        return replace(op, detail=Own(name))
    constants = tuple(each if type(each) is ir.Literal else None for each in op.operands)
    return replace(op, detail=Tabulated(op.detail, scalar, constants))
