"""The length of step that minimises the risk along a fit."""

import math
from collections.abc import Callable

from ..errors import DataError

# The search ends where the slope has fallen to this part of its first value. That settles which end of a flat
# stretch is meant, and gives a finite length where the risk only approaches its lower bound.
_LEVEL = 1e-12


def best_length(descent: Callable[[float], float], guess: float) -> float:
    """`descent` is minus the risk's slope at a length. Only ratios of lengths matter, so units do not."""
    from scipy.optimize import brentq

    first = descent(0.0)
    if not first > 0:
        return 0.0

    def excess(ratio: float) -> float:
        share = descent(ratio * guess) / first
        return (-1 if math.isnan(share) else min(max(share, -1e6), 1e6)) - _LEVEL

    low, high = 0.0, 1.0
    while excess(high) > 0:
        low, high = high, 2 * high
        if high > 1e60:
            raise DataError("The risk falls without end along a step, so nu='auto' finds no length. Give nu a number.")
    return guess * float(brentq(excess, low, high, xtol=1e-30, rtol=1e-14, maxiter=500))
