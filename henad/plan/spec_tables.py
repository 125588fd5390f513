"""The tables of a spec."""

import datetime
import math
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta

from henad.errors import HenadError
from henad.model.base import KEYED, Streams
from henad.model.schema import Backend
from henad.plan.calendar import Calendar, calendar_of
from henad.search import METHODS
from henad.search.pattern_space import Pse
from henad.spec_types import Aggregate, Positive, Scale, Table, Whole
from henad.text import number_text, parse_whole

# The most levels in a range, configs or runs in a sweep, and runs in a search's batch.
LIMIT = 2**24

Value = bool | int | float | str
Seed = Whole | str  # TOML integers end at 2**63 - 1, so a seed may be written as text


class Range(Table):
    min: float
    max: float
    step: float | None = None  # on a log scale, the ratio of each level to the one before
    scale: Literal["linear", "log"] | None = None

    @property
    def text(self) -> str:
        ends = f"{number_text(self.min)} to {number_text(self.max)}"
        if self.step is None:
            return f"{ends} on a log scale" if self.scale == "log" else ends
        return f"{ends} in steps of {'a factor of ' * (self.scale == 'log')}{number_text(self.step)}"


class Distribution(Table):
    """`min` and `max` truncate it."""

    name: Literal["normal", "lognormal", "beta", "gamma"]
    mean: float | None = None
    sd: float | None = None
    meanlog: float | None = None
    sdlog: float | None = None
    shape: float | None = None
    scale: float | None = None
    rate: float | None = None
    alpha: float | None = None
    beta: float | None = None
    min: float | None = None
    max: float | None = None

    @property
    def settings(self) -> dict[str, float]:
        """The distribution's own parameters, as far as they are given."""
        keys = msgspec.structs.asdict(self).items()
        return {key: value for key, value in keys if value is not None and key not in ("name", "min", "max")}

    @property
    def text(self) -> str:
        settings = " and ".join(f"{key} {number_text(value)}" for key, value in self.settings.items())
        ends = {"below": self.min, "above": self.max}
        cuts = " and ".join(f"{side} at {number_text(end)}" for side, end in ends.items() if end is not None)
        return f"{self.name} with {settings}" + (f", truncated {cuts}" if cuts else "")


class Factor(Table):
    param: str | None = None
    action: str | None = None
    change: str | None = None  # a change's name and one of its keys, as in "lockdown.tick"
    values: list[Value] | None = None
    range: Range | None = None
    levels: Literal["all"] | None = None
    distribution: Distribution | None = None

    @property
    def column(self) -> str:
        """The target, as the tables head it."""
        if self.change is not None:
            return f"change.{self.change}"
        return f"action.{self.action}" if self.param is None else self.param


class Inherited(Table, omit_defaults=True):
    """What comes with a table from the study that `from` names. A plan leaves only the `warnings`.

    Attributes:
        interventions: The titles of the actions and changes that the spec has taken from that study.
    """

    set: dict[str, Value] = {}
    interventions: list[str] = []
    start_date: datetime.date | None = None
    tick_length: str | None = None
    warnings: list[str] = []


class Block(Table):
    design: str = "factorial"
    factors: list[Factor] = []
    samples: Positive | None = None
    design_seed: Seed | None = None
    second_order: bool | None = None
    levels: Annotated[int, Meta(ge=2, le=1024)] | None = None  # of a Morris design's grid
    # A table's rows, or the points that a Sobol design has drawn.
    file: str | None = None
    table_text: str | None = None
    # A file anywhere, or a finished study and how much of its configs to take. They are read into `table_text`.
    source: str | None = msgspec.field(default=None, name="from")
    count: Positive | None = None
    columns: list[str] | None = None
    inherited: Inherited | None = None


class Action(Table):
    id: str
    tick: Whole
    name: str | None = None

    @property
    def label(self) -> str:
        return self.id if self.name is None else self.name


class Change(Table):
    """Gives `param` a `value`, or multiplies it by `times`, from a `tick` on or from `when` a condition first holds."""

    param: str
    name: str | None = None
    value: Value | None = None
    times: float | None = None
    tick: Whole | None = None
    when: str | None = None
    until: Whole | None = None
    duration: Whole | None = None

    @property
    def label(self) -> str:
        return self.param if self.name is None else self.name

    @property
    def amount_key(self) -> str:
        return "value" if self.times is None else "times"

    @property
    def end_key(self) -> str | None:
        return "until" if self.until is not None else None if self.duration is None else "duration"

    @property
    def is_empty(self) -> bool:
        return self.tick is not None and self.until is not None and self.until <= self.tick

    @property
    def columns(self) -> dict[str, str]:
        """By key, the config column of each number that it has."""
        keys = (self.amount_key, None if self.tick is None else "tick", self.end_key)
        return {key: f"change.{self.label}.{key}" for key in keys if key}

    @property
    def fired_column(self) -> str:
        """The reducer column that says when its condition held."""
        return f"change.{self.label}:fired"


