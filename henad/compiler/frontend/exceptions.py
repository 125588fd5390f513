"""`raise`, `try` and `assert`. An exception in flight is a status, and its arguments wait in the thread's context."""

import ast
from collections.abc import Callable
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import Mismatch
from henad.compiler.frontend import conditions, control, expressions, interpreter
from henad.compiler.frontend.builder import Builder, Target
from henad.compiler.frontend.control import Merge
from henad.compiler.frontend.values import (
    UNKNOWN,
    Value,
    fields_of,
    integer,
    known,
    record,
    static,
    tuple_of,
)
from henad.compiler.frontend.variables import assign_variable
from henad.compiler.library import instances
from henad.compiler.marshal import raised_in_python_is
from henad.compiler.runtime import layout as at
from henad.compiler.types import BOOL


def _is_exception(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, BaseException)


def raise_statement(code: Builder, node: ast.Raise) -> None:
    if node.exc is None:
        if code.frame.caught is None:
            raise Mismatch("there is no exception here to raise again", RuntimeError)
        return control.fail_with(code, code.frame.caught.operand)
    call = node.exc
    if (
        isinstance(call, ast.Call)
        and not call.keywords
        and not any(isinstance(each, ast.Starred) for each in call.args)
    ):
        mark = code.mark()
        if _is_exception(cls := known(code.evaluate(call.func))):
            return _raise(code, cls, tuple_of([expressions.message(code, each) for each in call.args]))
        code.go_back(mark)
    control.run(code, lambda: control.split(code, code.evaluate(call), lambda error: _raise_value(code, error)))
    return None


def _raise_value(code: Builder, error: Value) -> Any:
    cls = getattr(error.type, "cls", None)
    if _is_exception(known(error)):
        _raise(code, known(error), tuple_of(()))
    elif cls is instances.Error:
        _raise(code, known(fields_of(error)["cls"]), fields_of(error)["args"])
    elif cls is instances.Caught:
        control.fail_with(code, error.operand)
    else:
        raise Mismatch(f"only an exception can be raised, such as ValueError(...), not {error.type}")


def _raise(code: Builder, cls: type[BaseException], arguments: Value) -> None:
    if known(arguments) is UNKNOWN:
        control.fail(code, cls, box=code.call(instances.keep_for_error, arguments).type)
    else:
        control.fail(code, cls, *known(arguments))


def assert_statement(code: Builder, node: ast.Assert) -> None:
    after = Merge(code)

    def failed() -> None:
        _raise(code, AssertionError, tuple_of([expressions.message(code, node.msg)] if node.msg else []))

    conditions.choose(code, node.test, after.arrive, failed)
    after.close()


def try_statement(code: Builder, node: ast.Try) -> None:
    if node.finalbody:
        return _with_finally(code, node)
    return _with_handlers(code, node)


def _with_handlers(code: Builder, node: ast.Try) -> None:
    frame, outer = code.frame, code.frame.on_failure
    after = Merge(code, frame.definition.scope.liveness.after[node])
    failed = frame.on_failure = Merge(code)
    try:
        code.execute(node.body)
    finally:
        frame.on_failure = outer
    code.execute(node.orelse)
    after.arrive()
    if status := failed.close():
        for handler in node.handlers:
            classes = known(code.evaluate(handler.type)) if handler.type else Exception
            if not all(map(_is_exception, classes if isinstance(classes, tuple) else [classes])):
                raise Mismatch("`except` takes a class of exception, or a tuple of them")
            with control.only_if(code, _matches(code, status, classes)):
                _handle(code, handler, status)
                after.arrive()
        control.fail_with(code, status.operand)
    after.close()


def _matches(code: Builder, status: Value, classes: Any) -> ir.Operand:
    def in_python() -> Value:
        return interpreter.call_python(code, raised_in_python_is, BOOL, [static(classes)], {})

    def in_compiled_code() -> Value:
        return Value(BOOL, (code.op("error_is", "bool", status.operand, detail=classes),))

    def was_in_python() -> ir.Operand:
        return code.op("error_is", "bool", status.operand, detail=at.RAISED_IN_PYTHON)

    return control.first_of(code, [(was_in_python, in_python), (lambda: ir.TRUE, in_compiled_code)]).operand


def _handle(code: Builder, handler: ast.ExceptHandler, status: Value) -> None:
    frame, outer = code.frame, code.frame.caught
    if handler.name:
        assign_variable(
            code,
            handler.name,
            record(instances.Caught, [status, integer(code.op("routine", "i64"))], ("_status", "_routine")),
        )
    frame.caught = status
    try:
        code.execute(handler.body)
    finally:
        frame.caught = outer


def _with_finally(code: Builder, node: ast.Try) -> None:
    """Each way out of the body runs a copy of the last clause, and then goes on its way."""
    frame, names = code.frame, ("on_return", "on_break", "on_continue", "on_failure")
    after = Merge(code, frame.definition.scope.liveness.after[node])
    outer: dict[str, Target | None] = {name: getattr(frame, name) for name in names}
    inner = {name: Merge(code) for name in names}
    vars(frame).update(inner)
    try:
        _with_handlers(code, node) if node.handlers else code.execute(node.body)
    finally:
        vars(frame).update(outer)

    def finish(go_on: Callable[[], None]) -> None:
        code.execute(node.finalbody)
        if code.body is not None:
            go_on()

    finish(after.arrive)
    for name in reversed(names):
        if value := inner[name].close():
            target = outer[name]
            finish(lambda: target.arrive(value) if target else code.exit("fail", value.operand))  # noqa: B023
    after.close()
