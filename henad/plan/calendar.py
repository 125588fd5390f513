"""The date of each tick. It only names ticks, so it is in no run's key."""

import calendar
import contextlib
import datetime
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from henad.errors import HenadError, about
from henad.text import counted

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_MONTHS = {"month": 1, "year": 12}
_LENGTH = re.compile(rf"(\d{{1,9}}(?:\.\d{{1,9}})?)? *({'|'.join([*_SECONDS, *_MONTHS])})s?")
_IN_REDUCER = re.compile(r"(?:(?<=@)|(?<=\.\.))\d{4}-\d\d-\d\d")
_SECOND = datetime.timedelta(seconds=1)
_TICK_KEYS = ("tick", "until", "min_tick", "ticks")
_TICK_COLUMN = re.compile(r"action\..+|change\..+\.(tick|until)")


@dataclass(frozen=True)
class Calendar:
    """A tick lasts a number of `seconds`, or else of `months`."""

    start: datetime.datetime
    seconds: int = 0
    months: int = 0

    def __str__(self) -> str:
        length, units = (self.months, _MONTHS) if self.months else (self.seconds, _SECONDS)
        unit = next(unit for unit in reversed(units) if length % units[unit] == 0)
        return f"ticks of {counted(length // units[unit], unit)} from {self.start.date()}"

    def time_of(self, tick: int) -> datetime.datetime:
        """A month that is too short for the start's day has its last."""
        try:
            if not self.months:
                return self.start + tick * self.seconds * _SECOND
            year, month = divmod(12 * self.start.year + self.start.month - 1 + tick * self.months, 12)
            return self.start.replace(year, month + 1, min(self.start.day, calendar.monthrange(year, month + 1)[1]))
        except (OverflowError, ValueError):
            raise HenadError(f"tick {tick} has no date between the years 1 and 9999") from None

    def tick_of(self, date: datetime.date) -> int:
        """Negative before the start."""
        time = date if isinstance(date, datetime.datetime) else datetime.datetime.combine(date, datetime.time())
        if time.tzinfo:
            raise HenadError(f"{time} has a time zone, and ticks have none")
        if self.months:
            tick = (12 * (time.year - self.start.year) + time.month - self.start.month) // self.months
            tick -= self.time_of(tick) > time
        else:
            tick = (time - self.start) // (self.seconds * _SECOND)
        if self.time_of(tick) != time:
            raise HenadError(
                f"{date} falls between the ticks of {self.text(tick)} and {self.text(tick + 1)}."
                " Choose a start_date and a tick_length that meet it"
            )
        return tick

    def text(self, tick: int) -> str:
        time = self.time_of(tick)
        return time.isoformat(" ", "seconds" if self.seconds % 60 else "minutes")[: None if self.has_hours else 10]

    @property
    def has_hours(self) -> bool:
        return bool(self.seconds % _SECONDS["day"])


def calendar_of(start_date: datetime.date | None, tick_length: str | None) -> Calendar | None:
    if start_date is None:
        if tick_length is not None:
            raise HenadError("tick_length needs a start_date, such as start_date = 2031-05-01")
        return None
    found = _LENGTH.fullmatch("1 day" if tick_length is None else tick_length.strip().lower())
    length = Fraction(found[1] or 1) * (_SECONDS | _MONTHS)[found[2]] if found else Fraction(0)
    if not (found and length and length.denominator == 1):
        raise HenadError(
            'tick_length is a whole number of seconds or of months, written like "6 hours", "1 day", "1 week" or'
            f" \"1 year\", not '{tick_length}'"
        )
    start = datetime.datetime.combine(start_date, datetime.time())
    return Calendar(start, months=int(length)) if found[2] in _MONTHS else Calendar(start, seconds=int(length))


def shifts(column: str, there: Calendar | None, here: Calendar | None) -> bool:
    """Whether a config column's number stands for another date, or another length of time, in the two."""
    if there is None or here is None:
        return False
    if column.startswith("change.") and column.endswith(".duration"):
        return (there.seconds, there.months) != (here.seconds, here.months)
    return there != here and bool(_TICK_COLUMN.fullmatch(column))


def tick_text(tick: object, calendar: Calendar | None) -> str:
    with contextlib.suppress(HenadError):
        if calendar and isinstance(tick, int):
            return f"tick {tick} ({calendar.text(tick)})"
    return f"tick {tick}"


def with_ticks_for_dates(value: Any, calendar: Calendar | None, key: str = "", column: str | None = None) -> Any:
    """A spec's tables, in which each date that stands for a tick is replaced by it.

    `column` is the config column that `value` sets or varies, if it does.
    """
    if isinstance(value, dict):
        return {
            name: with_ticks_for_dates(item, calendar, f"{key}.{name}", column or _column_of(value, key, name))
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [with_ticks_for_dates(item, calendar, key, column) for item in value]
    name = key.rpartition(".")[2]
    if name == "kinds" and isinstance(value, str):
        with about(key[1:]):
            return _IN_REDUCER.sub(lambda found: str(_tick_in_run(_iso_date(found[0]), calendar)), value)
    if not isinstance(value, datetime.date) or not (column or name in _TICK_KEYS):
        return value
    with about(key[1:]):
        if column and not _TICK_COLUMN.fullmatch(column):
            raise HenadError(
                f"'{column}' takes no date, and {value} is one. A date can time an [[action]] or a [[change]]"
            )
        return require(calendar, value).tick_of(value) if name == "ticks" else _tick_in_run(value, calendar)


def _column_of(table: dict[str, Any], key: str, name: str) -> str | None:
    """The config column that `table[name]` sets or varies."""
    if key in (".set", ".scenario.set"):
        return name
    if key in (".block.factors", ".search.space") and name in ("values", "range"):
        kind = next((kind for kind in ("action", "change") if kind in table), None)
        return f"{kind}.{table[kind]}" if kind else str(table.get("param", ""))
    return None


def _tick_in_run(date: datetime.date, calendar: Calendar | None) -> int:
    if (tick := require(calendar, date).tick_of(date)) < 0:
        raise HenadError(f"{date} is before the start_date")
    return tick


def _iso_date(text: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        raise HenadError(f"{text} is no date") from None


def require(calendar: Calendar | None, date: object) -> Calendar:
    if calendar is None:
        raise HenadError(f"{date} is a date, so give the date of tick 0 as start_date under [run]")
    return calendar
