"""An author's fields, as descriptors over columns: how a value is checked, kept and read back."""

import math
import operator
from collections import deque
from typing import Any

import numpy as np

from henad.compiler.library.instances import Expiring
from henad.compiler.library.primitives import (
    address_of,
    at_run_time,
    cast,
    clear_items,
    current_mode,
    each_type,
    for_gpu,
    is_changed_here,
    is_compiled,
    is_read_in,
    map_references,
    may_contain,
    may_hide_rows,
    mismatch,
    peek,
    refuse,
    type_name,
)
from henad.compiler.marks import expanded
from henad.compiler.runtime import columns, heap
from henad.compiler.runtime.layout import STAMP
from henad.compiler.state import SCALARS, Column
from henad.kernels.access import Access, require_sequential
from henad.kernels.agents.rows import Kinds, Row
from henad.kernels.members import items
from henad.kernels.stats import REAL
from henad.model.fields import FieldSpec
from henad.model.rng import Rng

UNCHECKED = True
_ROW_BITS = 32
_ROW_MASK = 2**_ROW_BITS - 1


class Storage:
    """A field's column. In a parallel pass the other rows are read from a snapshot of it.

    Those are read at random, and an `int` is often a state. Kept as bytes, eight times as many stay in cache.
    """

    column: Any  # compiled code indexes a column as it does a buffer
    snapshot: Any
    small: Any
    is_small: Any
    placed: Any = None  # for a GPU, the snapshot again in the order of a plane's index

    def __init__(self, spec: FieldSpec, table: str, has_snapshot: bool) -> None:
        dtype = spec.dtype
        self.spec = spec
        self.name, self.column, self.table = spec.name, Column(dtype, table), table
        self.column.field = spec.name
        self.snapshot = Column(dtype, table) if has_snapshot else None
        has_bytes = has_snapshot and table == "agents" and dtype == np.int64
        self.small, self.is_small = (Column(np.int8, table), Column(bool, SCALARS)) if has_bytes else (None, None)
        if self.snapshot and dtype is None:
            self.snapshot.slot = self.column.slot

    def add_placed_copy(self) -> None:
        self.placed = Column(self.column.dtype, self.table)

    @expanded
    def load(self, row: Any) -> Any:
        world = row._world_
        if row._is_own_ or current_mode().snapshot_of != self.table:
            return items(world, self.column)[row._row_]
        if self.small is not None and is_compiled() and not for_gpu() and self.is_small[0]:
            return self.small[row._row_]
        return items(world, self.snapshot)[row._row_]

    @expanded
    def store(self, row: Any, value: Any) -> None:
        items(row._world_, self.column)[row._row_] = value

    def let_go(self, world: Any, row: int) -> None:
        """Of a dead agent's or a removed edge's containers, so that they neither stay in memory nor count as shared."""
        if is_compiled():
            clear_items(self.column, row, 1)
        else:
            items(world, self.column)[row] = None

    def take_snapshot(self, world: Any, rows: int, access: Access) -> None:
        if not is_compiled():
            items(world, self.snapshot)[:rows] = items(world, self.column)[:rows]
        elif is_read_in(self.snapshot, access):
            if self.small is not None:
                self.is_small[0] = not columns.copy_column(self.small.word, self.column.word, rows)
            if self.small is None or not self.is_small[0]:
                columns.copy_column(self.snapshot.word, self.column.word, rows)


class Field:
    def __init__(self, spec: FieldSpec, storage: Storage) -> None:
        self.name, self.storage, self.default = spec.name, storage, spec.default

    @expanded
    def __get__(self, row: Any, cls: type | None = None) -> Any:
        return self if row is None else self.decoded(row, self.storage.load(row))

    def __set__(self, row: Any, value: Any) -> None:
        if not row._is_own_:
            require_sequential(f"'{self.name}' cannot be assigned")
        self.storage.store(row, each_type(_encoded, value, self, row._world_))

    @expanded
    def decoded(self, row: Any, stored: Any) -> Any:
        return stored

    def encoded(self, value: Any, world: Any) -> Any:
        raise NotImplementedError

    @expanded
    def reset(self, row: Any) -> None:
        self.storage.store(row, self.default)


@expanded
def _encoded(value: Any, field: Field, world: Any) -> Any:
    return field.encoded(value, world)


