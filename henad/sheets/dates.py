"""Dates as people write them. A column's cells together show whether the day or the month comes first."""

import contextlib
import datetime
import re
from collections.abc import Sequence

from henad.sheets.rows import BadCell

_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *(form.replace("%b", month) for form in ("%d %b %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y") for month in ("%b", "%B")),
)
_MIDNIGHT = re.compile(r"[T ](0?0:00(:00(\.0+)?)?|12:00(:00)? AM)(Z|[-+]00:?00)?$")
_SHORT_YEAR = re.compile(r"\d\d?([-/.])(\d\d?|[A-Za-z]{3})\1\d\d")
_DAY_NUMBER = re.compile(r"\d{5}")
_TIME = re.compile(r"(.+?)[T ](\d\d?):(\d\d)(?::(\d\d)(?:\.0+)?)?Z?")


def is_date(cell: str) -> bool:
    cell = _MIDNIGHT.sub("", cell)
    return bool(_SHORT_YEAR.fullmatch(cell) or _formats_of(cell))


def read_dates(cells: Sequence[str], format: str | None, how_to_give: str) -> list[datetime.date]:
    """`format` is `strptime`'s. `how_to_give` shows how the user can give one, with `{}` in its place."""
    days = list(cells) if format else [_MIDNIGHT.sub("", cell) for cell in cells]
    formats = [format] if format else _formats_of(days[0]) if days else []
    readings = {each: _leading_dates(days, each) for each in formats}
    whole = {each: dates for each, dates in readings.items() if len(dates) == len(days)}
    if days and not whole:
        cell = cells[max(map(len, readings.values()), default=0)]
        if format:
            raise BadCell(cell, f"'{cell}' is not a date of the form {format}")
        if formats:
            raise BadCell(cell, f"'{cell}' is not a date like '{cells[0]}'")
        if _DAY_NUMBER.fullmatch(cell):
            raise BadCell(cell, f"'{cell}' is not a date. If it is from a spreadsheet, format its column as dates")
        problem = "does not show its century" if _SHORT_YEAR.fullmatch(days[0]) else "is not a date like 2031-05-01"
        raise BadCell(cell, f"'{cell}' {problem}. Give its form, as in {how_to_give.replace('{}', '%d/%m/%y')}")
    first, *others = whole.values() or [[]]
    for other in others:
        for cell, one, two in zip(cells, first, other, strict=True):
            if one != two:
                ways = " or ".join(how_to_give.replace("{}", each) for each in whole)
                raise BadCell(cell, f"'{cell}' may be {one} or {two}. Say which, with {ways}")
    return first


def is_time(cell: str) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d", cell)) or is_date(_day_and_time(cell)[0])


def read_times(cells: Sequence[str], format: str | None, how_to_give: str) -> list[datetime.date]:
    """As `read_dates`, but a date may have a time of day."""
    days, times = zip(*map(_day_and_time, cells), strict=True)
    try:
        dates = read_dates(days, format and re.sub("[T ]%H.*", "", format), how_to_give)
    except BadCell as error:
        raise BadCell(cells[days.index(error.cell)], str(error)) from None
    midnights = (datetime.datetime.combine(date, datetime.time()) for date in dates)
    return [midnight + time if time else midnight.date() for midnight, time in zip(midnights, times, strict=True)]


def _day_and_time(cell: str) -> tuple[str, datetime.timedelta]:
    found = _TIME.fullmatch(cell)
    hours, minutes, seconds = map(int, found.groups("0")[1:]) if found else (0, 0, 0)
    return found[1] if found else cell, datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds)


def _formats_of(cell: str) -> list[str]:
    if not (re.search(r"\d{4}", cell) and (cell.lstrip()[:1].isdigit() or "," in cell)):
        return []  # which spares ids such as H1234 a trial of each format
    return [each for each in _FORMATS if _leading_dates([cell], each)]


def _leading_dates(cells: Sequence[str], format: str) -> list[datetime.date]:
    """Up to the first cell that is none."""
    dates = []
    with contextlib.suppress(ValueError):
        for cell in cells:
            is_iso = format == _FORMATS[0] and len(cell) == 10 and cell[7] == "-"  # which is read 50 times as fast
            dates.append(
                datetime.date.fromisoformat(cell) if is_iso else datetime.datetime.strptime(cell, format).date()
            )
    return dates
