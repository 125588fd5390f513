"""The observed series that a fit compares runs with."""

import math
from typing import Literal

import msgspec

from henad.errors import HenadError, about, unknown
from henad.plan.calendar import Calendar, require
from henad.plan.design_table import matching
from henad.plan.spec_tables import Fit, Run
from henad.sheets.dates import is_time, read_times
from henad.sheets.numerals import NOT_AVAILABLE, is_number
from henad.sheets.rows import BadCell
from henad.sheets.sheet import read_sheet
from henad.text import parse_double, parse_whole

_GAPS = {"", "na", "n/a", "nan", "null", "none", "-"}

Observation = float | Literal[""]  # "" is a gap


def read_observations(text: str, fit: Fit, calendar: Calendar | None = None) -> tuple[list[int], list[Observation]]:
    """Ticks in rising order, and the value at each."""
    tick_names, value_name = [fit.tick_column] if fit.tick_column else ["tick", "date"], fit.value_column or fit.column
    sheet = read_sheet(text, lambda name: matching(name, (*tick_names, value_name)) is not None)
    names = [name.lower() for name in sheet.header]
    value_name = matching(value_name, sheet.header) or value_name
    tick_name = next((name for name in tick_names if name.lower() in names), tick_names[0])
    if all(map(is_number, names)):
        raise HenadError(f"the first row must name the columns, such as {tick_name},{value_name}")
    if tick_name.lower() not in names:
        raise HenadError(f"{unknown('column', tick_name, sheet.header)}: name the ticks' column in `tick_column`")
    others = [name for name in names if name != tick_name.lower()]
    if value_name.lower() not in names:
        if fit.value_column or len(others) != 1:
            what = "trials" if value_name == fit.trials_column else "value"
            raise HenadError(f"{unknown('column', value_name, sheet.header)}: name the right one in `{what}_column`")
        value_name = others[0]
    if any(names.count(name.lower()) > 1 for name in (tick_name, value_name)):
        raise HenadError("the column of the ticks or of the values appears twice")

    times = [(line, cells[names.index(tick_name.lower())]) for line, cells in sheet.rows]
    is_dated = bool(fit.date_format or (calendar and tick_name.lower() == "date"))  # or 47970 would pass for a tick
    is_dated = is_dated or any(is_time(cell) for _, cell in times[:2])
    ticks = _ticks_of_dates(times, fit, calendar) if is_dated else []
    observed: dict[int, Observation] = {}
    for place, (line, cells) in enumerate(sheet.rows):
        with about(f"line {line}"):
            time, cell = times[place][1], cells[names.index(value_name.lower())]
            tick = ticks[place] if is_dated else _tick(sheet.numerals.plain(time, whole=True))
            if tick in observed:
                raise HenadError(f"{time if is_dated else f'tick {tick}'} appears twice")
            is_gap = cell.lower() in _GAPS or NOT_AVAILABLE.fullmatch(cell.upper())
            observed[tick] = "" if is_gap else _finite(sheet.numerals.plain(cell))
    if is_dated and fit.compare == "changes" and len(observed) > 1:
        first, second = sorted(observed)[:2]
        observed[2 * first - second] = ""  # a first day's count does not hold all the days since the run began
    return sorted(observed), [observed[tick] for tick in sorted(observed)]


def within_run(fit: Fit, run: Run) -> Fit:
    """Without the observations that no run reaches. A change whose interval starts before the first sample is a gap."""
    if fit.ticks is None or fit.values is None or len(fit.ticks) != len(fit.values):
        return fit
    first, last = run.warmup, run.warmup + run.steps
    kept = [(tick, value) for tick, value in zip(fit.ticks, fit.values, strict=True) if first <= tick <= last]
    if kept and fit.compare == "changes" and fit.ticks[0] <= first:
        kept[0] = kept[0][0], ""
    trials = fit.trials
    if isinstance(trials, list):
        trials = [count for tick, count in zip(fit.ticks, trials, strict=False) if first <= tick <= last]
    ticks, values = [tick for tick, _ in kept], [value for _, value in kept]
    return msgspec.structs.replace(fit, ticks=ticks, values=values, trials=trials)


def observation_counts(fit: Fit, run: Run) -> tuple[int, int]:
    """Of those that are compared, and of those that are left out."""
    given, used = (sum(value != "" for value in each.values or ()) for each in (fit, within_run(fit, run)))
    return used, given - used


def _ticks_of_dates(cells: list[tuple[int, str]], fit: Fit, calendar: Calendar | None) -> list[int]:
    calendar, ticks = require(calendar, cells[0][1]), []
    try:
        times = read_times([cell for _, cell in cells], fit.date_format, 'date_format = "{}"')
    except BadCell as error:
        raise HenadError(f"line {next(line for line, cell in cells if cell == error.cell)}: {error}") from None
    for (line, _), time in zip(cells, times, strict=True):
        with about(f"line {line}"):
            ticks.append(calendar.tick_of(time))
    return ticks


def _tick(text: str) -> int:
    return -parse_whole(text[1:]) if text.startswith("-") else parse_whole(text)


def _finite(text: str) -> float:
    value = parse_double(text)
    if not math.isfinite(value):
        raise HenadError(f"{text} is not finite")
    return value
