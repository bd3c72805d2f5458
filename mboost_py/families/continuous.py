"""Losses for a response on the real line."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import checks
from ..errors import DataError
from . import responses
from .abilities import Kinked, RowSum, SquaredError
from .family import (
    NO_NUISANCE,
    BaseFamily,
    HeldOutRisk,
    Outcome,
    Response,
    weighted_mean,
    weighted_median,
    weighted_quantile,
    weighted_sum,
)
from .response_scale import statsmodels_family
from .roots import falling_root


@dataclass(frozen=True, repr=False)
class _Continuous(BaseFamily[np.ndarray]):
    def read(self, response: Response, name: str) -> Outcome:
        return Outcome(responses.numbers(self, response, name))

    def working_residuals(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return y - f


@dataclass(frozen=True, repr=False)
class Gaussian(_Continuous, SquaredError):
    """Squared error, for the conditional mean.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> model = mb.glmboost("DEXfat ~ hipcirc", rows, family=mb.Gaussian())
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    0.9
    """

    def start(self, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        residuals = y - offset
        mean = weighted_mean(w, residuals)
        return mean + weighted_mean(w, residuals - mean)  # the second pass makes a constant's residuals exactly 0

    def glm(self, s: np.ndarray) -> Any:
        return statsmodels_family("Gaussian")


@dataclass(frozen=True, repr=False)
class Laplace(_Continuous, Kinked):
    """Absolute error, for the conditional median.

    The gradient is a sign, so at a stated ``nu`` a step moves the fit by about that much, in the response's units.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> model = mb.glmboost("DEXfat ~ hipcirc", rows, family=mb.Laplace())
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    0.8
    """

    slopes = -1.0, 1.0
    quantile = 0.5

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.abs(y - f)

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.sign(y - f)

    def start(self, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        return weighted_median(w, y - offset)


@dataclass(frozen=True, repr=False)
class Huber(_Continuous):
    """Squared error for small residuals and absolute error for large ones, which limits the pull of outliers.

    Parameters
    ----------
    d : float, optional
        The size of residual at which the loss turns linear. By default it adapts: it is the weighted median
        of the absolute residuals (Friedman 2001), and the risk may rise. The model's ``nuisance`` then
        holds the current value, which the risk uses, and that of the step before, which the gradient uses.
        Held-out rows are scored with the median of their own absolute residuals.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> model = mb.glmboost("DEXfat ~ hipcirc", rows, family=mb.Huber(d=2))
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    0.8
    """

    d: float | None = None

    may_overshoot = False  # its gradient has the units of the response

    def __post_init__(self) -> None:
        if self.d is not None:
            vars(self).update(d=checks.number("d", self.d, low=0))

    @property
    def smooth(self) -> bool:
        return self.d is not None

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        size = np.abs(y - f)
        capped = np.minimum(size, self.d or s[0])
        return capped * (size - capped / 2)

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        d = self.d or _settled(y - f, w, s)[1]
        return np.clip(y - f, -d, d)

    def risk(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> float:
        # No RowSum: until d has settled, it is measured on all rows.
        return weighted_sum(w, self.loss(y, f, _settled(y - f, w, s)))

    def held_out(self, y: np.ndarray, w: np.ndarray, v: np.ndarray) -> HeldOutRisk:
        # The training rows' d shrinks as they are overfitted, and would take the held-out loss down with it.
        risk = super().held_out(y, w, v)
        if self.d:
            return risk
        return lambda f, s: risk(f, np.array([weighted_median(v, np.abs(y - f))]))

    def start(self, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        residuals = y - offset
        d = self.d or _median_deviation(w, residuals)
        if d == 0 and np.ptp(residuals[w > 0]) > 0:
            raise DataError(
                f"{self} cannot choose d, because more than half of the response has one value. "
                "Give d, the size of residual beyond which a row counts as an outlier."
            )
        median = weighted_median(w, residuals)
        return median + d * falling_root(lambda c: weighted_sum(w, np.clip(residuals - median - c * d, -d, d)), 0.0)

    def first_nuisance(self, y: np.ndarray) -> np.ndarray:
        return NO_NUISANCE if self.d else np.full(2, np.inf)  # unsettled: d needs the weights and the offset

    def next_nuisance(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        if self.d:
            return s
        residuals = y - f
        return np.array([weighted_median(w, np.abs(residuals)), _settled(residuals, w, s)[0]])


@dataclass(frozen=True, repr=False)
class QuantReg(_Continuous, Kinked):
    """The check loss, for a conditional quantile.

    The gradient ignores the size of a residual, so at a stated ``nu`` a step moves the fit by less than that,
    in the units of the response.

    Parameters
    ----------
    tau : float
        The quantile to estimate, between 0 and 1.
    qoffset : float
        The quantile of the response at which the fit starts.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> model = mb.glmboost("DEXfat ~ hipcirc", rows, family=mb.QuantReg(0.9))
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    1.1
    """

    tau: float = 0.5
    qoffset: float = 0.5

    def __post_init__(self) -> None:
        vars(self).update(
            tau=checks.number("tau", self.tau, 0, 1), qoffset=checks.number("qoffset", self.qoffset, 0, 1)
        )

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return (y - f) * (self.tau - (y < f))

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.tau - (y < f)

    def start(self, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        return weighted_quantile(w, y - offset, self.qoffset)

    @property
    def slopes(self) -> tuple[float, float]:
        return self.tau - 1, self.tau

    @property
    def quantile(self) -> float:
        return self.tau

    @property
    def first_quantile(self) -> float:
        return self.qoffset


@dataclass(frozen=True, repr=False)
class ExpectReg(_Continuous, RowSum[np.ndarray]):
    """Asymmetric squared error, for a conditional expectile. The fit starts at the mean.

    Parameters
    ----------
    tau : float
        The weight of positive residuals, between 0 and 1. Negative ones get ``1 - tau``.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> model = mb.glmboost("DEXfat ~ hipcirc", rows, family=mb.ExpectReg(0.9))
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    1.0
    """

    tau: float = 0.5

    def __post_init__(self) -> None:
        vars(self).update(tau=checks.number("tau", self.tau, 0, 1))

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.abs(self.tau - (y < f)) * (y - f) ** 2

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return 2 * np.abs(self.tau - (y < f)) * (y - f)

    def start(self, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        return Gaussian().start(y, w, offset, s)

    def start_as(self, has_offset: bool) -> BaseFamily:
        return Gaussian()


def _settled(residuals: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
    """Before its first update, Huber's d is measured about the median, which no starting constant changes."""
    return np.full(2, _median_deviation(w, residuals)) if np.isinf(s).any() else s


def _median_deviation(w: np.ndarray, residuals: np.ndarray) -> float:
    return weighted_median(w, np.abs(residuals - weighted_median(w, residuals)))
