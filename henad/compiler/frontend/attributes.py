"""Reads and assigns attributes by Python's own rules: fields first, then the class and its descriptors."""

import difflib
import enum
import functools
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any

from henad.compiler import ir
from henad.compiler.bridge.callees import member_of
from henad.compiler.errors import Mismatch, Refusal
from henad.compiler.frontend import control, memory
from henad.compiler.frontend.builder import Builder, Unreachable
from henad.compiler.frontend.constants import constant
from henad.compiler.frontend.convert import is_among
from henad.compiler.frontend.values import (
    NONE_VALUE,
    UNBOUND,
    UNKNOWN,
    Value,
    fields_of,
    integer,
    known,
    record,
    static,
)
from henad.compiler.library import enums, instances, package_of
from henad.compiler.library.numbers import Number
from henad.compiler.library.primitives import Buffer
from henad.compiler.library.tuples import FixedTuple, NamedTupleMethods
from henad.compiler.state import Column
from henad.compiler.types import (
    NONE,
    BufferType,
    EnumType,
    NumberType,
    ObjectType,
    RecordType,
    RowType,
    StaticType,
    Type,
    UnionType,
    members_of,
    row_type,
)
from henad.errors import unknown

ITERATORS_CLASS = "compiled code cannot tell the classes of iterators apart; test with isinstance(..., Iterator)"
MISSING: Any = object()
_PLAIN_SPECIALS = ("__name__", "__class__", "__init__", "__members__")
_IMMUTABLE_TYPE = 1 << 8  # of a class's flags


class BoundMethod:
    """The class of the record (function, receiver)."""

    _name_, _python_ = "a method", types.MethodType


class Super:
    """The class of the record (class, receiver)."""

    _name_ = "super()"


def classes_of(type: Type) -> tuple[Any, ...]:
    """Where a value's members are looked for. An author's class comes before the library's methods for its kind."""
    if isinstance(type, RowType):
        return next(iter(type.classes.values())).__mro__
    if isinstance(type, NumberType):
        return (Number,)
    if isinstance(type, BufferType):
        return (Buffer,)
    if isinstance(type, EnumType):
        own = (base for base in type.python.__mro__ if base.__module__ not in ("enum", "builtins"))
        mixins = {enum.Flag: enums.FlagMember, str: enums.TextMember, enum.Enum: enums.Member, int: Number}
        return *own, *(mixin for base, mixin in mixins.items() if issubclass(type.python, base))
    if isinstance(type, StaticType):
        return () if type is NONE else type.python.__mro__
    cls: Any = getattr(type, "cls", None)
    if isinstance(type, RecordType) and type.is_tuple:
        return *cls.__mro__[:-2], *[NamedTupleMethods] * bool(type.names), *FixedTuple.__mro__
    if isinstance(type, ObjectType) and not hasattr(cls, "_python_"):
        return (
            *(base for base in cls.__mro__ if base.__module__ != "builtins"),
            *[instances.Dataclass] * hasattr(cls, "__dataclass_fields__"),
            instances.ErrorInstance if issubclass(cls, BaseException) else instances.Instance,
        )
    return getattr(cls, "__mro__", ())


def lookup(classes: tuple[type, ...], name: str) -> Any:
    for cls in classes:
        member = vars(cls).get(name, MISSING)
        if member is not MISSING and cls is not object and not _is_generated(member):
            return member
    return MISSING


def _is_generated(member: Any) -> bool:
    """By `dataclass` or `NamedTuple`. It has no text to compile, so the library has its like."""
    return isinstance(member, types.FunctionType) and (
        member.__code__.co_filename == "<string>"
        or member.__globals__.get("__name__") in ("collections", "dataclasses", "enum", "reprlib")
    )


def special_method(value: Value, name: str) -> Any:
    """The Python function for an operator, or None."""
    member = lookup(classes_of(value.type), name)
    return member if isinstance(member, types.FunctionType) else None


