"""Accelerated failure time models (Schmid & Hothorn 2008): log t = f + s e, for an error e of known distribution."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from .abilities import Baseline, RowSum, SurvivalCurves
from .dispersion import Dispersed
from .family import Outcome, Parts, Response, weighted_mean, weighted_sum
from .log_time_errors import (
    ExtremeValueError,
    LogisticError,
    LogTimeError,
    NormalError,
    has_entry,
    is_plain,
    log_times,
    require_both_bounds,
)
from .roots import falling_root, positive_root

_CURVE_POINTS = 101
_FARTHEST_START = 5.0  # below the mean log time


@dataclass(frozen=True, repr=False)
class Lifetime(Dispersed[Parts], RowSum[Parts], SurvivalCurves[Parts]):
    """The base of the accelerated failure time families."""

    error: ClassVar[LogTimeError]
    parameter = "scale"
    near_zero = "The times are fitted exactly: check them, or lower mstop."
    ranks_times = -1
    ratio = "time ratio"

    def read(self, response: Response, name: str) -> Outcome:
        return log_times(self, response, name)

    def weighted(self, y: Parts, w: np.ndarray) -> Parts:
        require_both_bounds(self, y, w)
        return y

    def loss(self, y: Parts, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        if is_plain(y):
            return self.error.loss((y[0] - f) / s[0], y[1]) + y[1] * np.log(s[0])
        terms = self.error.row_terms(y, f, s[0])
        return terms.loss + terms.is_exact * np.log(s[0])

    def ngradient(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        if is_plain(y):
            return self.error.derivatives((y[0] - f) / s[0], y[1])[0] / s[0]
        return self.error.row_terms(y, f, s[0]).by_shift / s[0]

    def first_guess(self, y: Parts, w: np.ndarray) -> float:
        return weighted_mean(w, y[0])

    def start(self, y: Parts, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        if not has_entry(y):
            return super().start(y, w, offset, s)
        return self.joint_start(
            lambda c, s: weighted_sum(w, self.ngradient(y, offset + c, w, s)),
            lambda c, s: self.nuisance_sums(y, offset + c, w, s),
            self.first_guess(y, w) - weighted_mean(w, offset),
        )

    def joint_start(
        self,
        slope: Callable[[float, np.ndarray], float],
        sums: Callable[[float, np.ndarray], np.ndarray],
        guess: float,
    ) -> float:
        """The constant that minimises the risk together with the scale, from sums over the rows at any such pair.

        With late entry the best constant for a wrong scale is far off, or does not exist. If the hazard falls steeply,
        even the pair may not, and the search then ends at a bound.
        """
        s = np.ones(1)

        def profile(c: float) -> float:
            nonlocal s
            s = self.best_nuisance(partial(sums, c), s)
            return max(slope(c, s), guess - _FARTHEST_START - c)

        return falling_root(profile, guess)

    def nuisance_sums(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        if is_plain(y):
            e, is_exact = (y[0] - f) / s[0], y[1]
            first, second = self.error.derivatives(e, is_exact)
            first, second = first * e, second * e * e
        else:
            *_, first, second, is_exact = self.error.row_terms(y, f, s[0])
        return np.array([weighted_sum(w, first), weighted_sum(w, second), w @ is_exact, w @ y[1]])

    def best_nuisance(self, sums: Callable[[np.ndarray], np.ndarray], s: np.ndarray) -> np.ndarray:
        """Without late entry the risk is convex in 1 / s, so it has one minimum."""

        def local(scale: float) -> tuple[float, float]:
            first, second, exact, events = sums(np.array([scale]))
            slope, curvature = (exact - first) / events, (exact + second) / events
            if not np.isfinite(curvature):  # only too small a scale overflows
                return -1.0, 0.0
            return np.arcsinh(slope), curvature / np.hypot(1, slope)  # Newton's method would crawl down an exponential

        return np.array([positive_root(local, s[0], *self.bounds)])

    def baseline(self, y: Parts, times: np.ndarray, f: np.ndarray, w: np.ndarray) -> Baseline:
        grid = np.linspace(0, times[w > 0].max(), _CURVE_POINTS)
        return Baseline(weighted_mean(w, f), grid, np.empty(0, int), np.empty(0))

    def survival(
        self, baseline: Baseline, times: np.ndarray, f: np.ndarray, strata: np.ndarray, s: np.ndarray
    ) -> np.ndarray:
        return self.error.survivor(times, f, s[0])

    def working_residuals(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return s[0] ** 2 * self.ngradient(y, f, w, s)


@dataclass(frozen=True, repr=False)
class Weibull(Lifetime):
    """Weibull survival times, for a ``Surv()`` response with any kind of censoring, or late entry.

    A larger predictor f means longer survival. The response scale is exp(f), the time by which 63% have
    had their event. ``model.nuisance`` is the scale of log time, one over the Weibull shape.
    A time of 0 counts as a tenth of the smallest positive one.

    Parameters
    ----------
    nuirange : pair of float, optional
        Bounds for the scale, which by default is free. A warning says if it ends on one.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gbsg2")
    >>> model = mb.glmboost("Surv(time, cens) ~ horTh", rows, family=mb.Weibull())
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    0.3
    """

    error = ExtremeValueError()


@dataclass(frozen=True, repr=False)
class Loglog(Lifetime):
    """Log-logistic survival times, for a ``Surv()`` response with any kind of censoring, or late entry.

    A larger predictor f means longer survival. The response scale is exp(f), the median time, and
    ``model.nuisance`` is the scale of log time. A time of 0 counts as a tenth of the smallest positive one.

    Parameters
    ----------
    nuirange : pair of float, optional
        Bounds for the scale, which by default is free. A warning says if it ends on one.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gbsg2")
    >>> model = mb.glmboost("Surv(time, cens) ~ horTh", rows, family=mb.Loglog())
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    0.3
    """

    error = LogisticError()


@dataclass(frozen=True, repr=False)
class Lognormal(Lifetime):
    """Log-normal survival times, for a ``Surv()`` response with any kind of censoring, or late entry.

    A larger predictor f means longer survival. The response scale is exp(f), the median time, and
    ``model.nuisance`` is the standard deviation of log time. A time of 0 counts as a tenth of the
    smallest positive one.

    Parameters
    ----------
    nuirange : pair of float, optional
        Bounds for the standard deviation, which by default is free. A warning says if it ends on one.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gbsg2")
    >>> model = mb.glmboost("Surv(time, cens) ~ horTh", rows, family=mb.Lognormal())
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    0.3
    """

    error = NormalError()
