"""The kernel of an agent or a network model."""

from typing import Any

import numpy as np

from henad.errors import ModelError
from henad.kernels.agents.classes import CompiledAgents
from henad.kernels.agents.view import NetworkViewer, Viewer
from henad.kernels.compiled import WorldKernel
from henad.kernels.kernel import View
from henad.model.base import Build, Model


class AgentKernel(WorldKernel):
    _model: Any

    def __init__(self, model: type[Model], values: np.ndarray, build: Build) -> None:
        super().__init__(CompiledAgents.of(model, build), values)

    def parallel_jobs(self) -> int:
        world, passes = self.world, self._model.structure.passes
        rows = [world.cell_count if each.on_cells else world.top * bool(each.kinds) for each in passes]
        return max(1, -(-int(max(rows)) // world.chunk_size))

    def view(self, tick: int) -> View:
        try:
            with np.errstate(over="ignore"):
                self.paint(tick)
        except ModelError:
            raise
        except Exception as error:
            raise ModelError(f"a color failed: {error}") from None
        return (NetworkViewer if self._model.has_edges else Viewer)(self._model, self.world).view()
