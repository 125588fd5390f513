"""The kernel of an agent or a network model."""

from typing import Any

import numpy as np

from henad.compiler.routines import most_jobs
from henad.errors import ModelError
from henad.kernels.agents.view import NetworkViewer, Viewer
from henad.kernels.compiled import CompiledModel, WorldKernel
from henad.kernels.kernel import View
from henad.kernels.table_piece import TablePiece

FEWEST_ROWS = 1024  # a smaller run is spared the search for loops that threads could share


class AgentKernel(WorldKernel):
    _model: Any

    def __init__(self, compiled: CompiledModel, values: np.ndarray) -> None:
        super().__init__(compiled, values)
        if compiled.build.tables:
            self.held_cells = self.state.array(self.world.recorder.held)
        if self.compiled and self.world.listings:
            self.address_of("list_agents")  # or compiling it would count as a run's time

    def list_agents(self, tick: int) -> None:
        if self.world.listings:
            self._call("list_agents", tick)

    def take_rows(self) -> dict[int, TablePiece]:
        taken: dict[int, TablePiece] = self.world.recorder.take(self.state)
        return taken

    def parallel_jobs(self) -> int:
        world, passes = self.world, self._model.structure.passes
        rows = [world.cell_count if each.on_cells else world.top * bool(each.kinds) for each in passes]
        in_loops = map(self._jobs_in_loops, self._model.with_loops)
        return max(1, -(-int(max(rows, default=0)) // world.chunk_size), *in_loops)

    def _jobs_in_loops(self, routine: str, least_rows: int = 0) -> int:
        world, program = self.world, self.program
        extents = {"agents": "top", "cells": "cell_count", "edges": "edge_top"}
        rows = {table: max(least_rows, getattr(world, extent, 0)) for table, extent in extents.items()}
        if not (program and program.uses_strategies and (max(rows.values()) >= FEWEST_ROWS or program.is_profiled)):
            return 0
        return most_jobs(program.job_sizes(self._model.entries[routine]), rows)

    def address_on_threads(self, routine: str) -> int:
        # Before the first run, nothing is known of its size.
        if self.program and self._jobs_in_loops(routine, 0 if self.world.phase else self.world.max_agents):
            return int(self.program.routine_on_threads(self._model.entries[routine]).address)
        return self.address_of(routine)

    def view(self, tick: int) -> View:
        try:
            with np.errstate(over="ignore"):
                self.paint(tick)
        except ModelError:
            raise
        except Exception as error:
            raise ModelError(f"a color failed: {error}") from None
        return (NetworkViewer if self._model.has_edges else Viewer)(self, self._model).view()
