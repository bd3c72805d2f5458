"""How an observed response sits in its distribution."""

import numpy as np

from ...special import ndtri
from .laws import NODE_WEIGHTS, NODES, Law

_COUNTS = 500  # a range of counts up to this wide is summed one by one
_TAIL = 1e-7


def log_density(law: Law, y: np.ndarray, upper: np.ndarray, entry: np.ndarray) -> np.ndarray:
    """The log-likelihood of each row, given that it is above its `entry`.

    A row whose `upper` bound is above y has the log of the probability between the two, and any other its log-density.
    """
    values = law.logpdf(y)
    if (is_censored := upper > y).any():
        beyond = law.logsf(y)
        values = np.where(is_censored, beyond + np.log(-np.expm1(law.logsf(upper) - beyond)), values)
    return values - law.logsf(entry) if np.isfinite(entry).any() else values


def tails(
    law: Law, y: np.ndarray, upper: np.ndarray, entry: np.ndarray, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The probability integral transform, and 1 minus it. `draws` place it within an atom, or a censored interval."""
    below, above = law.cdf(y), law.sf(y)
    shift = draws * (np.where(upper > y, above - law.sf(upper), -law.atom(y)) if (upper > y).any() else -law.atom(y))
    below, above = below + shift, above - shift
    if np.isfinite(entry).any():
        below, above = (below - law.cdf(entry)) / law.sf(entry), above / law.sf(entry)
    return np.clip(below, 0, 1), np.clip(above, 0, 1)


def normal_scores(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """The normal quantiles of the probabilities `below`, taken from the smaller tail to keep their digits."""
    tiny = np.finfo(float).tiny
    return np.where(below <= above, ndtri(np.maximum(below, tiny)), -ndtri(np.maximum(above, tiny)))


def crps(law: Law, y: np.ndarray) -> np.ndarray:
    """The continuous ranked probability score of each row: the integral of (F(x) - [y <= x])^2 over x."""
    return _summed(law, y) if law.on_integers else _integrated(law, y)


def _integrated(law: Law, y: np.ndarray) -> np.ndarray:
    """Twice the pinball loss, integrated over all quantiles. It has kinks at y and at the end of any zeros."""
    zeros = law.atom(np.zeros(len(y)))
    kinks = np.sort([np.zeros(len(y)), law.cdf(y), np.ones(len(y)), *([zeros] if zeros.any() else [])], axis=0)
    total = np.zeros(len(y))
    for low, width in zip(kinks, np.diff(kinks, axis=0), strict=False):
        p = np.clip(low + width * NODES, 1e-30, 1 - 1e-15)
        excess = law.ppf(p) - y
        pinball = np.where(np.isinf(excess), 0, ((excess > 0) - p) * excess)
        total += 2 * width * (NODE_WEIGHTS * pinball).sum(axis=0)
    return total


def _summed(law: Law, y: np.ndarray) -> np.ndarray:
    """Over a wide range the sum is smooth, so it is taken from fewer counts by the trapezoid rule."""
    low, high = law.ppf(np.array([[_TAIL], [1 - _TAIL]]))
    widest = np.nanmax(high - low, initial=0)
    if widest <= _COUNTS:
        counts = low + np.arange(widest + 1)[:, None]
    else:
        even = np.linspace(0, 1, 2 * _COUNTS)[:, None]
        counts = low + np.round(np.vstack([even * (high - low), (high - low + 1) ** even - 1]))
    step = np.ceil(y)
    counts = np.sort(np.vstack([counts, low - 1, step - 1, step]), axis=0)
    cdf = law.cdf(counts)
    squares = (cdf - (counts >= step)) ** 2
    left, right = squares[:-1], squares[1:]
    total = (np.diff(counts, axis=0) * (left + right) + left - right).sum(axis=0) / 2
    return total + (step - y) * (1 - 2 * law.cdf(step - 1))  # if y lies between two counts
