"""The front end's types. Each says which scalars of the IR make up one of its values.

Two types are the same if they are one object. What can be assigned after a value is made, such as a list's items, has
its type in a `Slot`, which widens as the program is read.
"""

import enum
import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from types import BuiltinFunctionType, FunctionType, GeneratorType
from typing import Any, Protocol

import numpy as np

from henad.compiler import ir


class Type:
    """`python` is the class that Python would report for a value."""

    layout: tuple[ir.Scalar, ...] = ()
    python: Any = object
    has_constants = False  # see `RecordType`
    has_generator = False  # that has no state of its own, and so can be used only once

    def name(self, depth: int = 3) -> str:
        return str(self.python.__name__)

    def __repr__(self) -> str:
        return self.name()


class _Never(Type):
    def name(self, depth: int = 3) -> str:
        return "nothing"


NEVER: Type = _Never()  # the type of no value, such as the items of a list that stays empty


class Reader(Protocol):
    def invalidate(self) -> None: ...


class Slot:
    """A type that is still being inferred. Whoever has relied on it is told when it changes.

    Attributes:
        holder: Set if the type was declared, and so cannot widen. It names the place in messages.
        in_copies: The slot that deep copies have in its place. They are not held to a declaration.
    """

    def __init__(self, type: Type = NEVER, holder: str = "") -> None:
        self.type, self.holder = type, holder
        self.readers: dict[Reader, None] = {}
        self.merged_into: Slot | None = None
        self.in_copies: Slot | None = None

    def root(self) -> "Slot":
        slot = self
        while slot.merged_into:
            slot = slot.merged_into
        return slot

    def read(self, reader: Reader | None = None) -> Type:
        root = self.root()
        if reader:
            root.readers[reader] = None
        return root.type

    def change(self, type: Type) -> None:
        if type is not self.type:
            self.type, readers, self.readers = type, self.readers, {}
            for reader in readers:
                reader.invalidate()


class NumberType(Type):
    """One of Python's or numpy's real numbers. `kind` is numpy's letter for it."""

    def __init__(self, python: type, kind: str, scalar: ir.Scalar) -> None:
        self.python, self.kind, self.scalar, self.layout = python, kind, scalar, (scalar,)
        self.is_numpy = issubclass(python, np.generic)
        self.bits = 1 if kind == "b" else 8 * ir.BYTES[scalar]
        self.lowest, self.highest = (-(2 ** (self.bits - 1)), 2 ** (self.bits - 1) - 1)
        if kind in "bu":
            self.lowest, self.highest = 0, 2**self.bits - 1

    def name(self, depth: int = 3) -> str:
        return f"np.{self.python.__name__}" if self.is_numpy else str(self.python.__name__)


