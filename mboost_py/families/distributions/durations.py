"""Distributions of censored times. mu and sigma are the location and scale of log t, whose density the risk has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from .. import events
from ..family import Outcome, Parts, Response
from ..log_time_errors import (
    ExtremeValueError,
    LogisticError,
    LogTimeError,
    NormalError,
    is_plain,
    log_times,
    require_both_bounds,
)
from . import likelihoods
from .distribution import ByParameter, Distribution
from .laws import Frozen, Law, LogLogistic


@dataclass(frozen=True, repr=False)
class Duration(Distribution):
    """The base of the families of censored times with log T = mu + sigma e, where `error` is the distribution of e."""

    error: ClassVar[LogTimeError]
    kernel_case: ClassVar[int]  # what the compiled likelihood calls that error

    @property
    def links(self) -> Mapping[str, str]:
        return {"mu": "identity", "sigma": "log"}

    def read(self, response: Response, name: str) -> Outcome:
        response = events.as_surv(self, response, name)
        _, lower, upper = events.time_bounds(self, response, name)
        time = lower if response.end is None else upper
        self._require(time, name, time > 0, "positive times")
        return replace(log_times(self, response, name), predictors=2)

    def weighted(self, y: Parts, w: np.ndarray) -> Parts:
        require_both_bounds(self, y, w)
        return y

    def fill(self, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        if is_plain(y):
            likelihoods.log_time(self.kernel_case, *y, *theta, f[1], out)
            return
        loss, by_shift, by_stretch, _, is_exact = self.error.row_terms(y, theta[0], theta[1])
        out[:] = [loss + is_exact * f[1], by_shift / theta[1], by_stretch - is_exact][: len(out)]

    def guess(self, y: Parts, w: np.ndarray) -> Sequence[float]:
        mean, spread = self._moments(y[0], w)
        return mean, np.log(spread)


@dataclass(frozen=True, repr=False)
class WeibullLSS(Duration):
    """Weibull times, for any ``Surv()`` response: log time has the location ``mu`` and scale ``sigma``.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gbsg2")
    >>> model = mb.glmboostLSS("Surv(time, cens) ~ horTh", rows, family=mb.WeibullLSS(), mstop=10)
    >>> model.parameters
    ['mu', 'sigma']
    """

    error, kernel_case = ExtremeValueError(), likelihoods.WEIBULL

    def law(self, theta: ByParameter) -> Law:
        from scipy import stats

        return Frozen(stats.weibull_min(1 / theta[1], scale=np.exp(theta[0])))


@dataclass(frozen=True, repr=False)
class LogLogLSS(Duration):
    """Log-logistic times, for any ``Surv()`` response: log time has the location ``mu`` and scale ``sigma``.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gbsg2")
    >>> model = mb.glmboostLSS("Surv(time, cens) ~ horTh", rows, family=mb.LogLogLSS(), mstop=10)
    >>> model.parameters
    ['mu', 'sigma']
    """

    error, kernel_case = LogisticError(), likelihoods.LOGISTIC

    def law(self, theta: ByParameter) -> Law:
        return LogLogistic(*theta)


@dataclass(frozen=True, repr=False)
class LogNormalLSS(Duration):
    """Log-normal times, for any ``Surv()`` response: log time has the mean ``mu`` and the spread ``sigma``.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gbsg2")
    >>> model = mb.glmboostLSS("Surv(time, cens) ~ horTh", rows, family=mb.LogNormalLSS(), mstop=10)
    >>> model.parameters
    ['mu', 'sigma']
    """

    error, kernel_case = NormalError(), likelihoods.NORMAL

    def law(self, theta: ByParameter) -> Law:
        from scipy import stats

        return Frozen(stats.lognorm(theta[1], scale=np.exp(theta[0])))
