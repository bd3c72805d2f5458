"""Losses for two classes that are no likelihoods. The response is encoded as -1 and 1."""

from dataclasses import dataclass

import numpy as np

from ..special import expit, logsumexp
from . import responses
from .abilities import RowSum, ShiftInvariant
from .binomial import require_both
from .family import BaseFamily, HeldOutRisk, Outcome, Response, weighted_mean, weighted_sum
from .links import capped_exp


@dataclass(frozen=True, repr=False)
class _Signed(BaseFamily[np.ndarray]):
    def read(self, response: Response, name: str) -> Outcome:
        factor = responses.two_classes(self, response, name)
        return Outcome(2.0 * factor.codes - 1, factor.levels, factor.codes)

    def classify(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return (f > 0).astype(int)


@dataclass(frozen=True, repr=False)
class AdaExp(_Signed, RowSum[np.ndarray]):
    """AdaBoost's exponential loss. The predictor estimates half the log-odds of the second level.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("birthwt")
    >>> model = mb.glmboost("low ~ smoke", rows, family=mb.AdaExp())
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    0.3
    """

    has_probabilities = True

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return capped_exp(-y * f)

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return y * self.loss(y, f, s)

    def evaluate(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        loss = self.loss(y, f, s)
        return weighted_sum(w, loss), y * loss

    def start(self, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        require_both(self, w, y > 0, y < 0)
        return float(logsumexp(-offset, b=w * (y > 0)) - logsumexp(offset, b=w * (y < 0))) / 2

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return expit(2 * f)

    def log_probabilities(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return -np.logaddexp(0, np.column_stack([2 * f, -2 * f]))

    def working_residuals(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return y  # the gradient over the second derivative


@dataclass(frozen=True, repr=False)
class AUC(_Signed, ShiftInvariant[np.ndarray]):
    """One minus the area under the ROC curve. The predictor is a score that ranks the second level higher.

    A pair of rows counts with the product of their weights, and half if it is tied. The gradient is that of
    a smoothed area, so the risk may rise. Held-out rows that are all of one class are paired with the
    training rows of the other.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("birthwt")
    >>> model = mb.glmboost("low ~ lwt", rows, family=mb.AUC())
    >>> model.selected
    ['lwt']
    """

    smooth = False
    has_best_step = False
    has_mean = False
    risk_is_mean = True

    def weighted(self, y: np.ndarray, w: np.ndarray) -> np.ndarray:
        require_both(self, w, y > 0, y < 0)
        return y

    def risk(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> float:
        high = _ranked(f, w * (y > 0))
        low = _ranked(f, w * (y < 0))
        below = _sums(w[high])
        scores = f[high]
        wrong = below[np.searchsorted(scores, f[low], "left")] + below[np.searchsorted(scores, f[low], "right")]
        return float(w[low] @ wrong / (2 * below[-1] * w[low].sum()))

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        order = np.argsort(f)  # searching for sorted values is several times faster
        scores = (f[order] - weighted_mean(w, f)) / _spread(f, w)
        y, w = y[order], w[order]
        u = np.empty(len(f))
        for sign in (-1, 1):
            own = y == sign
            other = (y != sign) & (w > 0)
            u[order[own]] = sign * _triangle_sums(scores[own], scores[other], w[other])
        return u

    def held_out(self, y: np.ndarray, w: np.ndarray, v: np.ndarray) -> HeldOutRisk:
        return super().held_out(y, w, np.where(np.isin(y, y[v > 0]), v, w))

    def working_residuals(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        # Dividing by the other class's weight removes the growth of u with the number of rows.
        return self.ngradient(y, f, w, s) / np.where(y > 0, w @ (y < 0), w @ (y > 0)) * _spread(f, w)


def _ranked(f: np.ndarray, w: np.ndarray) -> np.ndarray:
    """The rows of positive weight, by rising score."""
    rows = np.flatnonzero(w)
    return rows[np.argsort(f[rows])]


def _spread(f: np.ndarray, w: np.ndarray) -> float:
    """The standard deviation, or 1 for a constant."""
    if np.ptp(f[w > 0]) == 0:
        return 1.0
    return float(np.sqrt(weighted_sum(w, (f - weighted_mean(w, f)) ** 2) / (w.sum() - 1)))


def _triangle_sums(at: np.ndarray, x: np.ndarray, w: np.ndarray) -> np.ndarray:
    """For each point, the sum of w * max(0, 1 - |point - x|) over the sorted x."""
    mass = _sums(w)
    moment = _sums(w * x)
    left, peak, right = (np.searchsorted(x, at + shift) for shift in (-1, 0, 1))
    rising = (1 - at) * (mass[peak] - mass[left]) + (moment[peak] - moment[left])
    falling = (1 + at) * (mass[right] - mass[peak]) - (moment[right] - moment[peak])
    return rising + falling


def _sums(values: np.ndarray) -> np.ndarray:
    """Of the first 0, 1, 2, ... values."""
    return np.concatenate([[0.0], np.cumsum(values)])
