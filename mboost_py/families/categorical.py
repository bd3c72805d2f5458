"""Losses for a response with several classes, ordered or not."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_banded

from ..data.values import Factor, Level, label
from ..errors import DataError, listing
from ..special import expit, log_expit
from . import responses
from .abilities import LogLikelihood, RowSum, SummedNuisance
from .family import BaseFamily, Outcome, Response, weighted_mean, weighted_sum
from .roots import falling_root


@dataclass(frozen=True, repr=False)
class PropOdds(SummedNuisance[np.ndarray], RowSum[np.ndarray], LogLikelihood[np.ndarray]):
    """The proportional odds model for ordered classes: ``P(y <= k) = expit(theta[k] - f)``.

    The response is an ordered categorical, or whole numbers. A larger predictor f means a higher class.
    The thresholds theta are estimated anew after every step, and are the model's ``nuisance``. A class that
    has no weight, as may happen in a fold, counts as half a row when they are estimated, so that its
    probability is small but not 0.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("mammoexp")
    >>> model = mb.glmboost("ME ~ PB", rows, family=mb.PropOdds())
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    -0.2
    """

    has_probabilities = True
    ratio = "odds ratio"

    def read(self, response: Response, name: str) -> Outcome:
        factor = read_classes(self, response, name, "ordered")
        if isinstance(response, Factor) and not (factor.ordered or factor.logical):
            raise DataError(
                f"{self} needs ordered classes, but those of the response {name!r} have no order: "
                f"{listing(factor.levels)}. List them from lowest to highest, with ordered(..., levels=c(...)) in the "
                "formula or pd.Categorical(..., categories=[...], ordered=True), or use Multinomial()."
            )
        return Outcome(factor.codes, factor.levels, factor.codes)

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        # The difference of two logistic probabilities is a product, which cannot cancel.
        cuts = _cuts(s)
        return -log_expit(cuts[1:][y] - f) - log_expit(f - cuts[y]) - np.log(-np.expm1(-np.diff(cuts)))[y]

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        below, above = _tails(y, f, s)
        return below - above

    def start(self, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        y, offset, w = _with_every_class(y, offset, w, len(s) + 1)
        return super().start(y, w, offset, s)

    def first_nuisance(self, y: np.ndarray) -> np.ndarray:
        return _first_thresholds(y.max(), -0.5, -1.0)  # as in R

    def next_nuisance(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        y, f, w = _with_every_class(y, f, w, len(s) + 1)
        return super().next_nuisance(y, f, w, s)

    def nuisance_sums(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        every = np.arange(len(s) + 1)
        y, f, w = np.r_[y, every], np.r_[f, 0 * every], np.r_[w, 0 * every]
        gradient, bands = _by_thresholds(y, f, w, s, np.bincount(y, w))
        return np.r_[w.sum(), gradient, bands.ravel()]

    def best_nuisance(self, sums: Callable[[np.ndarray], np.ndarray], s: np.ndarray) -> np.ndarray:
        """The risk is convex in the thresholds. Newton's steps are damped so that it falls and they keep order."""
        for _ in range(1000):
            found = sums(s)
            gradient, bands = found[1 : len(s) + 1], found[len(s) + 1 :].reshape(3, -1)
            step = -solve_banded((1, 1), bands, gradient, check_finite=False)
            size = max(np.abs(step).max(), np.abs(np.diff(step) / np.diff(s)).max(initial=0))
            s = s + step / (1 + size)
            if not -gradient @ step > 1e-13 * found[0]:
                break
        return s

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        cuts = _cuts(s)
        f = f[:, None]
        return expit(cuts[1:] - f) * expit(f - cuts[:-1]) * -np.expm1(-np.diff(cuts))

    def log_probabilities(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return -np.column_stack([self.loss(np.full(len(f), k), f, s) for k in range(len(s) + 1)])


@dataclass(frozen=True, repr=False)
class EarlyPropOdds(PropOdds):
    """The `PropOdds` of a file of format 1 or 2 that chose its first thresholds. Its refits start from the same."""

    ends: tuple[float, float]

    def first_nuisance(self, y: np.ndarray) -> np.ndarray:
        return _first_thresholds(y.max(), *self.ends)

    def __repr__(self) -> str:
        return repr(PropOdds())


@dataclass(frozen=True, repr=False)
class Multinomial(RowSum[np.ndarray], LogLikelihood[np.ndarray]):
    """The multinomial logit model for unordered classes.

    Each class but the last has a predictor: its log-odds against the last. In a step, every learner is fitted
    to the gradient of each of them, and the one that fits best in total moves them all. An offset is added
    to all predictors. With two classes there is one predictor, the log-odds of the *first* class, so its
    sign is the opposite of that of `Binomial`.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("iris")
    >>> model = mb.glmboost("Species ~ Sepal.Width", rows, family=mb.Multinomial())
    >>> model.coef().shape
    (2, 2)
    """

    has_probabilities = True
    ratio = "odds ratio"

    def read(self, response: Response, name: str) -> Outcome:
        factor = read_classes(self, response, name, "factor")
        return Outcome(factor.codes, factor.levels, factor.codes, len(factor.levels) - 1)

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return -_log_probabilities(f)[y, np.arange(len(y))]

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.evaluate(y, f, w, s)[1]

    def evaluate(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = _log_probabilities(f)
        u = (y == np.arange(len(log_p) - 1)[:, None]) - np.exp(log_p[:-1])
        return -weighted_sum(w, log_p[y, np.arange(len(y))]), u.T.reshape(f.shape)

    def start(self, y: np.ndarray, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        """Without an offset it is 0, as in R. With one, it matches the share of the last class."""
        if not offset.any():
            return 0.0
        last = int(y.max())
        y, offset, w = _with_every_class(y, offset, w, last + 1)
        shifted = offset + np.log(last)  # the log-odds of all other classes together
        return falling_root(lambda c: weighted_sum(w, (y < last) - expit(shifted + c)), -weighted_mean(w, shifted))

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.exp(_log_probabilities(f)).T

    def log_probabilities(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        logs = _log_probabilities(f)
        is_sure = logs > -0.5
        return np.where(is_sure, np.log1p(-(np.exp(logs) * ~is_sure).sum(axis=0).clip(max=0.5)), logs).T

    def facts(self, response: str, levels: tuple[Level, ...] | None) -> dict[str, str]:
        return {} if levels is None else {"Reference": f"{response} = {label(levels[-1])}"}

    def start_as(self, has_offset: bool) -> float:
        return 0.0


def read_classes(family: BaseFamily, response: Response, name: str, maker: str) -> Factor:
    """The response as a factor. `maker` is the function of the formula that would turn numbers into one."""
    response = responses.one_column(family, response, name)
    if isinstance(response, Factor):
        return responses.classes(family, response.trimmed(), name)
    fractional = response != np.round(response)
    if fractional.any():
        raise DataError(
            f"{family} needs classes, but the response {name!r} holds {listing(response[fractional].tolist(), 3)}. "
            f"If every value is a class, wrap it in {maker}(). Otherwise choose another family."
        )
    return responses.classes(family, response, name)


def _with_every_class(y: np.ndarray, f: np.ndarray, w: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """Add half an average row for each class that has no weight, whose probability would be estimated as 0."""
    absent = np.flatnonzero(np.bincount(y, w, count) == 0)
    if not len(absent):
        return y, f, w
    ones = np.ones(len(absent))
    return np.r_[y, absent], np.r_[f, weighted_mean(w, f) * ones], np.r_[w, ones / 2]


def _first_thresholds(count: int, first: float, last: float) -> np.ndarray:
    """Of equally spaced values, the first is the lowest threshold, and the others are the logs of the gaps."""
    values = np.linspace(first, last, count)
    return np.cumsum(np.r_[values[0], np.exp(values[1:])])


def _cuts(thresholds: np.ndarray) -> np.ndarray:
    return np.concatenate(([-np.inf], thresholds, [np.inf]))


def _tails(y: np.ndarray, f: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities of a lower and of a higher class than the one observed."""
    cuts = _cuts(thresholds)
    return expit(cuts[y] - f), expit(f - cuts[1:][y])


def _by_thresholds(
    y: np.ndarray, f: np.ndarray, w: np.ndarray, thresholds: np.ndarray, totals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of the risk, and the three diagonals of its Hessian."""
    below, above = _tails(y, f, thresholds)
    odds = 1 / np.expm1(np.minimum(np.diff(_cuts(thresholds)), 700))
    push = totals * odds
    stiffness = totals * odds * (1 + odds)  # with which a class holds its thresholds apart
    gradient = (np.bincount(y, w * below) + push)[1:] - (np.bincount(y, w * above) + push)[:-1]
    diagonal = (np.bincount(y, w * below * (1 - below)) + stiffness)[1:]
    diagonal += (np.bincount(y, w * above * (1 - above)) + stiffness)[:-1]
    ridge = 1e-12 * (totals.sum() + diagonal)  # far from all rows, the risk has no curvature
    return gradient, np.array([-stiffness[:-1], diagonal + ridge, -stiffness[1:]])


def _log_probabilities(f: np.ndarray) -> np.ndarray:
    """A row per class."""
    scores = np.vstack([f.T, np.zeros(len(f))])
    scores -= scores.max(axis=0)
    return scores - np.log(np.exp(scores).sum(axis=0))
