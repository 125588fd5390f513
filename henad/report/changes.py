"""A study's changes in words, and the ticks at which figures mark them."""

import re

import numpy as np
import pandas as pd

from henad.model.params import value_text
from henad.plan.calendar import tick_text
from henad.plan.spec_tables import Change, Run
from henad.report.axes import CHANGE_KEYS
from henad.report.cells import Json
from henad.report.contents import Contents

_MOST_DRAWS = 200  # that a drawn tick's median and range are taken from


def _given_name(change: Change) -> str | None:
    """None too where it is only its parameter's, with a number."""
    return None if re.fullmatch(rf"{re.escape(change.param)}(_\d+)?", change.label) else change.name


def change_text(change: Change, varied: set[str], run: Run) -> str:
    """A key whose column is `varied` is named, in place of its number."""
    cells = {
        key: f"its {CHANGE_KEYS[key].lower()}" if column in varied else value_text(getattr(change, key))
        for key, column in change.columns.items()
    }
    ticks = {
        key: cells[key] if change.columns[key] in varied else tick_text(getattr(change, key), run.calendar)
        for key in cells.keys() & {"tick", "until"}
    }
    effect = f"sets {change.param} to" if change.times is None else f"multiplies {change.param} by"
    text = f"{_given_name(change) or 'a change'} {effect} {cells[change.amount_key]} from " + (
        f"the first sample with {change.when}" if change.when else ticks["tick"]
    )
    if change.until is not None:
        return f"{text} until {ticks['until']}"
    if change.duration is not None:
        return f"{text} for {cells['duration']}" + " ticks" * (change.columns["duration"] not in varied)
    return text


def changes_data(contents: Contents) -> list[Json]:
    """Each change's span in each config that can be chosen and has it. Where runs differ, it is their median."""
    results, quantiles, found = contents.results, contents.excerpt.quantiles, []
    varied = {*contents.survey.axes, *results.spec.drawn_columns}
    varied.update(column for scenario in results.spec.scenario for column in scenario.set)
    for change in results.spec.change:
        cells = _cells(contents, change)
        spans = cells.groupby(level=0).median()
        if change.when:
            fired = quantiles[quantiles["output"] == change.fired_column].set_index("config_id").reindex(spans.index)
            spans = spans.assign(
                tick=fired["median"], low=fired["min"], high=fired["max"], n=fired["n"], runs=fired["runs"]
            )
        else:
            spans = spans.assign(low=cells["tick"].groupby(level=0).min(), high=cells["tick"].groupby(level=0).max())
        if change.duration is not None:
            spans["until"] = spans["tick"] + spans["duration"]
        columns = spans.filter(["tick", "until", "low", "high", "n", "runs"]).astype(float).reset_index()
        text = change_text(change, varied, results.spec.run)
        param = contents.axes[results.tables.config_names[change.param]].legend_title or change.param
        found.append({"name": _given_name(change) or param, "param": param, "text": text, "spans": columns})
    return found


def _cells(contents: Contents, change: Change) -> pd.DataFrame:
    """Its ticks by config id, with a row for each draw."""
    results, configs = contents.results, contents.excerpt.detailed
    ticks = {key: column for key, column in change.columns.items() if key != change.amount_key}
    if not (results.spec.scenario or results.spec.draws):
        return pd.DataFrame({key: configs[column] for key, column in ticks.items()}, configs.index, dtype=float)
    plan = results.plan
    draws = min(plan.replicates, _MOST_DRAWS) if plan.draws else 1
    ids = np.repeat(configs.index.to_numpy(), draws)
    planned = plan.configs(ids, np.tile(np.arange(draws), len(configs)))
    cells = {key: planned.column(plan.targets[column]) for key, column in ticks.items()}
    has_it = np.isfinite(planned.column(plan.targets[change.columns[change.amount_key]]))
    return pd.DataFrame(cells, pd.Index(ids, name="config_id"), dtype=float)[has_it]
