"""`datetime.date` and `datetime.timedelta`."""

import datetime
import operator
from typing import Any

from henad.compiler.library import implements, replaces
from henad.compiler.library.numbers import whole
from henad.compiler.library.primitives import in_interpreter, rarely
from henad.compiler.marks import by_value, expanded

_DAY = 86_400_000_000  # microseconds
_LAST = datetime.date.max.toordinal()
_MARCH_OF_YEAR_0 = -305  # the ordinal of its first day. A year that starts in March ends with its leap day
_CYCLE = 146_097  # the days of 400 years


class _Counted:
    """Ordered by a whole number."""

    _count: int

    def __eq__(self, other: Any) -> Any:
        return self._count == other._count if type(other) is type(self) else NotImplemented

    def __lt__(self, other: Any) -> Any:
        return self._count < other._count if type(other) is type(self) else NotImplemented

    def __le__(self, other: Any) -> Any:
        return self._count <= other._count if type(other) is type(self) else NotImplemented


@implements(datetime.date)
@by_value
class Date(_Counted):
    @staticmethod
    def _fields_(date: datetime.date) -> dict[str, Any]:
        return {"_count": date.toordinal()}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> datetime.date:
        return datetime.date.fromordinal(fields["_count"])

    def _civil(self) -> tuple[int, int, int]:
        cycle, day = divmod(self._count - _MARCH_OF_YEAR_0, _CYCLE)
        year = (day - day // 1460 + day // 36524 - day // (_CYCLE - 1)) // 365
        day -= 365 * year + year // 4 - year // 100
        month = (5 * day + 2) // 153
        return 400 * cycle + year + (month >= 10), (month + 2) % 12 + 1, day - (153 * month + 2) // 5 + 1

    @property
    def year(self) -> int:
        return self._civil()[0]

    @property
    def month(self) -> int:
        return self._civil()[1]

    @property
    def day(self) -> int:
        return self._civil()[2]

    def toordinal(self) -> int:
        return self._count

    def weekday(self) -> int:
        return (self._count + 6) % 7

    def isoweekday(self) -> int:
        return self.weekday() + 1

    def isoformat(self) -> Any:
        return str(self)

    def strftime(self, format: str) -> Any:
        return in_interpreter(datetime.date.strftime, str, self, format)

    def replace(self, year: Any = None, month: Any = None, day: Any = None) -> Any:
        old = self._civil()
        return _date(
            old[0] if year is None else year, old[1] if month is None else month, old[2] if day is None else day
        )

    def __add__(self, other: Any) -> Any:
        return _within_range(self._count + other.days) if isinstance(other, datetime.timedelta) else NotImplemented

    __radd__ = __add__

    def __sub__(self, other: Any) -> Any:
        if isinstance(other, datetime.timedelta):
            return _within_range(self._count - other.days)
        return TimeDelta((self._count - other._count) * _DAY) if type(other) is datetime.date else NotImplemented


def _within_range(ordinal: int) -> Any:
    if rarely(not 1 <= ordinal <= _LAST):
        raise OverflowError("date value out of range")
    return Date(ordinal)


@replaces(datetime.date)
def _date(year: Any, month: Any, day: Any) -> Any:
    wanted = whole(year, "a year"), whole(month, "a month"), whole(day, "a day")
    if 1 <= wanted[0] <= 9999 and 1 <= wanted[1] <= 12 and 1 <= wanted[2] <= 31:
        years, months = divmod(12 * wanted[0] + wanted[1] - 3, 12)
        days = 365 * years + years // 4 - years // 100 + years // 400 + (153 * months + 2) // 5 + wanted[2] - 1
        if (made := Date(_MARCH_OF_YEAR_0 + days))._civil() == wanted:
            return made
    raise ValueError("there is no such date")


@replaces(datetime.date.fromordinal)
def _from_ordinal(ordinal: Any, /) -> Any:
    if rarely(not 1 <= whole(ordinal, "an ordinal") <= _LAST):
        raise ValueError("there is no such date")
    return Date(whole(ordinal, "an ordinal"))


@implements(datetime.timedelta)
@by_value
class TimeDelta(_Counted):
    @staticmethod
    def _fields_(delta: datetime.timedelta) -> dict[str, Any]:
        return {"_count": delta // datetime.timedelta.resolution}

    @staticmethod
    def _from_fields_(fields: dict[str, Any]) -> datetime.timedelta:
        return datetime.timedelta(microseconds=fields["_count"])

    @property
    def days(self) -> int:
        return self._count // _DAY

    @property
    def seconds(self) -> int:
        return self._count % _DAY // 1_000_000

    @property
    def microseconds(self) -> int:
        return self._count % 1_000_000

    def total_seconds(self) -> float:
        return self._count / 1_000_000

    def __bool__(self) -> bool:
        return self._count != 0

    def __neg__(self) -> Any:
        return TimeDelta(-self._count)

    def __abs__(self) -> Any:
        return TimeDelta(abs(self._count))

    def __add__(self, other: Any) -> Any:
        return TimeDelta(self._count + other._count) if isinstance(other, datetime.timedelta) else NotImplemented

    def __sub__(self, other: Any) -> Any:
        return TimeDelta(self._count - other._count) if isinstance(other, datetime.timedelta) else NotImplemented

    def __mul__(self, times: Any) -> Any:
        if isinstance(times, float):
            return TimeDelta(in_interpreter(_microseconds_of, int, operator.mul, self, times))
        return TimeDelta(self._count * whole(times, "a multiple of a timedelta"))

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        if isinstance(other, datetime.timedelta):
            return self._count / other._count
        return TimeDelta(in_interpreter(_microseconds_of, int, operator.truediv, self, other))

    def __floordiv__(self, other: Any) -> Any:
        if isinstance(other, datetime.timedelta):
            return self._count // other._count
        return TimeDelta(self._count // whole(other, "a divisor of a timedelta"))


def _microseconds_of(function: Any, *arguments: Any) -> int:
    """Python rounds a fraction of a microsecond in its own way."""
    return int(function(*arguments) // datetime.timedelta.resolution)


@replaces(datetime.timedelta)
@expanded
def _timedelta(
    days: Any = 0,
    seconds: Any = 0,
    microseconds: Any = 0,
    milliseconds: Any = 0,
    minutes: Any = 0,
    hours: Any = 0,
    weeks: Any = 0,
) -> Any:
    in_seconds = ((7 * weeks + days) * 24 + hours) * 3600 + 60 * minutes + seconds
    count = (1000 * in_seconds + milliseconds) * 1000 + microseconds
    if isinstance(count, float):
        parts = days, seconds, microseconds, milliseconds, minutes, hours, weeks
        return TimeDelta(in_interpreter(_microseconds_of, int, datetime.timedelta, *parts))
    return TimeDelta(whole(count, "a timedelta"))
