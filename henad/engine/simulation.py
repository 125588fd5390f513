"""One run of a model, stepped from Python."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from henad.engine.changing import ChangingStepper, with_changes
from henad.engine.executor import Resources
from henad.engine.faults import Fault
from henad.engine.incidence import SampledIntervals
from henad.engine.opening import open_stepper
from henad.errors import HenadError
from henad.kernels.kernel import View
from henad.kernels.stats import has_value
from henad.model.base import KEYED, Build, Model, Streams, checked_build, schema_of
from henad.model.schema import Backend
from henad.plan.changes import run_changes
from henad.plan.measure import LAST_TICK
from henad.plan.spec import Spec
from henad.text import parse_whole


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
        threads: The most threads that a step may use. 0 means one per CPU.
        jit: False runs the rule in Python, for a debugger.
        strategies: False compiles the rule as it is written, without the rewrites that speed it up.
        device: `"gpu"` runs the rule on a GPU.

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
        streams: Streams = KEYED,
        threads: int = 0,
        jit: bool = True,
        strategies: bool = True,
        device: Backend = "cpu",
    ) -> None:
        self.schema = schema_of(model)
        self._values = self.schema.values(params or {})
        schedule = [(self.schema.action_index(id), parse_whole(str(tick))) for id, tick in actions]
        build = checked_build(model, Build(streams, jit, strategies, device=device))
        self._changes = Spec.from_dict({"model": self.schema.id, "change": list(changes)}).change
        cadence = parse_whole(str(warmup)), parse_whole(str(stats_every))
        checked = run_changes(self._changes, self.schema, self._values, *cadence)
        stepper = open_stepper(model, build, [index for index, _ in schedule], Resources(threads))
        self._stepper = with_changes(stepper, self.schema, checked)
        self._intervals = SampledIntervals(self.schema)
        self._fault: Fault | None = None
        with self._working():
            seed = None if seed is None else parse_whole(str(seed))
            self._stepper.build(self._values, seed, [tick for _, tick in schedule])
            self._stepper.fire_due()

    @contextmanager
    def _working(self) -> Iterator[None]:
        if self._fault:
            raise HenadError(f"this simulation has failed and cannot go on: {self._fault}")
        try:
            yield
        except Fault as fault:
            self._fault = fault
            raise

    @property
    def tick(self) -> int:
        return self._stepper.tick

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
        if tick < self.tick:
            raise HenadError(f"cannot go back from tick {self.tick} to tick {tick}")
        with self._working():
            self._stepper.advance(tick)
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

    def act(self, id: str) -> bool:
        """Fire an action now. False if the model refuses it."""
        index = self.schema.action_index(id)
        with self._working():
            return self._stepper.fire(index)

    def view(self) -> View:
        """A copy of the state, as numpy arrays."""
        with self._working():
            return self._stepper.view()
