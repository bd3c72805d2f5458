"""The Box-Cox distributions of growth charts (Cole & Green 1992; Rigby & Stasinopoulos 2006).

((y / mu)^nu - 1) / (nu sigma) is a standard normal or t, truncated so that y is positive.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import checks
from ...special import boxcox, inv_boxcox, log_ndtr, stdtr
from ..family import Outcome, Parts, Response
from . import likelihoods
from .distribution import DEGREES, ByParameter, Distribution
from .laws import NODE_WEIGHTS, NODES, Law

_NO_TAU = np.empty(0)
_STEP = 1e-4  # in log tau: the difference is then good to about 1e-9


@dataclass(frozen=True, repr=False)
class BCCG(Distribution):
    """The Box-Cox normal distribution of positive numbers: the LMS method of growth charts.

    ``mu`` is about the median, ``sigma`` (log link) about the coefficient of variation, and ``nu`` the power that
    makes the response symmetric.

    Parameters
    ----------
    mu_link : {"identity", "log"}

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gagurine")
    >>> model = mb.glmboostLSS("GAG ~ Age", rows, family=mb.BCCG(), mstop=10)
    >>> model.parameters
    ['mu', 'sigma', 'nu']
    """

    mu_link: str = "identity"

    bounds = {"nu": (-3, 3), "tau": DEGREES}

    def __post_init__(self) -> None:
        checks.choice("mu_link", self.mu_link, ("identity", "log"))

    @property
    def links(self) -> Mapping[str, str]:
        return {"mu": self.mu_link, "sigma": "log", "nu": "identity"}

    def read(self, response: Response, name: str) -> Outcome:
        y = self._numbers(response, name)
        self._require(y, name, y > 0, "positive numbers")
        return self._outcome(np.log(y))

    def fill(self, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        self._fill_truncated(y, f, theta, 1 / (theta[1] * np.abs(theta[2])), out)

    def fill_for(self, k: int, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        if k:
            self.fill(y, f, theta, out)
        else:  # the mass that the truncation leaves is costly, and does not depend on mu
            self._fill_truncated(y, f, theta, np.full(out.shape[1], np.inf), out)

    def _fill_truncated(self, y: Parts, f: ByParameter, theta: ByParameter, cut: np.ndarray, out: np.ndarray) -> None:
        mu = theta[0]
        self._fill(y[0], f[0] if self.mu_link == "log" else np.log(mu), theta, cut, out)
        if self.mu_link == "identity":
            out[1:2] /= mu

    def _fill(
        self, log_y: np.ndarray, log_mu: np.ndarray, theta: ByParameter, cut: np.ndarray, out: np.ndarray
    ) -> None:
        likelihoods.box_cox(log_y, log_mu, *theta[1:], _NO_TAU, log_ndtr(cut), out)

    def guess(self, y: Parts, w: np.ndarray) -> Sequence[float]:
        mean, spread = self._moments(y[0], w)
        return (mean if self.mu_link == "log" else np.exp(mean), np.log(spread), 0.1, 2.0)[: len(self.links)]

    def undefined(self, theta: ByParameter) -> tuple[np.ndarray, str]:
        return theta[0] <= 0, "mu is not positive there: use mu_link='log'."

    def law(self, theta: ByParameter) -> Law:
        from scipy import stats

        return BoxCox(*theta, standard=stats.norm(), tau=np.inf)


@dataclass(frozen=True, repr=False)
class BCT(BCCG):
    """The Box-Cox t distribution: `BCCG` with heavy tails, whose degrees of freedom are ``tau`` (log link).

    Parameters
    ----------
    mu_link : {"identity", "log"}

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gagurine")
    >>> model = mb.glmboostLSS("GAG ~ Age", rows, family=mb.BCT(), mstop=10)
    >>> model.parameters
    ['mu', 'sigma', 'nu', 'tau']
    """

    @property
    def links(self) -> Mapping[str, str]:
        return {**super().links, "tau": "log"}

    def rows_for(self, k: int) -> int:
        return 5 if k == 3 else 4  # u of tau costs more than all the rest

    def _fill(
        self, log_y: np.ndarray, log_mu: np.ndarray, theta: ByParameter, cut: np.ndarray, out: np.ndarray
    ) -> None:
        def log_mass(shift: float) -> np.ndarray:
            return np.log1p(-stdtr(theta[3] * np.exp(shift), -cut))

        likelihoods.box_cox(log_y, log_mu, *theta[1:], log_mass(0), out)
        if len(out) > 4:
            out[4] -= (log_mass(_STEP) - log_mass(-_STEP)) / (2 * _STEP)

    def law(self, theta: ByParameter) -> Law:
        from scipy import stats

        return BoxCox(*theta[:3], standard=stats.t(theta[3]), tau=theta[3])


class BoxCox(Law):
    def __init__(self, *theta: np.ndarray, standard: Any, tau: np.ndarray | float) -> None:
        self.mu, self.sigma, self.nu = theta
        self.standard, self.tau = standard, tau
        lost = standard.sf(1 / (self.sigma * np.abs(self.nu)))
        self.below, self.above, self.mass = lost * (self.nu > 0), lost * (self.nu < 0), 1 - lost

    def logpdf(self, x: np.ndarray) -> np.ndarray:
        jacobian = self.nu * np.log(x / self.mu) - np.log(x * self.sigma)
        return np.where(x <= 0, -np.inf, jacobian + self.standard.logpdf(self._z(x)) - np.log(self.mass))

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return np.where(x <= 0, 0, self._tail(x, self.standard.cdf(self._z(x)) - self.below, self.nu > 0))

    def sf(self, x: np.ndarray) -> np.ndarray:
        return np.where(x <= 0, 1, self._tail(x, self.standard.sf(self._z(x)) - self.above, self.nu < 0))

    def ppf(self, q: np.ndarray) -> np.ndarray:
        return self._y(self.standard.ppf(self.below + q * self.mass))

    def mean(self) -> np.ndarray:
        return np.where(self._lacks(1), np.inf, (NODE_WEIGHTS * self._at_nodes()).sum(axis=0))

    def variance(self) -> np.ndarray:
        y = self._at_nodes()
        return np.where(self._lacks(2), np.inf, (NODE_WEIGHTS * (y - (NODE_WEIGHTS * y).sum(axis=0)) ** 2).sum(axis=0))

    def _tail(self, x: np.ndarray, difference: np.ndarray, is_cut: np.ndarray) -> np.ndarray:
        """Next to the end of z's range the difference cancels, and the midpoint rule takes its place."""
        with np.errstate(all="ignore"):
            end = 1 / (self.sigma * np.abs(self.nu))
            width = end * (x / self.mu) ** self.nu
            near = is_cut & (width * (1 + end) < 1e-4)
            return np.clip(np.where(near, width * self.standard.pdf(end - width / 2), difference) / self.mass, 0, 1)

    def _z(self, x: np.ndarray) -> np.ndarray:
        return boxcox(x / self.mu, self.nu) / self.sigma

    def _y(self, z: np.ndarray) -> np.ndarray:
        """Rounding can put z just past the end of its range."""
        past = self.nu * self.sigma * z <= -1
        return np.where(past, np.where(self.nu > 0, 0, np.inf), self.mu * inv_boxcox(self.sigma * z, self.nu))

    def _at_nodes(self) -> np.ndarray:
        """The upper half comes from the upper tail, where probabilities keep their digits."""
        half = len(NODES) // 2
        upper = self._y(self.standard.isf(self.above + NODES[half::-1] * self.mass))
        return np.nan_to_num(np.vstack([self.ppf(NODES[:half]), upper]), posinf=0)

    def _lacks(self, moment: int) -> np.ndarray:
        return ((-moment <= self.nu) & (self.nu < 0)) | ((self.nu >= 0) & (self.nu * self.tau <= moment))