BOOL, INT, FLOAT = NumberType(bool, "b", "bool"), NumberType(int, "i", "i64"), NumberType(float, "f", "f64")
COMPLEX = (complex, np.complex64)  # numpy's complex128 is a complex
WIDE = NumberType(int, "i", "i128")  # an int in a hash, or on its way to a remainder
NUMBERS: dict[Any, NumberType] = {bool: BOOL, int: INT, float: FLOAT, np.bool_: NumberType(np.bool_, "b", "bool")}
for _dtype in map(np.dtype, ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8")):
    _scalar: Any = f"{'f' if _dtype.kind == 'f' else 'i'}{8 * _dtype.itemsize}"
    NUMBERS[_dtype.type] = NumberType(_dtype.type, _dtype.kind, _scalar)


class StaticType(Type):
    """The type of one object that is known while compiling, such as None, a function or a class. It takes no room."""

    def __init__(self, value: Any) -> None:
        self.value, self.python = value, type(value)

    def name(self, depth: int = 3) -> str:
        if isinstance(self.value, type):
            return f"the class {self.value.__name__}"
        if isinstance(self.value, FunctionType | BuiltinFunctionType):
            return f"the function {self.value.__name__}"
        return "None" if self.value is None else str(getattr(self.value, "_type_name_", self.python.__name__))


_static_types: dict[Any, StaticType] = {}


def static_type(value: Any) -> StaticType:
    try:
        key: Any = (type(value), value)
        hash(key)
    except TypeError:
        key = id(value)
    return _static_types.get(key) or _static_types.setdefault(key, StaticType(value))


NONE = static_type(None)


class EnumType(Type):
    """A member is held as its place in the class, or as its value if that is what it is."""

    layout = ("i64",)

    def __init__(self, python: type[enum.Enum]) -> None:
        self.python, self.listed, self.is_int = python, list(python), issubclass(python, int)
        self.is_flag = issubclass(python, enum.Flag)

    def code(self, member: Any) -> int:
        return int(member) if self.is_int else member.value if self.is_flag else self.listed.index(member)

    def member(self, code: int) -> Any:
        if self.is_flag:
            return self.python(code)
        return next((each for each in self.listed if each == code), code) if self.is_int else self.listed[code]


enum_type = functools.cache(EnumType)


Constants = tuple[ir.Literal | None, ...]


class RecordType(Type):
    """A value that cannot change, so its items lie side by side: a tuple, a closure, a range, an array's description.

    Attributes:
        cls: The class with its methods.
        names: Of the items, unless it is a plain tuple.
        constants: For each scalar, the literal that it always is, or None. Only a short array has any.
    """

    def __init__(self, cls: Any, items: tuple[Type, ...], names: tuple[str, ...], constants: Constants) -> None:
        self.cls, self.names, self.constants = cls, names, constants
        self.has_constants = bool(constants) or any(item.has_constants for item in items)
        self.items: tuple[Any, ...] = items
        self.python = getattr(cls, "_python_", cls)
        self.layout = tuple(scalar for item in items for scalar in item.layout)
        self.is_tuple = isinstance(cls, type) and issubclass(cls, tuple)
        is_generator = self.python is GeneratorType
        self.has_generator: bool = is_generator or (self.is_tuple and any(item.has_generator for item in items))
        self.depth: int = 1 + max((getattr(item, "depth", 0) for item in items), default=0)

    @property
    def array_form(self) -> Any:
        """For an array of numbers, its number of axes and the class of its items. Else None."""
        if self.python is not np.ndarray or "shape" not in self.names:
            return None
        return len(self.items[self.names.index("shape")].items), self.items[0].item.read().python

    def name(self, depth: int = 3) -> str:
        if self.array_form and depth:
            return f"{self.array_form[0]}-d array of {self.array_form[1].__name__}"
        if self.cls is tuple and depth and self.items:
            return f"tuple[{', '.join(item.name(depth - 1) for item in self.items)}]"
        return str(getattr(self.cls, "_name_", "") or self.python.__name__)


_record_type = functools.cache(RecordType)


def record_type(cls: Any, items: Iterable[Type], names: Sequence[str] = (), constants: Constants = ()) -> RecordType:
    return _record_type(cls, tuple(items), tuple(names), constants)


class BufferType(Type):
    """Items in a row on the heap, which the library's containers are made of."""

    layout = ("ref",)

    def __init__(self, item: Slot) -> None:
        self.item, self.changed_in = item, Slot()


class ObjectType(Type):
    """An instance on the heap, of a class of the library's or of an author's.

    Attributes:
        changed_in: The modes in which code changes such an object.
    """

    layout = ("ref",)

    def __init__(self, cls: Any, fields: dict[str, Slot]) -> None:
        self.cls, self.fields, self.python = cls, fields, getattr(cls, "_python_", cls)
        self.changed_in = Slot()

    def item_slots(self) -> list[Slot]:
        """For a container, the slots that its annotation would name, as in `dict[key, value]`."""
        buffers: list[Any] = [self.fields[name].type for name in getattr(self.cls, "_item_buffers_", ())]
        return [buffer.item for buffer in buffers]

    def name(self, depth: int = 3) -> str:
        items = [slot.read() for slot in self.item_slots()]
        if not depth or not items or NEVER in items:
            return super().name()
        return (
            f"{super().name()}[{', '.join(item.name(depth - 1) for item in items)}{', ...' * (self.python is tuple)}]"
        )


class OptionType(ObjectType):
    """Text that is one of a few constants. Those are shared, so two of them are equal only if they are one object."""

    def __init__(self, text: ObjectType, options: tuple[str, ...]) -> None:
        super().__init__(text.cls, text.fields)
        self.text, self.options = text, options


@dataclass(eq=False)
class Table:
    """Objects that are rows of the state's columns.

    Attributes:
        classes: A class for each number in `selector`.
        selector: The column that tells a row's class, if there are several.
        can_expire: Whether a row can end while something refers to it. Its classes then have `_has_expired_`.
        same_rows_as: A table whose classes give other access to the same rows.
    """

    noun: str
    classes: list[Any]
    selector: Any = None
    can_expire: bool = False
    same_rows_as: "Table | None" = None

    @property
    def rows(self) -> "Table":
        return self.same_rows_as or self


class RowType(Type):
    """A row whose class is one of those with a bit in `mask`. Which one is looked up only where they differ."""

    layout = ("i64",)

    def __init__(self, table: Table, mask: int) -> None:
        self.table, self.mask = table, mask
        self.classes = {number: cls for number, cls in enumerate(table.classes) if mask >> number & 1}

    def name(self, depth: int = 3) -> str:
        return " or ".join(cls.__name__ for cls in self.classes.values())


row_type = functools.cache(RowType)


class UnionType(Type):
    """A tag, then the scalars of every member. Those of the members that the value is not are zero."""

    def __init__(self, members: tuple[Type, ...]) -> None:
        self.members = members
        self.tag: ir.Scalar = "bool" if len(members) == 2 else "i32"
        self.layout = (self.tag, *(scalar for member in members for scalar in member.layout))
        self.has_generator = any(member.has_generator for member in members)
        self.depth = max(getattr(member, "depth", 0) for member in members)

    def start(self, index: int) -> int:
        """Where a member's scalars are."""
        return 1 + sum(len(member.layout) for member in self.members[:index])

    def name(self, depth: int = 3) -> str:
        return " or ".join(dict.fromkeys(member.name(depth) for member in self.members))


_union_type = functools.cache(UnionType)


def union_type(members: Sequence[Type]) -> Type:
    return _union_type(tuple(members)) if len(members) > 1 else members[0] if members else NEVER


def members_of(type: Type) -> tuple[Type, ...]:
    return type.members if isinstance(type, UnionType) else () if type is NEVER else (type,)


def slots_within(slots: Iterable[Slot]) -> list[Slot]:
    """These, and those of all that their values can refer to."""
    found: list[Any] = list(slots)
    seen = set(found)
    for each in found:  # which grows
        if isinstance(each, Slot | BufferType):
            inner = [each.read() if isinstance(each, Slot) else each.item]
        else:
            inner = [*getattr(each, "fields", {}).values(), *getattr(each, "items", ()), *getattr(each, "members", ())]
        found += (part for part in inner if part not in seen)
        seen.update(inner)
    return [each for each in found if isinstance(each, Slot)]


@dataclass(frozen=True)
class Storage:
    """How scalars lie in memory.

    Attributes:
        shape: For the collector: the size in words, and above its 32 bits the number of references.
    """

    offsets: tuple[int, ...]
    size: int
    shape: int


@functools.cache
def storage(layout: tuple[ir.Scalar, ...]) -> Storage:
    """References come first, so that their number says where they are. The rest follow by size, without gaps."""
    offsets, size = [0] * len(layout), 0
    for index in sorted(range(len(layout)), key=lambda index: (layout[index] != "ref", -ir.BYTES[layout[index]])):
        offsets[index], size = size, size + ir.BYTES[layout[index]]
    alignment = min(8, max((ir.BYTES[scalar] for scalar in layout), default=1))
    size = -(-size // alignment) * alignment
    references = layout.count("ref")
    return Storage(tuple(offsets), size, references << 32 | size // 8 if references else 0)
