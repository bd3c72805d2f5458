"""Symmetric distributions of any number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import DataError
from ..family import Outcome, Parts, Response
from . import likelihoods
from .distribution import DEGREES, ByParameter, Distribution
from .laws import Frozen, Law


@dataclass(frozen=True, repr=False)
class GaussianLSS(Distribution):
    """The normal distribution, with mean ``mu`` and standard deviation ``sigma`` (log link).

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gagurine")
    >>> model = mb.glmboostLSS("GAG ~ Age", rows, family=mb.GaussianLSS(), mstop=10)
    >>> model.parameters
    ['mu', 'sigma']
    """

    @property
    def links(self) -> Mapping[str, str]:
        return {"mu": "identity", "sigma": "log"}

    def read(self, response: Response, name: str) -> Outcome:
        return self._outcome(self._numbers(response, name))

    def fill(self, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        likelihoods.gaussian(*y, *theta, f[1], out)

    def guess(self, y: Parts, w: np.ndarray) -> Sequence[float]:
        mean, spread = self._moments(y[0], w)
        return mean, np.log(spread)

    def start_correction(self, w: np.ndarray) -> np.ndarray:
        """As in R, sigma starts at the usual standard deviation."""
        if not w.sum() > 1:
            raise DataError(f"{self} needs weights that add up to more than 1.")
        return np.array([0, -np.log1p(-1 / w.sum()) / 2])

    def law(self, theta: ByParameter) -> Law:
        from scipy import stats

        return Frozen(stats.norm(*theta))


@dataclass(frozen=True, repr=False)
class StudentTLSS(Distribution):
    """Student's t, for heavy tails: location ``mu``, scale ``sigma`` and ``df``, the last two with a log link.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gagurine")
    >>> model = mb.glmboostLSS("GAG ~ Age", rows, family=mb.StudentTLSS(), mstop=10)
    >>> model.parameters
    ['mu', 'sigma', 'df']
    """

    bounds = {"df": DEGREES}

    @property
    def links(self) -> Mapping[str, str]:
        return {"mu": "identity", "sigma": "log", "df": "log"}

    def read(self, response: Response, name: str) -> Outcome:
        return self._outcome(self._numbers(response, name))

    def fill(self, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        likelihoods.student(*y, *theta, f[1], out)

    def guess(self, y: Parts, w: np.ndarray) -> Sequence[float]:
        mean, spread = self._moments(y[0], w)
        return mean, np.log(spread), 2.0

    def law(self, theta: ByParameter) -> Law:
        from scipy import stats

        mu, sigma, df = theta
        return Frozen(stats.t(df, mu, sigma))
