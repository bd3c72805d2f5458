"""The best step on a loss that is two straight lines: a weighted quantile of the kinks, found without sorting."""

import numpy as np

from ..compiled import kernel


@kernel
def lowest_kink(
    residual: np.ndarray, direction: np.ndarray, w: np.ndarray, u: np.ndarray, below: np.ndarray, above: np.ndarray
) -> float:
    """The least length t >= 0 that minimises sum(w * loss(residual - t * direction)), for a loss with one kink.

    The negative gradient u is `below` where the residual is negative, and `above` where it is positive. The slope of
    the risk jumps at each residual / direction, and a quickselect finds the jump at which it reaches 0. w has the shape
    (n,), `below` and `above` have the shape (predictors,), and the others have the shape (predictors, n).
    """
    kinks, jumps, count, descent = np.empty(u.size + 1), np.empty(u.size + 1), 0, 0.0
    for k in range(len(u)):
        for i in range(len(w)):
            pull = w[i] * direction[k, i]
            descent += pull * u[k, i]
            kinks[count] = residual[k, i] / direction[k, i]
            jumps[count] = pull * (u[k, i] - (below[k] if pull > 0 else above[k]))
            count += jumps[count] > 0
    left, found = descent * (1 - 1e-12), 0.0
    while count and left > 0:
        pivot, before, at = kinks[count // 2], 0.0, 0.0
        for i in range(count):
            before += jumps[i] * (kinks[i] < pivot)
            at += jumps[i] * (kinks[i] == pivot)
        side, kept, found = 1.0 if before < left else -1.0, 0, pivot
        left -= (before + at) * (side > 0)
        for i in range(count):
            kinks[kept], jumps[kept] = kinks[i], jumps[i]
            kept += side * (kinks[i] - pivot) > 0
        count = kept
    return found
