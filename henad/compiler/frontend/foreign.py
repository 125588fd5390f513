"""Calls of numpy, `math` and `cmath`: those that the library has, and those that go over the bridge."""

import inspect
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from henad.compiler import ir
from henad.compiler.bridge import leaves, trials
from henad.compiler.bridge.callees import Member
from henad.compiler.errors import Refusal
from henad.compiler.frontend import control, functions, interpreter, memory
from henad.compiler.frontend.arguments import Spread
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.constants import constant
from henad.compiler.frontend.source import definition_of
from henad.compiler.frontend.values import UNKNOWN, Value, integer, is_tuple, items_of, known, tuple_of
from henad.compiler.library import package_of
from henad.compiler.marshal import ADDRESS
from henad.compiler.types import NONE, NumberType, StaticType, Type, UnionType, members_of, storage

Arguments = Sequence[Value]
Keywords = Mapping[str, Value]


def call_provided(code: Builder, function: Any, arguments: Arguments, keywords: Keywords) -> Value:
    """One of the library's functions that stands for numpy's, but may not take all of its options."""
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        if not any(isinstance(argument, Spread) for argument in arguments):
            original = function.stands_for
            is_method = isinstance(original, types.MethodDescriptorType)
            return call_bridged(code, Member(original.__name__) if is_method else original, arguments, keywords)

    def translate(values: Arguments) -> Value:
        return functions.call_definition(code, definition_of(function), None, *_regrouped(values, keywords))

    return _with_single_types(code, [*arguments, *keywords.values()], translate)


def _regrouped(values: Arguments, names: Keywords | Sequence[str]) -> tuple[Arguments, Keywords]:
    count = len(values) - len(names)
    return values[:count], dict(zip(names, values[count:], strict=True))


def _with_single_types(code: Builder, values: Arguments, translate: Callable[[Arguments], Value]) -> Value:
    """Translate a call once for each combination of its arguments' types, on which numpy's result depends."""
    for place, value in enumerate(values):
        if isinstance(value.type, UnionType):
            before, after = values[:place], values[place + 1 :]
            return control.split(code, value, lambda one: _with_single_types(code, [*before, one, *after], translate))  # noqa: B023
    return translate(values)


def call_bridged(code: Builder, callee: Any, arguments: Arguments, keywords: Keywords) -> Value:
    if any(isinstance(argument, Spread) for argument in arguments):
        raise Refusal(f"write the arguments of {callee.__name__}() one by one")
    given = [*arguments, *keywords.values()]
    return _with_single_types(code, given, lambda values: _bridged(code, callee, values, tuple(keywords)))


def _bridged(code: Builder, callee: Any, values: Arguments, names: tuple[str, ...]) -> Value:
    trial = trials.try_out(callee, names, lambda sample: [_example(code, value, sample) for value in values])
    example = constant(code.inference, trial.result)
    if not values:  # it tells of a setting, as `np.getbufsize` does
        code.inference.note_unseen_reads()
    is_constant = all(_is_fixed(value) for value in values)
    if isinstance(trial.result, np.dtype) or (is_constant and _is_fixed(example)):
        return example
    if isinstance(example.type, StaticType) and example.type is not NONE:
        raise Refusal(
            f"{callee.__name__}() gives a {example.type}, which compiled code cannot hold; "
            "use it inside a helper marked @henad.python"
        )
    result = code.at_site(lambda: example.type, ("result", callee, *(value.type for value in values)))
    for place in trial.changed:
        memory.require_writable(code, items_of(values[place])[0])

    def by_python() -> Value:
        return interpreter.call_python(code, callee, result, *_regrouped(values, names))

    mark = code.mark()
    try:
        if trial.changed or trial.gives_view:
            raise leaves.NoLeaf
        return control.first_of(code, [_by_leaf(code, callee, values, names, result), (lambda: ir.TRUE, by_python)])
    except leaves.NoLeaf:
        code.go_back(mark)
        return by_python()


def _is_fixed(value: Value) -> bool:
    """Whether it is a constant that is no container."""
    if is_tuple(value):
        return all(map(_is_fixed, items_of(value)))
    return known(value) is not UNKNOWN and (value.type.python in (str, bytes) or "ref" not in value.type.layout)


def _example(code: Builder, value: Value, sample: trials.Sample) -> Any:
    if _is_fixed(value):
        if _has_code(known(value)):
            code.inference.note_unseen_reads()
        return known(value)
    if is_tuple(value):
        return tuple(_example(code, item, sample) for item in items_of(value))
    return trials.example_of(value.type, sample, code.read)


def _has_code(value: Any) -> bool:
    """Which numpy might call."""
    if isinstance(value, tuple):
        return any(map(_has_code, value))
    return package_of(value) not in ("builtins", "numpy", "math")


def _as_numba_takes(code: Builder, value: Value) -> Value:
    if is_tuple(value) and any(item.type.python in (np.ndarray, list) for item in items_of(value)):
        return tuple_of(_as_numba_takes(code, item) for item in items_of(value))
    if value.type.python not in (np.ndarray, list, tuple, range) or _is_shape(value):
        return value
    rows = (each for slot in getattr(value.type, "item_slots", list)() for each in members_of(code.read(slot)))
    if not all(isinstance(each, NumberType) for each in rows):  # they may differ in length
        raise leaves.NoLeaf
    try:
        return code.call(np.ascontiguousarray, value)
    except Refusal:
        raise leaves.NoLeaf from None


def _is_shape(value: Value) -> bool:
    return is_tuple(value) and all(item.type.python is int for item in items_of(value))


def _by_leaf(code: Builder, callee: Any, values: Arguments, names: tuple[str, ...], result: Type) -> control.Case:
    given = [(_is_fixed(value) and leaves.literal(known(value))) or _as_numba_takes(code, value) for value in values]
    leaf = leaves.leaf_for(callee, [each if isinstance(each, str) else each.type for each in given], names, result)
    passed = tuple_of(each for each in given if isinstance(each, Value))
    rooms = [code.op("scratch", "ptr", detail=storage(type.layout).size) for type in (passed.type, result)]
    memory.store(code, passed, rooms[0], ir.word(0), "")
    addresses = (integer(code.op("address", "i64", room)) for room in rooms)
    succeeded = code.call(leaves.run, integer(ir.Data("i64", ir.Constant(leaf, ADDRESS), 0)), *addresses)
    return lambda: succeeded.operand, lambda: memory.load(code, result, rooms[1], ir.word(0), "")
