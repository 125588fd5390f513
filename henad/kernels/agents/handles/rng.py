"""The `rng` of a model, an agent or a cell."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numba import types
from numba.extending import register_model

from henad.kernels.agents.handles.classes import (
    HandleModel,
)
from henad.kernels.agents.handles.code import Code, Value
from henad.kernels.agents.handles.columns import Column
from henad.kernels.agents.handles.primitives import Primitive
from henad.kernels.rules.rng_type import RngType
from henad.model.rng import Rng


class StreamType(RngType):
    """An `rng` that finds its state at each draw, since a birth may have moved the column."""

    def __init__(self, states: Column, label: str) -> None:
        self.states, self.region = states, states.name
        super().__init__(f"rng_{label}")

    @property
    def key(self) -> Any:
        return self.states

    def state_pointer(self, context: Any, builder: Any, value: Any) -> Any:
        code, stream = Code(context, builder), Value(self, value)
        return self.states.pointer(code, code.world(stream), code.row(stream))


register_model(StreamType)(HandleModel)


@dataclass(frozen=True)
class _CurrentColumn:
    find: Callable[[], Any]

    def __getitem__(self, row: int) -> Any:
        return self.find()[row]

    def __setitem__(self, row: int, value: Any) -> None:
        self.find()[row] = value


@dataclass(frozen=True)
class Stream(Primitive):
    """`(row)`: the `rng` whose state is in that row."""

    type: StreamType

    def run(self, handle: Any, row: int) -> Any:
        return Rng(_CurrentColumn(lambda: handle._memory[self.type.states.name]), row)

    def returns(self, row: Any) -> Any:
        return self.type

    def emit(self, code: Code, this: Value, row: Value) -> Any:
        return code.handle(self.type, this, code.cast(row, types.int64)).llvm
