"""Calls that Python itself makes, for what is not worth compiling or cannot be."""

import inspect
import typing
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from henad.compiler import ir
from henad.compiler.errors import Refusal
from henad.compiler.frontend import control, memory
from henad.compiler.frontend.annotations import declared_type
from henad.compiler.frontend.arguments import Spread
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.constants import constant
from henad.compiler.frontend.generators import IteratorType
from henad.compiler.frontend.values import Value, integer, tuple_of
from henad.compiler.marshal import HANDLE, InterpreterCall
from henad.compiler.runtime import calls
from henad.compiler.runtime import layout as at
from henad.compiler.types import BufferType, ObjectType, Type, record_type, storage


def call_python(
    code: Builder,
    function: Any,
    result: Type,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
    is_fallback: bool = False,
) -> Value:
    spread = tuple(isinstance(argument, Spread) for argument in arguments)
    values = tuple_of(_passable(code, value) for value in (*arguments, *keywords.values()))
    call = InterpreterCall(function, values.type, spread, tuple(keywords), result, code.mode, is_fallback)
    size = max(storage(each.layout).size for each in (values.type, result))
    room = code.op("scratch", "ptr", detail=size)
    memory.store(code, values, room, ir.word(0), "" if _has_array(values.type) else " copied")
    handle = ir.Data("i64", ir.Constant(call, HANDLE), 0)
    raised = code.call(calls.call_interpreter, integer(handle), integer(code.op("address", "i64", room)))
    with control.only_if(code, code.op("ne", "bool", raised.operand, ir.word(0)), is_rare=True):
        control.fail_with(code, code.op("status", "i64", detail=(at.RAISED_IN_PYTHON, code.frame.place)))
    if "ref" in result.layout:  # Python allocates unseen, and a loop collects only if it is seen to allocate
        memory.allocate(code, ir.word(0), 0)
    return memory.load(code, result, room, ir.word(0), "")


def _has_array(type: Type) -> bool:
    """Python gets a view of that, and a copy of any other object."""
    inner = (*getattr(type, "items", ()), *getattr(type, "members", ()))
    return isinstance(type, BufferType) or any(map(_has_array, inner))


def _passable(code: Builder, value: Value) -> Value:
    return code.call(list, value) if value.type.name(0) == "generator" else value


def result_type(code: Builder, hint: Any, holder: str) -> Type:
    """`hint` is an annotation, or an example of the result."""

    def make() -> Type:
        is_annotation = hint is None or isinstance(hint, type) or typing.get_origin(hint)
        if not is_annotation:
            return constant(code.inference, hint).type
        found = declared_type(code.inference, hint, holder)
        return _undeclared(found) if found else _open_type(code, hint, holder)

    found: Type = code.at_site(make, ("result", holder, repr(hint)))
    return found


def _undeclared(type: Type) -> Type:
    """A result's annotation says what Python puts in its containers. The rule may put in more."""
    slots = type.item_slots() if isinstance(type, ObjectType) and type.python is not str else []
    for slot in slots:
        if slot.holder:
            slot.holder = ""
            _undeclared(slot.type)
    for inner in (*getattr(type, "items", ()), *getattr(type, "members", ())):
        _undeclared(inner)
    return type


def _open_type(code: Builder, hint: Any, holder: str) -> Type:
    """An array's annotation says little. It is taken as one row of floats, or of the type that it names."""
    if (typing.get_origin(hint) or hint) is np.ndarray:
        shape, item = typing.get_args(hint) or (Any, np.dtype[np.float64])
        sides = typing.get_args(shape)
        dimensions = len(sides) if sides and ... not in sides else 1
        return constant(code.inference, np.zeros((0,) * dimensions, typing.get_args(item)[0])).type
    if isinstance(hint, type) and hasattr(hint, "_fields") and len(hint.__annotations__) == len(hint._fields):
        items = [result_type(code, each, f"{holder}.{name}") for name, each in typing.get_type_hints(hint).items()]
        return record_type(hint, items, hint._fields)
    raise Refusal(f"{holder} needs a full annotation, such as float, list[int] or tuple[float, float]")


def call_marked(code: Builder, function: Any, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """A function that its author has marked as one for the interpreter."""
    holder, written = f"the result of {function.__name__}()", inspect.unwrap(function)
    if "return" not in written.__annotations__:
        raise Refusal(f"{function.__name__} runs in Python, so it has to say what it returns, as in `-> float`")
    if any(isinstance(each.type, IteratorType) for each in (*arguments, *keywords.values())):
        raise Refusal(f"{function.__name__} runs in Python, and cannot share a generator; give it list(...) of that")
    only_result = type("Result", (), {"__annotations__": {"return": written.__annotations__["return"]}})
    names = {cls.__name__: cls for cls in code.inference.classes if isinstance(cls, type)}
    try:
        hint = typing.get_type_hints(only_result, written.__globals__, names)["return"]
    except Exception as error:
        raise Refusal(f"cannot read {holder}: {error}") from None
    return call_python(code, function, result_type(code, hint, holder), arguments, keywords)
