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
    """Convert dates, none of them missing, to days since 1970, and return those with their time type."""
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
    """Convert durations, none of them missing, to days."""
    return present.to_numpy("timedelta64[us]" if present.dtype == object else None) / _DAY


def as_times(days: np.ndarray, time_type: str) -> pd.Index:
    """Convert days back to the dates or durations of a time type.

    The unit is nanoseconds, as is usual in pandas, or microseconds if the times are too far out for that.
    """
    unit = "us" if (np.abs(days) > _NANOSECONDS_REACH).any() else "ns"
    elapsed = np.round(days * 86_400e6).astype("timedelta64[us]")
    if time_type == "duration":
        return pd.TimedeltaIndex(elapsed).as_unit(unit)
    moments = pd.DatetimeIndex(np.datetime64(0, "us") + elapsed).as_unit(unit)
    return moments if time_type == "date" else moments.tz_localize(UTC).tz_convert(_zone(time_type))


def kind_of(time_type: str | None) -> str:
    """A time type without its zone, or "number" for None.

    New data must share this with the training data. They need not share the zone, since an instant is the same in all.
    """
    return (time_type or "number").partition(", ")[0]


def _zone_name(zone: tzinfo) -> str:
    """The name or fixed offset of a time zone, or UTC if it has neither."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    offset = zone.utcoffset(None)
    return name or str(timezone(offset) if offset else UTC)


def _zone(time_type: str) -> tzinfo:
    name = time_type.partition(", ")[2] or "UTC"
    if not name.startswith("UTC"):
        return ZoneInfo(name)
    return UTC if name == "UTC" else datetime.strptime(name, "UTC%z").tzinfo or UTC
