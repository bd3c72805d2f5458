"""The calendar parts of a date as nodes. All arithmetic is on whole numbers, and so is exact."""

from functools import cache

import numpy as np

from ..data.calendar import HOUR, LEAP_DAY, SECONDS, WEEKDAY, WEEKDAYS, CalendarPart, wall_clock
from ..data.times import kind_of
from ..data.values import Factor
from . import nodes as n
from .categories import Category
from .graph import Operation

_THURSDAY = 3  # 1 January 1970
_SINCE_MARCH_OF_0 = 719_468  # days, to 1970
_FOUR_YEARS, _CENTURY, _FOUR_CENTURIES = 1_461, 36_524, 146_097  # days
_ZONE_DAYS = np.arange(-25_567, 84_006, 6)  # from 1900 to 2200. Clocks stay as they are for longer than a step


def lowered_part(part: CalendarPart, days: Operation) -> Operation | Category:
    """A calendar part, from its date in days since 1970 in UTC."""
    seconds = n.floor(n.add(n.multiply(days, SECONDS), 0.5))
    if kind_of(part.time_type) == "zoned date":
        changes, offsets = _clock_changes(part.time_type)
        seconds = n.add(seconds, n.look_up(n.find_bin(seconds, changes, "right"), offsets))
    if part.cycle == HOUR:
        return n.divide(_remainder(seconds, SECONDS), 3600)
    day = _quotient(seconds, SECONDS)
    if part.cycle == WEEKDAY:
        return Category(n.filled(_remainder(n.add(day, _THURSDAY), 7), 7), Factor(np.r_[:7, -1], WEEKDAYS))
    # In years that begin in March, a leap day is the last of its four years, and of its four centuries.
    day = _remainder(n.add(day, _SINCE_MARCH_OF_0), _FOUR_CENTURIES)
    day = _remainder(_remainder(n.minimum(day, _FOUR_CENTURIES - 2), _CENTURY), _FOUR_YEARS)
    return n.add(_remainder(n.add(n.minimum(day, _FOUR_YEARS - 2), LEAP_DAY - 1), 365), 1)


def _quotient(x: Operation, divisor: int) -> Operation:
    return n.floor(n.divide(x, divisor))


def _remainder(x: Operation, divisor: int) -> Operation:
    return n.subtract(x, n.multiply(_quotient(x, divisor), divisor))


@cache
def _clock_changes(time_type: str) -> tuple[np.ndarray, np.ndarray]:
    """The seconds since 1970 at which a zone's offset from UTC changes, and the offsets before, between and after."""

    def offset(seconds: np.ndarray) -> np.ndarray:
        return wall_clock(seconds / SECONDS, time_type).as_unit("s").astype("int64").to_numpy() - seconds

    midnights = _ZONE_DAYS.astype(np.int64) * SECONDS
    sampled = offset(midnights)
    steps = np.flatnonzero(np.diff(sampled))
    before, after = midnights[steps], midnights[steps + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        has_changed = offset(middle) != sampled[steps]
        before, after = np.where(has_changed, before, middle), np.where(has_changed, middle, after)
    return after, np.r_[sampled[0], sampled[steps + 1]]
