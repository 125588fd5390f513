"""The little of a run's state that one frame needs. It is taken between two ticks, and drawn on another thread."""

import reprlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from henad.app.watch.populations import Population, agents_among, cells_among
from henad.engine.simulation import Simulation
from henad.kernels.agents.view import Viewer
from henad.kernels.inspection import Fields, FieldValues, level_name
from henad.kernels.kernel import View
from henad.kernels.plain import InstanceArrays
from henad.model.agents import Grid
from henad.model.base import DEFAULT_COLORS, Model, declared_stats
from henad.model.stats import Color, Count

OWN_COLORS, HIDDEN = "(the model's own)", "(hidden)"
_IDS_AND_PLACES = {"id", "unique_id", "node", "x", "y", "pos", "position", "cell"}
_TEXT = reprlib.Repr()
_TEXT.maxstring = _TEXT.maxother = 60


@dataclass(frozen=True)
class Focus:
    """What the user looks at. A field of None leaves the choice to `scene_of`. `cell` is `(x, y)`."""

    agent_field: str | None = None
    cell_field: str | None = None
    agent: int | None = None
    cell: tuple[int, int] | None = None


@dataclass(frozen=True)
class Layer:
    """The agents or the cells. `shown` is what they are coloured by, out of `choices`.

    Attributes:
        palette: If the model chose the colours, its `values` are places in this.
    """

    choices: tuple[str, ...]
    shown: str
    values: np.ndarray = field(default_factory=lambda: np.zeros(0))
    levels: dict[int, str] | None = None
    palette: tuple[Color, ...] = ()


@dataclass(frozen=True)
class Scene:
    """`cells.values` is `[y, x]`. Agents without `points` have no places of their own.

    Attributes:
        extent: The world's size, unless only the points tell it.
        cell_counts: The columns and rows that fill it.
        is_on_cells: Whether a point names a cell.
        inspected: By heading, the text of each field of what is in focus.
    """

    tick: int
    cells: Layer | None = None
    agents: Layer | None = None
    ids: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    points: np.ndarray | None = None
    edges: np.ndarray | None = None
    edge_palette: tuple[Color, ...] = ()
    extent: tuple[float, float] | None = None
    cell_counts: tuple[int, int] | None = None
    is_on_cells: bool = False
    is_hex: bool = False
    is_directed: bool = False
    inspected: dict[str, dict[str, str]] = field(default_factory=dict)


def scene_of(simulation: Simulation, model: type[Model], focus: Focus) -> Scene:
    view, space = simulation.lazy_view(), getattr(model, "space", None)
    population, cell_fields, shape = _contents(view)
    scene = Scene(simulation.tick, edge_palette=view.edge_palette or ((170, 170, 170, 176),))
    if shape:
        own = None if view.grid is None else FieldValues(view.grid, _state_names(model))
        wanted = focus.cell_field or (_telling_field(cell_fields) if cell_fields and not own else None)
        cells = _layer(cell_fields, wanted, own, view.grid_palette)
        is_hex = getattr(space or model, "neighbourhood", None) == "hex"
        cells = cells if cells.shown == HIDDEN else replace(cells, values=cells.values.reshape(shape))
        scene = replace(
            scene, cells=cells, cell_counts=(shape[1], shape[0]), extent=(shape[1], shape[0]), is_hex=is_hex
        )
        if focus.cell and focus.cell[0] < shape[1] and focus.cell[1] < shape[0]:
            x, y = focus.cell
            row = cell_fields.row(y * shape[1] + x) if cell_fields else {"state": own and own.values[y, x].item()}
            scene.inspected[f"Cell {x}, {y}"] = _texts({name: each for name, each in row.items() if name != "kind"})
    if population is None:
        return scene
    colors, palette = _agent_colors(view, len(population.ids))
    wanted = focus.agent_field or (None if _chooses_colors(model, view) else _telling_field(population.fields))
    points = population.points
    if focus.agent is not None:
        scene.inspected["Agent"] = _inspected_agent(population, focus.agent)
    return replace(
        scene,
        agents=_layer(population.fields, wanted, FieldValues(colors), palette),
        ids=population.ids,
        points=points,
        edges=population.edges,
        is_directed=population.is_directed or (view.edges is not None and _is_directed(simulation, model)),
        extent=view.extent if points is view.points is not None else scene.extent,
        is_on_cells=view.is_on_cells or (points is not None and points.dtype.kind != "f"),
    )


