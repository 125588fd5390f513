"""A study's changes in words, and the ticks at which figures mark them."""

from henad.model.params import value_text
from henad.plan.spec_tables import Change
from henad.report.axes import CHANGE_KEYS
from henad.report.cells import Json
from henad.report.contents import Contents


def change_text(change: Change, varied: set[str]) -> str:
    """A key whose column is `varied` is named, in place of its number."""
    cells = {
        key: f"its {CHANGE_KEYS[key].lower()}" if column in varied else value_text(getattr(change, key))
        for key, column in change.columns.items()
    }
    ticks = {key: cell if change.columns[key] in varied else f"tick {cell}" for key, cell in cells.items()}
    effect = f"sets {change.param} to" if change.times is None else f"multiplies {change.param} by"
    text = f"{change.name or 'a change'} {effect} {cells[change.amount_key]} from " + (
        f"the first sample with {change.when}" if change.when else ticks["tick"]
    )
    if change.until is not None:
        return f"{text} until {ticks['until']}"
    if change.duration is not None:
        return f"{text} for {cells['duration']}" + " ticks" * (change.columns["duration"] not in varied)
    return text


def changes_data(contents: Contents) -> list[Json]:
    """Each change's span in each config that can be chosen. One with a condition starts at its runs' median."""
    configs, quantiles, found = contents.excerpt.detailed, contents.excerpt.quantiles, []
    for change in contents.results.spec.change:
        spans = configs[[]].assign(**{key: configs[column] for key, column in change.columns.items()})
        if change.when:
            fired = quantiles[quantiles["output"] == change.fired_column].set_index("config_id")
            spans = spans.assign(
                tick=fired["median"], low=fired["min"], high=fired["max"], n=fired["n"], runs=fired["runs"]
            )
        if change.duration is not None:
            spans["until"] = spans["tick"].astype(float) + spans["duration"]
        columns = spans.filter(["tick", "until", "low", "high", "n", "runs"]).astype(float).reset_index()
        text = change_text(change, set(contents.survey.axes))
        found.append({"name": change.label, "param": change.param, "text": text, "spans": columns})
    return found
