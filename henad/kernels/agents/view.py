"""A copy of a run's state as arrays. Agents are in the order of their rows."""

import copy
import enum
from collections import deque
from dataclasses import replace
from functools import cached_property
from types import NoneType
from typing import Any

import numpy as np

from henad.compiler.marshal import Items
from henad.compiler.state import SCALARS
from henad.kernels.agents.classes import CompiledAgents
from henad.kernels.agents.inspection import TableFields
from henad.kernels.agents.rows import Row, attributes_of
from henad.kernels.inspection import LazyArrays
from henad.kernels.kernel import View
from henad.model.agents import Agent, Cell, Grid, Plane
from henad.model.events import Event
from henad.model.fields import FieldSpec

NOBODY = -1
_UNCHANGING = (int, float, str, NoneType, enum.Enum)


class Viewer(LazyArrays):
    def __init__(self, kernel: Any, compiled: CompiledAgents) -> None:
        """It holds on to the `kernel`, which owns the state."""
        self.kernel, self.compiled, self.structure = kernel, compiled, compiled.structure
        self.world = world = kernel.world
        self.rows = np.flatnonzero(self.column("alive")[: world.top])

    @cached_property
    def ids(self) -> np.ndarray:
        """By row."""
        ids: np.ndarray = (self.column("ids") & np.uint64(2**63 - 1)).view(np.int64)
        return ids

    def column(self, name: str) -> Any:
        return self.world.state.array(self.world.layout.columns[name])

    def view(self) -> View:
        model, points = self.structure.model, self.points()
        view = View(arrays=self, is_on_cells=isinstance(self.structure.space, Grid))
        if self.compiled.colors_cells:
            view = replace(view, grid=self._as_grid(self.shades("cells")), grid_palette=tuple(model.cell_palette))
        if points is None:
            return view
        colors, palette = self.shades("agents")[self.rows], tuple(model.palette)
        return replace(view, points=points, point_colors=colors, point_palette=palette, extent=self.extent())

    def copy(self) -> dict[str, np.ndarray]:
        return self._model_arrays() | self._agent_arrays(self.points()) | self._cell_arrays()

    def agent_fields(self) -> TableFields:
        kinds = tuple(self.structure.kinds)
        return TableFields(self, kinds, self.rows, self.column("kind")[self.rows] if len(kinds) > 1 else None)

    def cell_fields(self) -> TableFields | None:
        cell = self.structure.cell
        return TableFields(self, (cell,), np.arange(self.world.cell_count), None) if cell else None

    def shades(self, table: str) -> Any:
        return self.world.state.array(self.compiled.shades[table].column)

    def points(self) -> np.ndarray | None:
        if isinstance(self.structure.space, Grid):
            y, x = np.divmod(self.column("bin")[self.rows], self.world.columns)
            return np.column_stack([x, y]).astype(np.float32)
        return np.column_stack([self.column(axis)[self.rows] for axis in "xy"]) if self.structure.space else None

    def extent(self) -> tuple[float, float]:
        if isinstance(self.structure.space, Plane):
            return float(self.world.width), float(self.world.height)
        return float(self.world.columns), float(self.world.rows)

    def fields(self, cls: type, rows: np.ndarray) -> dict[str, np.ndarray]:
        """A reference reads as an agent's id or a cell's index."""
        arrays = {}
        for spec, field in self.compiled.fields[cls].items():
            column = field.storage.column
            if spec.dtype is None:
                values, read, places = self.world.state.items(column), rows, np.arange(len(rows))
                if isinstance(values, Items):  # which are slow to read, and mostly repeat
                    read, places = values.distinct(rows)
                try:
                    held = [spec.conformed(values[row]) for row in read.tolist()]
                except TypeError:  # such as a generator, which only compiled code can hold
                    continue
                if not all(isinstance(value, _UNCHANGING) for value in held):  # so each row needs its own copy
                    held, places = [held[place] for place in places.tolist()], np.arange(len(rows))
                arrays[spec.name] = _array_of(spec, held, column.table == SCALARS)[places]
            else:
                stored = self.world.state.array(column)[rows]
                arrays[spec.name] = self.referred_to(spec, stored) if spec.targets else stored
        return arrays

    def referred_to(self, spec: FieldSpec, stored: np.ndarray) -> np.ndarray:
        row = (stored & (2**32 - 1)) - 1
        if issubclass(spec.targets[0], Cell):
            return row
        return np.where((row >= 0) & (self.column("generation")[row] == stored >> 32), self.ids[row], NOBODY)

    def _as_grid(self, cells: np.ndarray) -> np.ndarray:
        return cells.reshape(self.world.rows, self.world.columns, *cells.shape[1:]).copy()

    def _model_arrays(self) -> dict[str, np.ndarray]:
        return {name: array[0, ...] for name, array in self.fields(self.structure.model, np.zeros(1, int)).items()}

    def _agent_arrays(self, points: np.ndarray | None) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {}
        for number, kind in enumerate(self.structure.kinds):
            chosen = self.column("kind")[self.rows] == number
            own = {"id": self.ids[self.rows[chosen]]}
            if self.structure.space and points is not None:
                positions = points[chosen].astype(int if isinstance(self.structure.space, Grid) else points.dtype)
                own |= {"x": positions[:, 0], "y": positions[:, 1]}
            own |= self.fields(kind, self.rows[chosen])
            arrays |= {f"{kind.__name__}.{name}": array for name, array in own.items()}
        return arrays

    def _cell_arrays(self) -> dict[str, np.ndarray]:
        if (cell := self.structure.cell) is None:
            return {}
        arrays = self.fields(cell, np.arange(self.world.cell_count))
        return {f"{cell.__name__}.{name}": self._as_grid(array) for name, array in arrays.items()}


