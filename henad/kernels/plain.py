"""The kernel of a `PlainModel`."""

import gc
import sys
import types
import weakref
from functools import cache, partial
from typing import Any, cast

import numpy as np

from henad.errors import ShapeError
from henad.kernels.inspection import LazyArrays
from henad.kernels.kernel import Kernel, Routines, View
from henad.kernels.members import rule_value
from henad.kernels.plain_events import PlainEvents, uses_events
from henad.kernels.plain_logs import PlainLogs
from henad.kernels.stats import stat_columns
from henad.kernels.strata import StrataColumns
from henad.kernels.table_piece import TablePiece
from henad.model.base import Build, declared_logs, declared_stats, schema_of
from henad.model.draws import ACTION, INITIAL, ITEM, MODEL, STEP, action_number, item_stream, pass_key
from henad.model.plain import PlainModel, arguments_of, routines_of, stat_reader
from henad.model.schema import StatSchema
from henad.model.stats import NO_VALUE, Stratified

_NUMBERS = {int, float, np.int64, np.float64}


class InstanceArrays(LazyArrays):
    def __init__(self, instance: PlainModel) -> None:
        self.instance = instance

    def copy(self) -> dict[str, np.ndarray]:
        return {name: value.copy() for name, value in vars(self.instance).items() if isinstance(value, np.ndarray)}


class PlainKernel(Kernel):
    compiled = False

    def __init__(self, model: type[PlainModel], values: np.ndarray, build: Build) -> None:
        self._model, self._schema = model, schema_of(model)
        readers = map(stat_reader, declared_stats(model).values())
        self._readers = [
            (stat, read, len(stat.columns)) for stat, read in zip(self._schema.stats, readers, strict=True)
        ]
        self._strata = {
            columns.label: StrataColumns(columns.label, stat, columns.first)
            for stat, columns in stat_columns(model)
            if isinstance(stat, Stratified)
        }
        methods = (*routines_of(model), *(action.id for action in self._schema.actions))
        self._arguments = {name: arguments_of(getattr(model, name)) for name in methods}
        self._instance: Any = None
        self._has_events, self._has_logs = uses_events(cast(Any, model)), bool(declared_logs(model))
        self._logs, self.held_cells = PlainLogs(model, build), np.zeros(1, np.int64)
        self._seed, self._shown = 0, [np.nan] * len(values)
        self.values, self.stats = values.copy(), np.zeros(len(self._schema.stat_columns))
        cls, kernel = type(self), weakref.proxy(self)  # without a cycle, a dropped run's memory is free at once
        init, step, act, sample = (partial(each, kernel) for each in (cls._init, cls._step, cls._act, cls._sample))
        self.routines = Routines(init, step, lambda *_: None, act, sample)

    def _at(self, tick: int) -> Any:
        """The instance, with its tick and any parameter that has been edited brought up to date."""
        if (values := self.values.tolist()) != self._shown:
            for param, value, shown in zip(self._schema.params, values, self._shown, strict=True):
                if value != shown:
                    setattr(self._instance, param.id, rule_value(param, value))
            self._shown = values
        self._instance.tick = tick
        if self._has_logs:
            self._logs.set_tick(self._instance, tick)
        if self._has_events:
            self._instance._events_.set_time(float(tick))
        return self._instance

    def _call(self, name: str, tick: int, purpose: int, number: int) -> Any:
        arguments: dict[str, Any] = {}
        if wanted := self._arguments[name]:
            seed = int(item_stream(pass_key(self._seed, MODEL + purpose, number), 0))
            # 32 bits are all that some libraries take.
            arguments = {kind: np.random.default_rng(seed) if kind == "rng" else seed >> 32 for kind in wanted}
        return getattr(self._at(tick), name)(**arguments)

    def _init(self, seed: int, seeded: int) -> None:
        self._instance, self._seed, self._shown = self._model(), seed, [np.nan] * len(self.values)
        if self._has_events:
            self._instance._events_ = PlainEvents(self._instance)
        self._logs.begin(self._instance)
        self.held_cells[0] = 0
        self._call("init", 0, INITIAL, 0)

    def _step(self, tick: int, stage: int) -> int:
        if self._has_events:
            self._step_with_events(tick)
        else:
            self._call("step", tick, STEP, tick)
        if self._logs.recorded:
            self.held_cells[0] = self._logs.held_cells(self._instance)
        return 0

    def _step_with_events(self, tick: int) -> None:
        events = self._at(tick)._events_
        if (has_step := "step" in self._arguments) or events.has_one_due(tick, whole_tick=True):
            rng = cache(lambda: np.random.default_rng(int(item_stream(pass_key(self._seed, ITEM + STEP, tick), 0))))
            events.run(tick, rng, whole_tick=False)
            if has_step:
                self._call("step", tick, STEP, tick)
            events.run(tick, rng, whole_tick=True)

    def _act(self, tick: int, action: int, firing: int) -> int:
        accepted = self._call(self._schema.actions[action].id, tick, ACTION, action_number(action, firing))
        return int(accepted is not False and accepted is not np.False_)

    def _sample(self, tick: int) -> int:
        instance, column = self._at(tick), 0
        if self._has_logs:
            self._logs.set_tick(instance, None)
        self.stats.fill(0)  # a histogram gives its counts, so nothing lies outside its edges
        for stat, read, width in self._readers:
            value = read(instance)
            if stat.label in self._strata:
                self._strata[stat.label].write(self, value)
            elif type(value) in _NUMBERS and width == 1:
                self.stats[column] = value
            else:
                numbers = _numbers(stat, value)
                self.stats[column : column + numbers.size] = numbers
            column += width
        population = getattr(instance, "population", 0)
        if type(population) is int:
            return population
        population = population() if callable(population) else population
        if hasattr(population, "__len__"):
            return len(population)
        return int(population) if isinstance(population, (int, np.integer)) else 0

    def take_rows(self) -> dict[int, TablePiece]:
        self.held_cells[0] = 0
        return self._logs.take(self._instance)

    def view(self, tick: int) -> View:
        arrays, grid = InstanceArrays(self._instance), vars(self._instance).get("grid")
        if not isinstance(grid, np.ndarray) or grid.ndim != 2 or grid.dtype.kind not in "biuf":
            return View(arrays=arrays)
        return View(grid=grid.astype(np.uint8) if grid.dtype.kind == "b" else grid.copy(), arrays=arrays)

    def heap_bytes(self) -> int:
        """The size of the objects that the instance reaches."""
        shared = (type, types.ModuleType, types.FunctionType)
        seen: dict[int, Any] = {}
        pending = [self._instance]
        while pending:
            value = pending.pop()
            if id(value) not in seen and not isinstance(value, shared):
                seen[id(value)] = value
                pending += [value.base] if isinstance(value, np.ndarray) else gc.get_referents(value)
        return sum(map(sys.getsizeof, seen.values()))


def _numbers(stat: StatSchema, value: Any) -> np.ndarray:
    shape = (len(stat.columns) - 1,) if stat.is_vector or stat.is_histogram else ()
    if value is None:
        return np.full(shape, NO_VALUE)
    if stat.is_vector and isinstance(value, tuple | list):
        value = [NO_VALUE if part is None else part for part in value]
    try:
        numbers = None if isinstance(value, str) else np.asarray(value, np.float64)
    except (TypeError, ValueError):
        numbers = None
    if numbers is None or numbers.shape != shape:
        found = type(value).__name__ if numbers is None else f"shape {numbers.shape}"
        expected = f"{shape[0]} numbers" if shape else "one number"
        raise ShapeError(f"stat '{stat.label}' must be {expected}, but it has {found}")
    return numbers
