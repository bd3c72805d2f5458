"""Quantiles of weighted values. A whole weight counts as that many copies of the value."""

import numpy as np


def weighted_median(w: np.ndarray, values: np.ndarray) -> float:
    """The weighted median: the minimiser of the weighted absolute error, or the midpoint if there are many."""
    x, mass = _cumulated(w, values)
    low, high = x[np.searchsorted(mass, mass[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))]
    return float(low + (high - low) / 2)


def weighted_quantile(w: np.ndarray, values: np.ndarray, q: float) -> float:
    """The weighted q-quantile of Hyndman and Fan's type 7. A whole weight counts as that many copies of the value.

    It is the mean of one unit of weight, which slides over the sorted values with q.
    """
    x, mass = _cumulated(w, values)
    width = min(1.0, mass[-1])
    shares = np.diff(np.clip(mass - q * (mass[-1] - width), 0, width), prepend=0) / width
    first = x[np.argmax(shares > 0)]
    return float(first + shares @ (x - first))  # exact among ties, where the gradient jumps


def _cumulated(w: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = np.flatnonzero(w)
    rows = rows[np.argsort(values[rows])]
    return values[rows], np.cumsum(w[rows])
