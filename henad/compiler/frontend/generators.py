"""Loops over any iterable. A generator's body is expanded around the loop's, so that it needs no state.

A generator that is kept, or that is advanced one item at a time, becomes a function that can be resumed.
"""

import ast
import enum
import functools
import types
from collections.abc import Callable
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import AlreadyRefused, Mismatch
from henad.compiler.frontend import control, functions, memory
from henad.compiler.frontend.attributes import special_method
from henad.compiler.frontend.builder import Builder, Frame, Key, Target
from henad.compiler.frontend.constants import constant
from henad.compiler.frontend.functions import Generator
from henad.compiler.frontend.inference import Specialisation
from henad.compiler.frontend.scopes import OUTER_ITERABLE
from henad.compiler.frontend.source import definition_of
from henad.compiler.frontend.values import (
    NONE_VALUE,
    Value,
    fields_of,
    integer,
    is_tuple,
    items_of,
    known,
    record,
    static,
    tuple_of,
)
from henad.compiler.library import builtins
from henad.compiler.library.primitives import Exhausted
from henad.compiler.library.tuples import any_length
from henad.compiler.types import NEVER, Type, static_type
from henad.compiler.unify import join

MOST_UNROLLED = 12
_STOPPED = ir.Limit("StopIteration was raised inside a generator; give next() a default, or write `return`")


class IteratorType(Type):
    """The frame of a generator that can be resumed."""

    layout, python = ("ref",), types.GeneratorType

    def __init__(self, function: Specialisation) -> None:
        self.function = function
        self.origins: set[Any] = set()  # which generators were given such a frame, and where


_iterator_type = functools.cache(IteratorType)


def iterate(code: Builder, iterable: Value, consume: Callable[[Value], None], carried: list[Key]) -> None:
    def of_one(one: Value) -> Value:
        _iterate(code, one, consume, carried)
        return NONE_VALUE

    control.split(code, iterable, of_one)


def _iterate(code: Builder, iterable: Value, consume: Callable[[Value], None], carried: list[Key]) -> None:
    type = iterable.type
    if isinstance(getattr(type, "cls", None), Generator):
        if not _calls_itself(code, type.cls):
            frame = functions.new_frame(code, type.cls.definition)
            frame.on_yield, frame.carried = consume, carried
            is_lazy = not isinstance(frame.definition.scope.node, ast.ListComp | ast.SetComp | ast.DictComp)
            if is_lazy and code.read(code.inference.raises_stop) is not NEVER:
                frame.on_failure = _WayOut(code, frame.on_failure)
            functions.expand(code, frame, fields_of(iterable))
            return
        iterable = resumable(code, iterable)
    if isinstance(iterable.type, IteratorType):
        return _iterate(code, code.call(builtins.remaining, iterable), consume, carried)
    if isinstance(known(iterable), enum.EnumMeta):
        iterable = constant(code.inference, tuple(known(iterable)))
    if is_tuple(iterable):
        items = items_of(iterable)
        if len(items) <= MOST_UNROLLED or any(item.type is not items[0].type and not item.parts for item in items):
            return _unroll(code, items, consume)
        iterable = code.call(any_length, iterable)
    method = special_method(iterable, "__iter__")
    if not method:
        raise Mismatch(_why_no_loop(code, iterable.type))
    iterator = code.call(method, iterable)
    if iterator.type is iterable.type:
        iterator = code.call(builtins.by_next_method, iterator)
    return iterate(code, iterator, consume, carried)


class _WayOut(Target):
    """For an exception that leaves a generator. Python lets no `StopIteration` out."""

    def __init__(self, code: Builder, outer: Target | None) -> None:
        self._code, self._outer = code, outer

    def arrive(self, value: Any = None) -> None:
        code = self._code
        is_stop = code.op("error_is", "bool", value.operand, detail=StopIteration)
        instead = code.op("status", "i64", detail=(ir.ErrorSite(RuntimeError, (_STOPPED,)), code.frame.place))
        status = code.op("select", "i64", is_stop, instead, value.operand)
        self._outer.arrive(integer(status)) if self._outer else code.exit("fail", status)


def _why_no_loop(code: Builder, type: Type) -> str:
    if hasattr(type.python, "__next__"):
        return "an iterator from outside the rule would be shared by all runs; keep a count or a list in a field"
    if type.python in (types.MethodType, types.FunctionType):
        return f"cannot loop over {type}; add () to call it"
    if not code.frame.is_authors:
        return f"this needs several items, such as a list or a range, not {type}"
    return f"cannot loop over {type}" + "; write range(...) to count" * (type.python is int)