def by_class(code: Builder, value: Value, name: str, translate: Callable[[Value], Value]) -> Value:
    """Translate once for each type of the value, and for each group of its classes that have `name` in common."""

    def by_member(one: Value) -> Value:
        if not isinstance(one.type, RowType) or len(one.type.classes) == 1:
            return translate(one)
        masks: dict[int, int] = {}
        for number, cls in one.type.classes.items():
            key = id(lookup(cls.__mro__, name))
            masks[key] = masks.get(key, 0) | 1 << number

        def case(mask: int) -> control.Case:
            return lambda: is_among(code, one, mask), lambda: translate(narrowed_row(one, mask))

        return translate(one) if len(masks) == 1 else control.first_of(code, [case(mask) for mask in masks.values()])

    return control.split(code, value, by_member)


def narrowed_row(row: Value, mask: int) -> Value:
    return Value(row_type(row.type.table, row.type.mask & mask), row.parts, row.origin or row)


def attribute(code: Builder, value: Value, name: str) -> Value:
    return by_class(code, value, name, lambda one: attribute_of_one(code, one, name))


def attribute_of_one(code: Builder, value: Value, name: str) -> Value:
    type = value.type
    if isinstance(type, RecordType):
        if type.cls is Super:
            return _inherited(code, value, name)
        if name in type.names:
            return fields_of(value)[name]
        if type.cls is instances.Caught and not name.startswith("_"):
            return _of_caught(code, value, name)
    elif isinstance(type, ObjectType) and name in type.fields:
        return _field(code, value, name)
    elif isinstance(type, RowType) and name == "_row_":
        return integer(value.operand)
    elif isinstance(type, StaticType) and (found := _static_attribute(code, type.value, name)):
        return found
    if name == "__class__":
        return class_of(code, value)
    member = lookup(classes_of(type), name)
    if member is MISSING:
        if not special_method(value, "__getattr__") and (numpys := member_of(type.python, name)):
            return _bound_method(numpys, value) if numpys.is_method else code.call(numpys, value)
        if fallback := special_method(value, "__getattr__"):
            return code.call(fallback, value, constant(code.inference, name))
        raise missing(value, name)
    return _bound(code, member, value)


def _of_caught(code: Builder, caught: Value, name: str) -> Value:
    """Any of the program's exceptions that have this attribute may be the one."""
    raised = members_of(code.read(code.inference.raised_objects))
    holders = [each for each in raised if has_attribute(Value(each), name)]
    problem = f"compiled code can read '{name}' only of an exception whose __init__ sets attributes"
    if not holders:
        raise Refusal(f"{problem}; str(error) gives its message")

    def case(type: Type) -> control.Case:
        error = Value(type, fields_of(caught)["_arguments"].parts)
        return (
            lambda: code.op("error_is", "bool", caught.operand, detail=type.python),
            lambda: attribute_of_one(code, error, name),
        )

    def another() -> Value:
        control.fail(code, AttributeError, ir.Limit(problem))
        raise Unreachable

    holders.sort(key=lambda each: -len(each.python.__mro__))  # a subclass before its base
    return control.first_of(code, [*map(case, holders), (lambda: ir.TRUE, another)])


def _field(code: Builder, value: Value, name: str) -> Value:
    found = memory.load_field(code, value, name)
    if not code.inference.is_authors(value.type.cls):
        return found
    return code.assigned(found, AttributeError, f"this {value.type} has no attribute '{name}' yet")


def _static_attribute(code: Builder, owner: Any, name: str) -> Value | None:
    """None if the member is code that has to be compiled."""
    _note_read(code, owner, name)
    if isinstance(owner, types.ModuleType | type):
        member = inspect.getattr_static(owner, name, MISSING)
        if isinstance(member, classmethod) and code.inference.is_authors(member.__func__):
            return _bound_method(member.__func__, static(owner))
        if name == "_make" and isinstance(member, classmethod):
            return _bound_method(vars(NamedTupleMethods)[name].__func__, static(owner))
        if name == "__members__" and isinstance(owner, enum.EnumMeta):
            return code.call(enums.members_by_name, static(owner))
        if not hasattr(owner, name):
            names = [each for each in getattr(owner, "__all__", dir(owner)) if not each.startswith("_")]
            listed = names if len(names) < 30 else difflib.get_close_matches(name, names, 5, 0.0)
            raise Mismatch(str(unknown(f"attribute of {owner.__name__}", name, listed)), AttributeError)
        found = getattr(owner, name)
        return constant(code.inference, found.__func__ if isinstance(found, staticmethod) else found)
    member = lookup(type(owner).__mro__, name)
    is_descriptor = isinstance(member, property | types.FunctionType | Column) or _has_python(member, "__get__")
    is_descriptor &= package_of(type(owner)) != "numpy"  # such as the `max` of an `iinfo`
    if name in getattr(owner, "__dict__", ()) or (not is_descriptor and hasattr(owner, name)):
        return constant(code.inference, getattr(owner, name))
    return None


