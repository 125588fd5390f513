"""Gives each kind of model its kernel. A kind's files are imported only when one is needed."""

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

if TYPE_CHECKING:
    from henad.kernels.compiled import CompiledModel

Compile = Callable[[type[Model], Build], "CompiledModel"]


def compiled_model(model: type[Model], build: Build) -> "CompiledModel":
    """Of a grid, agent or network model."""
    if issubclass(model, GridModel):
        from henad.kernels.grid.kernel import CompiledGrid

        return CompiledGrid.of(model, build)
    from henad.kernels.agents.classes import CompiledAgents

    return CompiledAgents.of(model, build)


def open_kernel(model: type[Model], values: np.ndarray, build: Build, compile: Compile = compiled_model) -> Kernel:
    """Allocate a kernel for parameter `values`."""
    if issubclass(model, GridModel):
        from henad.kernels.grid.kernel import GridKernel

        return GridKernel(compile(model, build), values)
    if issubclass(model, AgentModel):
        from henad.kernels.agents.kernel import AgentKernel

        return AgentKernel(compile(model, build), values)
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
