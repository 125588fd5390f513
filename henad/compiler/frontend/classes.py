"""Calls of classes: tuples with names, dataclasses, plain objects, enums and exceptions."""

import ast
import dataclasses
import enum
import functools
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from henad.compiler.errors import Refusal
from henad.compiler.frontend import memory
from henad.compiler.frontend.arguments import Signature, Spread, bind
from henad.compiler.frontend.attributes import lookup, special_method
from henad.compiler.frontend.builder import Builder
from henad.compiler.frontend.constants import constant, is_instance_on_heap, object_type
from henad.compiler.frontend.source import Definition, definition_of
from henad.compiler.frontend.values import UNBOUND, Value, record, static, tuple_of
from henad.compiler.library import enums, instances
from henad.compiler.marks import treatment_of
from henad.compiler.types import RowType

Arguments = Sequence[Value]
Keywords = Mapping[str, Value]


def construct(code: Builder, cls: Any, arguments: Arguments, keywords: Keywords) -> Value | None:
    """None if the class is none of those."""
    if issubclass(cls, BaseException) and not is_instance_on_heap(code.inference, cls):
        if keywords or any(isinstance(each, Spread) for each in arguments):
            raise Refusal(f"write the arguments of {cls.__name__}() one by one, without their names")
        return record(instances.Error, (static(cls), tuple_of(arguments)), ("cls", "args"))
    if issubclass(cls, enum.Enum):
        given = bind(code, Signature(cls.__name__, ["value"], lambda name: None), arguments, keywords)
        return code.call(enums.member_with_value, static(cls), given["value"])
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        _refuse_methods(cls, ("__getitem__", "__iter__", "__len__"))
        return _record(code, cls, cls._fields, cls._field_defaults, arguments, keywords)
    if treatment_of(cls) == "by value":
        return _record(code, cls, _annotated(cls), vars(cls), arguments, keywords)
    if isinstance(code.inference.classes.get(cls), RowType):
        try:
            cls()
        except Exception as error:  # the class says how its rows are made
            raise Refusal(str(error)) from None
    if is_instance_on_heap(code.inference, cls):
        _refuse_methods(cls, ("__setattr__", "__getattribute__", "__del__"))
        return _instance(code, cls, arguments, keywords)
    if cls.__module__.startswith("henad.compiler.library"):
        made = memory.new_object(code, code.at_site(lambda: object_type(code.inference, cls), cls))
        if hasattr(cls, "_begin_"):
            code.call(cls._begin_, made)
        return made
    return None


def _refuse_methods(cls: type, names: Sequence[str]) -> None:
    """Those that Python would call at a step which compiled code takes by itself."""
    for name in ("__new__", *names):
        method = lookup(cls.__mro__, name)
        method = getattr(method, "__func__", method)
        if inspect.isfunction(method) and method.__code__.co_filename != "<string>":
            raise Refusal(f"compiled code would not call {cls.__name__}.{name}; write a method with a plain name")


@functools.cache
def _annotated(cls: type) -> list[str]:
    return [name for base in reversed(cls.__mro__) for name in inspect.get_annotations(base) if not name.endswith("_")]


def _record(
    code: Builder,
    cls: type,
    names: Sequence[str],
    defaults: Mapping[str, Any],
    arguments: Arguments,
    keywords: Keywords,
) -> Value:
    def default(name: str) -> Value | None:
        return constant(code.inference, defaults[name]) if name in defaults else None

    return record(cls, list(bind(code, Signature(cls.__name__, names, default), arguments, keywords).values()), names)


def _instance(code: Builder, cls: type, arguments: Arguments, keywords: Keywords) -> Value:
    type = object_type(code.inference, cls)
    initialiser = special_method(Value(type), "__init__")
    is_inherited = initialiser in (instances.Instance.__init__, instances.ErrorInstance.__init__)
    is_generated = dataclasses.is_dataclass(cls) and is_inherited
    fields = _dataclass_fields(code, cls, arguments, keywords) if is_generated else {}
    if issubclass(cls, BaseException):
        fields["args"] = code.call(instances.as_tuple, *arguments)
    for name in type.fields.keys() - fields.keys() - _assigned_at_once(definition_of(initialiser)):
        fields[name] = constant(code.inference, getattr(cls, name)) if hasattr(cls, name) else UNBOUND
    fields = {name: memory.admitted(code, slot, fields[name]) for name, slot in type.fields.items() if name in fields}
    made = memory.new_object(code, type)
    for name, value in fields.items():
        memory.store_field(code, made, name, value)
    if not is_generated:
        code.call(initialiser, made, *arguments, keywords=keywords)
    elif finish := special_method(made, "__post_init__"):
        code.call(finish, made)
    return made


def _dataclass_fields(code: Builder, cls: Any, arguments: Arguments, keywords: Keywords) -> dict[str, Value]:
    declared = {each.name: each for each in dataclasses.fields(cls)}

    def default(name: str) -> Value | None:
        field, node = declared[name], code.frame.node
        if field.default_factory is dataclasses.MISSING:
            return None if field.default is dataclasses.MISSING else constant(code.inference, field.default)
        code.frame.node = (node, name)  # each field's container has a type of its own
        made = code.call(field.default_factory)
        code.frame.node = node
        return made

    positional, by_name = (
        [name for name, each in declared.items() if each.init and each.kw_only is only] for only in (False, True)
    )
    fields = bind(code, Signature(cls.__name__, positional, default, by_name), arguments, keywords)
    return fields | {name: value for name, each in declared.items() if not each.init and (value := default(name))}


@functools.cache
def _assigned_at_once(initialiser: Definition) -> set[str]:
    """The attributes that `__init__` assigns before anything else can see the object. The others may be missing."""
    scope, assigned = initialiser.scope, set[str]()
    for statement in scope.body:
        attributes = [node for node in ast.walk(statement) if isinstance(node, ast.Attribute)]
        own = [node for node in attributes if getattr(node.value, "id", None) == scope.parameters[0]]
        mentions = [node for node in ast.walk(statement) if getattr(node, "id", None) in (scope.parameters[0], "super")]
        is_simple = isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr) and len(mentions) == len(own)
        if not is_simple or any(isinstance(node.ctx, ast.Load) and node.attr not in assigned for node in own):
            break
        assigned.update(node.attr for node in own if getattr(statement, "value", None))
    return assigned