class StopRule(Table):
    condition: str
    min_tick: Whole = 0


class Precision(Table):
    """`ci95` is half the width of the 95% interval for each config's mean of the reducer `column`."""

    column: str
    ci95: Scale
    max_replicates: Annotated[int, Meta(ge=2, le=LIMIT)]


class Run(Table):
    steps: Whole = 1000
    warmup: Whole = 0
    replicates: Positive = 1
    precision: Precision | None = None
    stop: StopRule | None = None
    timeout_s: Annotated[float, Meta(ge=0, le=1.8e19)] | None = None
    start_date: datetime.date | None = None
    tick_length: str | None = None

    @property
    def calendar(self) -> Calendar | None:
        return calendar_of(self.start_date, self.tick_length)


class Reducers(Table):
    column: str
    kinds: list[str]


class Fit(Table):
    """A distance between a stat column and observations. `file` is read into `ticks`, `values` and `trials`.

    A text in `scale`, `dispersion` or `sd` is a parameter's id. A list in `scale` is a product.
    """

    column: str
    distance: Literal["rmse", "mae", "poisson", "negative_binomial", "binomial", "normal"] = "rmse"
    compare: Literal["levels", "changes"] = "levels"
    scale: float | str | list[float | str] = 1.0
    dispersion: Scale | str | None = None
    sd: Scale | str | None = None
    weight: Annotated[float, Meta(ge=0, le=1.7e308)] | None = None
    name: str | None = None
    file: str | None = None
    tick_column: str | None = None
    value_column: str | None = None
    trials_column: str | None = None
    date_format: str | None = None
    ticks: list[int] | None = None  # some may lie outside the run
    values: list[float | Literal[""]] | None = None  # "" is a gap
    trials: float | list[float | Literal[""]] | None = None

    @property
    def _factors(self) -> list[float | str]:
        return self.scale if isinstance(self.scale, list) else [self.scale]

    @property
    def factor(self) -> float:
        """The product of the numbers in `scale`."""
        return math.prod((each for each in self._factors if not isinstance(each, str)), start=1.0)

    @property
    def rates(self) -> tuple[str, ...]:
        """The parameters in `scale`."""
        return tuple(each for each in self._factors if isinstance(each, str))

    @property
    def noise(self) -> float | str | None:
        return self.sd if self.dispersion is None else self.dispersion

    @property
    def params(self) -> tuple[str, ...]:
        return (*self.rates, self.noise) if isinstance(self.noise, str) else self.rates


class Measure(Table):
    stats_every: Whole = 1
    series_every: Whole | None = None
    default_reducers: bool = True
    reducers: list[Reducers] = []
    fit: list[Fit] = []
    logs: list[str] = []
    agents: list[str] = []
    agents_every: Whole = 0


class Seeds(Table):
    root: Seed = 0
    scheme: Literal["common", "independent"] = "common"
    streams: Streams = KEYED


class Execution(Table):
    concurrent: Positive | str = "auto"
    memory: Whole | None = None
    gpu_memory: Whole | None = None
    checkpoint_every: Annotated[float, Meta(ge=0, le=1.8e19)] | None = None
    device: Backend | None = None

    @property
    def lanes(self) -> int | None:
        """`concurrent` as a number, or None for auto."""
        if self.concurrent == "auto":
            return None
        lanes = parse_whole(str(self.concurrent))
        if lanes == 0:
            raise HenadError("concurrent must be 'auto' or at least 1")
        return lanes


class Objective(Table):
    column: str
    goal: Literal["maximize", "minimize"]
    # Left out, it is the mean curve for a fit, and the median for any other column.
    aggregate: Literal[Aggregate, "mean_curve"] | None = None

    @property
    def sign(self) -> int:
        """Turns a score into a cost, of which less is better."""
        return -1 if self.goal == "maximize" else 1

    @property
    def text(self) -> str:
        """What is maximized or minimized."""
        if self.aggregate == "mean_curve":
            return f"the {self.column} of the mean curve"
        return f"the {self.aggregate} of {self.column}"


class SearchKeys(Table):
    algorithm: str
    max_evaluations: Positive
    batch_size: Annotated[int, Meta(ge=1, le=LIMIT)]
    space: list[Factor]
    objective: Objective | None = None
    objectives: list[Objective] | None = None
    pse: Pse | None = None

    @property
    def all_objectives(self) -> list[Objective]:
        return [*([self.objective] if self.objective else ()), *(self.objectives or ())]

    @property
    def tuning(self) -> Any:
        """The algorithm's own table, if it has one."""
        return getattr(self, self.algorithm, None)


if TYPE_CHECKING:
    Search = SearchKeys
else:
    # Each method with settings adds a table of its name.
    _TABLES = [(name, method.Settings | None, None) for name, method in METHODS.items() if method.Settings]
    Search = msgspec.defstruct(
        "Search", [("algorithm", Literal[*METHODS]), *_TABLES], bases=(SearchKeys,), module=__name__
    )


def seed_value(seed: Seed) -> int:
    return parse_whole(str(seed))
