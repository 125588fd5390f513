"""Reads and assigns a function's variables."""

from henad.compiler.errors import AlreadyRefused, Mismatch, WrongInPython
from henad.compiler.frontend import control, generators, memory, narrowing
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.constants import constant
from henad.compiler.frontend.values import REFUSED, UNBOUND, Value
from henad.compiler.library.instances import Box
from henad.compiler.types import UnionType


def _is_box(value: Value | None) -> bool:
    return value is not None and getattr(value.type, "cls", None) is Box


def read_variable(code: Builder, name: str) -> Value:
    key, definition = (code.frame.path, name), code.frame.definition
    value = code.variables.get(key)
    if value is None:
        if name not in definition.scope.locals:
            if name not in definition.function.__code__.co_freevars:
                code.inference.note_read(definition.function.__globals__, name)
            return constant(code.inference, definition.outer_value(name))
        value = UNBOUND
    if value.type is REFUSED.type:
        raise AlreadyRefused
    problem = f"'{name}' is read before it is assigned"
    if _is_box(value):
        return assigned(code, memory.load_field(code, value, "content"), UnboundLocalError, problem)
    if value.type is UNBOUND.type or isinstance(value.type, UnionType):
        value = code.variables[key] = assigned(code, value, UnboundLocalError, problem)
    return value


def assigned(code: Builder, value: Value, error: type[Exception], message: str) -> Value:
    if value.type is UNBOUND.type:
        raise Mismatch(message, error)
    if UNBOUND.type not in getattr(value.type, "members", ()):
        return value
    control.fail_if(code, control.has_tag(code, value, value.type.members.index(UNBOUND.type)), error, message)
    return narrowing.narrowed(code, value, lambda type: None if type is UNBOUND.type else type)


def assign_variable(code: Builder, name: str, value: Value) -> None:
    frame = code.frame
    box = code.variables.get((frame.path, name))
    if box and _is_box(box):
        if name not in frame.definition.scope.locals:
            memory.require_made_here(code, box, f"'{name}' cannot be assigned")
        return memory.store_field(code, box, "content", value)
    if name in frame.definition.scope.nonlocals:
        raise WrongInPython(
            f"'{name}' belongs to a function that ran before the rule, so all runs would share it; use a field"
        )
    if frame.is_authors and value.type.has_generator:
        value = generators.watched(code, value) if frame.definition.scope.is_read_once(name) else code.with_state(value)
    code.variables[frame.path, name] = Value(value.type, value.parts) if value.origin else value
    return None
