"""An author's model, agents, cells and edges are rows of the world's tables."""

from dataclasses import dataclass
from typing import Any, ClassVar

from henad.compiler.library.primitives import each_type, is_compiled, mismatch, refuse, row_of, type_name
from henad.compiler.marks import expanded, static
from henad.compiler.types import Table
from henad.errors import unknown


class Row:
    """The first base of each class that a rule sees, before the author's. Python has one object for each row."""

    _table_: ClassVar[Table]  # the same for every way of seeing these rows
    _declared_as_: ClassVar[type]
    _public_: ClassVar[list[str]]
    _is_own_: ClassVar[bool] = False  # whether it is the one whose parallel method is running
    _declared_fields_: ClassVar[tuple[Any, ...]]
    _world_: Any
    _row_: int

    def __init_subclass__(cls) -> None:
        """Keeps the hooks of an author's class from taking this for a declaration."""

    @expanded
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Row) and self._table_ is other._table_ and self._row_ == other._row_

    def __hash__(self) -> int:
        return self._row_

    def __repr__(self) -> str:
        return f"<{type(self).__name__} in row {self._row_}>"

    def __deepcopy__(self, copies: Any) -> "Row":
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        member = next((vars(base)[name] for base in type(self).__mro__ if name in vars(base)), None)
        if not hasattr(member, "__set__") or (isinstance(member, property) and not member.fset):
            self._cannot_assign_(name)
        object.__setattr__(self, name, value)

    @expanded
    def _cannot_assign_(self, name: str) -> None:
        refuse(_why_not_assignable(self._declared_as_, self._public_, name))

    def _reset_(self) -> None:
        each_type(_reset_fields, self)


def _reset_fields(row: Row) -> None:
    for field in row._declared_fields_:
        field.reset(row)


@static
def _why_not_assignable(cls: type, public: list[str], name: str) -> str:
    if name not in public:
        advice = f"a new field is declared in the class, as in `{name}: float = 0`"
        return f"{cls.__name__}: {unknown('attribute', name, public)}; {advice}"
    if name in ("cell", "x", "y"):
        return f"'{name}' cannot be assigned; an agent moves with move_to"
    return f"'{name}' cannot be assigned; only a field can, which is declared with a type, as in `energy: float = 0`"


@dataclass(frozen=True)
class Kinds:
    """The rows of a table whose class has a bit in `mask`."""

    table: Table
    mask: int

    @expanded
    def row(self, world: Any, row: int) -> Any:
        return row_of(self.table, self.mask, row) if is_compiled() else world.live_object(self.table, row)


@expanded
def row_in(table: Table, given: Any) -> int:
    """Of an agent or a cell that an author has passed."""
    return int(each_type(_row_in, given, table))


def _row_in(given: Any, table: Table) -> int:
    if not (isinstance(given, Row) and given._table_ is table):
        mismatch(f"expected {table.noun}, not {type_name(given)}")
    return int(given._row_)


def attributes_of(value: Any) -> dict[str, Any]:
    slots = (name for cls in type(value).__mro__ for name in vars(cls).get("__slots__", ()) if name[:2] != "__")
    return {name: getattr(value, name) for name in slots if hasattr(value, name)} | dict(getattr(value, "__dict__", {}))
