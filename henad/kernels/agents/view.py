"""A copy of a run's state as arrays. Agents are in the order of their rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from henad.kernels.agents.assembly import field_column
from henad.kernels.agents.handles.columns import Memory
from henad.kernels.agents.program import Program
from henad.kernels.kernel import View
from henad.model.agents import Grid, Plane
from henad.model.fields import FieldSpec

NOBODY = -1


class Viewer:
    def __init__(self, program: Program, memory: Memory) -> None:
        self.program, self.structure, self.memory = program, program.structure, memory
        self.state = state = memory.state
        self.rows = np.flatnonzero(state.alive[: state.top])
        self.ids = (state.ids & np.uint64(2**63 - 1)).astype(np.int64)

    def view(self) -> View:
        model, points = self.structure.model, self.points()
        view = View(arrays=self._model_arrays() | self._agent_arrays(points) | self._cell_arrays())
        if self.program.colors_cells:
            view = replace(view, grid=self._as_grid(self.shades("cells")), grid_palette=tuple(model.cell_palette))
        if points is None:
            return view
        colors, palette = self.shades("agents")[self.rows], tuple(model.palette)
        return replace(view, points=points, point_colors=colors, point_palette=palette, extent=self.extent())

    def shades(self, table: str) -> Any:
        return getattr(self.state, f"{table}.shade")

    def points(self) -> np.ndarray | None:
        state = self.state
        if isinstance(self.structure.space, Grid):
            y, x = np.divmod(state.bin[self.rows], state.columns)
            return np.column_stack([x, y]).astype(np.float32)
        return np.column_stack([state.x[self.rows], state.y[self.rows]]) if self.structure.space else None

    def extent(self) -> tuple[float, float]:
        if isinstance(self.structure.space, Plane):
            return float(self.memory.array("width")[0]), float(self.memory.array("height")[0])
        return float(self.state.columns), float(self.state.rows)

    def field(self, spec: FieldSpec, table: str, rows: Any) -> np.ndarray:
        """A reference reads as an agent's id or a cell's index."""
        stored: np.ndarray = field_column(self.program.layout, spec, table).array(self.state)[rows].copy()
        if not spec.targets:
            return stored
        row = (stored & (2**32 - 1)) - 1
        if not self.structure.kinds_under(spec.targets[0]):
            return row
        return np.where((row >= 0) & (self.state.generation[row] == stored >> 32), self.ids[row], NOBODY)

    def _as_grid(self, cells: np.ndarray) -> np.ndarray:
        return cells.reshape(self.state.rows, self.state.columns).copy()

    def _model_arrays(self) -> dict[str, np.ndarray]:
        arrays = {}
        for spec in self.structure.fields[self.structure.model]:
            if spec.is_list:
                length = field_column(self.program.layout, spec, "scalars").array(self.state)[0]
                arrays[spec.name] = self.field(spec, f"list {spec.name}", slice(length))
            else:
                arrays[spec.name] = self.field(spec, "scalars", slice(1)).reshape(())
        return arrays

    def _agent_arrays(self, points: np.ndarray | None) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {}
        for number, kind in enumerate(self.structure.kinds):
            chosen = self.state.kind[self.rows] == number
            own = {"id": self.ids[self.rows[chosen]]}
            if self.structure.space and points is not None:
                positions = points[chosen].astype(int if isinstance(self.structure.space, Grid) else points.dtype)
                own |= {"x": positions[:, 0], "y": positions[:, 1]}
            own |= {spec.name: self.field(spec, "agents", self.rows[chosen]) for spec in self.structure.fields[kind]}
            arrays |= {f"{kind.__name__}.{name}": array for name, array in own.items()}
        return arrays

    def _cell_arrays(self) -> dict[str, np.ndarray]:
        if (cell := self.structure.cell) is None:
            return {}
        fields = self.structure.fields[cell]
        return {
            f"{cell.__name__}.{spec.name}": self._as_grid(self.field(spec, "cells", slice(None))) for spec in fields
        }
