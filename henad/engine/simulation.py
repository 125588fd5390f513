"""One run of a model, stepped from Python."""

import dataclasses
import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

import msgspec
import numpy as np

from henad.engine.changing import ChangingStepper, with_changes
from henad.engine.executor import Cancel, Resources
from henad.engine.faults import Fault
from henad.engine.incidence import SampledIntervals
from henad.engine.opening import open_stepper
from henad.engine.saved import Edit, History, Setup, State, open_saved, write_saved
from henad.errors import HenadError
from henad.kernels.kernel import View
from henad.kernels.shared_generators import OwnGenerators, shared_generators
from henad.kernels.stats import has_value
from henad.loading.identity import model_digest
from henad.loading.parameter_uses import require_read_after_init
from henad.model.base import KEYED, Build, Model, Streams, checked_build, schema_of
from henad.model.schema import Backend
from henad.plan.changes import run_changes
from henad.plan.measure import LAST_TICK
from henad.plan.recording import recorded_tables
from henad.plan.records import RunRecords
from henad.plan.spec import Spec
from henad.plan.spec_tables import Measure
from henad.text import parse_whole
from henad.version import __version__

if TYPE_CHECKING:
    import pandas as pd


class Simulation:
    """A run that can be stepped, sampled, edited and inspected.

    It takes the same course as the run with these parameters, seed, actions and changes in a sweep.

    Args:
        model: The model's class.
        params: Values by parameter id, typed or as `--set` takes them.
        seed: A whole number below 2**64, such as a seed from `runs.csv`.
        actions: Pairs of an action's id and the tick at which it fires.
        changes: A dict for each change, with the keys of a spec's `[[change]]`.
        warmup: The first tick at which a change's `when` is tested, as in a spec.
        stats_every: The ticks between those tests.
        logs: The names of the model's logs to record.
        threads: The most threads that a step may use. 0 means one per CPU.
        jit: False runs the rule in Python, for a debugger.
        strategies: False compiles the rule as it is written, without the rewrites that speed it up.
        device: `"gpu"` runs the rule on a GPU.
        cancel: Another thread can set it, to make a call into the model fail that does not come back.

    Raises:
        HenadError: If a value is not valid, or the model fails. After a failure, make a new simulation.
    """

    def __init__(
        self,
        model: type[Model],
        params: dict[str, Any] | None = None,
        *,
        seed: int | None = None,
        actions: Iterable[tuple[str, int]] = (),
        changes: Iterable[dict[str, Any]] = (),
        warmup: int = 0,
        stats_every: int = 1,
        logs: Iterable[str] = (),
        streams: Streams = KEYED,
        threads: int = 0,
        jit: bool = True,
        strategies: bool = True,
        device: Backend = "cpu",
        cancel: Cancel | None = None,
    ) -> None:
        schema = schema_of(model)
        values = schema.values(params or {})
        setup = Setup(
            params={param.id: param.typed(value) for param, value in zip(schema.params, values, strict=True)},
            seed=None if seed is None else parse_whole(str(seed)),
            actions=[(id, parse_whole(str(tick))) for id, tick in actions],
            changes=msgspec.to_builtins(Spec.from_dict({"model": schema.id, "change": list(changes)}).change),
            warmup=parse_whole(str(warmup)),
            stats_every=parse_whole(str(stats_every)),
            logs=[logs] if isinstance(logs, str) else list(logs),
            streams=streams,
            device=device,
        )
        self._open(model, setup, checked_build(model, Build(streams, jit, strategies, device=device)), threads)
        if cancel is not None:
            self._lane.is_overdue = cancel.__bool__
        require_read_after_init(model, (change.param for change in self._changes))
        self._build_tick_0()

    def __repr__(self) -> str:
        defaults = {param.id: param.typed(param.default) for param in self.schema.params}
        own = "".join(f", {id}={value!r}" for id, value in self.params.items() if value != defaults[id])
        return f"<simulation of {self.schema.id} {self._standing}{own}>"

    def _repr_html_(self) -> str | None:
        from henad.engine.cell_value import simulation_html

        if self._fault:
            return None
        return simulation_html(self.schema, self._standing, self.lazy_view(), self.sample(cumulative=True), self.params)

    @property
    def _standing(self) -> str:
        seed = "" if self._setup.seed is None else f", seed {self._setup.seed}"
        return f"that failed: {self._fault}{seed}" if self._fault else f"at tick {self.tick}{seed}"

    def _open(self, model: type[Model], setup: Setup, build: Build, threads: int) -> None:
        self.schema = schema_of(model)
        self._model, self._setup, self._build, self._threads = model, setup, build, threads
        self._values = self.schema.values(setup.params)
        self._changes = Spec.from_dict({"model": self.schema.id, "change": setup.changes}).change
        checked = run_changes(self._changes, self.schema, self._values, setup.warmup, setup.stats_every)
        actions = [self.schema.action_index(id) for id, _ in setup.actions]
        self._logs = recorded_tables(Measure(logs=setup.logs), self.schema)
        if self._logs and build.device == "gpu":
            raise HenadError("a GPU cannot record logs; run on the CPU, or leave them out")
        self._lane: Any = open_stepper(
            model, dataclasses.replace(build, tables=self._logs), actions, Resources(threads)
        )
        self._stepper = with_changes(self._lane, self.schema, checked)
        self._intervals = SampledIntervals(self.schema)
        self._edits: list[Edit] = []
        self._fault: Fault | None = None
        shared = shared_generators(model)
        self.shares_generators = shared is not None
        self._generators = OwnGenerators(shared, setup.seed) if shared and setup.seed is not None else nullcontext()

    def _build_tick_0(self) -> None:
        with self._working():
            self._stepper.build(self._values, self._setup.seed, [tick for _, tick in self._setup.actions])
            self._stepper.fire_due()

    @contextmanager
    def _working(self) -> Iterator[None]:
        if self._fault:
            raise HenadError(f"this simulation has failed and cannot go on: {self._fault}")
        try:
            with self._generators:
                yield
        except Fault as fault:
            self._fault = fault
            raise

    @property
    def tick(self) -> int:
        return self._stepper.tick

    @property
    def course(self) -> tuple[Setup, list[Edit]]:
        """How it began, and what was set and fired since."""
        return self._setup, list(self._edits)

    @property
    def params(self) -> dict[str, Any]:
        """The values now, with the changes that are in force."""
        values = self._stepper.values.tolist() if isinstance(self._stepper, ChangingStepper) else self._values
        return {param.id: param.typed(value) for param, value in zip(self.schema.params, values, strict=True)}

    @property
    def fired(self) -> dict[str, int | None]:
        """By name, the tick at which each change with a `when` fired, or None. It fires as the run leaves that tick."""
        starts = self._stepper.schedule.starts.tolist() if isinstance(self._stepper, ChangingStepper) else []
        pairs = zip(self._changes, starts, strict=True)
        return {change.label: None if start == LAST_TICK else start for change, start in pairs if change.when}

    @property
    def population(self) -> int:
        with self._working():
            return self._stepper.sample()[1]

    @property
    def heap_bytes(self) -> int | None:
        return self._stepper.heap_bytes()

    @property
    def parallel_jobs(self) -> int | None:
        return self._stepper.parallel_jobs()

    def step(self, ticks: int = 1) -> None:
        self.run_to(self.tick + ticks)

    def run_to(self, tick: int) -> None:
        if tick % 1:
            raise HenadError(f"a simulation stops only at whole ticks, not at {tick}")
        if tick < self.tick:
            raise HenadError(f"cannot go back from tick {self.tick} to tick {tick}")
        with self._working():
            self._stepper.advance(int(tick))
            self._stepper.fire_due()

    def sample(self, *, cumulative: bool = False) -> dict[str, float | None]:
        """The stats now, by column. A stat that has no value gives None.

        A `henad.incidence` counts from the last sample that was taken at an earlier tick, or else from the start.
        With `cumulative`, it gives its running total, and no interval begins.
        """
        with self._working():
            totals = self._stepper.sample()[0]
        stats = totals if cumulative else self._intervals.counts(self.tick, totals)
        cells = zip(self.schema.stat_columns, stats.tolist(), has_value(stats).tolist(), strict=True)
        return {column: value if is_given else None for column, value, is_given in cells}

    def samples(self, ticks: int, every: int = 1) -> Iterator[tuple[int, dict[str, float | None]]]:
        """Step on for `ticks`, giving the tick and stats now, at each multiple of `every` and at the end."""
        if every < 1:
            raise HenadError("the sampling interval must be at least 1")
        end = self.tick + ticks
        yield self.tick, self.sample()
        while self.tick < end:
            self.run_to(min(end, (self.tick // every + 1) * every))
            yield self.tick, self.sample()

    def set(self, id: str, value: Any) -> None:
        """Edit a live parameter. The next step sees the new value."""
        index = self.schema.param_index(id)
        if not self.schema.params[index].live:
            raise HenadError(f"parameter '{id}' is read when the model is built, so it needs a new simulation")
        if any(change.param == id for change in self._changes):
            raise HenadError(f"parameter '{id}' follows this simulation's changes, so it cannot be set as well")
        self._values[index] = self.schema.parse(id, value)
        self._stepper.edit(index, self._values[index])
        self._edits.append(Edit(self.tick, param=id, value=self.schema.params[index].typed(self._values[index])))

    def act(self, id: str) -> bool:
        """Fire an action now. False if the model refuses it."""
        index = self.schema.action_index(id)
        with self._working():
            self._edits.append(Edit(self.tick, action=id))
            return self._stepper.fire(index)

    def view(self) -> View:
        """A copy of the state, as numpy arrays."""
        view = self.lazy_view()
        return dataclasses.replace(view, arrays=dict(view.arrays))

    def lazy_view(self) -> View:
        """As `view`, but its `arrays` have to be read before the run goes on."""
        with self._working():
            return self._stepper.view()

    @property
    def logs(self) -> dict[str, "pd.DataFrame"]:
        """The rows so far of each log that is recorded, as in a study but without `run_id`."""
        from henad.plan.arrow_tables import as_frame

        records = self._records().records()
        return {
            table.name: as_frame(table, list(records.with_run_ids(number, np.zeros(1, np.int64)))).drop(
                columns="run_id"
            )
            for number, table in enumerate(self._logs)
        }

    def _records(self) -> RunRecords:
        if not self._logs:
            return RunRecords(0)
        with self._working():
            self._lane.drain()
        records: RunRecords = self._lane.records.copy()
        return records

    def fork(self) -> Self:
        """A simulation in the same state, which goes on by itself. Left alone, the two take the same course.

        A compiled model's state is copied. Any other run is stepped again from tick 0.
        """
        history, fork = self._history(), object.__new__(type(self))
        fork._open(self._model, self._setup, self._build, self._threads)
        records, snapshot, code = self._records(), self._stepper.snapshot(), self._stepper.code_identity()
        fork._go_to(history, lambda own: (snapshot, records) if snapshot and own == code else None)
        return fork

    def __copy__(self) -> Self:
        return self.fork()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.fork()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Simulation cannot be pickled; use its `save`, and `Simulation.load`")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `load`. It replaces an earlier saved simulation, but no other file."""
        history, records = self._history(model_digest(self._model)), self._records()
        snapshot, code = self._stepper.snapshot(), self._stepper.code_identity()
        write_saved(Path(path), history, (snapshot, records) if snapshot else None, code or "")

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        model: type[Model],
        *,
        threads: int = 0,
        jit: bool = True,
        strategies: bool = True,
        device: Backend | None = None,
    ) -> Self:
        """The simulation that was saved. `device` is the one that it ran on, unless it is given.

        The file's state serves the user and the code that saved it. Otherwise the run is stepped again from tick 0.

        Raises:
            HenadError: If it was saved from another model, or from another version of this one.
        """
        with open_saved(Path(path)) as saved:
            history, simulation = saved.history, object.__new__(cls)
            if history.model != schema_of(model).id:
                raise HenadError(f"'{path}' is a run of the model '{history.model}', not of '{schema_of(model).id}'")
            if history.digest != model_digest(model):
                raise HenadError(f"the code or the data of '{history.model}' has changed since '{path}' was saved")
            setup = msgspec.structs.replace(history.setup, device=device or history.setup.device)
            build = checked_build(model, Build(setup.streams, jit, strategies, device=setup.device))
            simulation._open(model, setup, build, threads)
            simulation._go_to(history, saved.state)
        return simulation

    def _history(self, digest: str | None = None) -> History:
        with self._working():
            totals, population = self._stepper.sample()
        cells = zip(self.schema.stat_columns, totals.tolist(), strict=True)
        return History(
            version=__version__,
            model=self.schema.id,
            digest=digest,
            setup=self._setup,
            edits=list(self._edits),
            tick=self.tick,
            stats={column: value if math.isfinite(value) else None for column, value in cells},
            population=population,
            intervals=self._intervals.numbers.tolist(),
        )

    def _go_to(self, history: History, state_for: Callable[[str], State | None]) -> None:
        """`state_for` is given the identity of the code."""
        ticks, acts = [tick for _, tick in self._setup.actions], any(edit.action for edit in history.edits)
        with self._working():
            self._stepper.prepare(self._values, self._setup.seed, ticks, acts=acts)
            code = self._stepper.code_identity()
            if state := state_for(code) if code else None:
                snapshot, self._lane.records = state
                self._stepper.restore(snapshot)
                self._edits = list(history.edits)
                for edit in history.edits:
                    if edit.param:
                        self._values[self.schema.param_index(edit.param)] = self.schema.parse(edit.param, edit.value)
            else:
                self._replay(history)
        self._intervals.numbers[:] = history.intervals
        history.require_same(self._history())

    def _replay(self, history: History) -> None:
        self._build_tick_0()
        for edit in history.edits:
            self.run_to(edit.tick)
            if edit.action:
                self.act(edit.action)
            elif edit.param:
                self.set(edit.param, edit.value)
        self.run_to(history.tick)
