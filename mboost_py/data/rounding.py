"""Numbers that differ only by the rounding of the arithmetic that made them, such as 0.3 and 0.1 + 0.2."""

import numpy as np

_LAST_BITS = 4 * np.finfo(float).eps  # of the value
_CANCELLED = 1e-11  # of the spread: a difference keeps the rounding of its larger operands


def distinct_ends(values: np.ndarray) -> np.ndarray:
    """The positions, in sorted finite values, of those that the next one truly exceeds."""
    if len(values) < 2:
        return np.empty(0, np.intp)
    quarter = len(values) // 4
    spread = values[-1 - quarter] - values[quarter]
    return np.flatnonzero(np.diff(values) > np.maximum(_LAST_BITS * np.abs(values[1:]), _CANCELLED * spread))


def whole_if_close(x: np.ndarray) -> np.ndarray:
    """Whole numbers that were divided and multiplied by the same amount are whole again."""
    return np.where(np.isclose(x, x.round(), rtol=1e-14, atol=0), x.round(), x)
