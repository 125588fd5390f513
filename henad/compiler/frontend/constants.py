"""Python's objects as values. Numbers and tuples become literals, containers become data, and the rest stay static."""

import ast
import dataclasses
import enum
import inspect
import types
from typing import Any

import numpy as np

from henad.compiler import ir
from henad.compiler.errors import Refusal
from henad.compiler.frontend.inference import Inference
from henad.compiler.frontend.source import definition_of
from henad.compiler.frontend.values import Value, record, static
from henad.compiler.library import implementation
from henad.compiler.marks import treatment_of
from henad.compiler.types import (
    INT,
    NUMBERS,
    WIDE,
    BufferType,
    NumberType,
    ObjectType,
    Slot,
    Type,
    enum_type,
)
from henad.compiler.unify import library_type, widen

LONGEST_FIXED_TUPLE = 32
_STATIC = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType, types.NoneType)


def number(value: Any, type: NumberType | None = None) -> Value:
    type = type or NUMBERS[value.__class__]
    if type is INT and not INT.lowest <= value <= INT.highest:
        if not WIDE.lowest <= value <= WIDE.highest:
            raise Refusal("this whole number is too large for compiled code; write it as a float")
        type = WIDE
    return Value(type, (ir.Literal(type.scalar, {"b": bool, "f": float}.get(type.kind, int)(value)),))


def constant(inference: Inference, value: Any) -> Value:
    cls: Any = type(value)
    if cls in NUMBERS:
        return number(value)
    if isinstance(value, _STATIC):
        return static(value)
    if isinstance(value, enum.Enum):
        return Value(enum_type(cls), (ir.word(enum_type(cls).code(value)),))
    if isinstance(value, tuple) and (
        cls is not tuple or len(value) <= LONGEST_FIXED_TUPLE or _is_code(inference, value[0])
    ):
        return record(cls, [constant(inference, item) for item in value], getattr(cls, "_fields", ()))
    if isinstance(value, np.generic | int | float) and np.dtype(cls).type in NUMBERS:
        return number(value, NUMBERS[np.dtype(cls).type])
    library = implementation(cls)
    if treatment_of(library) == "by value" and not hasattr(library, "_is_data_"):
        fields = library._fields_(value)
        return record(library, [constant(inference, item) for item in fields.values()], list(fields))
    if library or is_instance_on_heap(inference, cls):
        found = data(inference, value)
        return Value(found.type, [ir.Data(scalar, found, part) for part, scalar in enumerate(found.type.layout)])
    return static(value)


def _is_code(inference: Inference, item: Any) -> bool:
    """An object that exists only while compiling. A loop over such is unrolled, however many there are."""
    return not isinstance(item, _STATIC) and not constant(inference, item).parts


def data(inference: Inference, value: Any) -> ir.Constant:
    key = value if type(value) is str else id(value)
    if key not in inference.constants:
        library = implementation(type(value))
        if treatment_of(library) == "by value":
            library = library._class_for_(value) if hasattr(library, "_class_for_") else library
            try:
                fields = library._fields_(value)
            except TypeError as error:
                raise Refusal(str(error)) from None
            items = [Value(_part_type(inference, item)) for item in fields.values()]
            inference.constants[key] = ir.Constant(value, record(library, items, list(fields)).type)
        else:
            found = text_type(inference) if type(value) is str else object_type(inference, library or type(value))
            inference.constants[key] = ir.Constant(value, found)
            if type(value) is not str:
                _learn_fields(inference, found, value)
    return inference.constants[key]


def _part_type(inference: Inference, item: Any) -> Type:
    """Of a field of an array's description."""
    if isinstance(item, np.ndarray):
        return number_buffer(inference, item.dtype.type)
    if hasattr(item, "_item_class_"):
        return number_buffer(inference, item._item_class_)
    return constant(inference, item).type


def _learn_fields(inference: Inference, type: ObjectType, value: Any) -> None:
    fields = (
        type.cls._fields_(value)
        if hasattr(type.cls, "_fields_")
        else {name: getattr(value, name) for name in type.fields}
    )
    for name, item in fields.items():
        held = type.fields[name].read()
        if isinstance(held, BufferType):
            samples = {each.__class__: each for each in item if each.__class__ in NUMBERS}
            for each in (*samples.values(), *(each for each in item if each.__class__ not in NUMBERS)):
                widen(held.item, constant(inference, each).type)
            if int in samples and any(each.__class__ is int and each.bit_length() > 63 for each in item):
                widen(held.item, WIDE)
        else:
            widen(type.fields[name], constant(inference, item).type)


def number_buffer(inference: Inference, cls: type) -> BufferType:
    """All arrays of one type of number share it."""
    item = NUMBERS.get(cls) or constant(inference, cls()).type
    key: Any = (BufferType, item)
    found: BufferType = inference.classes.setdefault(key, BufferType(Slot(item, "this array")))
    return found


def text_type(inference: Inference) -> ObjectType:
    if str not in inference.classes:
        inference.classes[str] = library_type(implementation(str))
    found: ObjectType = inference.classes[str]
    return found


def is_instance_on_heap(inference: Inference, cls: type) -> bool:
    """Whether this is a plain class of an author's, such as a dataclass."""
    if issubclass(cls, BaseException):
        return inference.is_authors(cls) and bool(_attributes(cls))
    plain = all(
        base is object or inference.is_authors(base) or base.__module__ in ("abc", "typing") for base in cls.__mro__
    )
    return plain and inference.is_authors(cls) and not hasattr(cls, "_is_static_")


def object_type(inference: Inference, cls: type) -> ObjectType:
    """All instances of an author's class have one type. Each container has its own."""
    if not is_instance_on_heap(inference, cls):
        return text_type(inference) if getattr(cls, "_python_", None) is str else library_type(cls)
    if cls not in inference.classes:
        names = _attributes(cls) + ["args"] * issubclass(cls, BaseException)
        inference.classes[cls] = ObjectType(cls, {name: Slot() for name in names})
    found: ObjectType = inference.classes[cls]
    return found


def _attributes(cls: type) -> list[str]:
    """A dataclass's fields, and whatever the methods assign to `self`."""
    names = [each.name for each in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    for base in reversed(cls.__mro__):
        for method in vars(base).values():
            if (
                inspect.isfunction(method)
                and method.__name__ != "__annotate__"  # from Python 3.14, a class's annotations
                and not method.__code__.co_filename.startswith("<string")
                and method.__module__ == base.__module__
                and not hasattr(method, "__wrapped__")
            ):
                scope = definition_of(method).scope
                for node in ast.walk(scope.node):
                    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                        names += [node.attr] * ([getattr(node.value, "id", None)] == scope.parameters[:1])
    return [name for name in dict.fromkeys(names) if not isinstance(inspect.getattr_static(cls, name, None), property)]
