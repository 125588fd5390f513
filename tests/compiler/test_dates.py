"""Dates and their differences give Python's values."""

import datetime
import random
from datetime import date, timedelta

from tests.compiler.support import assert_same

HOLIDAYS = {date(2020, 2, 29): 1, date(2020, 3, 1): 2}
SHIFT = timedelta(hours=36)


def calendar(ordinal, days):
    day = date.fromordinal(ordinal)
    later = day + timedelta(days=days)
    parts = day.year, day.month, day.day, day.weekday(), date(day.year, day.month, day.day) == day, f"{day:%j} {day}"
    gap = later - day
    spans = gap.days, (gap - SHIFT).seconds, gap / SHIFT, gap // timedelta(weeks=1), gap * 0.3, timedelta(days / 7)
    return parts, spans, day < later, day >= later, day != later, HOLIDAYS.get(later), max(day, day - SHIFT)


def made(year, month, day):
    return datetime.date(year, month, day).replace(year=2021)


def test_the_calendar():
    rng = random.Random(1)
    calls = [(rng.randint(3, 3_652_059), rng.randint(-900, 900)) for _ in range(300)]
    assert_same(calendar, *calls, *((date(2020, 2, 28).toordinal(), days) for days in range(3)), (3, -3), (0, 1))
    assert_same(made, (2020, 2, 29), (1900, 2, 29), (2000, 2, 28), (2020, 13, 1), (2020, 4, 31), (1, 1, 1), (0, 1, 1))
