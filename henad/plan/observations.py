"""The observed series that a fit compares runs with."""

import math
from typing import Literal

from henad.errors import HenadError, about, unknown
from henad.plan.spec_tables import Fit
from henad.sheets.numerals import NOT_AVAILABLE, is_number
from henad.sheets.sheet import read_sheet
from henad.text import parse_double, parse_whole

_GAPS = {"", "na", "n/a", "nan", "null", "none", "-"}


def read_observations(text: str, fit: Fit) -> tuple[list[int], list[float | Literal[""]]]:
    """Ticks in rising order, and the value at each."""
    tick_name, value_name = fit.tick_column or "tick", fit.value_column or fit.column
    sheet = read_sheet(text, lambda name: name.lower() in (tick_name.lower(), value_name.lower()))
    names = [name.lower() for name in sheet.header]
    if all(map(is_number, names)):
        raise HenadError(f"the first row must name the columns, such as {tick_name},{value_name}")
    if tick_name.lower() not in names:
        raise HenadError(f"{unknown('column', tick_name, sheet.header)}: name the ticks' column in `tick_column`")
    others = [name for name in names if name != tick_name.lower()]
    if value_name.lower() not in names:
        if fit.value_column or len(others) != 1:
            raise HenadError(f"{unknown('column', value_name, sheet.header)}: name the values' in `value_column`")
        value_name = others[0]
    if any(names.count(name.lower()) > 1 for name in (tick_name, value_name)):
        raise HenadError("the column of the ticks or of the values appears twice")

    observed: dict[int, float | Literal[""]] = {}
    for line, cells in sheet.rows:
        with about(f"line {line}"):
            tick = parse_whole(sheet.numerals.plain(cells[names.index(tick_name.lower())], whole=True))
            cell = cells[names.index(value_name.lower())]
            if tick in observed:
                raise HenadError(f"tick {tick} appears twice")
            is_gap = cell.lower() in _GAPS or NOT_AVAILABLE.fullmatch(cell.upper())
            observed[tick] = "" if is_gap else _finite(sheet.numerals.plain(cell))
    return sorted(observed), [observed[tick] for tick in sorted(observed)]


def _finite(text: str) -> float:
    value = parse_double(text)
    if not math.isfinite(value):
        raise HenadError(f"{text} is not finite")
    return value