def _is_directed(simulation: Simulation, model: type[Model]) -> bool:
    return bool(simulation.params.get("directed", getattr(model, "directed", False) is True))


def _contents(view: View) -> tuple[Population | None, Fields | None, tuple[int, ...] | None]:
    """The agents, and the cells' fields and shape."""
    arrays, shape = view.arrays, None if view.grid is None else view.grid.shape
    if isinstance(arrays, Viewer):
        has_space, cells = arrays.structure.space is not None, arrays.cell_fields()
        agents = Population(
            arrays.agent_fields(),
            arrays.ids[arrays.rows],
            view.points if has_space else None,
            view.edges,
            has_own_ids=True,
        )
        has_cells = shape or isinstance(arrays.structure.space, Grid) or (cells and cells.names())
        shape = (arrays.world.rows, arrays.world.columns) if has_cells else None
        return agents if arrays.structure.kinds else None, cells, shape
    held = vars(arrays.instance) if isinstance(arrays, InstanceArrays) else arrays
    found = agents_among(held)
    cell_fields, shape = cells_among(held, shape) or (None, shape)
    if found and view.points is not None:
        found = replace(found, points=view.points)
    if found and shape and view.grid is None and found.points is not None and _are_outside(found.points, shape):
        cell_fields, shape = None, None  # a table of something else
    if found and shape and found.points is None and found.edges is None:  # a history, say
        found = None
    return found, cell_fields, shape


def _are_outside(points: np.ndarray, shape: tuple[int, ...]) -> bool:
    """Most of them."""
    return bool(((points < 0) | (points > shape[::-1])).any(axis=1).mean() > 0.75)


def _layer(fields: Fields | None, wanted: str | None, own: FieldValues | None, palette: tuple[Color, ...]) -> Layer:
    names = list(fields.names() if fields else ())
    choices = (*([OWN_COLORS] if own else []), *names, HIDDEN)
    shown = wanted if wanted in choices else choices[0]
    if fields and shown in names:
        return Layer(choices, shown, *fields.values(shown))
    return Layer(choices, shown, *own, palette) if own and shown != HIDDEN else Layer(choices, HIDDEN)


def _agent_colors(view: View, count: int) -> tuple[np.ndarray, tuple[Color, ...]]:
    if view.point_colors is not None:
        return view.point_colors, view.point_palette
    if isinstance(view.arrays, Viewer):
        return view.arrays.shades("agents")[view.arrays.rows], tuple(view.arrays.structure.model.palette)
    return np.zeros(count, np.uint8), DEFAULT_COLORS


def _chooses_colors(model: Any, view: View) -> bool:
    if not isinstance(view.arrays, Viewer):
        return view.point_colors is not None
    structure = view.arrays.structure
    has_color = (
        hasattr(kind, "color") or "color" in (spec.name for spec in structure.fields[kind]) for kind in structure.kinds
    )
    return any(has_color) or model.palette is not DEFAULT_COLORS


def _telling_field(fields: Fields) -> str | None:
    """One with named values if there is one."""
    names = {name: is_category for name, is_category in fields.names().items() if name not in _IDS_AND_PLACES}
    return max(names, key=names.__getitem__, default=None)


def _state_names(model: type[Model]) -> dict[int, str] | None:
    """A grid's states have the labels of the stats that count them."""
    counted = (
        (stat.source.what, label) for label, stat in declared_stats(model).items() if isinstance(stat.source, Count)
    )
    return {int(what): label for what, label in counted if isinstance(what, int)} or None


def _inspected_agent(population: Population, id: int) -> dict[str, str]:
    for index in np.flatnonzero(population.ids == id)[:1].tolist():
        place = {} if population.points is None else dict(zip("xy", population.points[index].tolist(), strict=True))
        links = {} if population.edges is None else {"links": int((population.edges[:, :2] == index).sum())}
        named = {"id": id} if population.has_own_ids else {}
        return _texts(named | population.fields.row(index) | place | links)
    return {"": "It is gone."}


def _texts(row: dict[str, Any]) -> dict[str, str]:
    return {name: _text(value) for name, value in row.items()}


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.6g}"
    if isinstance(value, str | int | np.generic) or hasattr(value, "_value_"):
        return level_name(value)[: _TEXT.maxstring]
    return _TEXT.repr(value)