class NetworkViewer(Viewer):
    def view(self) -> View:
        (slots, ends), places = self._edges(), np.zeros(self.world.top, np.int64)
        places[self.rows] = np.arange(len(self.rows))
        edges = np.column_stack([places[ends], self.shades("edges")[slots]])
        return replace(super().view(), edges=edges, edge_palette=tuple(self.structure.model.edge_palette))

    def copy(self) -> dict[str, np.ndarray]:
        (slots, ends), edge = self._edges(), self.structure.edge
        arrays = {"source": self.ids[ends[:, 0]], "target": self.ids[ends[:, 1]]} | self.fields(edge, slots)
        return super().copy() | {f"{edge.__name__}.{name}": array for name, array in arrays.items()}

    def _edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Each one's slot, and the rows at its ends."""
        slots = self.column("edge_list")[: self.world.edge_count]
        return slots, self.column("end_node").reshape(-1, 2).take(slots, axis=0)

    def points(self) -> np.ndarray | None:
        """Nodes that have no place are set on a circle."""
        if self.structure.space:
            return super().points()
        angles = np.linspace(0, 2 * np.pi, len(self.rows), endpoint=False)
        return (0.5 + 0.48 * np.column_stack([np.sin(angles), -np.cos(angles)])).astype(np.float32)

    def extent(self) -> tuple[float, float]:
        return super().extent() if self.structure.space else (1.0, 1.0)


def _array_of(spec: FieldSpec, values: list[Any], is_models: bool) -> np.ndarray:
    """A row for each value. Arrays of one shape are stacked, and so is a model's list of numbers or references."""
    plain = [_plain(value, {}) for value in values]
    if is_models and spec.item_dtype is not None and plain[0] is not None:
        return np.array([[NOBODY if item is None else item for item in plain[0]]], spec.item_dtype)
    if plain and all(isinstance(value, np.ndarray) and value.shape == plain[0].shape for value in plain):
        return np.stack(plain)
    return np.array(plain, str) if spec.hint is str else np.fromiter(plain, object, len(plain))


def _plain(value: Any, seen: dict[int, Any]) -> Any:
    """A copy in which agents are their ids, cells and edges their rows, and events their times."""
    if isinstance(value, _UNCHANGING):
        return value
    if isinstance(value, Event):
        return value.time
    if isinstance(value, Row):
        return value.id if isinstance(value, Agent) else value._row_
    if isinstance(value, dict):
        return {_plain(key, seen): _plain(item, seen) for key, item in value.items()}
    if isinstance(value, list | set | frozenset | deque | tuple):
        items = (_plain(item, seen) for item in value)
        if isinstance(value, deque):
            return deque(items, value.maxlen)
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    if isinstance(value, np.ndarray):
        return value.copy()
    if id(value) not in seen and (attributes := attributes_of(value)) and (made := copy.copy(value)) is not value:
        seen[id(value)] = made
        for name, item in attributes.items():
            object.__setattr__(made, name, _plain(item, seen))
    return seen.get(id(value), value)
