"""How config columns and configs are named and drawn."""

import contextlib
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd

from henad.analysis.results import Results
from henad.errors import HenadError
from henad.model.params import Listed
from henad.plan.calendar import Calendar
from henad.plan.report_table import Choices
from henad.report.survey import blocks_of, columns_set_by
from henad.text import number_text

_MOST_AXES_IN_A_LABEL, _LONGEST_LEVEL = 4, 7
CHANGE_KEYS = {"value": "Value", "times": "Multiplier", "tick": "Start", "until": "End", "duration": "Duration"}


@dataclass(frozen=True)
class Axis:
    """A config column. `options` is None for a number. One with a `calendar` holds ticks, which are named by date."""

    name: str
    title: str
    options: tuple[str, ...] | None
    is_log: bool = False
    calendar: Calendar | None = None
    legend_title: str = ""  # without one, a config's label has the name

    def drawn(self, column: pd.Series) -> pd.Series:
        """A switch is drawn as its two names."""
        if column.dtype != bool:
            return column
        return pd.Series(pd.Categorical.from_codes(column.to_numpy(int), self.options), column.index)

    def text(self, code: Any) -> str:
        """A level as the tables write it, from its place among the options or its number."""
        if self.options:
            return self.options[int(code)]
        return number_text(code) if isinstance(code, float) else str(code)

    def short_text(self, code: Any) -> str:
        with contextlib.suppress(HenadError, ValueError):  # a tick that never comes has no date
            if self.calendar:
                return self.calendar.text(int(code))
        text = self.text(code)
        return f"{code:.4g}" if isinstance(code, float) and len(text) > _LONGEST_LEVEL else text


def axes_of(results: Results, choices: Choices) -> dict[str, Axis]:
    params, axes = {param.id: param for param in results.schema.params}, {}
    titles = {
        column: f"{CHANGE_KEYS[key]} of {change.label}" + " change" * (change.name is None)
        for change in results.spec.change
        for key, column in change.columns.items()
    }
    if results.spec.scenario:
        titles[next(iter(results.tables.config_names))] = "Scenario"
    titles |= {id: param.label for id, param in params.items()} | choices.titles
    uses = Counter(titles[column] for column in results.tables.config_names if column in titles)
    for column, name in results.tables.config_names.items():
        param = results.tables.targets[column].param
        calendar = None if param or column.endswith(".duration") else results.spec.run.calendar
        options = param.options if isinstance(param, Listed) else None
        title = titles.get(column, f"{'Date' if calendar else choices.tick or 'Tick'} of {column.partition('.')[2]}")
        title = f"{title} ({column})" if uses[title] > 1 else title  # or two factors would be drawn as one
        whole = f"{title} ({unit})" if (unit := choices.units.get(column)) else title
        axes[name] = Axis(name, whole, options, _is_log(column, results), calendar, title * choices.has_wording)
    return axes


def _is_log(column: str, results: Results) -> bool:
    """Whether each block that sets the column has it on a log scale."""
    blocks = [block for block in blocks_of(results.spec) if column in columns_set_by(block)]
    ranges = [factor.range for block in blocks for factor in block.factors if factor.column == column]
    return 0 < len(blocks) == sum(span is not None and span.scale == "log" for span in ranges)


def config_label(config_id: int, codes: dict[Axis, Any], noun: str) -> str:
    if not codes:
        return f"{noun.capitalize()} {config_id}"
    return f"{config_id}: {levels_text(codes)}"


def levels_text(codes: dict[Axis, Any]) -> str:
    settings = [
        f"{axis.legend_title} = {axis.short_text(code)}"
        if axis.legend_title
        else f"{axis.name.removeprefix('action.').removeprefix('change.')}={axis.short_text(code)}"
        for axis, code in codes.items()
    ]
    more = ", …" if len(settings) > _MOST_AXES_IN_A_LABEL else ""
    return ", ".join(settings[:_MOST_AXES_IN_A_LABEL]) + more
