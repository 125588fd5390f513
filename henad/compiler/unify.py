"""The type that can hold the values of two others."""

import functools
import typing
from collections import Counter
from collections.abc import Iterable
from typing import Any

from henad.compiler.errors import Mismatch, Refusal
from henad.compiler.library.primitives import Buffer
from henad.compiler.library.tuples import AnyLengthTuple
from henad.compiler.types import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    NEVER,
    NUMBERS,
    WIDE,
    BufferType,
    EnumType,
    NumberType,
    ObjectType,
    OptionType,
    RecordType,
    RowType,
    Slot,
    Type,
    members_of,
    record_type,
    row_type,
    union_type,
)

_DEEPEST, _MOST_SCALARS = 24, 600
_MOST_WRAPPINGS = 4  # of a closure around its own like. Each doubles the size of the type


def join(left: Type, right: Type) -> Type:
    """It is `left` itself if that already holds both. Containers that meet here may be one, so their slots merge."""
    if left is right or right is NEVER:
        return left
    members = list(members_of(left))
    for new in members_of(right):
        for index, member in enumerate(members):
            if are_alike(member, new):
                members[index] = _merged(member, new)
                break
        else:
            members.append(new)
    joined = union_type(members)
    records = [each for each in members if isinstance(each, RecordType)]
    if getattr(joined, "depth", 0) > 2 * _MOST_WRAPPINGS:
        records += _named_tuples_in(joined)
    depths = Counter(cls for cls, _ in {(each.cls, each.depth) for each in records})
    is_huge = len(members) > 1 and len(joined.layout) > _MOST_SCALARS
    if is_huge or getattr(joined, "depth", 0) > _DEEPEST or max(depths.values(), default=0) > _MOST_WRAPPINGS:
        raise Refusal("this value is nested ever more deeply; keep the parts in a list or a dataclass")
    return joined


def _named_tuples_in(type: Type) -> list[RecordType]:
    found = [each for each in members_of(type) if isinstance(each, RecordType) and each.is_tuple and each.names]
    return found + [inner for each in found for item in each.items for inner in _named_tuples_in(item)]


def join_all(types: Iterable[Type]) -> Type:
    return functools.reduce(join, types, NEVER)


def are_alike(one: Type, other: Type) -> bool:
    """Whether one type can stand for both, with no tag to tell them apart."""
    if one is other:
        return True
    if isinstance(one, NumberType) and isinstance(other, NumberType):
        return one.kind == other.kind and (one.bits == other.bits or min(one.bits, other.bits) == 64)
    if isinstance(one, RowType) and isinstance(other, RowType):
        return one.table is other.table
    if one.python is tuple and other.python is tuple:
        return True
    if isinstance(one, RecordType) and isinstance(other, RecordType):
        same_shape = one.cls is other.cls and one.names == other.names
        return same_shape and (one.is_tuple or all(map(_fit_one_record, one.items, other.items)))
    if isinstance(one, BufferType) and isinstance(other, BufferType):
        return _can_merge(one.item, other.item)
    if isinstance(one, ObjectType) and isinstance(other, ObjectType) and one.cls is other.cls:
        return all(map(_can_merge, one.item_slots(), other.item_slots()))
    return False


def _can_merge(one: Slot, other: Slot) -> bool:
    one, other = one.root(), other.root()
    return one is other or not (one.holder and other.holder) or _same_layout(one.type, other.type)


def _fit_one_record(one: Type, other: Type) -> bool:
    """Arrays of two ranks, or methods of two names, stay apart."""
    if isinstance(one, RecordType) and isinstance(other, RecordType) and len(one.items) != len(other.items):
        return False
    return (
        bool(one.layout and other.layout and are_alike(one, other))
        or one is other
        or all(isinstance(each, NumberType) for each in (*members_of(one), *members_of(other)))
    )


def _merged(one: Any, other: Any) -> Type:
    if one is other:
        return one
    if isinstance(one, NumberType):
        return WIDE if WIDE in (one, other) else {"b": BOOL, "i": INT, "f": FLOAT}[one.kind]
    if isinstance(one, RowType):
        return row_type(one.table, one.mask | other.mask)
    if isinstance(one, RecordType) and isinstance(other, RecordType) and len(one.items) == len(other.items):
        constants = one.constants if one.constants == other.constants else ()
        return record_type(one.cls, map(join, one.items, other.items), one.names, constants)
    if isinstance(one, RecordType) or isinstance(other, RecordType):
        objects = [each for each in (one, other) if isinstance(each, ObjectType)]
        merged = objects[0] if objects else library_type(AnyLengthTuple)
        for each in (one, other):
            for item in getattr(each, "items", ()):
                widen(merged.item_slots()[0], item)
        return merged
    if isinstance(one, BufferType):
        merge_slots(one.item, other.item)
        return one
    for name, slot in one.fields.items():
        merge_slots(slot, other.fields[name])
    merge_slots(one.changed_in, other.changed_in)
    return one.text if isinstance(one, OptionType) else one


