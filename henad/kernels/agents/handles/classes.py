"""The classes of handles, and their numba types."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import UnionType
from typing import Any, get_args

from numba import types
from numba.core.typeconv import Conversion
from numba.extending import box, models, register_model

from henad.errors import unknown
from henad.kernels.agents.handles.code import Code, HandleBase, Misuse, Value
from henad.kernels.agents.handles.columns import Column, Memory
from henad.kernels.rules.objects import refusal

_ADVICE = {
    "__class__": "a compiled rule has no type(); tell kinds apart with isinstance",
    "__hash__": "a set or a dict cannot hold agents or cells; keep their `id`, or (x, y)",
}


class Member(ABC):
    """Something that a handle has. Members that compare equal behave alike, whatever the class of the handle."""

    withheld_because = ""

    @abstractmethod
    def descriptor(self) -> Any:
        """What stands for it in the Python class."""


class Attribute(Member):
    @abstractmethod
    def type_in(self, owner: "HandleType") -> Any: ...

    @abstractmethod
    def load(self, code: Code, this: Value) -> Value: ...

    def check_store(self, name: str, owner: "HandleType", value: Any) -> None:
        """Raises `Misuse` unless a value of this type can be assigned."""
        raise Misuse(read_only(name))

    def store(self, code: Code, this: Value, value: Value) -> None:
        raise NotImplementedError


class Operation(Member):
    @abstractmethod
    def result(self, owner: "HandleType", arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        """The type of a call's result."""

    @abstractmethod
    def call(self, code: Code, this: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value: ...


def read_only(name: str) -> str:
    if name in ("cell", "x", "y"):
        return f"'{name}' cannot be assigned; an agent moves with move_to"
    return f"'{name}' cannot be assigned; only a field can, which is declared with a type, as in `energy: float = 0`"


@dataclass(eq=False)
class Family:
    """What the rows of one table are, such as agents or cells.

    Attributes:
        selector: Holds the number of each row's class. Without it, the row is that number.
    """

    noun: str
    selector: Column | None = None


@dataclass(eq=False)
class Facet:
    """One way to see a family, such as agents that can only be read. It has a class for each kind.

    Attributes:
        alive: Loops skip the rows that are false here. None if no row can die while it is seen this way.
        is_frozen: Whether its rows, and the lists of them, stay as they are meanwhile.
    """

    family: Family
    label: str
    alive: Column | None = None
    is_frozen: bool = False
    classes: list["HandleClass"] = field(default_factory=list)

    def add(self, name: str, base: type | None = None) -> "HandleClass":
        self.classes.append(HandleClass(name, self, len(self.classes), base))
        return self.classes[-1]

    @cached_property
    def type(self) -> "HandleType":
        return HandleType(self.classes)

    def type_of(self, kind: Any) -> "HandleType":
        """The type of the handles that are instances of an author's class, or of one in a tuple or a union."""
        if parts := (kind if isinstance(kind, tuple) else get_args(kind) if isinstance(kind, UnionType) else ()):
            return HandleType(each for part in parts for each in self.type_of(part).classes)
        classes = [each for each in self.classes if isinstance(kind, type) and issubclass(each.base or object, kind)]
        if not classes:
            kinds = ", ".join(each.name for each in self.classes)
            raise Misuse(f"expected one of the model's kinds of agent ({kinds}), not {getattr(kind, '__name__', kind)}")
        return HandleType(classes)

    def make(self, memory: Memory, row: int) -> Any:
        """The Python handle of a row. There is one object for each, so that `is` works."""
        selector = self.family.selector
        number = 0 if len(self.classes) == 1 else memory[selector.name][row] if selector else row
        key = self.classes[number].python, row
        if key not in memory.handles:
            memory.handles[key] = object.__new__(key[0])
            vars(memory.handles[key]).update(_memory=memory, _row=row)
        return memory.handles[key]


class PythonHandle:
    _class: "HandleClass"
    _memory: Memory
    _row: int

    def __init_subclass__(cls) -> None:
        """Keeps the hooks of an author's class from taking this for a declaration."""

    def __eq__(self, other: object) -> bool:
        related = isinstance(other, PythonHandle) and other._class.facet.family is self._class.facet.family
        return related and vars(other)["_row"] == self._row

    def __hash__(self) -> int:
        return self._row

    def __repr__(self) -> str:
        return f"<{self._class.name} in row {self._row}>"

    def __setattr__(self, name: str, value: Any) -> None:
        setter = getattr(vars(type(self)).get(name), "fset", None)
        if setter is None:
            raise Misuse(read_only(name) if name in self._class.members else self._class.missing(name))
        setter(self, value)


@dataclass(eq=False)
class HandleClass:
    name: str
    facet: Facet
    number: int
    base: Any  # the author's class, if there is one
    members: dict[str, Member] = field(default_factory=dict)

    @cached_property
    def python(self) -> type:
        """It inherits from the author's class, for `isinstance` and `super`."""
        names = {name: member.descriptor() for name, member in self.members.items()}
        return type(self.name, (PythonHandle, *filter(None, [self.base])), {**names, "_class": self})

    def missing(self, name: str) -> str:
        if name in _ADVICE:
            return _ADVICE[name]
        public = [other for other in self.members if not other.startswith("_")]
        return f"{self.name}: {unknown('attribute', name, public)}"


class HandleType(HandleBase):
    """A handle of any of `classes`. Which of them it is, is looked up only where they differ."""

    def __init__(self, classes: Iterable[HandleClass]) -> None:
        self.classes = tuple(sorted(set(classes), key=lambda each: each.number))
        self.facet = self.classes[0].facet
        self.noun = " or ".join(each.name for each in self.classes)
        super().__init__(f"{self.noun}_{self.facet.label}")

    @property
    def key(self) -> Any:
        return self.classes

    @property
    def mask(self) -> int:
        return sum(1 << each.number for each in self.classes)

    def unify(self, context: Any, other: Any) -> Any:
        if not isinstance(other, HandleType) or other.facet.family is not self.facet.family:
            return None
        if other.facet is not self.facet:
            raise refusal("a parallel method sees the others as copies, so one variable cannot hold `self` and them")
        return HandleType(self.classes + other.classes)

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, HandleType) and {*self.classes} <= {*other.classes} else None


WORLD_POINTER = types.CPointer(types.int64)


@register_model(HandleType)
class HandleModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("world", WORLD_POINTER), ("row", types.int64)])


@box(HandleType)
def _printed(kind: HandleType, handle: Any, context: Any) -> Any:
    """Only `print` and exceptions take a handle out of compiled code, so it becomes its text."""
    python = context.pyapi
    template = python.unserialize(python.serialize_object(f"<{kind.noun} in row {{}}>"))
    row = python.long_from_longlong(context.builder.extract_value(handle, 1))
    text = python.call_method(template, "format", [row])
    python.decref(template)
    python.decref(row)
    return text


def handle_type(kind: Any) -> HandleType | None:
    """The type of the handle in a value that may also be None."""
    inner = kind.type if isinstance(kind, types.Optional) else kind
    return inner if isinstance(inner, HandleType) else None
