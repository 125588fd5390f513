"""Checks a spec's scenarios, and gives configs their values."""

from collections.abc import Sequence

import numpy as np

from henad.errors import HenadError, about, unknown
from henad.model.params import value_text
from henad.plan.designs import DESIGNS, Design
from henad.plan.runs import Configs
from henad.plan.scenario_tables import Scenario, numbers_of, title_of
from henad.plan.spec import Spec
from henad.plan.targets import Target

_CROSSABLE = ("factorial", "zip", "random", "lhs", "table")


def require_crossable(spec: Spec) -> None:
    if spec.search and (spec.scenario or spec.draws):
        raise HenadError("a search takes no [[scenario]] and no [draws]; run those as a study of their own")
    if spec.seeds.scheme != "common" and (spec.scenario or spec.draws):
        raise HenadError("scenarios and draws share their seeds, so they cannot have the scheme 'independent'")
    for block in spec.block if spec.scenario else ():
        if block.design not in _CROSSABLE:
            raise HenadError(f"a {DESIGNS[block.design].title} takes no [[scenario]]; run it for each on its own")
    names = [scenario.name for scenario in spec.scenario]
    for number, name in enumerate(names):
        if not name or name != name.strip() or not name.isprintable():
            raise HenadError(f"scenario {number}: a `name` must be one line of text, without spaces at its ends")
        if name.startswith(("=", "+", "-", "@")):
            raise HenadError(
                f"scenario '{name}': a spreadsheet would take a name that starts with {name[0]} for a formula,"
                " wherever the tables have it. Put a word first"
            )
        if name in names[:number]:
            raise HenadError(f"two scenarios are named '{name}'")


class Scenarios:
    """Config `i` of a study is scenario `i % count` of its blocks' config `i // count`.

    Attributes:
        count: 1 for a study without scenarios.
        cells: For each column that some scenario sets or empties, whether each does, and with what.
    """

    def __init__(self, spec: Spec, targets: dict[str, Target], designs: Sequence[Design]) -> None:
        self.count = len(spec.scenario) or 1
        self.cells: dict[Target, tuple[np.ndarray, np.ndarray]] = {}
        varied = {target for design in designs for target in design.targets}
        for number, scenario in enumerate(spec.scenario):
            with about(f"scenario '{scenario.name}'"):
                for target, value in _cells(scenario, spec, targets, varied).items():
                    if target not in self.cells:
                        self.cells[target] = np.zeros(self.count, bool), np.zeros(self.count, target.dtype)
                    self.cells[target][0][number], self.cells[target][1][number] = True, value

    def apply(self, configs: Configs, numbers: np.ndarray) -> None:
        configs.scenarios[:] = numbers[:, None]
        for target, (is_set, values) in self.cells.items():
            configs.column(target)[is_set[numbers]] = values[numbers[is_set[numbers]]]


def _cells(scenario: Scenario, spec: Spec, targets: dict[str, Target], varied: set[Target]) -> dict[Target, float]:
    interventions = {title_of(each): each for group in (spec.action, spec.change) for each in group}
    cells = {
        targets[column]: targets[column].absent
        for title in scenario.without
        for column in numbers_of(interventions[title])
    }
    settable = {column: target for column, target in targets.items() if target.array != "scenarios"}
    for column, value in scenario.set.items():
        if (target := settable.get(column)) is None:
            raise unknown("parameter", column, settable)
        if target in cells:
            raise HenadError(f"it sets '{column}', but does not have that action or change")
        if target in varied:
            raise HenadError(f"it has a '{column}' of its own, which a block varies too")
        with about(f"'{column}'"):
            cells[target] = target.parse(value_text(value))
    return cells
