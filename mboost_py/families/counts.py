"""Losses for counts, all with a log link."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.values import Level
from ..errors import DataError
from ..special import expit, gammaln, logsumexp, xlogy
from . import responses
from .abilities import Scorable, Traceable
from .dispersion import Dispersed, digamma_gap, log_gamma_ratio, trigamma_gap
from .exponentials import exp, negative_binomial
from .family import BaseFamily, Outcome, Parts, Response, weighted_sum
from .response_scale import statsmodels_family
from .roots import falling_root, positive_root

_FAINT = -100.0  # below this log(mu / size), the chance of a positive count is proportional to mu


@dataclass(frozen=True, repr=False)
class Poisson(Scorable[Parts], Traceable[Parts]):
    """The Poisson likelihood. Put the log of an exposure in ``offset()``, or give rates and weight them by it.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("quine")
    >>> model = mb.glmboost("Days ~ Eth", rows, family=mb.Poisson())
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    -0.5
    """

    concave = True
    counts_events = True
    has_totals = True
    least = 0.0
    ratio = "rate ratio"

    def read(self, response: Response, name: str) -> Outcome:
        y = responses.counts_or_rates(self, responses.numbers(self, response, name), name)
        return Outcome((y, gammaln(y + 1)))

    def loss(self, y: Parts, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        count, log_factorial = y
        return np.exp(f) - count * f + log_factorial

    def ngradient(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return y[0] - np.exp(f)

    def evaluate(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        count, log_factorial = y
        mu = exp(f)
        return weighted_sum(w, mu - count * f + log_factorial), count - mu

    def start(self, y: Parts, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        return _log_rate(self, y[0], w, offset)

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.exp(f)

    def working_weights(self, y: Parts, f: np.ndarray) -> np.ndarray:
        return np.exp(f)

    def working_residuals(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return y[0] * np.exp(-f) - 1

    def scoring(self, y: Parts, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mu = np.exp(f)
        return y[0] - mu, mu

    def deviance(self, y: Parts, f: np.ndarray) -> np.ndarray:
        count = y[0]
        return 2 * (xlogy(count, count) - count * f - count + np.exp(f))

    def glm(self, s: np.ndarray) -> Any:
        return statsmodels_family("Poisson")


@dataclass(frozen=True, repr=False)
class _Overdispersed(Dispersed[Parts]):
    """No RowSum, because the weighted response holds tallies that belong to no row."""

    @abstractmethod
    def loss(self, y: Parts, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """Per row."""

    def has_curvature(self, y: Parts) -> bool:
        return True

    def risk(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> float:
        return weighted_sum(w, self.loss(y, f, s))

    def weighted(self, y: Parts, w: np.ndarray) -> Parts:
        """Add the distinct counts and their weights, so that the search needs few of the costly gamma functions."""
        count, log_factorial = y
        distinct, position = np.unique(count, return_inverse=True)
        return count, log_factorial, distinct, np.bincount(position, w)

    def start(self, y: Parts, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        """Without an offset it is the log of the mean count, as in R, although truncation moves the minimum."""
        rate = _log_rate(self, y[0], w, offset)
        if not offset.any():
            return rate
        return falling_root(lambda c: weighted_sum(w, self.ngradient(y, offset + c, w, s)), rate)

    def start_as(self, has_offset: bool) -> BaseFamily:
        return self if has_offset else Poisson()

    def best_nuisance(self, sums: Callable[[np.ndarray], np.ndarray], s: np.ndarray) -> np.ndarray:
        return np.array([positive_root(lambda trial: tuple(sums(np.array([trial]))), s[0], *self.bounds)])


@dataclass(frozen=True, repr=False)
class NBinomial(_Overdispersed):
    """The negative binomial likelihood, for counts with mean mu and variance ``mu + mu**2 / size``.

    The size is estimated anew after every step, and is the model's ``nuisance``.

    Parameters
    ----------
    nuirange : pair of float, optional
        Bounds for the size, which by default is free. A warning says if it ends on one.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("quine")
    >>> model = mb.glmboost("Days ~ Eth", rows, family=mb.NBinomial())
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    -0.5
    """

    parameter = "size"
    near_infinity = "The counts vary no more than Poisson counts would, so this is a Poisson model."
    counts_events = True
    has_totals = True
    least = 0.0
    ratio = "rate ratio"

    def read(self, response: Response, name: str) -> Outcome:
        y = responses.counts(self, responses.numbers(self, response, name), name)
        return Outcome((y, gammaln(y + 1)))

    def loss(self, y: Parts, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return _loss(y, f, s[0])

    def ngradient(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return negative_binomial(y[0], f - np.log(s[0]), w, s[0])[0]

    def evaluate(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        count, log_factorial, distinct, tally = y
        u, risk, _, _ = negative_binomial(count, f - np.log(s[0]), w, s[0])
        risk += w @ log_factorial - tally @ log_gamma_ratio(s[0], distinct)
        return risk if np.isfinite(risk) else self.risk(y, f, w, s), u

    def nuisance_sums(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.array(_by_log_size(y, f, w, s[0]))

    def working_residuals(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return y[0] * np.exp(-f) - 1

    def glm(self, s: np.ndarray) -> Any:
        return statsmodels_family("NegativeBinomial", alpha=1 / s[0])


@dataclass(frozen=True, repr=False)
class Hurdle(_Overdispersed):
    """The negative binomial likelihood without zeros: the positive part of a hurdle model.

    Fit it to the rows with a positive count, and model whether a count is positive with `Binomial`.
    The model's ``nuisance`` is the dispersion s, the reciprocal of the size of `NBinomial`. The link is the log of
    the mean mu before truncation. ``type="response"`` predicts the mean of a positive count,
    ``mu / (1 - (1 + s * mu) ** (-1 / s))``, where R predicts mu.

    Parameters
    ----------
    nuirange : pair of float, optional
        Bounds for the dispersion, which by default is free. A warning says if it ends on one.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("quine")
    >>> model = mb.glmboost("I(Days + 1) ~ Eth", rows, family=mb.Hurdle())
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    -0.5
    """

    parameter = "dispersion"
    limits = (1e-10, 1e10)
    near_zero = "The counts vary no more than Poisson counts would, so this is a truncated Poisson model."
    has_totals = True
    least = 1.0
    ratio = "rate ratio"

    def read(self, response: Response, name: str) -> Outcome:
        y = responses.numbers(self, response, name)
        if (y == 0).any():
            raise DataError(
                f"{self} models positive counts, but the response {name!r} is 0 in {(y == 0).sum()} of the rows. "
                "Fit it to the other rows and model the zeros with Binomial(), or use NBinomial()."
            )
        y = responses.counts(self, y, name, least=1)
        return Outcome((y, gammaln(y + 1)))

    def loss(self, y: Parts, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        size = 1 / s[0]
        z = f + np.log(s[0])
        log_positive = np.log(-np.expm1(-size * _softplus(np.maximum(z, _FAINT)))) + np.minimum(z - _FAINT, 0)
        return _loss(y, f, size) + log_positive

    def ngradient(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        size = 1 / s[0]
        z = np.maximum(f + np.log(s[0]), _FAINT)
        return y[0] * expit(-z) + size * expit(z) / np.expm1(-size * _softplus(z))

    def nuisance_sums(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.array(_by_log_size(y, f, w, 1 / s[0], truncated=True)) * [-1, 1]

    def working_residuals(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return y[0] * _chance_of_positive(f, s[0]) * np.exp(-f) - 1

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """Given that the count is positive."""
        f = np.maximum(f, _FAINT - np.log(s[0]))
        return np.exp(f) / _chance_of_positive(f, s[0])


@dataclass(frozen=True, repr=False)
class EarlyHurdle(Hurdle):
    """The `Hurdle` of a file of format 1 or 2, which goes on predicting the mean before truncation."""

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.exp(f)

    def expected(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return super().mean(f, s)

    def facts(self, response: str, levels: tuple[Level, ...] | None) -> dict[str, str]:
        return {"Predicts": "the mean before truncation, as it did when it was saved"}

    def __repr__(self) -> str:
        return repr(Hurdle(self.nuirange))


def _chance_of_positive(f: np.ndarray, dispersion: float) -> np.ndarray:
    """P(Y > 0) for a negative binomial count with the mean exp(f)."""
    return -np.expm1(-_softplus(f + np.log(dispersion)) / dispersion)


def _log_rate(family: BaseFamily, count: np.ndarray, w: np.ndarray, offset: np.ndarray) -> float:
    if not w @ count > 0:
        raise DataError(f"{family} has nothing to fit: every count of positive weight is 0.")
    return float(np.log(w @ count) - logsumexp(offset, b=w))


def _softplus(z: np.ndarray) -> np.ndarray:
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))


def _loss(y: Parts, f: np.ndarray, size: float) -> np.ndarray:
    count = y[0]
    z = f - np.log(size)
    constant = y[1] - log_gamma_ratio(size, count)
    return constant + size * _softplus(z) + count * _softplus(-z)


def _by_log_size(y: Parts, f: np.ndarray, w: np.ndarray, size: float, truncated: bool = False) -> tuple[float, float]:
    """The first two derivatives of the risk with respect to the log of the size."""
    count, _, distinct, tally = y
    z = np.maximum(f - np.log(size), _FAINT)
    _, _, slope, curvature = negative_binomial(count, np.where(w > 0, z, 0), w, size)
    if truncated:
        p, h = expit(z), size * _softplus(z)  # the latter is the loss of a zero
        dh, odds = h - size * p, np.exp(-h) / -np.expm1(-h)
        slope += weighted_sum(w, odds * dh)
        curvature += weighted_sum(w, odds * (dh - size * p**2 - (1 + odds) * dh**2))
    first = -size * (tally @ digamma_gap(size, distinct))
    second = first - size**2 * (tally @ trigamma_gap(size, distinct))
    return first + slope, second + curvature
