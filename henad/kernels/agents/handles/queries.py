"""Sequences of rows, such as the agents near a point.

A query is a call that has not been made yet. Each use makes it, and collects the rows first. So a loop visits the
rows that matched when it began, less those that have died since, whatever its body does to them.
"""

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl, lower_builtin
from numba.extending import models, register_model

from henad.kernels.agents.handles import dispatch, found
from henad.kernels.agents.handles.classes import WORLD_POINTER, Facet, HandleType, Operation, handle_type
from henad.kernels.agents.handles.code import WORD, Code, Value, specialised
from henad.kernels.agents.handles.members import Method
from henad.kernels.agents.handles.operators import builtin, same
from henad.kernels.rules.objects import refusal
from henad.kernels.rules.pipeline import callee

_NO_SUCH_ITEM = "index out of range"


@dataclass(eq=False)
class Query(Operation):
    """A method of the world that takes `found`, and adds rows to it.

    Attributes:
        length: A method that counts the rows without collecting them. It takes the same arguments.
        item: A method that finds one row. It takes the index too.
        is_range: The rows are always those from 0 up to `length`, so a loop need not collect them.
    """

    collect: Method
    length: str = ""
    item: str = ""
    is_range: bool = False

    def descriptor(self) -> Any:
        return lambda world, *arguments: PythonQuery(self, world, arguments)

    def result(self, owner: HandleType, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        plain = tuple(map(types.unliteral, arguments))
        specialised(self.collect.compiled, [owner, found.FOUND, *plain], {})  # reports errors where there is a line
        return QueryType(self, owner, plain, types.int64)

    def call(self, code: Code, this: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        kind = self.result(this.type, [each.type for each in arguments], {})
        return code.struct(kind, code.world(this), *map(code.cast, arguments, kind.arguments))


@dataclass(frozen=True)
class PythonQuery:
    source: Query
    world: Any
    arguments: tuple[Any, ...]
    facet: Facet | None = None

    def of(self, facet: Facet) -> "PythonQuery":
        return replace(self, facet=facet)

    def _rows(self) -> list[int]:
        rows = found.Found()
        self.source.collect.function(self.world, rows, *self.arguments)
        return rows

    def _item(self, row: int) -> Any:
        return self.facet.make(self.world._memory, row) if self.facet else row

    def __iter__(self) -> Iterator[Any]:
        alive = self.facet and self.facet.alive
        return (self._item(row) for row in self._rows() if not alive or self.world._memory[alive.name][row])

    def __len__(self) -> int:
        return getattr(self.world, self.source.length)(*self.arguments) if self.source.length else len(self._rows())

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        length = len(self)
        if not -length <= operator.index(index) < length:
            raise IndexError(_NO_SUCH_ITEM)
        if self.source.item:
            return self._item(getattr(self.world, self.source.item)(*self.arguments, index % length))
        return self._item(self._rows()[index])


class QueryType(types.IterableType):
    def __init__(self, source: Query, world: HandleType, arguments: tuple[Any, ...], item: Any) -> None:
        self.source, self.world, self.arguments, self.item = source, world, arguments, item
        super().__init__(f"{source.collect.function.__name__}({item})")

    @property
    def key(self) -> Any:
        return self.source, self.world, self.arguments, self.item

    def of(self, item: HandleType) -> "QueryType":
        return QueryType(self.source, self.world, self.arguments, item)

    @property
    def iterator_type(self) -> Any:
        return _IteratorType(self.item, self.source.is_range)


class _IteratorType(types.SimpleIteratorType):
    def __init__(self, item: Any, is_range: bool) -> None:
        self.is_range = is_range
        super().__init__(f"{'range' if is_range else 'rows'}({item})", item)

    @property
    def key(self) -> Any:
        return self.yield_type, self.is_range


@register_model(QueryType)
class _QueryModel(models.StructModel):
    def __init__(self, manager: Any, kind: QueryType) -> None:
        arguments = [(f"argument{index}", argument) for index, argument in enumerate(kind.arguments)]
        super().__init__(manager, kind, [("world", WORLD_POINTER), *arguments])


@register_model(_IteratorType)
class _IteratorModel(models.StructModel):
    def __init__(self, manager: Any, kind: _IteratorType) -> None:
        members = [("world", WORLD_POINTER), *found.MEMBERS, ("next", types.CPointer(types.int64))]
        super().__init__(manager, kind, members)

    def get_data_type(self) -> Any:
        # Its rows may lie on the stack of the function that made it.
        raise refusal("a loop over agents or cells cannot be left with `yield` or returned; return a list")


def _parts(code: Code, query: Value) -> tuple[Value, list[Value]]:
    kinds = enumerate(query.type.arguments, 1)
    arguments = [Value(kind, code.builder.extract_value(query.llvm, index)) for index, kind in kinds]
    return code.handle(query.type.world, query), arguments


def _collected(code: Code, query: Value, *, borrows: bool = True) -> found.Rows:
    world, arguments = _parts(code, query)
    rows = found.Rows.empty(code, borrows=borrows)
    query.type.source.collect.call(code, world, [rows.value, *arguments], {})
    return rows


def _item(code: Code, kind: Any, beside: Value, row: Any) -> Value:
    return code.handle(kind, beside, row) if isinstance(kind, HandleType) else Value(kind, row)


@lower_builtin("getiter", QueryType)
def _iterate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    code, query = Code(context, builder), Value(signature.args[0], values[0])
    if query.type.source.is_range:
        rows = found.Rows(code)
        rows.struct.count = _length(code, query)
    else:
        item = query.type.item
        rows = _collected(code, query, borrows=isinstance(item, HandleType) and item.facet.is_frozen)
    position = cgutils.alloca_once_value(builder, WORD(0))
    return code.struct(signature.return_type, code.world(query), *rows.members(), position).llvm


@lower_builtin("iternext", _IteratorType)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    code, this = Code(context, builder), Value(signature.args[0], values[0])
    iterator, item = context.make_helper(builder, this.type, this.llvm), this.type.yield_type
    alive = item.facet.alive if isinstance(item, HandleType) else None
    test, take, done = (builder.append_basic_block(name) for name in ("test", "take", "done"))
    builder.branch(test)
    builder.position_at_end(test)
    position = builder.load(iterator.next)
    remains = builder.icmp_signed("<", position, iterator.count)
    result.set_valid(remains)
    builder.cbranch(remains, take, done)
    builder.position_at_end(take)
    builder.store(builder.add(position, WORD(1)), iterator.next)
    row = position if this.type.is_range else found.row_at(code, iterator.data, position)
    result.yield_(_item(code, item, this, row).llvm)
    is_alive = alive.load(code, code.world(this), row).llvm if alive else cgutils.true_bit
    builder.cbranch(is_alive, done, test).set_weights([99, 1])
    builder.position_at_end(done)


@builtin(len, QueryType, result=lambda query: types.int64)
def _length(code: Code, query: Value) -> Any:
    if query.type.source.length:
        world, arguments = _parts(code, query)
        return dispatch.call(code, world, query.type.source.length, arguments).llvm
    rows = _collected(code, query)
    rows.release()
    return rows.struct.count


@builtin(bool, QueryType, result=lambda query: types.boolean)
def _has_any(code: Code, query: Value) -> Any:
    return code.builder.icmp_signed(">", _length(code, query), WORD(0))


@builtin(operator.not_, QueryType, result=lambda query: types.boolean)
def _has_none(code: Code, query: Value) -> Any:
    return code.builder.not_(_has_any(code, query))


def _checked_index(code: Code, index: Value, length: Any) -> Any:
    builder, given = code.builder, code.cast(index, types.int64)
    wrapped = builder.select(builder.icmp_signed("<", given, WORD(0)), builder.add(given, length), given)
    code.fail_if(builder.icmp_unsigned(">=", wrapped, length), IndexError, _NO_SUCH_ITEM)
    return wrapped


@builtin(operator.getitem, QueryType, types.Integer, result=lambda query, index: query.item)
def _get_item(code: Code, query: Value, index: Value) -> Any:
    if query.type.source.item:
        world, arguments = _parts(code, query)
        position = Value(types.int64, _checked_index(code, index, _length(code, query)))
        row = dispatch.call(code, world, query.type.source.item, [*arguments, position]).llvm
    else:
        rows = _collected(code, query)
        row = found.row_at(code, rows.struct.data, _checked_index(code, index, rows.struct.count))
        rows.release()
    return _item(code, query.type.item, query, row).llvm


@callee
def _sliced(sequence: Any, part: slice) -> list[Any]:
    return [item for item in sequence][part]  # noqa: C416 (numba's `list` takes fewer types)


def _slice_type(sequence: Any, part: Any) -> Any:
    return specialised(_sliced, [sequence, part], {}).signature.return_type


def allow_slices(sequence: type) -> None:
    """A slice of this class of type is a list."""
    define = builtin(operator.getitem, sequence, types.SliceType, result=_slice_type)
    define(lambda code, *given: code.call(_sliced, given).llvm)


allow_slices(QueryType)


@builtin(operator.contains, QueryType, types.Any, result=lambda query, item: handle_type(item) and types.boolean)
def _contains(code: Code, query: Value, wanted: Value) -> Any:
    builder, rows = code.builder, _collected(code, query)
    seen = cgutils.alloca_once_value(builder, cgutils.false_bit)
    with cgutils.for_range(builder, rows.struct.count) as loop:
        item = _item(code, query.type.item, query, found.row_at(code, rows.struct.data, loop.index))
        builder.store(builder.or_(builder.load(seen), same(code, item, wanted)), seen)
    rows.release()
    return builder.load(seen)
