"""A list that the model keeps from tick to tick. Its items are a column of their own."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numba import types
from numba.core.imputils import lower_builtin
from numba.extending import register_model

from henad.kernels.agents.handles import dispatch
from henad.kernels.agents.handles.classes import Attribute, Facet, HandleModel, HandleType
from henad.kernels.agents.handles.code import WORD, Code, Value
from henad.kernels.agents.handles.columns import Column
from henad.kernels.agents.handles.operators import builtin
from henad.kernels.agents.handles.queries import allow_slices
from henad.kernels.agents.world.parts import NONE, Part, in_turns

LONGEST = 2**28
_NO_ITEMS = types.Tuple(())  # what an assigned `[]` becomes


class ListMethods(Part):
    """A list's row is the `_version` at which it was read from its field."""

    _length: int
    _capacity: int
    _version: int

    def __len__(self) -> int:
        if self._row != self._version:  # in Python it would still have the old items
            raise ValueError("this list's field has been assigned since; keep the old items with .copy()")
        return int(self._length)

    def __getitem__(self, index: int | slice) -> Any:
        return self.copy()[index] if isinstance(index, slice) else self._get(index)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.copy())

    def __contains__(self, value: Any) -> bool:
        return self._find(value) != NONE

    @in_turns
    def __setitem__(self, index: int, value: Any) -> None:
        self._item(self._place(index)).value = value

    def _get(self, index: int) -> Any:
        return self._item(self._place(index)).value

    def _place(self, index: int) -> int:
        place = self._whole(index) + len(self) * (index < 0)
        if not 0 <= place < self._length:
            raise IndexError("list index out of range")
        return int(place)

    def _find(self, value: Any) -> int:
        for place in range(len(self)):
            if self._item(place).value == value:
                return place
        return NONE

    def _sum(self) -> Any:
        return sum(self.copy())

    def copy(self) -> list[Any]:
        return [self._item(place).value for place in range(len(self))]

    @in_turns
    def append(self, value: Any) -> None:
        if len(self) == self._capacity:
            if self._length >= LONGEST:
                raise OverflowError("the list is too long")
            self._resize(2 * self._length + 8)
            self._capacity = 2 * self._length + 8
        self._item(self._length).value = value
        self._length += 1

    @in_turns
    def pop(self, index: int = -1) -> Any:
        value = self._get(index)
        for place in range(self._place(index), self._length - 1):
            self._item(place).value = self._item(place + 1).value
        self._length -= 1
        return value

    @in_turns
    def remove(self, value: Any) -> None:
        place = self._find(value)
        if place == NONE:
            raise ValueError("the value is not in the list")
        self.pop(place)

    @in_turns
    def clear(self) -> None:
        self._length -= len(self)

    @in_turns
    def _discard(self) -> None:
        self._length = 0
        self._version += 1

    @in_turns
    def _assign(self, values: Any) -> None:
        kept = [value for value in values]  # noqa: C416 (numba's `list` takes fewer types). They may be these very items.
        self.clear()
        for value in kept:
            self.append(value)
        self._version += 1


class ListType(HandleType, types.IterableType):
    @property
    def iterator_type(self) -> Any:
        return dispatch.call_type(self, "copy", ()).iterator_type

    @property
    def dtype(self) -> Any:
        return self.iterator_type.yield_type


register_model(ListType)(HandleModel)


class ListFacet(Facet):
    @cached_property
    def type(self) -> HandleType:
        return ListType(self.classes)


@dataclass(frozen=True)
class ListField(Attribute):
    """Assigning to it replaces its items."""

    facet: Facet
    version: Column

    def descriptor(self) -> Any:
        def get(handle: Any) -> Any:
            return self.facet.make(handle._memory, handle._memory[self.version.name][0])

        return property(get, lambda handle, values: get(handle)._assign(values))

    def type_in(self, owner: HandleType) -> Any:
        return self.facet.type

    def load(self, code: Code, this: Value) -> Value:
        return code.handle(self.facet.type, this, self.version.load(code, code.world(this), WORD(0)).llvm)

    def check_store(self, name: str, owner: HandleType, value: Any) -> None:
        if value != _NO_ITEMS:
            dispatch.call_type(self.facet.type, "_assign", [value])
        dispatch.call_type(self.facet.type, "_discard", [])

    def store(self, code: Code, this: Value, value: Value) -> None:
        if value.type == _NO_ITEMS:
            dispatch.call(code, self.load(code, this), "_discard", [])
        else:
            dispatch.call(code, self.load(code, this), "_assign", [value])


def _forward(function: Any, method: str, *accepted: Any) -> None:
    @builtin(function, ListType, *accepted, result=lambda this, *rest: dispatch.call_type(this, method, rest))
    def emit(code: Code, this: Value, *rest: Value) -> Any:
        return dispatch.call(code, this, method, rest).llvm


_forward(len, "__len__")
_forward(operator.getitem, "_get", types.Integer)
_forward(operator.contains, "__contains__", types.Any)
_forward(sum, "_sum")
_forward(operator.setitem, "__setitem__", types.Integer, types.Any)
allow_slices(ListType)


@builtin(bool, ListType, result=lambda this: types.boolean)
def _has_any(code: Code, this: Value) -> Any:
    return code.builder.icmp_signed(">", dispatch.call(code, this, "__len__", ()).llvm, WORD(0))


@builtin(operator.not_, ListType, result=lambda this: types.boolean)
def _has_none(code: Code, this: Value) -> Any:
    return code.builder.not_(_has_any(code, this))


@lower_builtin("getiter", ListType)
def _iterate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    code, this = Code(context, builder), Value(signature.args[0], values[0])
    items = dispatch.call(code, this, "copy", ())
    iterator = context.get_function("getiter", signature.return_type(items.type))(builder, [items.llvm])
    context.nrt.decref(builder, items.type, items.llvm)
    return iterator
