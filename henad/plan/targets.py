"""The config columns, which factors vary."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from henad.model.params import Choice, Float, Number, Param
from henad.model.schema import Schema
from henad.plan.scenario_tables import Scenario, title_of
from henad.plan.spec_tables import Action, Change
from henad.text import U64_MAX, parse_whole

_TIMES = Float(1.0)


@dataclass(frozen=True)
class Target:
    """A config column, which is column `index` of the `array` of `Configs`.

    It holds values of `param` as float64, or else ticks as uint64. It `is_optional` if a scenario leaves out its
    action or change, and the cell is then empty.
    """

    column: str
    index: int
    param: Param | None
    array: str
    is_optional: bool = False

    @property
    def absent(self) -> float:
        """What an empty cell stands for: a tick that never comes, or a value that no change can have."""
        return U64_MAX if self.param is None else math.inf

    @property
    def dtype(self) -> type:
        return np.uint64 if self.param is None else np.float64

    @property
    def whole(self) -> bool:
        return self.param is None or (isinstance(self.param, Number) and self.param.whole)

    def parse(self, text: str) -> float:
        return parse_whole(text) if self.param is None else self.param.parse(text)

    def parse_cell(self, text: str) -> float:
        """The inverse of `text`."""
        return self.absent if self.is_optional and not text else self.parse(text)

    def text(self, value: float) -> str:
        if self.is_optional and value == self.absent:
            return ""
        return str(value) if self.param is None else self.param.text(value)


def amount_param(change: Change, schema: Schema) -> Param:
    """What reads and writes the change's `value` or `times`."""
    return schema.params[schema.param_index(change.param)] if change.times is None else _TIMES


def scenario_column(param_ids: Iterable[str]) -> str:
    return "scenario.name" if "scenario" in param_ids else "scenario"


def targets_of(
    schema: Schema, actions: Sequence[Action], changes: Sequence[Change], scenarios: Sequence[Scenario] = ()
) -> dict[str, Target]:
    """By column, in the tables' order."""
    targets = [Target(param.id, index, param, "values") for index, param in enumerate(schema.params)]
    if scenarios:
        names = Choice([scenario.name for scenario in scenarios], label="Scenario")
        targets.insert(0, Target(scenario_column(param.id for param in schema.params), 0, names, "scenarios"))
    optional = {title for scenario in scenarios for title in scenario.without}
    for index, title in enumerate(map(title_of, actions)):
        targets.append(Target(title, index, None, "action_ticks", title in optional))
    for index, change in enumerate(changes):
        for key, column in change.columns.items():
            param = amount_param(change, schema) if key == change.amount_key else None
            array = "change_values" if param else "change_ticks" if key == "tick" else "change_ends"
            targets.append(Target(column, index, param, array, title_of(change) in optional))
    return {target.column: target for target in targets}
