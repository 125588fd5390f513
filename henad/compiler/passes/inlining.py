"""Copies a function with some of its calls inlined, into a form that is easy to analyse.

In the copy an `If` has only a `then`, every body ends in a way out, and a value leaves a `Block` only as its result.
What is known while copying is folded. Room on the stack is taken at the start.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from henad.compiler import ir
from henad.compiler.runtime import layout as at

_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_PLACED = ("checkpoint", "in_lanes")  # their detail is a place
_Scope = tuple[ir.Block, ...]


@dataclass
class Frame:
    """One inlined call. `place` is the innermost line of the author's, and `blamed` the one that a failure gets."""

    function: ir.Function
    caller: "Frame | None" = None
    on_return: ir.Block | None = None
    on_failure: ir.Block | None = None
    place: ir.Place | None = None
    blamed: ir.Place | None = None
    values: dict[Any, ir.Operand] = field(default_factory=dict)
    targets: dict[ir.Block | ir.Loop, ir.Block | ir.Loop] = field(default_factory=dict)

    def is_inside(self, function: ir.Function) -> bool:
        return self.function is function or bool(self.caller and self.caller.is_inside(function))


class Sizes(dict[ir.Function, int]):
    """The statements of each function, with those of all that it calls, but for what is rare."""

    def __missing__(self, function: ir.Function) -> int:
        self[function] = 0  # for a call of itself
        self[function] = sum(
            self[each.function] if type(each) is ir.Call and each.function.inlining != "cold" else 1
            for each in ir.walk(function.body)
        )
        return self[function]


