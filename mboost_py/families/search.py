"""Exact searches along one dimension."""

from collections.abc import Callable

import numpy as np

from ..errors import DataError


def falling_root(slope: Callable[[float], float], guess: float) -> float:
    """Where a function that falls crosses zero: the minimum of a risk, given its negative derivative."""
    from scipy.optimize import brentq

    near, value = guess, slope(guess)
    if value == 0:
        return guess
    reach = np.copysign(max(1e-3, 1e-3 * abs(guess)), value)
    for _ in range(200):
        beyond = slope(near + reach)
        if not np.isfinite(beyond):
            reach /= 8
        elif np.sign(beyond) == -np.sign(value):
            return float(brentq(slope, near, near + reach, xtol=1e-15 * abs(reach), maxiter=500))
        else:
            near, reach = near + reach, 3 * reach
    raise DataError(
        "No constant minimises the risk, so there is no starting value. The response may not vary on the rows "
        "of positive weight. Check it, or give start=."
    )
