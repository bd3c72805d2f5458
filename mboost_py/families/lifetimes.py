"""Accelerated failure time models (Schmid & Hothorn 2008): log t = f + s e, for an error e of known distribution."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import DataError, warn
from ..special import erfcx, expit, log_ndtr
from .abilities import Baseline, RowSum, SurvivalCurves
from .dispersion import Dispersed
from .events import right_censored
from .family import BaseFamily, Outcome, Parts, Response, weighted_mean, weighted_sum
from .roots import positive_root

_CURVE_POINTS = 101


def log_times(family: BaseFamily, response: Response, name: str) -> Outcome:
    """The logs of the times, and the events. As in R, a time of 0 counts as a tenth of the smallest other one."""
    time, event = right_censored(family, response, name)
    if not time.any():
        raise DataError(f"{family} needs positive times, but every time in {name} is 0.")
    least = time[time > 0].min() / 10
    if zeros := np.count_nonzero(time == 0):
        warn(
            f"{zeros} times in {name} are 0, which {family} cannot have. They count as {least:g}: correct or drop them."
        )
    positive = np.where(time > 0, time, least)
    return Outcome((np.log(positive), event), codes=event.astype(int))


def require_event(family: BaseFamily, event: np.ndarray, w: np.ndarray) -> None:
    """Refuse weights that leave no event."""
    if not w @ event > 0:
        raise DataError(
            f"{family} needs an event among the rows of positive weight. Check the weights, or stratify the folds."
        )


@dataclass(frozen=True, repr=False)
class Lifetime(Dispersed[Parts], RowSum[Parts], SurvivalCurves[Parts]):
    """The base of the accelerated failure time families. Subclasses describe the standardised error e."""

    parameter = "scale"
    near_zero = "The times are fitted exactly: check them, or lower mstop."
    ranks_times = -1
    ratio = "time ratio"

    @abstractmethod
    def _log_survivor(self, e: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _surprise(self, e: np.ndarray, event: np.ndarray) -> np.ndarray:
        """Minus the log of e's density for an event, and of its survivor function otherwise."""

    @abstractmethod
    def _derivatives(self, e: np.ndarray, event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and second derivatives of `_surprise`."""

    def read(self, response: Response, name: str) -> Outcome:
        return log_times(self, response, name)

    def weighted(self, y: Parts, w: np.ndarray) -> Parts:
        require_event(self, y[1], w)
        return y

    def loss(self, y: Parts, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        log_time, event = y
        return self._surprise((log_time - f) / s[0], event) + event * np.log(s[0])

    def ngradient(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        log_time, event = y
        return self._derivatives((log_time - f) / s[0], event)[0] / s[0]

    def first_guess(self, y: Parts, w: np.ndarray) -> float:
        return weighted_mean(w, y[0])

    def nuisance_sums(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        e = (y[0] - f) / s[0]
        first, second = self._derivatives(e, y[1])
        return np.array([weighted_sum(w, first * e), weighted_sum(w, second * e * e), w @ y[1]])

    def best_nuisance(self, sums: Callable[[np.ndarray], np.ndarray], s: np.ndarray) -> np.ndarray:
        """The risk is convex in 1 / s, so it has one minimum."""

        def local(scale: float) -> tuple[float, float]:
            first, second, events = sums(np.array([scale]))
            slope, curvature = 1 - first / events, 1 + second / events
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
        return self.survivor(times, f, s)

    def survivor(self, times: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """S(t | f), with a row per time and a column per subject."""
        with np.errstate(all="ignore"):  # the limits at t = 0 and far in the tail come out right
            e = (np.log(np.maximum(times, 0))[:, None] - f) / s[0]
            return np.exp(self._log_survivor(e))

    def working_residuals(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return s[0] ** 2 * self.ngradient(y, f, w, s)

    def cumulative_hazard(self, y: Parts, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """At each row's own time."""
        return -self._log_survivor((y[0] - f) / s[0])


@dataclass(frozen=True, repr=False)
class Weibull(Lifetime):
    """Weibull survival times, for a response ``Surv(time, event)``.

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

    def _log_survivor(self, e: np.ndarray) -> np.ndarray:
        return -np.exp(e)

    def _surprise(self, e: np.ndarray, event: np.ndarray) -> np.ndarray:
        return np.exp(e) - event * e

    def _derivatives(self, e: np.ndarray, event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hazard = np.exp(e)
        return hazard - event, hazard


@dataclass(frozen=True, repr=False)
class Loglog(Lifetime):
    """Log-logistic survival times, for a response ``Surv(time, event)``.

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

    def _log_survivor(self, e: np.ndarray) -> np.ndarray:
        return -np.logaddexp(0, e)

    def _surprise(self, e: np.ndarray, event: np.ndarray) -> np.ndarray:
        return (1 + event) * np.logaddexp(0, e) - event * e

    def _derivatives(self, e: np.ndarray, event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p = expit(e)
        return (1 + event) * p - event, (1 + event) * p * (1 - p)


@dataclass(frozen=True, repr=False)
class Lognormal(Lifetime):
    """Log-normal survival times, for a response ``Surv(time, event)``.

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

    def _log_survivor(self, e: np.ndarray) -> np.ndarray:
        return log_ndtr(-e)

    def _surprise(self, e: np.ndarray, event: np.ndarray) -> np.ndarray:
        return np.where(event, (e * e + np.log(2 * np.pi)) / 2, -log_ndtr(-e))

    def _derivatives(self, e: np.ndarray, event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hazard = np.sqrt(2 / np.pi) / erfcx(e / np.sqrt(2))
        return np.where(event, e, hazard), np.where(event, 1.0, np.clip(hazard * (hazard - e), 0, 1))
