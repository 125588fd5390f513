"""Members that check what an author passes to the engine."""

import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import types

from henad.kernels.agents.handles.classes import (
    Family,
    PythonHandle,
    handle_type,
)
from henad.kernels.agents.handles.code import Code, Misuse, Value
from henad.kernels.agents.handles.primitives import Primitive


@dataclass(frozen=True)
class RowOf(Primitive):
    """`(handle)`: the row of a handle that an author passed, which must be of this family."""

    family: Family

    def run(self, handle: Any, given: Any) -> Any:
        if not isinstance(given, PythonHandle) or given._class.facet.family is not self.family:
            raise Misuse(f"expected {self.family.noun}, not {type(given).__name__}")
        return given._row

    def returns(self, given: Any) -> Any:
        if (kind := handle_type(given)) is None or kind.facet.family is not self.family:
            raise Misuse(f"expected {self.family.noun}, not {given}")
        return types.int64

    def emit(self, code: Code, this: Value, given: Value) -> Any:
        handle, present = code.unwrapped(given)
        code.fail_if(code.builder.not_(present), TypeError, f"expected {self.family.noun}, not None")
        return code.row(handle)


@dataclass(frozen=True)
class Whole(Primitive):
    """`(number)`: a whole number that an author passed."""

    def run(self, handle: Any, given: Any) -> Any:
        if not isinstance(given, numbers.Integral):
            raise Misuse(f"expected a whole number, not {type(given).__name__}")
        return int(given)

    def returns(self, given: Any) -> Any:
        if not isinstance(given, types.Integer | types.Boolean):
            raise Misuse(f"expected a whole number, not {given}")
        return types.int64

    def emit(self, code: Code, this: Value, given: Value) -> Any:
        return code.cast(given, types.int64)


@dataclass(frozen=True)
class StatValue(Primitive):
    """`(value)`: what a stat's source gave, once it is seen to have the stat's shape."""

    label: str
    shape: str

    def _check(self, fits: bool, given: object) -> None:
        needed = {"scalar": "a number", "vector": "a pair (x, y)", "histogram": "a list of the values to count"}
        if not fits:
            raise Misuse(f"stat '{self.label}' must give {needed[self.shape]}, not {given}")

    def run(self, handle: Any, given: Any) -> Any:
        kinds = {"scalar": numbers.Real | np.bool_, "vector": tuple, "histogram": Iterable}
        self._check(isinstance(given, kinds[self.shape]), type(given).__name__)
        return given

    def returns(self, given: Any) -> Any:
        number = types.Integer | types.Float | types.Boolean
        if self.shape == "scalar":
            self._check(isinstance(given, number), given)
        elif self.shape == "vector":
            is_pair = isinstance(given, types.BaseTuple) and len(given) == 2
            self._check(is_pair and all(isinstance(part, number) for part in given), given)
        else:
            is_iterable = isinstance(given, types.IterableType)
            self._check(is_iterable and isinstance(given.iterator_type.yield_type, number), given)
        return given

    def emit(self, code: Code, this: Value, given: Value) -> Any:
        code.context.nrt.incref(code.builder, given.type, given.llvm)
        return given.llvm
