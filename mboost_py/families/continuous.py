"""Losses for a response on the real line."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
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
        return (y - f.T).T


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
        d = self.d or _with_initial_d(y - f, w, s)[1]
        return np.clip(y - f, -d, d)

    def risk(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> float:
        # No RowSum: until d has been updated, it is measured on all rows.
        return weighted_sum(w, self.loss(y, f, _with_initial_d(y - f, w, s)))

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
        return NO_NUISANCE if self.d else np.full(2, np.inf)  # not known yet: d needs the weights and the offset

    def next_nuisance(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        if self.d:
            return s
        residuals = y - f
        return np.array([weighted_median(w, np.abs(residuals)), _with_initial_d(residuals, w, s)[0]])


@dataclass(frozen=True, repr=False)
class QuantReg(_Continuous, Kinked):
    """The check loss, for one conditional quantile or for several at once.

    The gradient ignores the size of a residual, so at a stated ``nu`` a step moves the fit by less than that,
    in the units of the response.

    Several quantiles each have a predictor, which starts at that quantile of the response. The loss is the sum of
    theirs, and the learner that fits best in total moves them all. Each row's predictions are sorted, so that they
    never cross (Chernozhukov, Fernandez-Val & Galichon 2010).

    Parameters
    ----------
    tau : float or list of float
        The quantile to estimate, between 0 and 1. With several, ``predict`` has a column for each, in rising order.
    qoffset : float
        The quantile of the response at which the fit of a single quantile starts.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> model = mb.glmboost("DEXfat ~ hipcirc", rows, family=mb.QuantReg(0.9))
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    1.1
    >>> mb.glmboost("DEXfat ~ hipcirc", rows, family=mb.QuantReg([0.1, 0.5, 0.9])).predict(rows).shape
    (71, 3)
    """

    tau: float | Sequence[float] = 0.5
    qoffset: float = 0.5

    def __post_init__(self) -> None:
        vars(self).update(tau=_checked_quantiles(self.tau), qoffset=checks.number("qoffset", self.qoffset, 0, 1))
        if self.quantiles and self.qoffset != 0.5:
            raise ValueError("Several quantiles each start at their own quantile of the response. Leave out qoffset.")

    def read(self, response: Response, name: str) -> Outcome:
        return replace(super().read(response, name), predictors=len(self.quantiles) or 1)

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        losses = (y - f.T) * (self._tau - (y < f.T))
        return losses.sum(axis=0) if self.quantiles else losses

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return (self._tau - (y < f.T)).T

    def held_out(self, y: np.ndarray, w: np.ndarray, v: np.ndarray) -> HeldOutRisk:
        risk = super().held_out(y, w, v)
        return lambda f, s: risk(self.rearranged(f.T).T, s)

    def start(self, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> Any:
        """A number, or an array with one for each of several quantiles."""
        if self.quantiles:
            return np.array([one.start(y, w, offset, s) for one in self.one_by_one()])
        return weighted_quantile(w, y - offset, self.qoffset)

    def one_by_one(self) -> list["QuantReg"]:
        """The family of each of several quantiles."""
        return [QuantReg(tau, tau) for tau in self.quantiles]

    @property
    def slopes(self) -> tuple[Any, Any]:
        return self._tau - 1, self._tau

    @property
    def quantile(self) -> float | None:
        return self.tau if isinstance(self.tau, float) else None

    @property
    def quantiles(self) -> tuple[float, ...]:
        return self.tau if isinstance(self.tau, tuple) else ()

    @property
    def first_quantile(self) -> float:
        return self.qoffset

    @property
    def _tau(self) -> Any:
        """A number, or a column with a row for each predictor."""
        return np.array(self.quantiles)[:, None] if self.quantiles else self.tau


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

    estimates_mean = False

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


def _with_initial_d(residuals: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
    """Before its first update, Huber's d is measured about the median, which no starting constant changes."""
    return np.full(2, _median_deviation(w, residuals)) if np.isinf(s).any() else s


def _median_deviation(w: np.ndarray, residuals: np.ndarray) -> float:
    return weighted_median(w, np.abs(residuals - weighted_median(w, residuals)))


def _checked_quantiles(tau: Any) -> float | tuple[float, ...]:
    """One quantile as a number, or several as a rising tuple."""
    is_several = isinstance(tau, list | tuple) or (hasattr(tau, "__array__") and np.ndim(tau) == 1)
    levels = sorted(checks.number("tau", each, 0, 1) for each in (tau if is_several else [tau]))
    if not levels:
        raise ValueError("tau is empty. Give a quantile, or several as in [0.1, 0.5, 0.9].")
    # Rounding takes away what np.linspace or np.arange leaves, so that a column can be asked for as 0.3.
    named = tuple(float(f"{level:.12g}") for level in levels)
    if repeated := [low for low, high in pairwise(named) if low == high]:
        raise ValueError(f"tau has the quantile {repeated[0]:g} more than once. Give each once.")
    return named if len(levels) > 1 else levels[0]
