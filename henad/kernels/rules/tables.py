"""A constant dict in compiled code. It is searched from the start, which suits a model's few entries."""

import operator
from dataclasses import dataclass
from typing import Any

from numba import types
from numba.core.imputils import call_getiter, lower_builtin, lower_constant
from numba.extending import make_attribute_wrapper, models, overload, overload_method, register_model, typeof_impl

from henad.jit.linked import LINKED


@dataclass(frozen=True, eq=False)
class Table:
    names: Any
    entries: Any


class _TableType(types.IterableType):
    def __init__(self, names: Any, entries: Any) -> None:
        self.members = [("names", names), ("entries", entries)]
        super().__init__(f"dict({names}, {entries})")

    @property
    def iterator_type(self) -> Any:
        return self.members[0][1].iterator_type


@typeof_impl.register(Table)
def _type_of(table: Table, context: Any) -> Any:
    return _TableType(typeof_impl(table.names, context), typeof_impl(table.entries, context))


@register_model(_TableType)
class _TableModel(models.StructModel):
    def __init__(self, manager: Any, kind: _TableType) -> None:
        super().__init__(manager, kind, kind.members)


make_attribute_wrapper(_TableType, "names", "names")
make_attribute_wrapper(_TableType, "entries", "entries")


@lower_constant(_TableType)
def _constant(context: Any, builder: Any, kind: _TableType, table: Table) -> Any:
    struct = context.make_helper(builder, kind)
    for name, member in kind.members:
        setattr(struct, name, context.get_constant_generic(builder, member, getattr(table, name)))
    return struct._getvalue()


@lower_builtin("getiter", _TableType)
def _iterate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return call_getiter(context, builder, signature.args[0].members[0][1], builder.extract_value(values[0], 0))


def _look_up(table: Any, key: Any) -> Any:
    for index, name in enumerate(table.names):
        if key == name:
            return table.entries[index]
    raise KeyError("no such key")


@overload(operator.getitem, strict=False, jit_options=LINKED)
def _getitem(table: Any, key: Any) -> Any:
    return _look_up if isinstance(table, _TableType) else None


@overload(operator.contains, strict=False, jit_options=LINKED)
def _contains(table: Any, key: Any) -> Any:
    return (lambda table, key: key in table.names) if isinstance(table, _TableType) else None


@overload(len, strict=False, jit_options=LINKED)
def _length(table: Any) -> Any:
    return (lambda table: len(table.names)) if isinstance(table, _TableType) else None


overload_method(_TableType, "keys")(lambda table: lambda table: table.names)
overload_method(_TableType, "values")(lambda table: lambda table: table.entries)
overload_method(_TableType, "items")(lambda table: lambda table: list(zip(table.names, table.entries)))  # noqa: B905


@overload_method(_TableType, "get", strict=False, jit_options=LINKED)
def _get(table: Any, key: Any, default: Any = None) -> Any:
    return lambda table, key, default=None: table[key] if key in table else default  # noqa: SIM401