def _note_read(code: Builder, owner: Any, name: str) -> None:
    """For the cache of translations, whose key has only the names of Python's and numpy's classes."""
    if isinstance(owner, types.ModuleType) and not _is_named_by_library(code, owner):
        code.inference.note_read(vars(owner), name)
    is_special = name.startswith("_") and name.endswith("_") and name not in _PLAIN_SPECIALS  # such as `__globals__`
    can_be_set = isinstance(owner, type) and not owner.__flags__ & _IMMUTABLE_TYPE
    is_foreign = can_be_set and package_of(owner) != "henad" and not code.inference.is_authors(owner)
    if code.frame.is_authors and (is_special or is_foreign):
        code.inference.note_unseen_reads()


def _is_named_by_library(code: Builder, module: types.ModuleType) -> bool:
    """Or is in a package that is, as with `np.exceptions`."""
    package, names = sys.modules.get(module.__name__.partition(".")[0]), code.frame.definition.function.__globals__
    return not code.frame.is_authors and any(each is module or each is (package or module) for each in names.values())


def _has_python(member: Any, method: str) -> bool:
    return isinstance(getattr(type(member), method, None), types.FunctionType)


def _bound_method(function: Any, receiver: Value) -> Value:
    return record(BoundMethod, (static(function), receiver))


def _bound(code: Builder, member: Any, receiver: Value) -> Value:
    if isinstance(member, types.FunctionType):
        return _bound_method(member, receiver)
    if isinstance(member, property):
        return code.call(member.fget, receiver)
    if isinstance(member, staticmethod):
        return static(member.__func__)
    if isinstance(member, classmethod):
        return _bound_method(member.__func__, class_of(code, receiver))
    if isinstance(member, Column):
        return memory.load_column(code, member, ir.word(0)) if member.is_scalar else static(member)
    if isinstance(member, functools.cached_property):
        raise Refusal(f"compiled code keeps no cache for {member.attrname}; make it a @property, or assign it once")
    if _has_python(member, "__get__"):
        return code.call(type(member).__get__, static(member), receiver)
    return constant(code.inference, member)


def _inherited(code: Builder, proxy: Value, name: str) -> Value:
    cls, receiver = fields_of(proxy).values()

    def inherited(one: Value) -> Value:
        classes = classes_of(one.type)
        member = lookup(classes[classes.index(known(cls)) + 1 :], name)
        if member is MISSING and name == "__init__":
            member = instances.Instance.__init__
        if member is MISSING:
            raise Mismatch(f"no base class of {known(cls).__name__} has '{name}'", AttributeError)
        return _bound(code, member, one)

    return each_class(code, receiver, inherited)


def each_class(code: Builder, value: Value, translate: Callable[[Value], Value]) -> Value:
    return by_class(code, value, "_declared_as_", translate)


def class_of(code: Builder, value: Value) -> Value:
    def of_one(one: Value) -> Value:
        if code.frame.is_authors and one.type.python is types.GeneratorType:
            raise Refusal(ITERATORS_CLASS)
        is_row = isinstance(one.type, RowType)
        return static(classes_of(one.type)[0]._declared_as_ if is_row else one.type.python)

    return each_class(code, value, of_one)


def has_attribute(value: Value, name: str) -> bool:
    type = value.type
    own = ("_row_",) if isinstance(type, RowType) else getattr(type, "names", None) or getattr(type, "fields", ())
    if name in own:
        return True
    if isinstance(type, StaticType):
        return inspect.getattr_static(type.value, name, MISSING) is not MISSING
    return lookup(classes_of(type), name) is not MISSING or _python_has(type, name)


