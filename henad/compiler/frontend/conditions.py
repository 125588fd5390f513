"""An expression as the test of a branch. Each side knows what the test has shown of a variable's type."""

import ast
import types
from collections.abc import Callable
from typing import Any

from henad.compiler import ir
from henad.compiler.frontend import control, narrowing, operators
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.control import Merge
from henad.compiler.frontend.values import Value, boolean, known
from henad.compiler.types import BOOL, RowType, StaticType, UnionType

_NOT_NONE = narrowing.instances_of(types.NoneType, False)


def choose(code: Builder, test: ast.expr, then: Callable[[], Any], otherwise: Callable[[], Any]) -> None:
    """Each of the two has to end by leaving. One that the types rule out is not translated."""
    if_false = Merge(code)
    control.run(code, lambda: jump_if(code, test, False, if_false))
    if code.body is not None:
        control.run(code, then)
    if if_false.close():
        control.run(code, otherwise)


def jump_if(code: Builder, test: ast.expr, outcome: bool, target: Merge) -> None:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        jump_if(code, test.operand, not outcome, target)
    elif not isinstance(test, ast.BoolOp):
        _branch(code, test, code.evaluate(test), outcome, lambda: target.arrive())
    elif isinstance(test.op, ast.Or) == outcome:
        for operand in test.values:
            if code.body is not None:
                jump_if(code, operand, outcome, target)
    else:
        onward = Merge(code)

        def translate() -> None:
            for operand in test.values[:-1]:
                if code.body is not None:
                    jump_if(code, operand, not outcome, onward)
            if code.body is not None:
                jump_if(code, test.values[-1], outcome, target)
            onward.arrive()

        control.run(code, translate)
        onward.close()


def leave_if(code: Builder, operand: ast.expr, outcome: bool, target: Merge) -> None:
    """For `and` and `or`, which give the operand that decided."""
    value = code.evaluate(operand)

    def leave() -> None:
        decided = boolean(outcome) if value.type is BOOL else value
        target.arrive(narrowing.narrowed(code, decided, _NOT_NONE) if outcome else decided)

    _branch(code, operand, value, outcome, leave)


def _branch(code: Builder, test: ast.expr, value: Value, outcome: bool, leave: Callable[[], None]) -> None:
    truth = operators.truth(code, value)
    if isinstance(truth, ir.Literal):
        return leave() if truth.value == outcome else None
    with control.only_if(code, truth if outcome else control.negated(code, truth)):
        _learn(code, test, outcome)
        leave()
    return _learn(code, test, not outcome)


def _learn(code: Builder, test: ast.expr, holds: bool) -> None:
    match test:
        case ast.Name() | ast.NamedExpr() if holds:
            _narrow(code, test, lambda: _NOT_NONE)
        case ast.Compare(
            left=subject, ops=[ast.Is() | ast.IsNot() as operator], comparators=[ast.Constant() | ast.Name() as other]
        ):
            _narrow(code, subject, lambda: _identical_to(code.evaluate(other), holds == isinstance(operator, ast.Is)))
        case ast.Call(func=ast.Name(id="isinstance") as function, args=[subject, classes]):
            if not any(isinstance(node, ast.Call) for node in ast.walk(classes)):
                _narrow(code, subject, lambda: _instances(code.evaluate(function), code.evaluate(classes), holds))


def _identical_to(other: Value, wanted: bool) -> narrowing.Filter:
    if not isinstance(other.type, StaticType):
        return lambda type: type
    return lambda type: type if (type is other.type) == wanted else None


def _instances(function: Value, classes: Value, wanted: bool) -> narrowing.Filter:
    if known(function) is not isinstance or isinstance(classes.type, UnionType):
        return lambda type: type
    return narrowing.instances_of(known(classes), wanted)


def _narrow(code: Builder, subject: ast.expr, test: Callable[[], narrowing.Filter]) -> None:
    subject = subject.target if isinstance(subject, ast.NamedExpr) else subject
    key = (code.frame.path, getattr(subject, "id", ""))
    value = code.variables.get(key)
    if value and isinstance(value.type, UnionType | RowType):
        code.variables[key] = narrowing.narrowed(code, value, test())
