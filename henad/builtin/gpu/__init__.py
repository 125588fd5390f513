"""The built-in GPU models. Each takes its declarations from its CPU twin, and gives the twin's numbers.

The two grids run the twin's own rule. The others have shaders that are written by hand.
"""

import copy
from collections.abc import Sequence
from typing import Any

from henad.builtin.ants import Ants
from henad.builtin.boids import Boids
from henad.builtin.game_of_life import GameOfLife
from henad.builtin.sir import Sir
from henad.errors import ModelError
from henad.kernels.gpu.program import ShaderProgram
from henad.model.base import Build, Model, declared_stats, members_of, schema_of
from henad.model.gpu import LONGEST_SIDE, GpuModel
from henad.model.params import Number, Param


class _Twin(GpuModel):
    def __init_subclass__(cls, *, of: type[Model] | None = None, **options: Any) -> None:
        if of is None:
            raise ModelError(f"{cls.__name__} cannot extend a built-in GPU model, whose rule is fixed")
        super().__init_subclass__(**options)
        cls.id, cls.name, cls._cpu_twin_ = f"gpu_{of.id}", f"{schema_of(of).name} (GPU)", of.id
        cls.stats, cls.size_params = declared_stats(of), of.size_params
        for name, member in members_of(of).items():
            if isinstance(member, Param):
                param = copy.copy(member)
                param.live = False
                if isinstance(param, Number) and name in ("grid_width", "grid_height"):
                    param.max = float(LONGEST_SIDE)
                setattr(cls, name, param)
            elif hasattr(member, "action_label"):
                setattr(cls, name, member)

    @classmethod
    def program(cls, size: Sequence[float]) -> ShaderProgram:
        """That of its `_rule_`, on bit planes."""
        from henad.compiler.backends.wgsl.definitions import FloatSupport
        from henad.kernels.gpu.rule import Form, gpu_rule

        assert cls._rule_
        code: Any = gpu_rule(cls._rule_, Build(device="gpu")).grid_code(Form.PLANES)
        return code.program(size, FloatSupport())


class GpuGameOfLife(_Twin, of=GameOfLife):
    """Conway's Game of Life on a toroidal grid, stepped entirely on the GPU"""

    _rule_ = GameOfLife


class GpuSir(_Twin, of=Sir):
    """Classic SIR compartmental model on a toroidal grid with Moore neighborhood, stepped entirely on the GPU"""

    _rule_ = Sir


class GpuBoids(_Twin, of=Boids):
    """A simulation of flocking behavior in a group of boids, stepped entirely on the GPU"""

    @classmethod
    def program(cls, size: Sequence[float]) -> ShaderProgram:
        from henad.builtin.gpu.boids import BoidsProgram

        return BoidsProgram(size)


class GpuAnts(_Twin, of=Ants):
    """Ants lay and follow pheromone trails between a nest and a food source, stepped entirely on the GPU"""

    @classmethod
    def program(cls, size: Sequence[float]) -> ShaderProgram:
        from henad.builtin.gpu.ants import AntsProgram

        return AntsProgram(size)
