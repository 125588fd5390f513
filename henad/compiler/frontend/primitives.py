"""Translates `library/primitives.py`, and the builtins that need to see types."""

import enum
import functools
import inspect
import typing
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from henad.compiler import ir
from henad.compiler.errors import Mismatch, Refusal
from henad.compiler.frontend import (
    attributes,
    control,
    foreign,
    functions,
    generators,
    interpreter,
    memory,
    narrowing,
    operators,
    powers,
)
from henad.compiler.frontend.arguments import Spread
from henad.compiler.frontend.builder import Builder, Frame, Unreachable
from henad.compiler.frontend.constants import constant, number_buffer, text_type
from henad.compiler.frontend.convert import cast
from henad.compiler.frontend.numbers import as_number
from henad.compiler.frontend.source import definition_of
from henad.compiler.frontend.values import (
    NONE_VALUE,
    UNKNOWN,
    Value,
    boolean,
    integer,
    is_tuple,
    items_of,
    known,
    record,
    static,
    tuple_of,
)
from henad.compiler.library import primitives as library
from henad.compiler.library.instances import Box
from henad.compiler.library.tuples import Keywords
from henad.compiler.strategies.lanes import LookAhead
from henad.compiler.strategies.loops.row_loops import AS_GIVEN
from henad.compiler.types import (
    INT,
    NONE,
    NUMBERS,
    WIDE,
    BufferType,
    NumberType,
    ObjectType,
    OptionType,
    RecordType,
    RowType,
    Slot,
    Type,
    enum_type,
    members_of,
    record_type,
    row_type,
    static_type,
    storage,
)
from henad.compiler.unify import join, merge_slots, type_of_copies, widen

_DEEPEST_ARRAY = 8
_signature_of = functools.cache(inspect.signature)
_RUN = ir.vector("i32", library.RUN)


