"""Treats numbers that differ only by rounding error as equal, and shortens numbers that would reveal a data value."""

import math

import numpy as np

_LAST_BITS = 4 * np.finfo(float).eps  # of the value
_CANCELLED = 1e-11  # of the spread: a difference keeps the rounding of its larger operands
_APART = 1e-8  # of the value: times this far apart are never tied, however short they are beside the others


def distinct_ends(values: np.ndarray) -> np.ndarray:
    """The positions, in sorted finite values, at which the next value is larger by more than rounding error."""
    if len(values) < 2:
        return np.empty(0, np.intp)
    return np.flatnonzero(rises(values))


def rises(values: np.ndarray) -> np.ndarray:
    """Whether each next value is larger by more than rounding error, for finite values sorted along the last axis."""
    quarter = values.shape[-1] // 4
    spread = values[..., -1 - quarter, None] - values[..., quarter, None]
    return np.diff(values) > np.maximum(_LAST_BITS * np.abs(values[..., 1:]), _CANCELLED * spread)


def tied(*times: np.ndarray) -> list[np.ndarray]:
    """Copies of the arrays, in which all times that differ only by rounding error have one value."""
    joined = np.concatenate(times, dtype=float)
    finite = np.isfinite(joined)
    values, places = np.unique(joined[finite], return_inverse=True)
    opens = np.ones(len(values), bool)
    opens[1:] = (np.diff(values) > _APART * np.abs(values[1:])) & (values[1:] != 0) & (values[:-1] != 0)
    opens[distinct_ends(values) + 1] = True
    group = np.cumsum(opens) - 1
    chosen = values[opens]
    chosen[group[values == 0]] = 0
    joined[finite] = chosen[group[places]]
    return np.split(joined, np.cumsum([len(part) for part in times[:-1]], dtype=int))


def snapped(times: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The times, with a known one in place of each that differs from it only by a rounding error."""
    if not len(known):
        return times
    known = np.unique(known)
    theirs, ours = tied(known, times)
    place = np.searchsorted(theirs, ours, "right") - 1
    return np.where(theirs[place] == ours, known[place], times)


def whole_if_close(x: np.ndarray) -> np.ndarray:
    """Whole numbers that were divided and multiplied by the same amount are whole again."""
    whole = x.round()
    return np.where(np.abs(x - whole) <= 1e-14 * np.abs(whole), whole, x)


def rounded(value: float, within: float, upwards: bool = False) -> float:
    """A number of few digits that is at most `within` from the value, so that it does not give that away."""
    if not 0 < within < math.inf:
        return value
    digits = -math.floor(math.log10(within))
    short = round(float(value), digits)
    if upwards and short < value:
        short = round(short + 10.0**-digits, digits)
    return short if (0 if upwards else -within) <= short - value <= within else value


def tidied(number: float) -> float:
    """The short decimal from which rounding error has moved a number, such as 0.3 for 0.1 + 0.2.

    Any other number is returned as it is.
    """
    if not isinstance(number, float) or number.is_integer():
        return number
    if abs(number) < 1e-15 and (number * 2**60).is_integer():  # all that is left of a difference
        return 0.0
    if abs(number) >= 1e9 or float(np.float32(number)) == number:  # a float32 is known by its exact value
        return number
    short = float(f"{number:.12g}")
    return short if abs(short - number) <= 1e-13 * abs(number) else number


def significant(number: float) -> float:
    """A number cut to the 15 digits that a float surely holds, so that rounding error drops out of comparisons."""
    number = tidied(number)
    return float(f"{number:.15g}") if isinstance(number, float) and abs(number) < 1e9 else number