class Inliner:
    """A subclass can change what is copied. `body` is None where control cannot reach."""

    def __init__(self, function: ir.Function, is_inlined: Callable[[ir.Function], bool]) -> None:
        self._is_inlined, self.frame = is_inlined, Frame(function)
        self.parameters = [ir.Temp(each.scalar) for each in function.parameters]
        self.frame.values.update(zip(function.parameters, self.parameters, strict=True))
        self.prologue: ir.Body = []
        self.body: Any = []
        self._scope: _Scope = ()
        self._made_in: dict[ir.Operand, _Scope] = {}
        self._arrivals: dict[ir.Block, list[tuple[ir.Jump, _Scope]]] = {}
        self._passed_out: dict[tuple[ir.Block, ir.Operand], ir.Temp] = {}

    def copy(self) -> ir.Function:
        function, body = self.frame.function, self.body
        self.copy_body(function.body)
        copy = ir.Function(function.name, self.parameters, function.results, self.prologue + body, function.inlining)
        copy.place = function.place
        return copy

    # Values

    def value(self, operand: ir.Operand) -> ir.Operand:
        return self.visible(self.frame.values[operand]) if type(operand) is ir.Temp else operand

    def visible(self, value: ir.Operand) -> ir.Operand:
        """A value of the copy, as it can be used here."""
        return self._visible(value, self._scope)

    def _visible(self, value: ir.Operand, scope: _Scope) -> ir.Operand:
        for block in self._made_in.get(value, ()) if type(value) is ir.Temp else ():
            if block not in scope and block in self._arrivals:
                return self._result_for(block, value)
        return value

    def _result_for(self, block: ir.Block, value: ir.Operand) -> ir.Temp:
        if (block, value) not in self._passed_out:
            result = self._passed_out[block, value] = ir.Temp(value.scalar)
            self._made_in[result] = self._made_in[value][: self._made_in[value].index(block)]
            block.results = [*block.results, result]
            for jump, scope in self._arrivals[block]:
                jump.operands = [*jump.operands, self._visible(value, scope)]
        return self._passed_out[block, value]

    def fresh(self, scalar: ir.Scalar) -> ir.Temp:
        self._made_in[result := ir.Temp(scalar)] = self._scope
        return result

    def _fresh_for(self, results: Sequence[ir.Temp]) -> list[ir.Temp]:
        made = [self.fresh(each.scalar) for each in results]
        self.frame.values.update(zip(results, made, strict=True))
        return made

    def op(self, name: str, scalar: ir.Scalar, *operands: ir.Operand, detail: Any = None) -> ir.Temp:
        self.body.append(ir.Op(name, (result := self.fresh(scalar),), operands, detail))
        return result

    def op_at_start(self, name: str, scalar: ir.Scalar, *operands: ir.Operand, detail: Any = None) -> ir.Temp:
        self.prologue.append(ir.Op(name, (result := ir.Temp(scalar),), operands, detail))
        return result

    # Control

    def jump(self, target: ir.Block | ir.Loop, operands: Sequence[ir.Operand] = ()) -> None:
        if self.body is not None:
            self.body.append(jump := ir.Jump(target, operands))
            if type(target) is ir.Block:
                self._arrivals[target].append((jump, self._scope))
            self.body = None

    def exit(self, how: Any, operands: Sequence[ir.Operand] = ()) -> None:
        if self.body is not None:
            self.body.append(ir.Exit(how, operands))
            self.body = None

    @contextmanager
    def _nested(self, body: ir.Body) -> Iterator[None]:
        outer, self.body = self.body, body
        yield
        self.exit("unreachable")
        self.body = outer

    @contextmanager
    def only_if(self, condition: ir.Operand, is_rare: bool = False) -> Iterator[None]:
        self.body.append(guard := ir.If((condition,), [], [], is_rare))
        with self._nested(guard.then):
            yield

    def block(self, fill: Callable[[ir.Block], None]) -> list[ir.Operand]:
        """Returns what the jumps to it pass. A block that only runs off its end is left out."""
        block, scope = ir.Block([]), self._scope
        arrivals = self._arrivals[block] = []
        self._scope = (*scope, block)
        with self._nested(block.body):
            fill(block)
        self._scope = scope
        if not arrivals or arrivals[0][0] is block.body[-1]:
            del self._arrivals[block]
            self.body += block.body
            if arrivals:
                return list(self.body.pop().operands)
            self.body = None
            return []
        self.body.append(block)
        columns = list(zip(*(jump.operands for jump, _ in arrivals), strict=True))
        differing = [index for index, column in enumerate(columns) if not all(_is_same(column[0], x) for x in column)]
        results = {index: self.fresh(columns[index][0].scalar) for index in differing}
        block.results = list(results.values())
        for jump, _ in arrivals:
            jump.operands = [jump.operands[index] for index in differing]
        return [results.get(index, column[0]) for index, column in enumerate(columns)]

    def _bind(self, results: Sequence[ir.Temp], values: Sequence[ir.Operand]) -> None:
        self.frame.values.update(zip(results, values, strict=False))  # there are none if control does not go on

    # Statements

    def copy_body(self, body: ir.Body) -> None:
        for index, statement in enumerate(body):
            if self.body is None:
                return
            self.copy_statement(statement, body, index)

    def copy_statement(self, statement: ir.Statement, body: ir.Body, index: int) -> None:
        getattr(self, f"copy_{type(statement).__name__}")(statement, [self.value(each) for each in statement.operands])

    def copy_Op(self, op: ir.Op, operands: list[ir.Operand]) -> None:
        if op.name == "scratch":
            self._bind(op.results, [self.op_at_start(op.name, op.results[0].scalar, detail=op.detail)])
        elif (simpler := folded(op, operands)) is not None:
            self._bind(op.results, [simpler])
        else:
            detail = self.frame.place if op.detail is None and op.name in _PLACED else op.detail
            self.body.append(
                ir.Op(op.name, self._fresh_for(op.results), operands, detail, op.place or self.frame.place)
            )

    def copy_If(self, statement: ir.If, operands: list[ir.Operand]) -> None:
        def fill(after: ir.Block) -> None:
            with self.only_if(operands[0], statement.is_rare):
                self.copy_body(statement.then)
                self.jump(after)
            self.copy_body(statement.otherwise)
            self.jump(after)

        if type(operands[0]) is ir.Literal:
            self.copy_body(statement.then if operands[0].value else statement.otherwise)
        else:
            self.block(fill)

    def copy_Block(self, block: ir.Block, operands: list[ir.Operand]) -> None:
        def fill(copy: ir.Block) -> None:
            self.frame.targets[block] = copy
            self.copy_body(block.body)

        self._bind(block.results, self.block(fill))

    def copy_Loop(self, loop: ir.Loop, operands: list[ir.Operand]) -> None:
        copy = self.frame.targets[loop] = ir.Loop([], self._fresh_for(loop.results), operands)
        self.body.append(copy)
        with self._nested(copy.body):
            self.copy_body(loop.body)
        self.body = None

    def copy_Jump(self, jump: ir.Jump, operands: list[ir.Operand]) -> None:
        self.jump(self.frame.targets[jump.target], operands)

    def copy_Exit(self, exit: ir.Exit, operands: list[ir.Operand]) -> None:
        if exit.how == "return" and self.frame.on_return:
            self.jump(self.frame.on_return, operands)
        elif exit.how == "fail":
            self._fail(operands[0])
        else:
            self.exit(exit.how, operands)

    def _fail(self, status: ir.Operand) -> None:
        if self.frame.blamed:
            has_none = self.op("ult", "bool", status, ir.word(1 << at.ERROR_BITS))
            placed = self.op("or", "i64", status, self.op("status", "i64", detail=(0, self.frame.blamed)))
            status = self.op("select", "i64", has_none, placed, status)
        self.jump(self.frame.on_failure, [status]) if self.frame.on_failure else self.exit("fail", [status])

    def copy_Call(self, call: ir.Call, operands: list[ir.Operand]) -> None:
        if call.function.symbol or self.frame.is_inside(call.function) or not self._is_inlined(call.function):
            self.keep_call(call, operands)
            return
        caller = self.frame

        def inline(on_return: ir.Block, on_failure: ir.Block | None, blamed: ir.Place | None) -> None:
            self.frame = Frame(call.function, caller, on_return, on_failure, call.place or caller.place, blamed)
            self._bind(call.function.parameters, operands)
            self.copy_body(call.function.body)
            self.frame = caller

        def fill(returned: ir.Block) -> None:
            if call.status:
                self._bind([call.status], self.block(lambda failed: inline(returned, failed, call.place)))
                self.copy_body(call.on_failure)
            else:
                inline(returned, caller.on_failure, call.place or caller.blamed)

        self._bind(call.results, self.block(fill))

    def keep_call(self, call: ir.Call, operands: list[ir.Operand]) -> None:
        frame = self.frame
        place = call.place if call.status else call.place or frame.blamed
        self.body.append(copy := replace(call, operands=operands, place=place, on_failure=[]))
        copy.results = self._fresh_for(call.results)
        if call.status:
            (copy.status,) = self._fresh_for([call.status])
            with self._nested(copy.on_failure):
                self.copy_body(call.on_failure)
        elif frame.on_failure and not call.function.symbol:
            copy.status = self.fresh("i64")
            with self._nested(copy.on_failure):
                self.jump(frame.on_failure, [copy.status])


