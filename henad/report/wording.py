"""What figures call the stats and the outputs. A study without any labels keeps the names of its tables' columns."""

import re

from henad.analysis.results import Results
from henad.plan.report_table import Choices
from henad.report.cells import Json

_FOLDS = {"final": "Final", "min": "Lowest", "max": "Peak", "mean": "Mean", "sum": "Total"}
_DISTANCES = {"rmse": "RMSE", "mae": "MAE"}


def wording_data(results: Results, report: Choices) -> Json:
    """The tick's name, and the title and unit of each stat, stat column and output."""
    words: dict[str, tuple[str, str]] = {}
    for stat in results.schema.stats if report.has_wording else ():
        title, unit = words[stat.label] = report.titles.get(stat.label, stat.label), report.units.get(stat.label, "")
        for column in stat.columns:
            part = column.removeprefix(stat.label).removeprefix(".")
            own = (
                title
                if part in ("", "total", "magnitude")
                else f"{title}, {part.replace('.', ', ') if stat.by else part}"
            )
            # A histogram's columns are counts.
            words[column] = report.titles.get(column, own), report.units.get(column, "" if stat.is_histogram else unit)
    tick = report.tick or "Tick"
    for output in results.outputs if report.has_wording else ():
        title, unit = _output_words(output, words, tick)
        words[output] = report.titles.get(output, title), report.units.get(output, unit)
    words |= {name: words[column] for column, name in results.tables.stat_names.items() if name not in words and words}
    return {"tick": tick, "names": [(name, title, _in_sentence(title), unit) for name, (title, unit) in words.items()]}


def _output_words(output: str, words: dict[str, tuple[str, str]], tick: str) -> tuple[str, str]:
    column, _, kind = output.rpartition(":")
    if kind == "fired" and column.startswith("change."):
        return f"{tick} that {column.removeprefix('change.')} began", ""
    if column not in words:
        return output, ""
    title, unit = words[column]
    stat, when = _in_sentence(title), _in_sentence(tick)
    if kind in _FOLDS:  # a sum over samples has another unit
        return f"{_FOLDS[kind]} {stat}", "" if kind == "sum" else unit
    if kind in ("argmin", "argmax"):
        return f"{tick} of {_FOLDS[kind.removeprefix('arg')].lower()} {stat}", ""
    if window := re.fullmatch(r"(mean|sum)@(\d+)\.\.(\d+)", kind):
        return f"{_FOLDS[window[1]]} {stat}, {when} {window[2]} to {window[3]}", "" if window[1] == "sum" else unit
    if kind.startswith("at@"):
        return f"{title} at {when} {kind.removeprefix('at@')}", unit
    if test := re.fullmatch(r"first([<>=!]+)(.*)", kind):
        return f"First {when} with {stat} {test[1]} {test[2]}", ""
    return f"{_DISTANCES.get(kind, kind.replace('_', ' ').capitalize() + ' fit')} of {stat}", ""


def _in_sentence(title: str) -> str:
    """Such as "ICU beds" and "R0" keep their capitals."""
    first = title.partition(" ")[0]
    return title[0].lower() + title[1:] if first[1:].islower() else title