def widen(slot: Slot, type: Type) -> None:
    """Let the slot hold values of `type` too, unless it was declared."""
    root = slot.root()
    if root.holder:
        root.change(_with_subclasses(root.type, type))
    while not root.holder:
        before = root.type
        joined = join(before, type)
        if slot.root() is root and root.type is before:
            return root.change(joined)
        root = slot.root()  # a container that holds its own kind merged this very slot


def _with_subclasses(declared: Type, given: Type) -> Type:
    """A place for a dict also takes a Counter, say, whose keys and values are then of the declared types."""
    members = list(members_of(declared))
    for new in members_of(given):
        for index, member in enumerate(members_of(declared)):
            if isinstance(member, RecordType) and isinstance(new, RecordType) and can_hold(member, new):
                members[index] = record_type(member.cls, map(_with_subclasses, member.items, new.items), member.names)
            elif member.python is dict and new.python not in (each.python for each in members):
                members += [_declared_like(member, new)] if issubclass(new.python, dict) else []
    return union_type(members)


def _declared_like(declared: Any, given: Any) -> Type:
    made = library_type(given.cls)
    for slot, model in zip(made.item_slots(), declared.item_slots(), strict=True):
        merge_slots(model, slot)
    return made


def merge_slots(one: Slot, other: Slot) -> None:
    kept, dropped = one.root(), other.root()
    if kept is dropped:
        return
    if dropped.holder and not kept.holder:
        kept, dropped = dropped, kept
    if kept.holder:
        widen(kept, dropped.type)
        _require_fitting(kept, dropped)
    dropped.merged_into = kept
    kept.in_copies = kept.in_copies or dropped.in_copies
    if kept.in_copies and dropped.in_copies:
        merge_slots(kept.in_copies, dropped.in_copies)
    if kept.holder:
        join(kept.type, dropped.type)  # for the containers inside
    else:
        widen(kept, dropped.type)
    kept = kept.root()
    if _same_layout(kept.type, dropped.type):
        kept.readers |= dropped.readers
    else:
        dropped.change(kept.type)


def _require_fitting(declared: Slot, other: Slot) -> None:
    mine, theirs = members_of(declared.type), members_of(other.type)
    if theirs and not any(can_hold(member, new) for member in mine for new in theirs):
        raise Mismatch(f"{declared.holder} holds {declared.type}, not {other.type}")


def _same_layout(one: Type, other: Type) -> bool:
    """Whether code that was made for one is right for the other."""
    if one is other:
        return True
    if type(one) is not type(other) or not isinstance(one, ObjectType | BufferType | RecordType):
        mine, theirs = members_of(one), members_of(other)
        return len(mine) == len(theirs) > 1 and all(map(_same_layout, mine, theirs))
    if isinstance(one, RecordType) and isinstance(other, RecordType):
        return (
            one.cls is other.cls
            and one.constants == other.constants
            and len(one.items) == len(other.items)
            and all(map(_same_layout, one.items, other.items))
        )
    return not isinstance(one, OptionType) and are_alike(one, other)


def can_hold(declared: Type, given: Type) -> bool:
    """Whether a place that was declared as one type takes a value of the other, as a float takes an int."""
    if isinstance(declared, NumberType | EnumType) and isinstance(given, NumberType | EnumType):
        wanted, found = (
            getattr(each, "kind", "i" if getattr(each, "is_int", False) else "") for each in (declared, given)
        )
        return declared is given or bool(wanted and found and (wanted == "f" or found != "f"))
    if issubclass(declared.python, COMPLEX):
        return isinstance(given, NumberType) or issubclass(given.python, COMPLEX)
    if isinstance(declared, RowType) and isinstance(given, RowType):
        return declared.table.rows is given.table.rows and bool(declared.mask & given.mask)
    if isinstance(declared, RecordType) and isinstance(given, RecordType) and declared.is_tuple and given.is_tuple:
        return declared.cls in (tuple, given.cls) and len(declared.items) == len(given.items)
    return are_alike(declared, given)


@functools.cache
def _library_fields(cls: type) -> dict[str, Any]:
    return {name: hint for base in reversed(cls.__mro__) for name, hint in typing.get_type_hints(base).items()}


def library_type(cls: type) -> ObjectType:
    """A new type for instances of one of the library's classes, whose annotations are its fields."""
    return ObjectType(cls, {name: _field_slot(hint) for name, hint in _library_fields(cls).items()})


def type_of_copies(original: ObjectType) -> ObjectType:
    """A container's copy has items of its own type. That is one type for all the types that the original may have."""
    fields = dict(original.fields)
    for name, slot in zip(getattr(original.cls, "_item_buffers_", ()), original.item_slots(), strict=True):
        root = slot.root()
        root.in_copies = root.in_copies or Slot()
        fields[name] = Slot(BufferType(root.in_copies), "a container")
    return ObjectType(original.cls, fields) if original.item_slots() else original


def _field_slot(hint: Any) -> Slot:
    if typing.get_origin(hint) is Buffer:
        return Slot(BufferType(_field_slot(typing.get_args(hint)[0])), "a container")
    return Slot(NUMBERS[hint], "a container") if hint in NUMBERS else Slot()
