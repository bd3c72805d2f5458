"""The period of a cyclic variable, as far as its values tell."""

import numpy as np

from .rounding import distinct_ends

MOST_POINTS = 10_000  # on a finer grid, one step is of no account
_TURNS = (1, np.pi, 2 * np.pi, 7, 12, 24, 52, 60, 100, 168, 180, 360, 365, 1440, 3600, 86400)
_UNEVEN = 0.1  # of a step: months differ in length, and angles are rounded


def end_of_cycle(x: np.ndarray) -> float:
    """The value at which a cyclic variable returns to its smallest one.

    On a grid, such as the months, that is one step after the largest value. Otherwise it is the largest value.
    """
    values = np.unique(x)
    low, high = float(values[0]), float(values[-1])
    if len(values) > MOST_POINTS:
        return high
    gaps = np.diff(values)[distinct_ends(values)]
    if not len(gaps) or (len(gaps) > 1 and _is_whole_turn(low, high)):
        return high
    return high + _step(gaps)


def _is_whole_turn(low: float, high: float) -> bool:
    """Whether the range is a full period already, as from 0 to 360 or from -pi to pi."""
    turns = low / (high - low)
    is_aligned = min(abs(turns - round(turns)), abs(turns + 0.5)) < 1e-6
    return is_aligned and bool(np.isclose(high - low, _TURNS, rtol=1e-3).any())


def _step(gaps: np.ndarray) -> float:
    """The spacing of a grid that may lack points, from the distances of neighbours. It is 0 if there is no grid."""
    for parts in range(1, 7):
        counts = np.round(gaps / gaps.min() * parts)
        step = gaps.sum() / counts.sum()
        if np.abs(gaps / step - counts).max() <= (_UNEVEN if parts == 1 else 1e-6):
            return float(step)
    return 0.0
