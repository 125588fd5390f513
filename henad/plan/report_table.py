"""A spec's `[report]`: how its results are shown. It decides no run."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import msgspec
from msgspec import Meta

from henad.errors import HenadError, unknown
from henad.model.schema import Schema
from henad.plan.folds import parse_kind
from henad.spec_types import Table, Whole

MOST_CONFIGS = 10
LEAST_WIDTH_MM, MOST_WIDTH_MM = 50, 400


class Choices(Table, omit_defaults=True):
    """What is left out is chosen from the study. `baseline` is a scenario's name or a config's id."""

    outputs: list[str] = []
    configs: list[Whole] = []
    baseline: Whole | str | None = None
    title: str | None = None
    tick: str | None = None
    titles: dict[str, str] = {}
    units: dict[str, str] = {}
    width_mm: Annotated[float, Meta(ge=LEAST_WIDTH_MM, le=MOST_WIDTH_MM)] | None = None

    @property
    def has_wording(self) -> bool:
        return bool(self.tick or self.titles or self.units)

    def under(self, other: "Choices | None") -> "Choices":
        """With what `other` gives in place of its own."""
        if other is None:
            return self
        given = {key: value for key, value in msgspec.structs.asdict(other).items() if value not in (None, [])}
        given |= {"titles": self.titles | other.titles, "units": self.units | other.units}
        return msgspec.structs.replace(self, **given)

    def baseline_id(self, scenarios: Sequence[str]) -> int | None:
        if not isinstance(self.baseline, str):
            return self.baseline
        if not scenarios:
            raise HenadError(f"baseline: the study has no scenarios, so give a config's id, not '{self.baseline}'")
        if self.baseline not in scenarios:
            raise HenadError(f"baseline: {unknown('scenario', self.baseline, scenarios)}")
        return scenarios.index(self.baseline)

    def check(self, schema: Schema, columns: Iterable[str], outputs: Sequence[str]) -> None:
        """`columns` are those of the configs. What the model's labels say of other studies' outputs can stay."""
        stats = _stat_names(schema)
        known = [*columns, *stats, *outputs]
        for key, given in (("titles", self.titles), ("units", self.units)):
            for name in given:
                if name not in known and not _is_reducer(name, stats):
                    raise HenadError(f"{key}: {unknown('name', name, known)}")
        for name in (name for name, title in self.titles.items() if not title.strip()):
            raise HenadError(f"titles: that of '{name}' is empty")
        for output in self.outputs:
            if output not in outputs:
                raise unknown("output", output, outputs)
        if len(set(self.configs)) > MOST_CONFIGS:
            raise HenadError(f"a figure shows {MOST_CONFIGS} configs at most")

    def check_ids(self, scenarios: Sequence[str], configs: int) -> None:
        for id in (*self.configs, self.baseline_id(scenarios) or 0):
            if id >= configs:
                raise HenadError(f"there is no config {id}: the study's ids end at {configs - 1}")


def _stat_names(schema: Schema) -> list[str]:
    return list(dict.fromkeys([*(stat.label for stat in schema.stats), *schema.stat_columns]))


def _is_reducer(name: str, stats: Sequence[str]) -> bool:
    column, _, kind = name.rpartition(":")
    try:
        parse_kind(kind)
    except HenadError:
        return False
    return column in stats
