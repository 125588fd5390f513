"""The short runs that the checks compare."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from henad.engine.simulation import Simulation
from henad.model.base import Model, is_built_in, schema_of
from henad.model.grid import GridModel

SEED = 1
# A run's stats and view by name, at its end.
State = dict[str, np.ndarray]
# Large enough to be split among threads, and small enough to be run many times.
_SIDE, _AGENTS = 256, 4096


class Failed(Exception):
    """A check's requirement does not hold."""


class Skipped(Exception):
    """A check does not apply."""


class Trial:
    def __init__(self, model: type[Model], ticks: int, threads: tuple[int, ...], params: Mapping[str, Any]) -> None:
        self.model, self.schema, self.ticks, self.threads = model, schema_of(model), ticks, threads
        defaults = {param.id: param.default for param in self.schema.params}
        # Only sizes that this package chose are cut down. An author's may have to match a map.
        smaller = {id: _SIDE for id in GridModel.size_params if defaults.get(id) == GridModel.grid_width.default}
        if is_built_in(model) and model._backend_ == "cpu":  # whose grids are quick at any size
            smaller = {}
        if is_built_in(model) and defaults.get("num_agents", 0) > _AGENTS:
            smaller["num_agents"] = _AGENTS
        self.params = {**smaller, **params}
        self.values = self.schema.values(self.params)

    def start(self, changes: Mapping[str, Any] | None = None, *, seed: int | None = SEED, **options: Any) -> Simulation:
        options.setdefault("threads", self.threads[0])
        return Simulation(self.model, {**self.params, **(changes or {})}, seed=seed, **options)

    def finish(self, simulation: Simulation) -> State:
        simulation.run_to(self.ticks)
        return state_of(simulation)

    @functools.cached_property
    def baseline(self) -> State:
        return self.finish(self.start())

    @functools.cached_property
    def repeats(self) -> bool:
        return difference(self.baseline, self.finish(self.start())) is None

    def require_repeats(self) -> None:
        """Two runs can be compared only if one seed gives one run."""
        if not self.repeats:
            raise Skipped("runs with one seed differ")


def state_of(simulation: Simulation) -> State:
    stats = simulation.sample(cumulative=True)
    state = {f"stat '{column}'": np.array(value, float) for column, value in stats.items()}
    view = simulation.view()
    shown = {
        "the grid": view.grid,
        "the points": view.points,
        "the colours": view.point_colors,
        "the edges": view.edges,
    }
    state.update({name: array for name, array in shown.items() if array is not None})
    return state | {f"array '{name}'": array for name, array in view.arrays.items() if not array.dtype.hasobject}


def difference(one: State, other: State) -> str | None:
    """The first thing in which two states differ."""
    for name in {**one, **other}:
        first, second = one.get(name, np.zeros(0)), other.get(name, np.zeros(0))
        if not np.array_equal(first, second, equal_nan=first.dtype.kind == second.dtype.kind == "f"):
            return f"{name} is {first} against {second}" if first.ndim == 0 else f"they differ in {name}"
    return None


def require_same(one: State, other: State, problem: str) -> None:
    if found := difference(one, other):
        raise Failed(f"{problem}: {found}")
