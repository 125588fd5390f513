"""Gives each kind of model its kernel. A kind's files are imported only when one is needed."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from henad.kernels.gpu.program import ShaderProgram
from henad.kernels.kernel import Kernel
from henad.model.agent_model import AgentModel
from henad.model.base import Build, Model
from henad.model.gpu import GpuGridModel
from henad.model.grid import GridModel
from henad.model.plain import PlainModel
from henad.tuning import collector_paused

if TYPE_CHECKING:
    from henad.kernels.compiled import CompiledModel, WorldKernel

Compile = Callable[[type[Model], Build], "CompiledModel"]


@functools.cache
def _classes(*, is_grid: bool) -> "tuple[type[CompiledModel], type[WorldKernel]]":
    with collector_paused():  # these bring in the compiler
        if is_grid:
            from henad.kernels.grid.kernel import CompiledGrid, GridKernel

            return CompiledGrid, GridKernel
        from henad.kernels.agents.classes import CompiledAgents
        from henad.kernels.agents.kernel import AgentKernel

        return CompiledAgents, AgentKernel


def compiled_model(model: type[Model], build: Build) -> "CompiledModel":
    """Of a grid, agent or network model."""
    compiled, _ = _classes(is_grid=issubclass(model, GridModel))
    return compiled.of(model, build)


def open_kernel(model: type[Model], values: np.ndarray, build: Build, compile: Compile = compiled_model) -> Kernel:
    """Allocate a kernel for parameter `values`."""
    if issubclass(model, GridModel | AgentModel):
        _, kernel = _classes(is_grid=issubclass(model, GridModel))
        return kernel(compile(model, build), values)
    if issubclass(model, PlainModel):
        from henad.kernels.plain import PlainKernel

        return PlainKernel(model, values, build)
    declared: Any = model
    return declared._rule_kernel_(values, build)


def open_program(model: type[Model], size: Sequence[float]) -> ShaderProgram:
    """The program of a GPU model. `size` holds the values of its `size_params`."""
    if issubclass(model, GpuGridModel):
        from henad.kernels.gpu.grid import GridProgram

        return GridProgram(model, size)
    declared: Any = model
    return declared.program(size)
