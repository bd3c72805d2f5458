"""Exact searches along one dimension."""

from collections.abc import Callable

import numpy as np

from ..errors import DataError


def falling_root(slope: Callable[[float], float], guess: float) -> float:
    """The root of a falling function: the minimum of a risk, given its negative derivative."""
    from scipy.optimize import brentq

    near = guess
    value = slope(guess)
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
            near = near + reach
            reach = 3 * reach
    raise DataError(
        "No constant minimises the risk, so there is no starting value. The response may not vary on the rows "
        "of positive weight. Check it, or give start=."
    )


def positive_root(local: Callable[[float], tuple[float, float]], guess: float, low: float, high: float) -> float:
    """The root of a rising function, or the positive bound at which the search for it ends.

    `local(x)` gives the function and its derivative with respect to log x. Newton's steps are taken on that
    scale, and give way to bisection if they leave the interval that is known to hold the root.
    """
    x = min(max(guess, low), high)
    below = 0.0
    above = np.inf
    for _ in range(200):
        value, slope = local(x)
        if value == 0 or np.isnan(value):
            break
        below, above = (below, x) if value > 0 else (x, above)
        step = -value / slope if abs(value) < 2 * slope else -2 * np.sign(value)
        last = x
        x = min(max(x * np.exp(step), low), high)
        if x != last and not below < x < above:
            x = np.sqrt(below * above)
        if abs(x - last) <= 1e-7 * last:  # Newton's method leaves an error of about the square of this
            break
    return float(x)
