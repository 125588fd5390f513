"""The config columns, which factors vary."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from henad.model.params import Float, Number, Param
from henad.model.schema import Schema
from henad.plan.spec_tables import Action, Change
from henad.text import parse_whole

_TIMES = Float(1.0)


@dataclass(frozen=True)
class Target:
    """A config column, which is column `index` of the `array` of `Configs`.

    It holds values of `param` as float64, or else ticks as uint64.
    """

    column: str
    index: int
    param: Param | None
    array: str

    @property
    def dtype(self) -> type:
        return np.uint64 if self.param is None else np.float64

    @property
    def whole(self) -> bool:
        return self.param is None or (isinstance(self.param, Number) and self.param.whole)

    def parse(self, text: str) -> float:
        return parse_whole(text) if self.param is None else self.param.parse(text)

    def text(self, value: float) -> str:
        return str(value) if self.param is None else self.param.text(value)


def amount_param(change: Change, schema: Schema) -> Param:
    """What reads and writes the change's `value` or `times`."""
    return schema.params[schema.param_index(change.param)] if change.times is None else _TIMES


def targets_of(schema: Schema, actions: Sequence[Action], changes: Sequence[Change]) -> dict[str, Target]:
    """By column, in the tables' order."""
    targets = [Target(param.id, index, param, "values") for index, param in enumerate(schema.params)]
    targets += (Target(f"action.{each.label}", index, None, "action_ticks") for index, each in enumerate(actions))
    for index, change in enumerate(changes):
        for key, column in change.columns.items():
            if key == change.amount_key:
                targets.append(Target(column, index, amount_param(change, schema), "change_values"))
            else:
                targets.append(Target(column, index, None, "change_ticks" if key == "tick" else "change_ends"))
    return {target.column: target for target in targets}