def _python_has(type: Type, name: str) -> bool:
    """Not `hasattr` of the class, which also finds what only classes have, such as `__call__`."""
    return any(name in vars(cls) for cls in type.python.__mro__)


def has_now(code: Builder, value: Value, name: str) -> ir.Operand:
    """An author's object may get an attribute only after `__init__`."""
    owner = value.type.value if isinstance(value.type, StaticType) else None
    if isinstance(owner, types.ModuleType | type) and not code.inference.is_authors(owner):
        _note_read(code, owner, name)
    if name not in getattr(value.type, "fields", ()) or not code.inference.is_authors(value.type.cls):
        return ir.Literal("bool", has_attribute(value, name))
    held = memory.load_field(code, value, name)
    if isinstance(held.type, UnionType) and UNBOUND.type in held.type.members:
        return control.negated(code, control.has_tag(code, held, held.type.members.index(UNBOUND.type)))
    return ir.Literal("bool", held.type is not UNBOUND.type)


def refuse_private(value: Value, name: str) -> None:
    """The library's classes have more members than those of Python's that they stand for."""
    for type in members_of(value.type):
        is_library = any(each.__module__.startswith("henad.compiler.") for each in classes_of(type)[:1])
        if isinstance(type, NumberType) and type is not value.type and lookup(classes_of(type), name) is MISSING:
            continue  # such as the 0 with which a sum of objects starts. It fails if it comes to that
        if is_library and not isinstance(type, StaticType) and not _python_has(type, name):
            raise missing(Value(type), name)


def missing(value: Value, name: str) -> Refusal:
    type = value.type
    if type is NONE:
        return Mismatch(f"this is None, which has no attribute '{name}'", AttributeError)
    if _python_has(type, name) and not isinstance(type, RowType):
        return Refusal(f"compiled code has no {type.name(0)}.{name}; do this in a helper marked @henad.python")
    names = [*getattr(type, "names", ()), *getattr(type, "fields", ())]
    names += (each for cls in classes_of(type) for each in getattr(cls, "_public_", None) or vars(cls))
    listed = [each for each in dict.fromkeys(names) if not each.startswith("_")]
    return Mismatch(f"{type}: {unknown('attribute', name, listed)}", AttributeError)


def assign_attribute(code: Builder, owner: Value, name: str, value: Value) -> None:
    by_class(code, owner, name, lambda one: _assign(code, one, name, value) or NONE_VALUE)


def _assign(code: Builder, owner: Value, name: str, value: Value) -> Any:
    type, member = owner.type, lookup(classes_of(owner.type), name)
    if isinstance(member, Column) and member.is_scalar:
        return memory.store_column(code, member, ir.word(0), value)
    if isinstance(member, property) and member.fset:
        return code.call(member.fset, owner, value) and None
    if _has_python(member, "__set__"):
        return code.call(member.__class__.__set__, static(member), owner, value) and None
    if isinstance(type, ObjectType) and name in type.fields:
        if code.inference.is_authors(type.cls):
            if getattr(getattr(type.cls, "__dataclass_params__", None), "frozen", False):
                raise Mismatch(f"{type} is frozen, so '{name}' cannot be assigned", AttributeError)
            memory.require_writable(code, owner)
        return memory.store_field(code, owner, name, value)
    if explain := special_method(owner, "_cannot_assign_"):
        code.call(explain, owner, constant(code.inference, name))
    if member is MISSING and not has_attribute(owner, name):
        if isinstance(type, ObjectType) and code.inference.is_authors(type.cls):
            raise Refusal(f"{missing(owner, name).message}; to add it, assign it in __init__")
        raise missing(owner, name)
    if isinstance(type, ObjectType) and code.inference.is_authors(type.cls) and not isinstance(member, property):
        raise Refusal(f"'{name}' belongs to the class; to give each {type} its own, assign it in __init__")
    if isinstance(type, RecordType) and type.is_tuple:
        raise Mismatch(f"a {type} cannot change; make another with _replace({name}=...)", AttributeError)
    is_constant = known(owner) is not UNKNOWN and not isinstance(type, RecordType)
    raise Refusal(f"'{name}' cannot be assigned" + (", since a compiled rule takes it as a constant" * is_constant))
