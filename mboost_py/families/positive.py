"""Losses for a positive response, and for one between 0 and 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import warn
from ..special import betaln, digamma, expit, gammaln, logit, logsumexp
from . import responses
from .abilities import LogLikelihood, RowSum
from .dispersion import Dispersed, digamma_gap, trigamma, trigamma_gap
from .exponentials import expm1
from .family import Outcome, Parts, Response, weighted_mean, weighted_sum
from .response_scale import statsmodels_family
from .roots import positive_root

# Where RCG's searches for the shape and the correlation end. A correlation of 0.001 is as good as none.
# The gradient grows with the product of the upper ends, and halving must be able to tame it.
_SHAPES, _ODDS = (1e-6, 1e5), (1 / 999, 1e4)
_CORRELATIONS = tuple(odds / (1 + odds) for odds in _ODDS)


@dataclass(frozen=True, repr=False)
class GammaReg(Dispersed[np.ndarray], RowSum[np.ndarray]):
    """The gamma likelihood with a log link, for a positive response with variance ``mu**2 / shape``.

    The shape is estimated anew after every step, and is the model's ``nuisance``. As in R, the loss
    is the negative log-density of ``log(y)``.

    Parameters
    ----------
    nuirange : pair of float, optional
        Bounds for the shape, which by default is free. A warning says if it ends on one.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> model = mb.glmboost("DEXfat ~ hipcirc", rows, family=mb.GammaReg(), mstop=100)
    >>> print(f"{model.coef()['hipcirc']:.2f}")
    0.03
    """

    parameter = "shape"
    limits = (1e-6, 1e9)  # the gradient grows with the shape, and halving must be able to tame it
    near_infinity = "The response is fitted almost exactly."
    least = 0.0
    has_totals = True
    ratio = "ratio of means"

    def read(self, response: Response, name: str) -> Outcome:
        y = responses.numbers(self, response, name)
        responses.require(self, y, name, y > 0, "positive numbers")
        return Outcome(np.log(y))

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        shape = s[0]
        return gammaln(shape) + shape * (1 - np.log(shape)) + shape * _half_deviance(y - f)

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return s[0] * np.expm1(y - f)

    def evaluate(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        shape, excess = s[0], expm1(log_ratio := y - f)
        constant = gammaln(shape) + shape * (1 - np.log(shape))
        return constant * w.sum() + shape * weighted_sum(w, excess - log_ratio), shape * excess

    def start(self, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        return float(logsumexp(y - offset, b=w) - np.log(w.sum()))

    def nuisance_sums(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.array([weighted_sum(w, _half_deviance(y - f)), w.sum()])

    def best_nuisance(self, sums: Callable[[np.ndarray], np.ndarray], s: np.ndarray) -> np.ndarray:
        misfit = np.divide(*sums(s))

        def local(shape: float) -> tuple[float, float]:
            return digamma(shape) - np.log(shape) + misfit, shape * trigamma(shape) - 1

        return np.array([positive_root(local, s[0], *self.bounds)])

    def working_residuals(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.expm1(y - f)

    def glm(self, s: np.ndarray) -> Any:
        return statsmodels_family("Gamma")


@dataclass(frozen=True, repr=False)
class RCG(RowSum[Parts], LogLikelihood[Parts]):
    """The ratio of correlated gamma variables (Weinhold et al. 2016), for a response between 0 and 1.

    A larger predictor f means a *smaller* response: its median is ``1 / (1 + exp(f))``, and
    ``type="response"`` predicts its mean. The model's ``nuisance`` holds the shape and the correlation.
    A warning says if either runs to the end of its range.

    Examples
    --------
    >>> import mboost_py as mb
    >>> mb.RCG()
    RCG()
    """

    least = 0.0

    def read(self, response: Response, name: str) -> Outcome:
        y = responses.numbers(self, response, name)
        responses.require(self, y, name, (y > 0) & (y < 1), "numbers strictly between 0 and 1")
        return Outcome((logit(y), np.log(y) + np.log1p(-y)))

    def loss(self, y: Parts, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        shape, rho = s
        log_m = _log_closeness(y[0] + f)
        constant = betaln(shape, 0.5) + np.log(2) - shape * np.log1p(-rho)
        return constant + y[1] - shape * log_m + (shape + 0.5) * np.log1p(-rho * np.exp(log_m))

    def ngradient(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        shape, rho = s
        t = np.tanh((y[0] + f) / 2)
        return t * (0.5 - (shape + 0.5) / (1 - rho * (1 - t**2)))

    def start(self, y: Parts, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        """Without an offset it is 0, as in R."""
        return super().start(y, w, offset, s) if offset.any() else 0.0

    def first_guess(self, y: Parts, w: np.ndarray) -> float:
        return -weighted_mean(w, y[0])

    def first_nuisance(self, y: Parts) -> np.ndarray:
        return np.array([1, 0.2])

    def next_nuisance(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        """The best shape for a correlation depends on one sum, so only the correlation is searched on the rows."""
        log_m = _log_closeness(y[0] + f)
        m = np.exp(log_m)
        mean_log_m = weighted_mean(w, log_m)

        def best_shape(rho: float) -> float:
            misfit = weighted_mean(w, np.log1p(-rho * m)) - np.log1p(-rho) - mean_log_m
            return positive_root(lambda a: (misfit - digamma_gap(a, 0.5), a * bend(a)), s[0], *_SHAPES)

        def bend(shape: float) -> float:
            return -trigamma_gap(shape, 0.5)

        def local(odds: float) -> tuple[float, float]:
            """On the scale of the odds, a correlation near 1 is found as exactly as one near 0."""
            rho = odds / (1 + odds)
            shape = best_shape(rho)
            r = m / (1 - rho * m)
            mean_r = weighted_mean(w, r)
            curvature = shape / (1 - rho) ** 2 - (shape + 0.5) * weighted_mean(w, r**2)
            if shape not in _SHAPES:
                curvature -= (1 / (1 - rho) - mean_r) ** 2 / bend(shape)
            slope = shape / (1 - rho) - (shape + 0.5) * mean_r
            return (1 - rho) * slope, rho * (1 - rho) * ((1 - rho) * curvature - slope)

        odds = positive_root(local, s[1] / (1 - s[1]), *_ODDS)
        rho = odds / (1 + odds)
        return np.array([best_shape(rho), rho])

    def warn_of_nuisance(self, s: np.ndarray) -> None:
        parameters = zip(("shape", "correlation"), s, (_SHAPES, _CORRELATIONS), strict=True)
        ended = [f"the {name} is {value:g}" for name, value, bounds in parameters if value in bounds]
        if ended:
            warn(
                f"The nuisance parameters of {self} ended on a bound: {' and '.join(ended)}. "
                "The data hardly tell the two apart, so do not interpret them separately."
            )

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """By the trapezoidal rule, whose error falls exponentially for so smooth a density.

        With x = logit(y) + f and sinh(x / 2) = sqrt(1 - rho) sinh(t), t has a density proportional to
        cosh(t) ** (-2 shape). The nodes end where that vanishes, or where y is 0 or 1 for every row.
        """
        shape, rho = s
        spacing = 0.3 / np.sqrt(1 + shape)
        saturated = min(np.abs(f).max(initial=0), 750) / 2 + 25
        count = int(min(np.arccosh(np.exp(min(20 / shape, 500))), saturated) / spacing) + 1
        t = spacing * np.arange(-count, count + 1)
        masses = spacing * np.exp(shape * _log_closeness(2 * t) - betaln(shape, 0.5))
        masses[[0, -1]] += max(1 - masses.sum(), 0) / 2
        total = np.zeros(len(f))
        for mass, x in zip(masses, 2 * np.arcsinh(np.sqrt(1 - rho) * np.sinh(t)), strict=True):
            total += mass * expit(x - f)
        return np.minimum(total, 1)

    def working_residuals(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return -y[0] - f


def _half_deviance(log_ratio: np.ndarray) -> np.ndarray:
    return expm1(log_ratio) - log_ratio


def _log_closeness(x: np.ndarray) -> np.ndarray:
    """The log of m = cosh(x / 2) ** -2, which is 1 where the response is at its median."""
    distance = np.abs(x)
    near = -np.log1p(np.sinh(np.minimum(distance, 1) / 2) ** 2)  # keeps the digits that a large shape multiplies
    return np.where(distance < 1, near, np.log(4) - distance - 2 * np.log1p(np.exp(-distance)))
