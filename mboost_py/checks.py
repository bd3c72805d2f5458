"""Checks of single arguments. Each returns the value in the type that the code expects."""

import math
from collections.abc import Collection
from numbers import Real
from typing import TypeGuard

import numpy as np

from .errors import listing, nearest


def whole(name: str, value: object, low: int = 0, high: float = math.inf) -> int:
    """The argument as a whole number from `low` to `high`."""
    if not (_is_number(value) and low <= value <= high and value == int(value)):
        allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise ValueError(f"{name} must be a whole number {allowed}, not {listing([value])}.")
    return int(value)


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf, ends: str = "()") -> float:
    """The argument as a finite number in an interval, whose brackets are `ends`."""
    if _is_number(value):
        above = value >= low if ends[0] == "[" else value > low
        below = value <= high if ends[1] == "]" else value < high
        if above and below:
            return float(value)
    interval = f"{ends[0]}{low:g}, {high:g}{ends[1]}"
    raise ValueError(f"{name} must be a number in {interval}, not {listing([value])}.")


def numbers(name: str, value: object, ndim: int = 1) -> np.ndarray:
    """A copy of the argument as a vector or matrix of finite numbers."""
    message = f"{name} must be a {'vector' if ndim == 1 else 'matrix'} of finite numbers."
    try:
        if np.asarray(value).dtype.kind in "mM":  # NumPy would count nanoseconds
            raise TypeError
        array = np.array(value, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise ValueError(message) from None
    if array.ndim != ndim or not np.isfinite(array).all():
        raise ValueError(message)
    return array


def choice(name: str, value: object, choices: Collection[str]) -> str:
    """The argument as one of the given words. The error offers the nearest ones."""
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} cannot be {listing([value])}. {nearest(str(value), choices)}")
    return value


def flag(name: str, value: object) -> bool:
    """The argument as True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {listing([value])}.")
    return bool(value)


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
