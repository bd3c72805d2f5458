"""Distributions of amounts and shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import DataError
from ...special import logit
from ..family import Outcome, Parts, Response, weighted_mean
from . import likelihoods
from .distribution import ZEROS, ByParameter, Distribution
from .laws import ExtraZeros, Frozen, Law


@dataclass(frozen=True, repr=False)
class GammaLSS(Distribution):
    """The gamma distribution of positive numbers, with mean ``mu`` and shape ``sigma``, both with a log link.

    As in R, ``sigma`` is a precision: the variance is ``mu**2 / sigma``.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gagurine")
    >>> model = mb.glmboostLSS("GAG ~ Age", rows, family=mb.GammaLSS(), mstop=10)
    >>> model.parameters
    ['mu', 'sigma']
    """

    has_totals = True

    @property
    def links(self) -> Mapping[str, str]:
        return {"mu": "log", "sigma": "log"}

    def read(self, response: Response, name: str) -> Outcome:
        y = self._numbers(response, name)
        self._require(y, name, y > 0, "positive numbers", "Correct them; if they are true zeros, use ZAGA().")
        return self._outcome(y, np.log(y))

    def fill(self, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        likelihoods.gamma(*y, theta[0], f[0], theta[1], out)

    def guess(self, y: Parts, w: np.ndarray) -> Sequence[float]:
        mean, spread = self._moments(y[0], w)
        return np.log(mean), 2 * np.log(mean / spread)

    def law(self, theta: ByParameter) -> Law:
        return _gamma(*theta)


@dataclass(frozen=True, repr=False)
class ZAGA(Distribution):
    """A gamma distribution with zeros, as for claims or rainfall.

    A row is 0 with probability ``nu`` (logit link). Otherwise it has the mean ``mu`` and the coefficient of
    variation ``sigma``, both with a log link.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("quine")
    >>> model = mb.glmboostLSS("Days ~ Eth", rows, family=mb.ZAGA(), mstop=10)
    >>> model.parameters
    ['mu', 'sigma', 'nu']
    """

    bounds = {"nu": ZEROS}

    has_totals = True

    @property
    def links(self) -> Mapping[str, str]:
        return {"mu": "log", "sigma": "log", "nu": "logit"}

    def read(self, response: Response, name: str) -> Outcome:
        y = self._numbers(response, name)
        self._require(y, name, y >= 0, "numbers from 0")
        return self._outcome(y, np.log(np.where(y > 0, y, 1)))

    def fill(self, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        likelihoods.gamma(*y, theta[0], f[0], 1 / theta[1] ** 2, out)
        out[2:3] *= -2
        likelihoods.add_zeros(y[0], theta[2], False, out)

    def guess(self, y: Parts, w: np.ndarray) -> Sequence[float]:
        if not w @ y[0] > 0:
            raise DataError(f"{self} has nothing to fit: every response of positive weight is 0.")
        mean, spread = self._moments(y[0], w * (y[0] > 0))
        return np.log(mean), np.log(spread / mean), np.clip(logit(weighted_mean(w, y[0] == 0)), *ZEROS)

    def law(self, theta: ByParameter) -> Law:
        mu, sigma, nu = theta
        return ExtraZeros(nu, _gamma(mu, 1 / sigma**2))


@dataclass(frozen=True, repr=False)
class BetaLSS(Distribution):
    """The beta distribution of shares between 0 and 1: mean ``mu`` (logit link) and precision ``phi`` (log link).

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> model = mb.glmboostLSS("I(DEXfat / 100) ~ age", rows, family=mb.BetaLSS(), mstop=10)
    >>> model.parameters
    ['mu', 'phi']
    """

    @property
    def links(self) -> Mapping[str, str]:
        return {"mu": "logit", "phi": "log"}

    def read(self, response: Response, name: str) -> Outcome:
        y = self._numbers(response, name)
        self._require(y, name, (y > 0) & (y < 1), "shares strictly between 0 and 1")
        return self._outcome(np.log(y), np.log1p(-y))

    def fill(self, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        likelihoods.beta(*y, *theta, out)

    def guess(self, y: Parts, w: np.ndarray) -> Sequence[float]:
        mean, spread = self._moments(np.exp(y[0]), w)
        return logit(mean), np.log(mean * (1 - mean) / spread**2)

    def law(self, theta: ByParameter) -> Law:
        from scipy import stats

        mu, phi = theta
        return Frozen(stats.beta(mu * phi, (1 - mu) * phi))


def _gamma(mu: np.ndarray, shape: np.ndarray) -> Law:
    from scipy import stats

    return Frozen(stats.gamma(shape, scale=mu / shape))
