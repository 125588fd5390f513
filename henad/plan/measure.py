"""What each run of a study does and records: its length, samples, stop condition and reducers."""

from dataclasses import dataclass
from functools import cached_property

from henad.model.schema import FIT_PREFIX
from henad.model.table_schema import TableSchema
from henad.plan.conditions import Condition
from henad.plan.distances import Distance, Observed
from henad.plan.folds import Kind

LAST_TICK = 2**63 - 1  # no run gets there, so later ticks can be clamped to it


@dataclass(frozen=True)
class Reducer:
    """Gives the column `name` from one stat column: a `kind` of fold, or the distance to what was `observed`.

    With a `condition`, it gives the first tick at which that holds. With `weights`, it adds up the fits so named.
    """

    name: str
    column: int
    kind: Kind | None = None
    observed: Observed | None = None
    condition: Condition = ()
    weights: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True)
class Stop:
    condition: Condition
    min_tick: int


@dataclass(frozen=True)
class ChangeRule:
    """What all runs share of a change. With a condition, `reducer` is the index of the one that says `when` it held."""

    param: int
    multiplies: bool = False
    has_duration: bool = False
    when: Condition = ()
    reducer: int = 0


@dataclass(frozen=True)
class Protocol:
    """The part of a run's definition that all runs of a study share.

    Attributes:
        actions: The model's index of each scheduled action. Each run has a tick for each.
        changes: Each run has a tick, an end and a value for each.
        tables: The logs and the tables of agents that are recorded.
        agents_every: The ticks between two listings of the agents. With 0 they are listed only at the end.
    """

    warmup: int = 0
    steps: int = 0
    stats_every: int = 1
    series_every: int = 0
    stop: Stop | None = None
    reducers: tuple[Reducer, ...] = ()
    actions: tuple[int, ...] = ()
    timeout_s: float | None = None
    changes: tuple[ChangeRule, ...] = ()
    tables: tuple[TableSchema, ...] = ()
    agents_every: int = 0

    @property
    def last_tick(self) -> int:
        return self.warmup + self.steps

    def sample_after(self, tick: int) -> int:
        """The tick of the sample that follows the one at this tick."""
        return min(tick + self.stats_every, self.last_tick, LAST_TICK)

    @cached_property
    def fits(self) -> dict[str, Distance]:
        """By reducer column."""
        targets = {reducer.name: reducer.observed for reducer in self.reducers if reducer.observed}
        fits = {name: Distance((target,)) for name, target in targets.items()}
        for reducer in self.reducers:
            if weights := dict(reducer.weights):
                fits[reducer.name] = Distance(tuple(targets[name] for name in weights), tuple(weights.values()))
        return fits

    @property
    def fit_params(self) -> list[str]:
        """The ids of the parameters that follow the model's in a run's values."""
        return sorted({id for fit in self.fits.values() for id in fit.params if id.startswith(FIT_PREFIX)})

    @property
    def level_columns(self) -> list[str]:
        """The columns for a run's stats at the observed ticks. Fits of one stat share them."""
        return list(dict.fromkeys(column for fit in self.fits.values() for column in fit.level_columns))

    @property
    def windows(self) -> dict[str, int]:
        """For each column with an `@` whose window a stop condition can cut, the tick of the window's last sample."""
        ends = {}
        for reducer in self.reducers if self.stop else ():
            if reducer.kind and reducer.kind.is_window:
                end = min(reducer.kind.end, self.last_tick)
                last = end if end == self.last_tick else end - (end - self.warmup) % self.stats_every
                if last >= max(reducer.kind.start, self.warmup):
                    ends[reducer.name] = min(last, LAST_TICK)
        return ends

    @property
    def series_rows(self) -> int:
        """The rows of a run that reaches its last tick."""
        return -(-self.steps // self.series_every) + 1 if self.series_every else 0
