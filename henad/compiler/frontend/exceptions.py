"""`raise`, `try` and `assert`. An exception in flight is a status, and its arguments wait in the thread's context."""

import ast
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import Mismatch, Refusal
from henad.compiler.frontend import conditions, control, expressions, interpreter, memory
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.constants import is_instance_on_heap, number_buffer
from henad.compiler.frontend.control import Merge
from henad.compiler.frontend.scopes import uses
from henad.compiler.frontend.values import (
    UNBOUND,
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
from henad.compiler.runtime import layout as at
from henad.compiler.types import BOOL
from henad.compiler.unify import widen

_CLOSING = {"BaseException", "GeneratorExit"}


def _is_exception(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, BaseException)


def raise_statement(code: Builder, node: ast.Raise) -> None:
    if node.exc is None:
        if code.frame.caught is None:
            raise Mismatch("there is no exception here to raise again", RuntimeError)
        return _raise_value(code, code.frame.caught)
    if node.cause and not isinstance(node.cause, ast.Name | ast.Constant):
        raise Refusal("after `from`, write None or the name of the exception that was caught")
    call = node.exc
    if (
        isinstance(call, ast.Call)
        and not call.keywords
        and not any(isinstance(each, ast.Starred) for each in call.args)
    ):
        mark = code.mark()
        if _is_exception(cls := known(code.evaluate(call.func))) and not is_instance_on_heap(code.inference, cls):
            return _raise(code, cls, tuple_of([expressions.message(code, each) for each in call.args]))
        code.go_back(mark)
    control.run(code, lambda: control.split(code, code.evaluate(call), lambda error: _raise_value(code, error)))
    return None


def _raise_value(code: Builder, error: Value) -> Any:
    cls = getattr(error.type, "cls", None)
    if _is_exception(known(error)):
        _raise_value(code, code.call(error))
    elif _is_exception(cls):
        widen(code.inference.raised_objects, error.type)
        code.call(instances.put_in_flight, error)
        _fail(code, error.type.cls, box=error.type)
    elif cls is instances.Error:
        _raise(code, known(fields_of(error)["cls"]), fields_of(error)["args"])
    elif cls is instances.Caught:
        control.fail_with(code, _in_flight_again(code, error))
    else:
        raise Mismatch(f"only an exception can be raised, such as ValueError(...), not {error.type}")


def _raise(code: Builder, cls: type[BaseException], arguments: Value) -> None:
    if known(arguments) is UNKNOWN:
        _fail(code, cls, box=code.call(instances.keep_for_error, arguments).type)
    else:
        _fail(code, cls, *known(arguments))


def _fail(code: Builder, cls: type[BaseException], *arguments: Any, box: Any = None) -> None:
    if issubclass(cls, StopIteration):
        code.inference.raises_stop.change(BOOL)
    control.fail(code, cls, *arguments, box=box)


def assert_statement(code: Builder, node: ast.Assert) -> None:
    after = Merge(code)

    def failed() -> None:
        _raise(code, AssertionError, tuple_of([expressions.message(code, node.msg)] if node.msg else []))

    conditions.choose(code, node.test, after.arrive, failed)
    after.close()


def try_statement(code: Builder, node: ast.Try) -> None:
    sees_closing = node.finalbody or any(not each.type or uses(each.type).reads & _CLOSING for each in node.handlers)
    if sees_closing and any(uses(each).yields for each in (*node.body, *node.handlers, *node.orelse)):
        raise Refusal(
            "compiled code does not close a generator that is left early, so `yield` cannot be in this `try`; "
            "catch Exception, and tidy up after the `try`"
        )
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
        caught = _caught(code, status)
        for handler in node.handlers:
            classes = known(code.evaluate(handler.type)) if handler.type else Exception
            if not all(map(_is_exception, classes if isinstance(classes, tuple) else [classes])):
                raise Mismatch("`except` takes a class of exception, or a tuple of them")
            with control.only_if(code, _matches(code, caught, classes)):
                _handle(code, handler, caught)
                after.arrive()
        control.fail_with(code, status.operand)
    after.close()


def _caught(code: Builder, status: Value) -> Value:
    """It takes its arguments from the context, where the next exception will put its own."""
    arguments = Value(number_buffer(code.inference, int), (memory.register_word(code, "context", at.ERROR, "ref"),))
    parts = [status, integer(code.op("routine", "i64")), arguments]
    return record(instances.Caught, parts, ("_status", "_routine", "_arguments"))


def _in_flight_again(code: Builder, caught: Value) -> ir.Operand:
    """Gives its status."""
    code.call(instances.put_in_flight, fields_of(caught)["_arguments"])
    return caught.operand


def _catches(classes: Any, error: BaseException) -> bool:
    return isinstance(error, classes) and isinstance(error, Exception) and not ir.is_limit(error.args)


def _matches(code: Builder, caught: Value, classes: Any) -> ir.Operand:
    def in_python() -> Value:
        return interpreter.call_python(code, _catches, BOOL, [static(classes), caught], {}, is_fallback=True)

    def in_compiled_code() -> Value:
        return Value(BOOL, (code.op("error_is", "bool", caught.operand, detail=classes),))

    def was_in_python() -> ir.Operand:
        return code.op("error_is", "bool", caught.operand, detail=at.RAISED_IN_PYTHON)

    return control.first_of(code, [(was_in_python, in_python), (lambda: ir.TRUE, in_compiled_code)]).operand


def _handle(code: Builder, handler: ast.ExceptHandler, caught: Value) -> None:
    frame, outer = code.frame, code.frame.caught
    if handler.name:
        assign_variable(code, handler.name, caught)
    frame.caught = caught
    try:
        code.execute(handler.body)
    finally:
        frame.caught = outer
    if handler.name and code.body is not None:
        assign_variable(code, handler.name, UNBOUND)


def _with_finally(code: Builder, node: ast.Try) -> None:
    """Each way out of the body runs a copy of the last clause, and then goes on its way."""
    frame, names = code.frame, ("on_return", "on_break", "on_continue", "on_failure")
    after = Merge(code, frame.definition.scope.liveness.after[node])
    outer: dict[str, Any] = {name: getattr(frame, name) for name in names}
    inner = {name: Merge(code) for name in names}
    vars(frame).update(inner)
    try:
        _with_handlers(code, node) if node.handlers else code.execute(node.body)
    finally:
        vars(frame).update(outer)
    code.execute(node.finalbody)
    after.arrive()
    if status := inner.pop("on_failure").close():
        with control.only_if(code, code.op("error_is", "bool", status.operand, detail=ir.Limit), is_rare=True):
            code.exit("fail", status.operand)
        caught = _caught(code, status)
        code.execute(node.finalbody)
        if code.body is not None:
            _raise_value(code, caught)
    for name in reversed(inner):
        if value := inner[name].close():
            code.execute(node.finalbody)
            outer[name].arrive(value)
    after.close()