def _is_same(one: ir.Operand, other: ir.Operand) -> bool:
    """0.0 and -0.0 are equal, but not the same."""
    return one is other or (type(one) is type(other) is ir.Literal and repr(one) == repr(other))


def folded(op: ir.Op, operands: Sequence[ir.Operand]) -> ir.Operand | None:
    """Enough to settle tests of tags and flags, and simple indices. LLVM does the rest."""
    known: list[Any] = [each.value if type(each) is ir.Literal else None for each in operands]
    name = op.name
    if name == "select" and known[0] is not None:
        return operands[1] if known[0] else operands[2]
    if not operands or operands[0].scalar not in ("bool", "i64") or not op.results:
        return None
    if None not in known and all(abs(each) < 2**31 for each in known):
        if name in _COMPARISONS and operands[0].scalar == "i64":
            return ir.Literal("bool", _COMPARISONS[name](*known))
        if name in ("add", "sub", "mul", "and", "or", "xor"):
            return ir.Literal(operands[0].scalar, getattr(operator, f"__{name}__")(*known))
        if name == "rarely" or (name == "zext" and operands[0].scalar == "bool"):
            return ir.Literal(op.results[0].scalar, int(known[0]))
    if name == "mul" and 0 in known:
        return ir.word(0)
    return operands[0] if name in ("add", "sub") and known[1] == 0 else None
