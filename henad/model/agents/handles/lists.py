"""A list that the model keeps from tick to tick. Its items are a column of their own."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numba import types
from numba.core.imputils import lower_builtin
from numba.extending import register_model

from henad.model.agents.handles import dispatch
from henad.model.agents.handles.classes import Facet, HandleModel, HandleType
from henad.model.agents.handles.code import WORD, Code, Value
from henad.model.agents.handles.operators import builtin
from henad.model.agents.handles.primitives import Sole
from henad.model.agents.world.parts import Part, in_turns

LONGEST = 2**28


class ListMethods(Part):
    _length: int
    _capacity: int

    def __len__(self) -> int:
        return int(self._length)

    def __getitem__(self, index: int) -> Any:
        return self._item(self._place(index)).value

    def __iter__(self) -> Iterator[Any]:
        return iter(self.copy())

    @in_turns
    def __setitem__(self, index: int, value: Any) -> None:
        self._item(self._place(index)).value = value

    def _place(self, index: int) -> int:
        place = self._whole(index) + self._length * (index < 0)
        if not 0 <= place < self._length:
            raise IndexError("list index out of range")
        return int(place)

    def copy(self) -> list[Any]:
        return [self._item(place).value for place in range(self._length)]

    @in_turns
    def append(self, value: Any) -> None:
        if self._length == self._capacity:
            if self._length >= LONGEST:
                raise OverflowError("the list is too long")
            self._resize(2 * self._length + 8)
            self._capacity = 2 * self._length + 8
        self._item(self._length).value = value
        self._length += 1

    @in_turns
    def pop(self, index: int = -1) -> Any:
        value = self[index]
        for place in range(self._place(index), self._length - 1):
            self._item(place).value = self._item(place + 1).value
        self._length -= 1
        return value

    @in_turns
    def clear(self) -> None:
        self._length = 0

    @in_turns
    def _assign(self, values: Any) -> None:
        kept = [value for value in values]  # noqa: C416 (numba's `list` takes fewer types). They may be these very items.
        self.clear()
        for value in kept:
            self.append(value)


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
class ListField(Sole):
    """Assigning to it replaces its items."""

    def descriptor(self) -> Any:
        get = super().descriptor().fget
        return property(get, lambda handle, values: get(handle)._assign(values))

    def check_store(self, name: str, owner: HandleType, value: Any) -> None:
        dispatch.call_type(self.facet.type, "_assign", [value])

    def store(self, code: Code, this: Value, value: Value) -> None:
        dispatch.call(code, self.load(code, this), "_assign", [value])


def _forward(function: Any, method: str, *accepted: Any) -> None:
    @builtin(function, ListType, *accepted, result=lambda this, *rest: dispatch.call_type(this, method, rest))
    def emit(code: Code, this: Value, *rest: Value) -> Any:
        return dispatch.call(code, this, method, rest).llvm


_forward(len, "__len__")
_forward(operator.getitem, "__getitem__", types.Integer)
_forward(operator.setitem, "__setitem__", types.Integer, types.Any)


@builtin(bool, ListType, result=lambda this: types.boolean)
def _has_any(code: Code, this: Value) -> Any:
    return code.builder.icmp_signed(">", dispatch.call(code, this, "__len__", ()).llvm, WORD(0))


@lower_builtin("getiter", ListType)
def _iterate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    code, this = Code(context, builder), Value(signature.args[0], values[0])
    items = dispatch.call(code, this, "copy", ())
    iterator = context.get_function("getiter", signature.return_type(items.type))(builder, [items.llvm])
    context.nrt.decref(builder, items.type, items.llvm)
    return iterator