class Primitive:
    def __init__(self, name: str, translator: Callable[..., Any], reaches_python: bool) -> None:
        self._name, self._translator, self._reaches_python = name, translator, reaches_python

    def translate(self, code: Builder, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        if self._reaches_python:  # an author can call it
            try:
                _signature_of(self._translator).bind(code, *arguments, **keywords)
            except TypeError:
                raise Mismatch(f"{self._name}() does not take these arguments") from None
            if any(isinstance(argument, Spread) for argument in arguments):
                raise Refusal(f"write the arguments of {self._name}() one by one")
        result = self._translator(code, *arguments, **keywords)
        return boolean(result) if isinstance(result, bool) else result or NONE_VALUE


PRIMITIVES: dict[Any, Primitive] = {}


def _translates(original: Any) -> Callable[[Any], Any]:
    def register(translator: Any) -> Any:
        PRIMITIVES[original] = Primitive(original.__name__, translator, original.__module__ == "builtins")
        return translator

    return register


def _name(value: Value) -> str:
    name = known(value)
    if not isinstance(name, str):
        raise Refusal("the name of an attribute has to be written out, since compiled code cannot look one up")
    return name


def _number_type(value: Value) -> NumberType:
    return WIDE if known(value) == "wide" else NUMBERS[known(value)]


# Builtins


@_translates(isinstance)
def _isinstance(code: Builder, value: Value, classes: Value, /) -> Value:
    def of_one(one: Value) -> Value:
        if code.frame.is_authors:
            narrowing.refuse_iterators(value.type, narrowing.classes_in(one))
        return boolean(narrowing.passes(code, value, narrowing.instances_of(narrowing.classes_in(one))))

    return control.split(code, classes, of_one)


@_translates(type)
def _type(code: Builder, value: Value, /) -> Value:
    if code.frame.is_authors:
        narrowing.refuse_exception(value.type)
    return attributes.class_of(code, value)


@_translates(hasattr)
def _hasattr(code: Builder, value: Value, name: Value, /) -> Value:
    return attributes.by_class(
        code, value, _name(name), lambda one: boolean(attributes.has_now(code, one, _name(name)))
    )


@_translates(getattr)
def _getattr(code: Builder, value: Value, name: Value, default: Value | None = None, /) -> Value:
    def of_one(one: Value) -> Value:
        def found() -> Value:
            return attributes.attribute_of_one(code, one, _name(name))

        has_it = attributes.has_now(code, one, _name(name)) if default else ir.TRUE
        if not default or isinstance(has_it, ir.Literal):
            return default if default and has_it == ir.FALSE else found()
        return control.first_of(code, [(lambda: has_it, found), (lambda: ir.TRUE, lambda: default)])

    return attributes.by_class(code, value, _name(name), of_one)


@_translates(setattr)
def _setattr(code: Builder, owner: Value, name: Value, value: Value, /) -> None:
    attributes.assign_attribute(code, owner, _name(name), value)


@_translates(super)
def _super(code: Builder, cls: Value | None = None, receiver: Value | None = None, /) -> Value:
    definition = code.frame.definition
    if not (cls and receiver):
        if definition.is_nested or not definition.scope.parameters:
            raise Refusal("super() works only directly in a method")
        cls = static(definition.outer_value("__class__"))
        receiver = code.variable(definition.scope.parameters[0])
    return record(attributes.Super, (cls, receiver), ("_cls", "_receiver"))


# While compiling

_translates(library.is_compiled)(lambda code: True)
_translates(library.for_gpu)(lambda code: code.inference.for_gpu)
_translates(library.is_known)(lambda code, value: known(value) is not UNKNOWN)
_translates(library.is_fixed_tuple)(lambda code, value: is_tuple(value))
_translates(library.has_constants)(lambda code, value: value.type.has_constants)
_translates(library.is_wide)(lambda code, value: value.type is WIDE)
_translates(library.type_name)(lambda code, value: constant(code.inference, value.type.name()))
_translates(library.current_mode)(lambda code: static(code.mode))
_translates(library.advance)(generators.advance)
_translates(library.resumable)(
    lambda code, items: control.split(code, items, lambda one: generators.resumable(code, one))
)
_translates(library.will_change)(memory.require_writable)
_translates(library.tuple_length)(lambda code, value: integer(len(value.type.items)))


@_translates(library.refuse)
def _refuse(code: Builder, message: Value) -> None:
    raise Refusal(known(message))


@_translates(library.mismatch)
def _mismatch(code: Builder, message: Value, error: Value | None = None) -> None:
    raise Mismatch(known(message), known(error) if error else TypeError)


@_translates(library.each_type)
def _each_type(code: Builder, function: Value, value: Value, *arguments: Value) -> Value:
    return attributes.each_class(code, value, lambda one: code.call(function, one, *arguments))


@_translates(library.with_constants)
def _with_constants(code: Builder, value: Value) -> Value:
    type, constants = value.type, tuple(part if isinstance(part, ir.Literal) else None for part in value.parts)
    return Value(record_type(type.cls, type.items, type.names, constants * code.inference.uses_strategies), value.parts)


@_translates(library.leaves_of)
def _leaves_of(code: Builder, value: Value) -> Value:
    def leaves(type: Any, depth: int) -> list[tuple[int, Any]]:
        if issubclass(type.python, list | tuple | deque) and depth < _DEEPEST_ARRAY:
            items = getattr(type, "items", None) or [code.read(slot) for slot in getattr(type, "item_slots", list)()]
            inner = [leaf for item in items for each in members_of(item) for leaf in leaves(each, depth + 1)]
            return inner or [(depth + 1, None)]
        if form := getattr(type, "array_form", None):
            return [(depth + form[0], form[1])]
        return [(depth + 1, int) if type.python is range else (depth, type.python)]

    found = (leaf for each in members_of(value.type) for leaf in leaves(each, 0))
    return constant(code.inference, tuple(dict.fromkeys(found)))


@_translates(library.map_tuple)
def _map_tuple(code: Builder, function: Value, *tuples: Value) -> Value:
    rows = (
        items_of(each if isinstance(each.type, RecordType) else constant(code.inference, tuple(known(each))))
        for each in tuples
    )
    return tuple_of([code.call(function, *items) for items in zip(*rows, strict=True)])


@_translates(library.fields_of)
def _fields_of(code: Builder, value: Value) -> Value:
    if isinstance(value.type, RecordType):
        return tuple_of(items_of(value))
    names = [
        name
        for name, field in value.type.cls.__dataclass_fields__.items()
        if field.compare and name in value.type.fields
    ]
    return tuple_of([attributes.attribute_of_one(code, value, name) for name in names])


@_translates(library.names_of)
def _names_of(code: Builder, value: Value) -> Value:
    return constant(code.inference, tuple(value.type.fields if hasattr(value.type, "fields") else value.type.names))


_translates(library.named)(lambda code, names, values: record(Keywords, items_of(values), known(names)))


@_translates(library.at_run_time)
def _at_run_time(code: Builder, function: Value, *arguments: Value) -> Value:
    mark = code.mark()
    try:
        return code.call(function, *arguments)
    except Mismatch as mismatch:
        code.go_back(mark)
        control.fail(code, mismatch.error, mismatch.message)
        raise Unreachable from None


class _DoesNotFit(Exception):
    """`frame` is that of the function which says so."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame


@_translates(library.does_not_fit)
def _does_not_fit(code: Builder) -> None:
    raise _DoesNotFit(code.frame)


@_translates(library.first_that_fits)
def _first_that_fits(code: Builder, functions: Value, *arguments: Value) -> Value:
    *special, general = items_of(functions)
    for function in special:
        mark = code.mark()
        try:
            return code.call(function, *arguments)
        except _DoesNotFit as misfit:
            if misfit.frame.caller is not mark.frame:
                raise
            code.go_back(mark)
    return code.call(general, *arguments)


@_translates(library.independently)
def _independently(code: Builder, function: Value, *arguments: Value) -> None:
    mark, before = code.mark(), code.frame
    try:
        code.call(function, *arguments)
        return
    except Refusal as refusal:
        refusal.place = refusal.place or before.place
        found = [*code.function.refusals[mark.refusals :], refusal]
    except Unreachable:
        if not (found := code.function.refusals[mark.refusals :]):
            raise
    code.go_back(mark)
    code.function.refusals += found


@_translates(library.call_in_mode)
def _call_in_mode(code: Builder, mode: Value, function: Value, *arguments: Value) -> Value:
    outer, code.mode = code.mode, known(mode)
    try:
        return code.call(function, *arguments)
    finally:
        code.mode = outer


@_translates(library.blame)
def _blame(code: Builder, function: Value) -> None:
    source = getattr(known(function), "__code__", None)
    if source and code.inference.is_authors(known(function)):
        code.frame.place = ir.Place(source.co_filename, source.co_firstlineno)


@_translates(library.as_option)
def _as_option(code: Builder, text: Value, options: Value) -> Value:
    key: Any = (OptionType, *known(options))
    return Value(code.inference.classes.setdefault(key, OptionType(text_type(code.inference), key[1:])), text.parts)


# Numbers


@_translates(library.cast)
def _cast(code: Builder, value: Value, type: Value) -> Value:
    def of_one(one: Value) -> Value:
        number = as_number(one) or (
            Value(INT, one.parts) if one.type.layout == ("i64",) and known(type) is int else None
        )
        if number is None:
            raise Mismatch(f"expected a number, not {one.type}")
        if isinstance(known(type), enum.EnumMeta):
            return Value(enum_type(known(type)), number.parts)
        return cast(code, number, _number_type(type))

    return control.split(code, value, of_one)


@_translates(library.reinterpret)
def _reinterpret(code: Builder, value: Value, type: Value) -> Value:
    if isinstance(value.type, BufferType):
        return Value(number_buffer(code.inference, known(type)), value.parts)
    target = _number_type(type)
    return Value(target, (code.op("bitcast", target.scalar, value.operand),))


@_translates(library.operation)
def _operation(code: Builder, name: Value, first: Value, *others: Value) -> Value:
    def of_one(one: Value) -> Value:
        operands = (cast(code, other, one.type).operand for other in others)
        return Value(one.type, (code.op(known(name), one.type.scalar, one.operand, *operands),))

    return control.split(code, first, of_one)


@_translates(library.c_function)
def _c_function(code: Builder, name: Value, result: Value, *arguments: Value) -> Value:
    type = NONE if result.type is NONE else _number_type(result)
    results = [ir.Temp(scalar) for scalar in type.layout]
    call = ir.Op("c_function", results, [argument.operand for argument in arguments], known(name))
    if call.detail in powers.POWERS and (plain := powers.without_call(call)):
        code.body += plain
    else:
        code.function.power_operands += call.operands if call.detail in powers.POWERS else ()
        code.body.append(call)
    return Value(type, results)


@_translates(library.select)
def _select(code: Builder, condition: Value, chosen: Value, otherwise: Value) -> Value:
    truth, type = operators.truth(code, condition), join(chosen.type, otherwise.type)
    pairs = zip(code.convert(chosen, type).parts, code.convert(otherwise, type).parts, strict=True)
    return Value(type, [code.op("select", one.scalar, truth, one, other) for one, other in pairs])


@_translates(library.rarely)
def _rarely(code: Builder, condition: Value) -> Value:
    truth = operators.truth(code, condition)
    return boolean(truth if isinstance(truth, ir.Literal) else code.op("rarely", "bool", truth))


# Memory


def _buffer_type(code: Builder, like: Value) -> BufferType:
    return like.type if isinstance(like.type, BufferType) else number_buffer(code.inference, known(like))


_translates(library.item_class)(lambda code, buffer: static(buffer.type.item.read().python))


@_translates(library.new_buffer)
def _new_buffer(code: Builder, like: Value, count: Value) -> Value:
    stored = storage(code.read(_buffer_type(code, like).item).layout)
    size = operators.binary(code, "mul", integer(operators.index(code, count)), integer(stored.size))
    return Value(_buffer_type(code, like), (memory.allocate(code, size.operand, stored.shape),))


_translates(library.room_for)(memory.room_for)


@_translates(library.called_by_author)
def _called_by_author(code: Builder) -> bool:
    return bool(code.frame.caller and code.calls_for_author(code.frame.caller))


@_translates(library.stack_buffer)
def _stack_buffer(code: Builder, item: Value, count: Value) -> Value:
    size = known(count) * ir.BYTES[_number_type(item).scalar]
    return Value(_buffer_type(code, item), (code.op("scratch", "ref", detail=size),))


@_translates(library.stack_cell)
def _stack_cell(code: Builder, value: Value) -> Value:
    type = code.inference.classes.setdefault((BufferType, value.type), BufferType(Slot(value.type, "this")))
    cell = Value(type, (code.op("scratch", "ref", detail=storage(value.type.layout).size),))
    operators.assign_item(code, cell, integer(0), value)
    return cell


@_translates(library.admit)
def _admit(code: Builder, buffer: Value, item: Value) -> None:
    if not item.type.has_generator:
        widen(buffer.type.item, item.type)


def _item_address(code: Builder, buffer: Value, index: Value, size: int) -> ir.Temp:
    return code.op("offset", "ptr", buffer.operand, code.op("mul", "i64", operators.index(code, index), ir.word(size)))


@_translates(library.move_items)
def _move_items(code: Builder, target: Value, to: Value, source: Value, start: Value, count: Value) -> None:
    if isinstance(target.type, BufferType):
        merge_slots(target.type.item, source.type.item)
        size = storage(code.read(target.type.item).layout).size
    else:  # columns
        size = memory.item_bytes(code, known(source))
        target, source = (Value(INT, memory.item_address(code, known(each))[:1]) for each in (target, source))
    ends = _item_address(code, target, to, size), _item_address(code, source, start, size)
    code.effect("move", *ends, code.op("mul", "i64", operators.index(code, count), ir.word(size)))


def _store_run(code: Builder, target: Value, to: Value, run: ir.Operand) -> None:
    code.effect("store", target.operand, operators.index(code, to), run, detail=ir.Access("item i32", 4))


def _int32(code: Builder, number: Value) -> ir.Operand:
    return code.op("trunc", "i32", operators.index(code, number))


@_translates(library.fill_run)
def _fill_run(code: Builder, target: Value, to: Value, first: Value) -> None:
    _store_run(code, target, to, code.op("add", _RUN, code.op("lane_numbers", _RUN), _int32(code, first)))


@_translates(library.pack_run)
def _pack_run(code: Builder, target: Value, to: Value, column: Value, start: Value, count: Value, *but: Value) -> Value:
    base, access = memory.item_address(code, known(column))[0], ir.Access(f"{known(column).may_alias.name} i32", 4)
    run, mask = code.op("load", _RUN, base, operators.index(code, start), detail=access), ir.vector("bool", library.RUN)
    kept = code.op("lt", mask, code.op("lane_numbers", _RUN), _int32(code, count))
    for unwanted in but:
        kept = code.op("and", mask, kept, code.op("ne", mask, run, _int32(code, unwanted)))
    _store_run(code, target, to, code.op("compress", _RUN, run, kept))
    return integer(code.op("zext", "i64", code.op("ctpop", "i16", code.op("bitcast", "i16", kept))))


@_translates(library.clear_items)
def _clear_items(code: Builder, buffer: Value, start: Value, count: Value) -> None:
    is_buffer = isinstance(buffer.type, BufferType)
    stored = storage(code.read(buffer.type.item if is_buffer else known(buffer).slot).layout)
    if stored.shape:
        base = buffer if is_buffer else Value(INT, memory.item_address(code, known(buffer))[:1])
        size = code.op("mul", "i64", operators.index(code, count), ir.word(stored.size))
        code.effect("clear", _item_address(code, base, start, stored.size), size)


@_translates(library.may_hold)
def _may_hold(code: Builder, buffer: Value, cls: Value) -> bool:
    return any(map(narrowing.instances_of(known(cls)), members_of(code.read(buffer.type.item))))


@_translates(library.recent_item)
def _recent_item(code: Builder, buffer: Value, index: Value) -> Value:
    access = ir.Access("item i32", 4, is_recent=True)
    item = code.op("load", "i32", buffer.operand, operators.index(code, index), detail=access)
    return integer(code.op("sext", "i64", item))


@_translates(library.prefetch)
def _prefetch(code: Builder, column: Value, index: Value) -> None:
    size = memory.item_bytes(code, known(column))
    code.effect("prefetch", _item_address(code, Value(INT, memory.item_address(code, known(column))[:1]), index, size))


def _inside(code: Builder, type: Type, seen: dict[Type, None]) -> dict[Type, None]:
    """The type, and those of all that its values can hold."""
    if type not in seen:
        seen[type] = None
        slots = (
            type.fields.values()
            if isinstance(type, ObjectType)
            else [type.item]
            if isinstance(type, BufferType)
            else []
        )
        for inner in (*map(code.read, slots), *getattr(type, "items", ()), *getattr(type, "members", ())):
            _inside(code, inner, seen)
    return seen


def _held_by(code: Builder, value: Value) -> dict[Type, None]:
    column = operators.column_of(value)
    return _inside(code, code.read(column.slot) if column else value.type, {})


@_translates(library.is_changed_here)
def _is_changed_here(code: Builder, value: Value) -> bool:
    slots = (each.changed_in for each in _held_by(code, value) if isinstance(each, ObjectType | BufferType))
    return any(static_type(code.mode) in members_of(code.read(slot)) for slot in slots)


@_translates(library.may_contain)
def _may_contain(code: Builder, value: Value, cls: Value) -> bool:
    return any(
        narrowing.instances_of(known(cls))(each) for each in _held_by(code, value) if not hasattr(each, "members")
    )


@_translates(library.may_hide_rows)
def _may_hide_rows(code: Builder, column: Value) -> bool:
    frames = [each for each in _held_by(code, column) if isinstance(each, generators.IteratorType)]
    hidden: dict[Type, None] = {}
    for frame in frames:  # which grows
        for type in (*frame.function.parameters.values(), code.read(frame.function.result)):
            _inside(code, type, hidden)
        frames += [each for each in hidden if isinstance(each, generators.IteratorType) and each not in frames]
    return any(isinstance(each, RowType) for each in hidden)


@_translates(library.captured_by)
def _captured_by(code: Builder, value: Value) -> Value:
    if getattr(value.type, "cls", None) is Box:
        return tuple_of([memory.load_field(code, value, "content")])
    return tuple_of(items_of(value) if isinstance(value.type, RecordType) else [])


@_translates(library.is_read_in)
def _is_read_in(code: Builder, column: Value, mode: Value) -> bool:
    return mode.type in members_of(code.read(known(column).read_in))


@_translates(library.is_authors_object)
def _is_authors_object(code: Builder, value: Value) -> bool:
    return isinstance(value.type, ObjectType) and code.inference.is_authors(value.type.cls)


@_translates(library.new_like)
def _new_like(code: Builder, value: Value) -> Value:
    return memory.new_object(code, code.at_site(lambda: type_of_copies(value.type), value.type))


_translates(library.field_of)(lambda code, owner, name: memory.load_field(code, owner, known(name)))


@_translates(library.set_field)
def _set_field(code: Builder, owner: Value, name: Value, value: Value) -> None:
    memory.store_field(code, owner, known(name), value)


@_translates(library.map_references)
def _map_references(code: Builder, function: Value, value: Value) -> Value:
    def mapped(part: ir.Operand) -> ir.Operand:
        if part.scalar != "ref":
            return part
        return code.op("reference", "ref", code.call(function, integer(code.op("address", "i64", part))).operand)

    return Value(value.type, list(map(mapped, value.parts)))


@_translates(library.address_of)
def _address_of(code: Builder, value: Value) -> Value:
    return integer(code.op("address", "i64", value.operand) if value.parts else 0)


def _word(code: Builder, address: Value, word: Value) -> tuple[ir.Operand, ir.Operand]:
    return code.op("reference", "ptr", address.operand), operators.index(code, word)


@_translates(library.peek)
def _peek(code: Builder, address: Value, word: Value) -> Value:
    return integer(code.op("load", "i64", *_word(code, address, word), detail=ir.Access("", 8)))


@_translates(library.poke)
def _poke(code: Builder, address: Value, word: Value, value: Value) -> None:
    code.effect("store", *_word(code, address, word), operators.index(code, value), detail=ir.Access("", 8))


@_translates(library.exchange)
def _exchange(code: Builder, address: Value, word: Value, value: Value) -> Value:
    return integer(code.op("exchange", "i64", *_word(code, address, word), value.operand, detail=ir.Access("", 8)))


@_translates(library.atomic)
def _atomic(code: Builder, operation: Value, address: Value, word: Value, *value: Value) -> Value:
    operands = (*_word(code, address, word), *(each.operand for each in value))
    return integer(code.op(f"atomic_{known(operation)}", "i64", *operands, detail=ir.Access("", 8)))


def _update_atomically(name: str, code: Builder, column: Value, index: Value, value: Value) -> Value:
    operands = memory.item_address(code, known(column))[0], operators.index(code, index), _int32(code, value)
    return integer(code.op("sext", "i64", code.op(name, "i32", *operands, detail=ir.Access("", 4))))


_translates(library.add_atomically)(lambda code, *values: _update_atomically("atomic_add", code, *values))
_translates(library.exchange_atomically)(lambda code, *values: _update_atomically("exchange", code, *values))


@_translates(library.shader_flag)
def _shader_flag(code: Builder, word: Value) -> Any:
    if not code.inference.for_gpu:
        return False
    return boolean(code.op("ne", "bool", memory.register_word(code, "state", known(word)), ir.word(0)))


@_translates(library.buffer_at)
def _buffer_at(code: Builder, address: Value, item: Value) -> Value:
    return Value(_buffer_type(code, item), (code.op("reference", "ref", address.operand),))


_translates(library.record_of)(lambda code, cls, /, **fields: record(known(cls), list(fields.values()), list(fields)))


@_translates(library.machine)
def _machine(code: Builder, register: Value) -> Value:
    return integer(code.op("address", "i64", code.op(known(register), "ptr")))


# Control


@_translates(library.checkpoint)
def _checkpoint(code: Builder, endless: Value | None = None) -> None:
    is_endless = operators.truth(code, endless) if endless else ir.FALSE
    code.effect("checkpoint", is_endless, detail=code.frame.place)


@_translates(library.one_of_all)
def _one_of_all(code: Builder, row: Value, table: Value, functions: Value, *arguments: Value) -> Value:
    def function_for(function: Value, *more: Value) -> ir.Function | None:
        if function.type is NONE:
            return None
        mark = code.mark()
        code.call(function, *arguments, *more)
        (call,) = code.body[mark.length :]
        code.go_back(mark)
        return typing.cast(ir.Call, call).function

    extent, includes, length, item = items_of(functions)
    found: Any = function_for(extent), function_for(includes, row), function_for(length), function_for(item, row)
    operands = (part for each in (row, *arguments) for part in each.parts)
    return integer(code.op("row", "i64", *operands, detail=ir.RowSet(known(table), code.frame.place, *found)))


@_translates(library.independent_turn)
def _independent_turn(code: Builder, index: Value, count: Value) -> Value:
    if not code.inference.for_gpu:
        return index
    rows = ir.RowSet("", None, AS_GIVEN, None, AS_GIVEN, None, is_independent=True)
    return integer(code.op("row", "i64", operators.index(code, index), operators.index(code, count), detail=rows))


@_translates(library.in_shared_loop)
def _in_shared_loop(code: Builder, preparation: Value) -> Value:
    return boolean(code.op("in_shared_loop", "bool", detail=known(preparation)))


_translates(library.only_reading)(lambda code: code.effect("only_reading"))


_translates(library.in_lanes)(lambda code: boolean(code.op("in_lanes", "bool", detail=code.frame.place)))


@_translates(library.look_ahead)
def _look_ahead(code: Builder, part: Value, method: Value, constants: Value, *others: Value) -> Value:
    definition, (lanes, records, rows, *arguments) = definition_of(known(method)), others
    values = dict(zip(definition.scope.parameters, (*items_of(constants), integer(0)), strict=True))
    function = functions.specialise(code, definition, values)[0].function
    plan = LookAhead(function, known(lanes), known(records), known(rows))
    called = getattr(code.inference.look_aheads.setdefault(function, plan), known(part))
    results = functions.emit_call(code, called, [operators.index(code, each) for each in arguments], called.results)
    return Value(INT if results else NONE, results)


@_translates(library.in_interpreter)
def _in_interpreter(code: Builder, function: Value, result: Value, /, *arguments: Value, **keywords: Value) -> Value:
    holder = f"the result of {getattr(known(function), '__name__', 'this')}()"
    return interpreter.call_python(
        code, known(function), interpreter.result_type(code, known(result), holder), arguments, keywords
    )


@_translates(library.fall_back)
def _fall_back(code: Builder, function: Value, result: Value, /, *arguments: Value) -> Value:
    type = interpreter.result_type(code, known(result), f"the result of {known(function).__name__}()")
    return interpreter.call_python(code, known(function), type, arguments, {}, is_fallback=True)


@_translates(library.call_generated)
def _call_generated(code: Builder, function: Value, *arguments: Value) -> Value:
    code.body.append(ir.Call(known(function), [result := ir.Temp("i64")], [each.operand for each in arguments]))
    return integer(result)


@_translates(library.over_bridge)
def _over_bridge(code: Builder, function: Value, *arguments: Value) -> Value:
    return foreign.call_bridged(code, known(function), arguments, {})


@_translates(library.row_of)
def _row_of(code: Builder, table: Value, mask: Value, row: Value) -> Value:
    return Value(row_type(known(table), known(mask)), (operators.index(code, row),))
