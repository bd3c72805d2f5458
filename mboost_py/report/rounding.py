"""Round numbers, and numbers as text for a reader."""

import math

import numpy as np

_DAYS_OF_A_YEAR = 365.25


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least so large."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))


def round_edges(low: float, high: float, most: int) -> np.ndarray:
    """Evenly spaced round numbers that enclose a range, with about `most` intervals or fewer."""
    step = round_step((high - low or abs(high) or 1) / most)
    first = math.floor(low / step)
    return step * (float(first) + np.arange(max(math.ceil(high / step) - first, 1) + 1))


def number(value: float, digits: int = 3) -> str:
    """A number with so many significant digits, but with all its whole ones."""
    if not np.isfinite(value):
        return "not defined"
    if value and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}".replace("-", "−")
    return to_step(value, 10.0 ** (math.floor(math.log10(abs(value) or 1)) + 1 - digits))


def to_step(value: float, step: float) -> str:
    """A number with the decimals that tell apart values which differ by `step`."""
    decimals = max(0, -math.floor(math.log10(step) + 1e-9))
    text = f"{round(value, decimals) + 0.0:,.{decimals}f}"
    return (text.rstrip("0").rstrip(".") if decimals else text).replace("-", "−")


def percent(share: float) -> str:
    """A share in whole percent, with a decimal near 0 and 100."""
    return f"{to_step(100 * share, 1 if 0.1 <= abs(share) <= 0.99 else 0.1)}%"


def date(days: float, step: float = 1) -> str:
    """Days since 1970 as a date, with the time of day if the step is shorter than a day."""
    moment = np.datetime64(round(days * 1440), "m")
    return str(moment.astype("datetime64[D]") if step >= 1 else moment).replace("T", " ")


def date_ticks(low: float, high: float) -> dict[float, str]:
    """A few dates within a range of days since 1970, with their labels: years, months or days, as the range suits."""
    for unit, length in (("Y", _DAYS_OF_A_YEAR), ("M", _DAYS_OF_A_YEAR / 12), ("D", 1), ("h", 1 / 24)):
        if high - low >= 2 * length:
            first, last = (np.datetime64(round(days * 1440), "m").astype(f"datetime64[{unit}]") for days in (low, high))
            ticks = np.arange(first + 1, last + 1)[:: math.ceil((high - low) / length / (5 if unit == "Y" else 3))]
            days = (ticks - np.datetime64(0, "D")).astype("timedelta64[m]") / np.timedelta64(1, "D")
            return {at: date(at, length) if unit == "h" else str(tick) for at, tick in zip(days, ticks, strict=True)}
    return {(low + high) / 2: date((low + high) / 2, 0)}
