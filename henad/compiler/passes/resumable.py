"""Turns a function that yields into two: one that makes a frame on the heap, and one that runs to the next `yield`.

Every value lives in the frame. To resume, control goes back down through the statements around the pending `yield`,
and passes over all others. So the result is still structured.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from henad.compiler import ir
from henad.compiler.runtime import layout as at
from henad.compiler.types import storage

# A frame has the number of its pending `yield`, 0 while it runs, or one of these.
_ZERO, _FINISHED, _UNSTARTED, _BROKEN = map(ir.word, (0, -1, -2, -3))
_CANNOT_RESUME = {
    _ZERO: ir.ErrorSite(ValueError, ("generator already executing",)),
    _BROKEN: ir.ErrorSite(RuntimeError, (ir.Limit("this iterator cannot go on after an error; catch that inside it"),)),
}


def make_resumable(start: ir.Function, resume: ir.Function, allocate: ir.Function, ends_at_failure: bool) -> None:
    """An author's generator ends at a failure. Python's own iterators, such as `map`, would go on."""
    _Rewriter(start, allocate, _FINISHED if ends_at_failure else _BROKEN).rewrite(start, resume)


class _Rewriter:
    def __init__(self, function: ir.Function, allocate: ir.Function, after_failure: ir.Literal) -> None:
        self._after_failure = after_failure
        self._allocate, self._frame, self._pending = allocate, ir.Temp("ref"), ir.Temp("i64")
        self._nothing = [ir.FALSE, *(ir.Literal(scalar, 0) for scalar in function.results)]
        statements = list(ir.walk(function.body))
        self._yields = {each: number for number, each in enumerate(filter(_is_yield, statements), 1)}
        temps = [
            self._pending,
            *function.parameters,
            *(temp for each in statements for temp in getattr(each, "results", ())),
        ]
        temps += [each.status for each in statements if type(each) is ir.Call and each.status]
        self._storage = storage(tuple(temp.scalar for temp in temps))
        self._offsets = dict(zip(temps, self._storage.offsets, strict=True))
        self._targets: dict[Any, Any] = {}

    def rewrite(self, start: ir.Function, resume: ir.Function) -> None:
        body: ir.Body = []
        is_finished = self._test(body, "eq", _FINISHED)
        for pending, error in _CANNOT_RESUME.items():
            failure: ir.Body = [ir.Op("status", (status := ir.Temp("i64"),), (), (error, None))]
            body.append(ir.If((self._test(body, "eq", pending),), [*failure, ir.Exit("fail", (status,))], [], True))
        starting: ir.Body = []
        self._store(starting, [self._pending], [_ZERO])
        body.append(ir.If((self._test(body, "eq", _UNSTARTED),), starting, []))
        resume.body = [
            *body,
            ir.If((is_finished,), [ir.Exit("return", self._nothing)], []),
            *self._body(start.body),
            ir.Exit("unreachable"),
        ]
        resume.parameters, resume.results, resume.has_checkpoints = [self._frame], ("bool", *start.results), False
        start.body, start.results, self._frame = [], ("ref",), ir.Temp("ref")
        self._allocation(start.body, self._frame, self._storage.size, self._storage.shape)
        self._store(start.body, [self._pending, *start.parameters], [_UNSTARTED, *start.parameters])
        start.body.append(ir.Exit("return", (self._frame,)))

    def _allocation(self, body: ir.Body, result: ir.Temp, size: int, shape: int) -> None:
        address, is_null, status = ir.Temp("i64"), ir.Temp("bool"), ir.Temp("i64")
        failure: ir.Body = [ir.Op("status", (status,), (), (at.OUT_OF_MEMORY, None)), ir.Exit("fail", (status,))]
        body += [
            ir.Call(self._allocate, (address,), (ir.word(size), ir.word(shape))),
            ir.Op("eq", (is_null,), (address, _ZERO)),
        ]
        body += [ir.If((is_null,), failure, [], True), ir.Op("reference", (result,), (address,))]

    def _access(self, temp: ir.Temp) -> ir.Access:
        return ir.Access("generator", 0, self._offsets[temp])

    def _load(self, body: ir.Body, operands: Sequence[ir.Operand]) -> list[ir.Operand]:
        loaded: list[Any] = [ir.Temp(each.scalar) if type(each) is ir.Temp else each for each in operands]
        body += (
            ir.Op("load", (new,), (self._frame, _ZERO), self._access(old))
            for old, new in zip(operands, loaded, strict=True)
            if type(old) is ir.Temp
        )
        return loaded

    def _store(self, body: ir.Body, temps: Sequence[ir.Temp], values: Sequence[ir.Operand]) -> None:
        body += (
            ir.Op("store", (), (self._frame, _ZERO, value), self._access(temp))
            for temp, value in zip(temps, values, strict=True)
        )

    def _test(self, body: ir.Body, comparison: str, number: ir.Literal) -> ir.Temp:
        body.append(ir.Op(comparison, (result := ir.Temp("bool"),), (*self._load(body, [self._pending]), number)))
        return result

    def _is_pending_in(self, body: ir.Body, statements: ir.Body) -> ir.Operand:
        numbers = [self._yields[each] for each in filter(_is_yield, ir.walk(statements))]
        if not numbers:
            return ir.FALSE
        bounds = self._test(body, "ge", ir.word(min(numbers))), self._test(body, "le", ir.word(max(numbers)))
        body.append(ir.Op("and", (result := ir.Temp("bool"),), bounds))
        return result

    def _if_running(self, body: ir.Body, statements: ir.Body) -> None:
        if statements:
            body.append(ir.If((self._test(body, "eq", _ZERO),), statements, []))

    def _body(self, statements: ir.Body) -> ir.Body:
        body: ir.Body = []
        plain: ir.Body = []
        for statement in statements:
            if not any(map(_is_yield, ir.walk([statement]))):
                self._statement(plain, statement)
                continue
            if _is_yield(statement):
                item = self._load(plain, statement.operands)
                self._store(plain, [self._pending], [ir.word(self._yields[statement])])
                plain.append(ir.Exit("return", (ir.TRUE, *item)))
            elif type(statement) is ir.Loop:
                self._store(plain, statement.results, self._load(plain, statement.operands))
            self._if_running(body, plain)
            self._enter(body, statement)
            plain = []
        return body + plain

    def _enter(self, body: ir.Body, statement: Any) -> None:
        """A statement that has a `yield` in it, or is one."""
        inside: ir.Body = []
        is_running, is_here = self._test(body, "eq", _ZERO), self._is_pending_in(body, [statement])
        if _is_yield(statement):
            self._store(inside, [self._pending], [_ZERO])
        elif type(statement) is ir.If:
            options = is_running, *self._load(inside, statement.operands), self._is_pending_in(inside, statement.then)
            inside.append(ir.Op("select", (taken := ir.Temp("bool"),), options))
            inside.append(ir.If((taken,), self._body(statement.then), self._body(statement.otherwise)))
        elif type(statement) is ir.Call:  # the `yield` is in its handler
            call: ir.Body = []
            self._statement(call, replace(statement, on_failure=[ir.Jump(handler := ir.Block([]))]), handler)
            call.append(ir.Jump(done := ir.Block([])))
            handler.body = [ir.If((is_running,), call, []), ir.Jump(handler)]
            done.body = [handler, *self._body(statement.on_failure)]
            inside.append(done)
        else:
            inside.append(self._nested(statement))
        body.append(ir.Op("or", (enters := ir.Temp("bool"),), (is_running, is_here)))
        body.append(ir.If((enters,), inside, []))

    def _nested(self, statement: Any) -> Any:
        copy = self._targets[statement] = statement.__class__([])
        copy.body = self._body(statement.body)
        return copy

    def _statement(self, body: ir.Body, statement: Any, kept_target: Any = None) -> None:
        operands, results = (
            self._load(body, statement.operands),
            [ir.Temp(each.scalar) for each in getattr(statement, "results", ())],
        )
        match statement:
            case ir.Op(name="scratch"):  # the stack does not outlast a `yield`
                self._allocation(body, reference := ir.Temp("ref"), statement.detail, 0)
                self._store(body, statement.results, [reference])
            case ir.Op():
                body.append(replace(statement, results=results, operands=operands))
                self._store(body, statement.results, results)
            case ir.Call():
                body.append(call := ir.Call(statement.function, results, operands, statement.place))
                if statement.status:
                    call.status = ir.Temp("i64")
                    self._store(call.on_failure, [statement.status], [call.status])
                    call.on_failure += statement.on_failure if kept_target else self._body(statement.on_failure)
                elif not statement.function.symbol:  # a failure ends the generator
                    call.status = ir.Temp("i64")
                    self._finish(call.on_failure, ir.Exit("fail", (call.status,)))
                self._store(body, statement.results, results)
            case ir.If():
                body.append(
                    ir.If(operands, self._body(statement.then), self._body(statement.otherwise), statement.is_rare)
                )
            case ir.Block() | ir.Loop():
                self._store(body, statement.results[: len(operands)], operands)
                body.append(self._nested(statement))
            case ir.Jump(target=target):
                self._store(body, target.results, operands)
                body.append(ir.Jump(self._targets[target]))
            case ir.Exit(how=how):
                self._finish(body, ir.Exit(how, self._nothing if how == "return" else operands))

    def _finish(self, body: ir.Body, exit: ir.Exit) -> None:
        self._store(body, [self._pending], [self._after_failure if exit.how == "fail" else _FINISHED])
        body.append(exit)


def _is_yield(statement: ir.Statement) -> bool:
    return type(statement) is ir.Op and statement.name == "yield"
