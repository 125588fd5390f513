"""Tests of a value's type, and the narrower type that it has where one holds."""

import inspect
import types
import typing
from collections.abc import Callable, Iterator
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import Mismatch, Refusal
from henad.compiler.frontend import control
from henad.compiler.frontend.attributes import ITERATORS_CLASS, narrowed_row
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.convert import is_among
from henad.compiler.frontend.values import Value, boolean, known, member, tag_literal
from henad.compiler.library.instances import Caught, Error
from henad.compiler.types import RowType, StaticType, Type, UnionType, members_of, row_type, union_type

# Gives the part of a type that is no union which passes a test: the type itself, fewer classes of a row, or None.
Filter = Callable[[Type], Type | None]
_HAVE_ITERATORS = ("builtins", "itertools", "collections.abc")


def classes_in(value: Value) -> Any:
    """The second argument of `isinstance`."""
    classes = known(value)
    options = classes if isinstance(classes, tuple) else (classes,)
    if not all(isinstance(each, type | types.UnionType) or typing.get_origin(each) is typing.Union for each in options):
        raise Mismatch(f"isinstance needs a class or a tuple of them, not {value.type}")
    return classes


def _each_class(classes: Any) -> list[type]:
    options = classes if isinstance(classes, tuple) else typing.get_args(classes)
    return [classes] if isinstance(classes, type) else [cls for each in options for cls in _each_class(each)]


def refuse_exception(type: Type) -> None:
    if getattr(type, "cls", None) in (Caught, Error):
        raise Refusal("compiled code cannot ask for an exception's class; write an `except` for each class")


def refuse_iterators(type: Type, classes: Any) -> None:
    """`zip`, `map` and their like are all generators here."""
    if any(each.python is types.GeneratorType for each in members_of(type)):
        for cls in _each_class(classes):
            if cls is not Iterator and issubclass(cls, Iterator) and cls.__module__ in _HAVE_ITERATORS:
                raise Refusal(ITERATORS_CLASS)


def instances_of(classes: Any, wanted: bool = True) -> Filter:
    is_about_errors = any(issubclass(each, BaseException) for each in _each_class(classes))

    def passing(type: Any) -> Type | None:
        if isinstance(type, RowType):
            mask = sum(1 << number for number, cls in type.classes.items() if issubclass(cls, classes) == wanted)
            return row_type(type.table, mask) if mask else None
        if isinstance(type, StaticType):
            return type if isinstance(type.value, classes) == wanted else None
        if is_about_errors:
            refuse_exception(type)
        own = (each for each in (type.python, getattr(type, "cls", None)) if inspect.isclass(each))
        return type if any(issubclass(each, classes) for each in own) == wanted else None

    return passing


def passes(code: Builder, value: Value, test: Filter) -> ir.Operand:
    if isinstance(value.type, UnionType):
        answers = [test(each) for each in value.type.members]
        if not any(answers) or answers == list(value.type.members):
            return ir.Literal("bool", any(answers))
        return control.split(code, value, lambda one: boolean(passes(code, one, test))).operand
    passing: Any = test(value.type)
    return is_among(code, value, passing.mask) if isinstance(passing, RowType) else ir.Literal("bool", bool(passing))


def narrowed(code: Builder, value: Value, test: Filter) -> Value:
    """The value, given that it passes."""
    union = value.type
    indices = range(len(union.members)) if isinstance(union, UnionType) else ()
    options = {index: member(value, index) for index in indices} or {0: value}
    kept = {index: _within(option, passing) for index, option in options.items() if (passing := test(option.type))}
    if not kept or all(kept.get(index) is option for index, option in options.items()):
        return value
    if len(kept) == 1:
        return next(iter(kept.values()))
    smaller: Any = union_type([each.type for each in kept.values()])
    tag: ir.Operand = tag_literal(smaller, 0)
    for new, old in list(enumerate(kept))[1:]:
        tag = code.op("select", smaller.tag, control.has_tag(code, value, old), tag_literal(smaller, new), tag)
    return Value(smaller, [tag, *(part for each in kept.values() for part in each.parts)], value.origin or value)


def _within(value: Value, passing: Any) -> Value:
    return value if passing is value.type else narrowed_row(value, passing.mask)