def _unroll(code: Builder, items: list[Value], consume: Callable[[Value], None]) -> None:
    for item in items:
        consume(item)
        if code.body is None:
            raise functions.Unreachable


def _calls_itself(code: Builder, generator: Generator) -> bool:
    """It may do so through other functions, as in `sum(walk(child))`. A new frame on the heap starts afresh."""
    if generator.definition.scope.is_comprehension:
        return _is_expanding(code.frame, generator)
    for function in reversed(code.inference.active):
        if _is_expanding(function.builder.frame, generator):
            return True
        if function.resume:
            break
    return False


def _is_expanding(frame: Frame | None, generator: Generator) -> bool:
    while frame and not (frame.definition is generator.definition and frame.is_authors):
        frame = frame.caller
    return frame is not None


def resumable(code: Builder, iterable: Value) -> Value:
    if isinstance(iterable.type, IteratorType):
        return iterable
    origin = (getattr(iterable.type, "cls", None), code.frame.node)
    if any(origin in each.origins for each in _iterators_in(iterable.type)):
        function, iterable = _link_of_chain(code, origin, iterable)
    else:
        function, values = functions.specialise(code, definition_of(builtins.each), {"items": iterable}, resumable=True)
        iterable = values["items"]
    _iterator_type(function).origins.add(origin)
    return Value(_iterator_type(function), functions.emit_call(code, function.function, iterable.parts, ("ref",)))


def _iterators_in(type: Type) -> list[IteratorType]:
    types = [type]
    for each in types:  # which grows
        inner = each.function.parameters.values() if isinstance(each, IteratorType) else getattr(each, "items", ())
        types += (part for part in (*inner, *getattr(each, "members", ())) if part not in types)
    return [each for each in types if isinstance(each, IteratorType)]


def _link_of_chain(code: Builder, origin: Any, iterable: Value) -> tuple[Specialisation, Value]:
    """In `kept = (x for x in kept if ...)` in a loop, one function serves all the links, however many there are."""
    key: dict[str, Type] = {"items": static_type(origin)}
    function = functions.specialisation(code.inference, definition_of(builtins.each), key, code.mode, resumable=True)
    before = function.parameters["items"]
    taken = iterable.type if before is key["items"] else join(before, iterable.type)
    if taken is not before:
        function.parameters = {"items": taken}
        function.invalidate()
    functions.use(code, function)
    return function, code.convert(iterable, function.parameters["items"])


def advance(code: Builder, iterator: Value) -> Value:
    def of_one(one: Value) -> Value:
        function = one.type.function
        functions.use(code, function)
        item = code.read(function.result)
        if item is NEVER and any(each.refusals for each in function.reached()):
            raise AlreadyRefused
        memory.require_made_here(code, one, "an iterator that a field keeps cannot be advanced")
        layout: tuple[ir.Scalar, ...] = ("bool", *item.layout)
        has_item, *parts = functions.emit_call(code, function.resume, one.parts, layout)
        cases = [(lambda: has_item, lambda: Value(item, parts))] * (item is not NEVER)
        return control.first_of(code, [*cases, (lambda: ir.TRUE, lambda: static(Exhausted))])

    return control.split(code, iterator, of_one)


def with_state(code: Builder, value: Value) -> Value:
    def of_one(one: Value) -> Value:
        if not one.type.has_generator:
            return one
        if isinstance(one.type.cls, Generator):
            return resumable(code, watched(code, one))
        return record(one.type.cls, [with_state(code, item) for item in items_of(one)], one.type.names)

    return control.split(code, value, of_one) if value.type.has_generator else value


def watched(code: Builder, value: Value) -> Value:
    """For a generator that is used later. Python begins to watch a dict for changes when its generator is made."""
    if not isinstance(getattr(value.type, "cls", None), Generator) or not (found := _tables_in(code, value)):
        return value
    tables = tuple_of(found)
    return code.call(builtins.unless_changed, value, tables, code.call(builtins.changes_of, tables))


def _tables_in(code: Builder, value: Value) -> list[Value]:
    cls = getattr(value.type, "cls", None)
    if "_changes" in getattr(value.type, "fields", ()):
        return [] if code.inference.is_authors(cls) else [value]
    inner = fields_of(value) if getattr(value.type, "names", ()) else {}
    if isinstance(cls, Generator) and code.inference.is_authors(cls.definition.function):
        parts = [each for name, each in inner.items() if name == OUTER_ITERABLE or each.type.has_generator]
    elif isinstance(cls, Generator) or is_tuple(value):
        parts = items_of(value)
    else:
        parts = [inner["_table"]] if "_table" in inner else []
    return [table for part in parts for table in _tables_in(code, part)]
