"""A model's declarations as plain data: enough to plan a study and read its tables without the model's code."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from henad.errors import about, unknown
from henad.model.params import Param, param_from_description, value_text
from henad.model.stats import Color
from henad.model.table_schema import TableSchema

Backend = Literal["cpu", "gpu"]
# A study's schema has its fits' own parameters after the model's, with ids that start so.
FIT_PREFIX = "fit."


@dataclass(frozen=True)
class StatSchema:
    """`by` has the name and the levels of each attribute that a count is split by."""

    label: str
    color: Color
    columns: tuple[str, ...]
    by: tuple[tuple[str, tuple[str, ...]], ...] = ()
    is_incidence: bool = False

    @property
    def is_vector(self) -> bool:
        return self.columns[-1] == f"{self.label}.magnitude"

    @property
    def is_histogram(self) -> bool:
        return self.columns[-1] == f"{self.label}.total" and not self.by

    def describe(self) -> dict[str, Any]:
        by = [{"name": name, "levels": list(levels)} for name, levels in self.by]
        optional = {"by": by, "incidence": self.is_incidence}
        return {"label": self.label, "color": list(self.color), **{key: each for key, each in optional.items() if each}}


@dataclass(frozen=True)
class ActionSchema:
    id: str
    label: str


@dataclass(frozen=True)
class Schema:
    """`tables` are those that a study can record. A manifest keeps only those that its study does."""

    id: str
    name: str
    backend: Backend
    params: tuple[Param, ...]
    stats: tuple[StatSchema, ...]
    actions: tuple[ActionSchema, ...]
    tables: tuple[TableSchema, ...] = field(default=(), compare=False)

    @cached_property
    def model_params(self) -> tuple[Param, ...]:
        return tuple(param for param in self.params if not param.id.startswith(FIT_PREFIX))

    @cached_property
    def stat_columns(self) -> list[str]:
        return [column for stat in self.stats for column in stat.columns]

    @cached_property
    def incidence_columns(self) -> list[int]:
        flags = (stat.is_incidence for stat in self.stats for _ in stat.columns)
        return [index for index, is_incidence in enumerate(flags) if is_incidence]

    def param_index(self, id: str) -> int:
        return _index("parameter", id, [param.id for param in self.params])

    def action_index(self, id: str) -> int:
        return _index("action", id, [action.id for action in self.actions])

    def column_index(self, name: str) -> int:
        """The label of a vector, a histogram or a count by stratum stands for its magnitude or its total."""
        if name not in self.stat_columns:
            name = next((stat.columns[-1] for stat in self.stats if stat.label == name), name)
        return _index("stat column", name, self.stat_columns)

    def parse(self, id: str, value: Any) -> float:
        """The checked value of parameter `id`, given typed or as text."""
        param = self.params[self.param_index(id)]
        with about(f"parameter '{id}'"):
            return param.parse(value_text(value))

    def values(self, settings: dict[str, Any]) -> list[float]:
        """Every parameter's value: its default, unless `settings` has another."""
        given = {id: self.parse(id, value) for id, value in settings.items()}
        return [given.get(param.id, param.default) for param in self.params]

    def describe(self) -> dict[str, Any]:
        """As `--params --json` and the manifest have it, less the hash."""
        return {
            "schema_version": 1,
            "model": self.id,
            "name": self.name,
            "backend": self.backend,
            "params": [{"index": index, **param.describe()} for index, param in enumerate(self.params)],
            "stats": [stat.describe() for stat in self.stats],
            "actions": [{"index": index, **vars(action)} for index, action in enumerate(self.actions)],
            "seed": {"type": "u64"},
            "stat_columns": self.stat_columns,
        }

    @classmethod
    def from_description(cls, description: dict[str, Any], stat_columns: list[str]) -> "Schema":
        remaining, stats = list(stat_columns), []
        for stat in description["stats"]:
            label, by = stat["label"], tuple((each["name"], tuple(each["levels"])) for each in stat.get("by", ()))
            ends = (f"{label}.total",) if by else (label, f"{label}.magnitude", f"{label}.total")
            width = 1 + next(index for index, column in enumerate(remaining) if column in ends)
            stats.append(StatSchema(label, tuple(stat["color"]), tuple(remaining[:width]), by, "incidence" in stat))
            del remaining[:width]
        params = tuple(param_from_description(param) for param in description["params"])
        actions = tuple(ActionSchema(action["id"], action["label"]) for action in description["actions"])
        return cls(description["model"], description["name"], description["backend"], params, tuple(stats), actions)


def _index(what: str, name: str, names: list[str]) -> int:
    if name not in names:
        raise unknown(what, name, names)
    return names.index(name)
