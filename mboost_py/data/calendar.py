"""The hour of the day, the day of the week and the time of the year, as columns that are derived from a date."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import DataError
from .times import as_times, kind_of
from .values import Factor, Value, is_missing

HOUR, WEEKDAY, SEASON = "hour_of_day", "day_of_week", "time_of_year"
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
SECONDS = 86_400  # of a day
LEAP_DAY = 60  # of its year

_SHORTEST_SPAN = {HOUR: 3, WEEKDAY: 20, SEASON: 540}  # in days: three cycles, or a year and a half
_LONGEST_STEP = {WEEKDAY: 27, SEASON: 360}  # in days. Monthly dates have a weekday only by accident


@dataclass(frozen=True)
class CalendarPart:
    """A date's place in one cycle, by the clock of the time zone that its column had in training.

    The hour has fractions. The time of the year is the day from 1 to 365, where 29 February counts as the 28th.
    """

    column: str
    cycle: str
    time_type: str

    @property
    def name(self) -> str:
        return f"{self.cycle}({self.column})"

    def of(self, days: Value, time_type: str | None) -> Value:
        """Its value for each date of a column, which has that time type."""
        known = ~is_missing(days)
        numbers = np.full(len(days), np.nan)
        if known.any():
            if kind_of(time_type) != kind_of(self.time_type):
                raise DataError(
                    f"The column {self.column!r} held {kind_of(self.time_type)}s in training, but not in the new data. "
                    "Convert it with pd.to_datetime, and add or remove a time zone with .dt.tz_localize."
                )
            numbers[known] = self._numbers(wall_clock(np.asarray(days)[known], self.time_type))
        if self.cycle == WEEKDAY:
            return Factor(np.nan_to_num(numbers, nan=-1).astype(np.int32), WEEKDAYS)
        return numbers

    def _numbers(self, clock: pd.DatetimeIndex) -> np.ndarray:
        if self.cycle == HOUR:
            return np.asarray(3600 * clock.hour + 60 * clock.minute + clock.second) / 3600
        if self.cycle == WEEKDAY:
            return np.asarray(clock.day_of_week)
        return np.asarray(clock.day_of_year) - (clock.is_leap_year & (clock.day_of_year >= LEAP_DAY))


def wall_clock(days: np.ndarray, time_type: str) -> pd.DatetimeIndex:
    """What a clock in the zone of the time type shows on these days since 1970, to the nearest second."""
    return pd.DatetimeIndex(as_times(days, time_type)).tz_localize(None).round("s")


def calendar_parts(column: str, days: np.ndarray, time_type: str) -> list[CalendarPart]:
    """The parts whose cycle these dates span often enough, and divide finely enough."""
    days = np.unique(days[np.isfinite(days)])
    if len(days) < 2:
        return []
    clock, step = wall_clock(days, time_type), np.diff(days).min()
    # Daily dates that were moved to another zone have two hours, one for summer and one for winter.
    has_hours = clock.normalize().has_duplicates or clock.hour.nunique() > 2
    parts = [
        CalendarPart(column, cycle, time_type)
        for cycle, span in _SHORTEST_SPAN.items()
        if np.ptp(days) >= span and (has_hours if cycle == HOUR else step < _LONGEST_STEP[cycle])
    ]
    return [part for part in parts if np.ptp(part._numbers(clock))]
