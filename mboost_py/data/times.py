"""Times as days since 1970 or since midnight, and back.

A column's time type is "date", "duration", or "zoned date" followed by a comma and the zone in which it is shown.
"""

from datetime import UTC, datetime, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from ..errors import DataError

_DAY = np.timedelta64(1, "D")
_NANOSECONDS_REACH = 100_000  # days, to either side


def from_dates(present: pd.Series, name: str) -> tuple[np.ndarray, str]:
    first = present.iloc[0]
    if present.dtype == object and len({getattr(cell, "tzinfo", None) is None for cell in present}) > 1:
        raise DataError(f"{name!r} holds dates with and without a time zone. Give each its zone.")
    try:
        if isinstance(first, pd.Period):
            moments = pd.PeriodIndex(present).asfreq("us", "start").astype("int64").to_numpy().view("datetime64[us]")
        else:
            utc = present.astype("datetime64[us, UTC]") if present.dtype == object else present
            moments = utc.dt.tz_convert(None) if utc.dt.tz else utc
    except ValueError as error:
        raise DataError(f"The dates in {name!r} cannot be read ({error}). Correct them.") from None
    days = (np.asarray(moments, "datetime64[us]") - np.datetime64(0, "us")) / _DAY
    zone = getattr(first, "tzinfo", None)
    return days, "date" if zone is None else f"zoned date, {_zone_name(zone)}"


def from_durations(present: pd.Series) -> np.ndarray:
    return present.to_numpy("timedelta64[us]" if present.dtype == object else None) / _DAY


def as_times(days: np.ndarray, time_type: str) -> pd.Index:
    """In nanoseconds, as is usual in pandas, unless they cannot reach that far."""
    unit = "us" if (np.abs(days) > _NANOSECONDS_REACH).any() else "ns"
    elapsed = np.round(days * 86_400e6).astype("timedelta64[us]")
    if time_type == "duration":
        return pd.TimedeltaIndex(elapsed).as_unit(unit)
    moments = pd.DatetimeIndex(np.datetime64(0, "us") + elapsed).as_unit(unit)
    return moments if time_type == "date" else moments.tz_localize(UTC).tz_convert(_zone(time_type))


def kind_of(time_type: str | None) -> str:
    """What new data must share with the training data. An instant is the same in every zone."""
    return (time_type or "number").partition(", ")[0]


def _zone_name(zone: tzinfo) -> str:
    """UTC for a zone that has neither a name nor a fixed offset."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    offset = zone.utcoffset(None)
    return name or str(timezone(offset) if offset else UTC)


def _zone(time_type: str) -> tzinfo:
    name = time_type.partition(", ")[2] or "UTC"
    if not name.startswith("UTC"):
        return ZoneInfo(name)
    return UTC if name == "UTC" else datetime.strptime(name, "UTC%z").tzinfo or UTC
