"""Remembers the library's expansions that leave no code, such as `int` of an int, and `range` of one.

They would be a third of all that a model's translation evaluates.
"""

from collections.abc import Callable, Mapping
from typing import Any

from henad.compiler import ir
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.source import Definition
from henad.compiler.frontend.values import Value, known
from henad.compiler.library import package_of
from henad.compiler.library.builtins import NotGiven
from henad.compiler.types import NumberType, StaticType


def remembered(
    code: Builder, definition: Definition, values: Mapping[str, Value], expand: Callable[[], Value]
) -> Value:
    """The value that `expand` gives."""
    is_librarys = definition.function.__module__.startswith("henad.compiler.library.")
    if not is_librarys or not all(map(_is_plain, values.values())):
        return expand()
    parts = [part for value in values.values() for part in value.parts]
    # The text of a literal tells -0.0 from 0.0.
    shapes = (repr(part) if type(part) is ir.Literal else _shape(part, parts) for part in parts)
    key = (definition, code.mode, code.calls_for_author(code.frame), *(each.type for each in values.values()), *shapes)
    if found := code.inference.shortcuts.get(key):
        return Value(found.type, [parts[part] if type(part) is int else part for part in found.parts])
    body, start = code.body, len(code.body)
    result = expand()
    leaves_no_code = all(type(statement) is ir.Block for statement in ir.walk(body[start:]))
    if leaves_no_code and not {"ref", "ptr"} & set(result.type.layout):
        code.inference.shortcuts[key] = Value(result.type, [_shape(part, parts) for part in result.parts])
    return result


def _shape(part: ir.Operand, parts: list[ir.Operand]) -> Any:
    return parts.index(part) if type(part) is ir.Temp else part


def _is_plain(value: Value) -> bool:
    """Whether nothing can be learnt of it later, as of a container's items."""
    if isinstance(value.type, StaticType):
        held = value.type.value
        is_class = isinstance(held, type) and (held is NotGiven or package_of(held) in ("builtins", "numpy"))
        return held is None or is_class
    return isinstance(value.type, NumberType) or isinstance(known(value), str)