class NumberField(Field):
    def __init__(self, spec: FieldSpec, storage: Storage) -> None:
        super().__init__(spec, storage)
        dtype: Any = spec.dtype
        self.enum, self.is_whole, self.is_single = spec.enum, dtype.kind != "f", dtype == np.float32
        self.lowest, self.highest = (
            (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) if dtype.kind in "iu" else (0, 1)
        )
        self.is_narrow = dtype != np.int64
        self.holds = "a bool" if dtype.kind == "b" else "whole numbers"
        self.overflow = f"the value does not fit '{self.name}', which is declared as {dtype}"

    @expanded
    def decoded(self, row: Any, stored: Any) -> Any:
        return stored if self.enum is None else cast(stored, self.enum)

    @expanded
    def encoded(self, value: Any, world: Any) -> Any:
        if not isinstance(value, REAL):
            mismatch(f"'{self.name}' holds a number, not {type_name(value)}")
        if not self.is_whole:
            if self.is_single and not isinstance(value, np.float32) and 2.0**128 - 2.0**103 <= abs(value) < math.inf:
                raise OverflowError(self.overflow)
            return value if isinstance(value, np.float32) and self.is_single else float(value)
        if isinstance(value, float | np.floating):
            mismatch(f"'{self.name}' holds {self.holds}, not a float; declare it as float, or convert the value")
        if isinstance(value, bool | np.bool_):
            return bool(value)
        if (
            self.is_narrow or not is_compiled() or isinstance(value, np.uint64)
        ) and not self.lowest <= value <= self.highest:
            raise OverflowError(self.overflow)
        return operator.index(value)


class ReferenceField(Field):
    """An agent or a cell, or None. It keeps the row plus one, and above it the row's generation.

    A death raises its row's generation. So the reference then reads as None, also once the row has a new agent.
    """

    def __init__(self, spec: FieldSpec, storage: Storage, kinds: Kinds) -> None:
        super().__init__(spec, storage)
        self.kinds, self.default = kinds, 0
        self.targets: Any = spec.targets
        self.noun = " or ".join(target.__name__ for target in spec.targets)

    def decoded(self, row: Any, stored: int) -> Any:
        target = (stored & _ROW_MASK) - 1
        if target < 0 or (self.kinds.table.can_expire and row._world_.generation[target] != stored >> _ROW_BITS):
            return None
        return self.kinds.row(row._world_, target)

    def encoded(self, value: Any, world: Any) -> int:
        if value is None:
            return 0
        if not isinstance(value, self.targets):
            mismatch(f"'{self.name}' holds {self.noun} or None, not {type_name(value)}")
        if not self.kinds.table.can_expire:
            return int(value._row_ + 1)
        return 0 if value._has_expired_ else int(world.generation[value._row_] << _ROW_BITS | value._row_ + 1)


class ValueField(Field):
    """Anything else: text, a container, an array, an object. The compiler holds it to its annotation, or infers it."""

    def __init__(self, spec: FieldSpec, storage: Storage) -> None:
        super().__init__(spec, storage)
        self.spec, self.make, self.is_list = spec, spec.make, spec.is_list
        self.is_models = storage.table == SCALARS
        self.keeps_rng = f"'{self.name}' keeps an rng, which is good only where it was taken; pass it as an argument"
        self.hides_rows = (
            f"'{self.name}' keeps a generator or an iterator, which would take a newborn for an agent that has died "
            "or an edge that was removed; keep a list and a position in fields"
        )
        self.rivals: tuple[ValueField, ...] = ()  # the model's other lists

    def decoded(self, row: Any, stored: Any) -> Any:
        if not is_compiled():
            world = row._world_
            stored = world.without_the_dead(world.isolation.own(self.storage, row._row_) if row._is_own_ else stored)
            self.spec.conformed(stored)  # what was put in it since
            if world.can_expire and isinstance(stored, list | deque):
                world.lists_read[id(stored)] = stored
        elif row._world_.can_expire and may_hide_rows(self.storage.column):
            refuse(self.hides_rows)
        elif may_contain(self.storage.column, Rng):
            refuse(self.keeps_rng)
        elif row._is_own_ and is_changed_here(stored):  # the others still see the one in the snapshot
            stored = map_references(heap.private_copy, stored)
            self.storage.store(row, stored)
        return None if isinstance(stored, Expiring) and stored._has_expired_ else stored

    def reset(self, row: Any) -> None:
        self.storage.store(
            row, each_type(_encoded, self.default if self.make is None else self.make(), self, row._world_)
        )

    @expanded
    def encoded(self, value: Any, world: Any) -> Any:
        if self.is_list and not isinstance(value, list | str | None | REAL | Row):
            value = list(value)
        if self.is_models and isinstance(value, list | dict | set | deque | np.ndarray) and _is_constant(value, world):
            value = at_run_time(value.copy)  # it hashes the keys, whose class nothing may have made yet
        if isinstance(value, list):
            for rival in self.rivals:
                rival.refuse_sharing(self, value, world)
        if is_compiled() and isinstance(value, list | deque):
            value._is_field = True  # type: ignore[union-attr]
        return value if is_compiled() else self.spec.conformed(value)

    @expanded
    def refuse_sharing(self, assigned: "ValueField", value: Any, world: Any) -> None:
        if value is items(world, self.storage.column)[0]:
            raise ValueError(f"'{assigned.name}' and '{self.name}' would be one list; write self.{self.name}.copy()")


@expanded
def _is_constant(value: Any, world: Any) -> bool:
    """Otherwise one run could change what the next begins with."""
    if not is_compiled():
        return id(value) in world.constants
    return peek(address_of(value), STAMP) == 0
