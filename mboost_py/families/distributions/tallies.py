"""Distributions of counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import DataError
from ...special import gammaln
from ..family import Outcome, Parts, Response, weighted_mean
from . import likelihoods
from .distribution import LOG_SIZE, ZEROS, ByParameter, Distribution
from .laws import ExtraZeros, Frozen, Law

_POISSON = 1e8  # times the mean: a larger size changes nothing but what SciPy loses to rounding


@dataclass(frozen=True, repr=False)
class _Counts(Distribution):
    has_totals = True

    def read(self, response: Response, name: str) -> Outcome:
        y = self._numbers(response, name)
        whole = np.round(y)
        self._require(y, name, (whole >= 0) & (np.abs(y - whole) < 1e-8), "whole numbers from 0")
        return self._outcome(whole, gammaln(whole + 1))

    def guess(self, y: Parts, w: np.ndarray) -> Sequence[float]:
        if not w @ y[0] > 0:
            raise DataError(f"{self} has nothing to fit: every count of positive weight is 0.")
        others = [-1.0 if link == "logit" else 0.0 for link in self.links.values()]
        return np.log(weighted_mean(w, y[0])), *others[1:]


@dataclass(frozen=True, repr=False)
class NBinomialLSS(_Counts):
    """The negative binomial distribution, with mean ``mu`` and size ``sigma``, both with a log link.

    As in R, ``sigma`` is a precision: the variance is ``mu + mu**2 / sigma``.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("biochemists")
    >>> model = mb.glmboostLSS("art ~ ment", rows, family=mb.NBinomialLSS(), mstop=10)
    >>> model.parameters
    ['mu', 'sigma']
    """

    bounds = {"sigma": (-np.inf, LOG_SIZE)}

    @property
    def links(self) -> Mapping[str, str]:
        return {"mu": "log", "sigma": "log"}

    def fill(self, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        likelihoods.negative_binomial(*y, theta[0], f[0], theta[1], out)

    def law(self, theta: ByParameter) -> Law:
        return _negative_binomial(*theta)


@dataclass(frozen=True, repr=False)
class ZIPoLSS(_Counts):
    """Poisson counts of mean ``mu`` (log link), with an extra zero at the probability ``sigma`` (logit link).

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("biochemists")
    >>> model = mb.glmboostLSS("art ~ ment", rows, family=mb.ZIPoLSS(), mstop=10)
    >>> model.parameters
    ['mu', 'sigma']
    """

    bounds = {"sigma": ZEROS}

    @property
    def links(self) -> Mapping[str, str]:
        return {"mu": "log", "sigma": "logit"}

    def fill(self, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        likelihoods.poisson(*y, theta[0], f[0], out)
        likelihoods.add_zeros(y[0], theta[1], True, out)

    def law(self, theta: ByParameter) -> Law:
        from scipy import stats

        return ExtraZeros(theta[1], Frozen(stats.poisson(theta[0])))


@dataclass(frozen=True, repr=False)
class ZINBLSS(_Counts):
    """Negative binomial counts, with an extra zero at the probability ``nu`` (logit link).

    The other counts have the mean ``mu`` and the variance ``mu + sigma * mu**2``, both with a log link.

    Examples
    --------
    >>> import mboost_py as mb
    >>> articles = mb.datasets.load("biochemists")
    >>> mb.glmboostLSS("art ~ ment", articles, family=mb.ZINBLSS(), mstop=10).parameters
    ['mu', 'sigma', 'nu']
    """

    bounds = {"sigma": (-LOG_SIZE, np.inf), "nu": ZEROS}

    @property
    def links(self) -> Mapping[str, str]:
        return {"mu": "log", "sigma": "log", "nu": "logit"}

    def fill(self, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        likelihoods.negative_binomial(*y, theta[0], f[0], 1 / theta[1], out)
        out[2:3] *= -1
        likelihoods.add_zeros(y[0], theta[2], True, out)

    def law(self, theta: ByParameter) -> Law:
        mu, sigma, nu = theta
        return ExtraZeros(nu, _negative_binomial(mu, 1 / sigma))


def _negative_binomial(mu: np.ndarray, size: np.ndarray) -> Law:
    from scipy import stats

    size = np.minimum(size, _POISSON * np.maximum(mu, 1e-4))
    return Frozen(stats.nbinom(size, size / (size + mu)))
