"""The binomial likelihood.

A response of two classes is encoded as an array of 0 and 1, and one of several trials per row as a tuple:
the successes, the failures, and the log of the binomial coefficient.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

import numpy as np

from .. import checks
from ..compiled import kernel
from ..errors import DataError, warn
from ..special import expit, gammaln, xlogy
from . import responses
from .abilities import Scorable, Traceable
from .exponentials import logistic
from .family import BaseFamily, HeldOutRisk, Outcome, Parts, Response, weighted_mean, weighted_sum
from .links import LINKS, Link, Student
from .response_scale import statsmodels_family
from .roots import falling_root

Encoded = np.ndarray | Parts


@dataclass(frozen=True, repr=False)
class Binomial(Scorable[Encoded], Traceable[Encoded]):
    """The likelihood of a response with two levels, of ``cbind(successes, failures)``, or of shares.

    The second level is the event. It is the predicted class where its probability exceeds 1/2.
    Shares from 0 to 1 need their numbers of trials as ``weights``.

    Parameters
    ----------
    type : {"adaboost", "glm"}
        With the logit link both report log-odds, but as in R the default takes steps 4 / log(2) times
        as long as "glm" does. With other links they are the same. ``cbind()`` and shares always get "glm".
    link : {"logit", "probit", "cloglog", "loglog", "cauchit", "log", "norm", "logis", "cauchy", "t"}
        The last four name a distribution, whose distribution function gives the probability.
        With "log" the probability is ``min(exp(f), 1)``.
    df : float, optional
        The degrees of freedom of the link "t".

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("birthwt")
    >>> model = mb.glmboost("low ~ smoke", rows, family=mb.Binomial())
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    0.7
    """

    type: str = "adaboost"
    link: str = "logit"
    df: float | None = None

    has_probabilities = True

    def __post_init__(self) -> None:
        checks.choice("type", self.type, ("adaboost", "glm"))
        checks.choice("link", self.link, (*LINKS, "t"))
        if self.link == "t":
            vars(self).update(df=checks.number("df of the link 't'", self.df, low=0))
        elif self.df is not None:
            raise ValueError(f"df applies only to the link 't', not to {self.link!r}. Leave it out.")

    @property
    def stride(self) -> float:
        return 2.0 if self._is_halved else 1.0

    @property
    def concave(self) -> bool:
        return self.link in ("logit", "probit", "cloglog", "loglog")

    @property
    def has_hat_matrix(self) -> bool:
        return self.link == "logit"

    @property
    def _gain(self) -> float:
        return 2 / math.log(2) if self._is_halved else 1.0  # R's gradient is that of a loss in bits

    @property
    def _is_halved(self) -> bool:
        """Whether R fits half the log-odds."""
        return self.type == "adaboost" and self.link == "logit"

    @property
    def _link(self) -> Link:
        return LINKS[self.link] if self.df is None else Student(self.df)

    def _is_plain(self, y: Encoded) -> TypeGuard[np.ndarray]:
        """Whether the compiled loops apply: the logit link, and one trial per row."""
        return self.link == "logit" and not isinstance(y, tuple)

    def for_response(self, response: Response) -> BaseFamily:
        return replace(self, type="glm") if has_trials(response) else self

    def read(self, response: Response, name: str) -> Outcome:
        if has_trials(response):
            hits, misses = read_trials(self, response, name)
            return Outcome((hits, misses, gammaln(hits + misses + 1) - gammaln(hits + 1) - gammaln(misses + 1)))
        factor = responses.two_classes(self, response, name)
        return Outcome(factor.codes.astype(float), factor.levels, factor.codes)

    def loss(self, y: Encoded, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        if self._is_plain(y):
            against = (1 - 2 * y) * f
            return np.maximum(against, 0) + np.log1p(np.exp(-np.abs(f)))
        hits, misses, log_choose = _counts(y)
        log_p, log_q = self._link.logs(f)
        return -log_choose - _times(hits, log_p) - _times(misses, log_q)

    def ngradient(self, y: Encoded, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        if self._is_plain(y):
            return self.evaluate(y, f, w, s)[1]
        return self._gain * self.scoring(y, f)[0]

    def evaluate(self, y: Encoded, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        if not self._is_plain(y):
            return super().evaluate(y, f, w, s)
        return logistic(y, f, w, self._gain)

    def scoring(self, y: Encoded, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._is_plain(y):
            score, information = np.empty((2, len(f)))
            _logistic_scoring(y, f, score, information)
            return score, information
        hits, misses, _ = _counts(y)
        rise, fall = self._link.rates(f)
        return _times(hits, rise) - _times(misses, fall), (hits + misses) * _times(rise, fall)

    @property
    def gradient_scale(self) -> float:
        return 1 / self._gain

    def has_curvature(self, y: Encoded) -> bool:
        return self.link != "log"  # whose risk has a wall at p = 1

    def curvature(self, y: Encoded, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self._gain * self.scoring(y, f)[1]

    def deviance(self, y: Encoded, f: np.ndarray) -> np.ndarray:
        loss = self.loss(y, f, np.empty(0))
        if not isinstance(y, tuple):
            return 2 * loss
        hits, misses, log_choose = y
        trials = np.where(hits + misses > 0, hits + misses, 1)
        return 2 * np.maximum(loss + log_choose + xlogy(hits, hits / trials) + xlogy(misses, misses / trials), 0)

    def held_out(self, y: Encoded, w: np.ndarray, v: np.ndarray) -> HeldOutRisk:
        risk = super().held_out(y, w, v)
        if self.link != "log":
            return risk
        # Only training rows are kept from failing at p = 1, and one infinite loss would outweigh all folds.
        return lambda f, s: risk(np.minimum(f, -np.finfo(float).eps), s)

    def start(self, y: Encoded, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        hits, misses, _ = _counts(y)
        require_both(self, w, hits, misses)
        guess = self.first_guess(y, w)
        if not offset.any():
            return guess
        guess -= offset[w > 0].max() if self.link == "log" else weighted_mean(w, offset)  # so that p < 1
        return falling_root(lambda c: weighted_sum(w, self.scoring(y, offset + c)[0]), guess)

    def first_guess(self, y: Encoded, w: np.ndarray) -> float:
        hits, misses, _ = _counts(y)
        if self.link == "logit":
            return float(np.log(w @ hits) - np.log(w @ misses))  # exactly 0 for balanced classes
        return self._link.predictor((w @ hits) / (w @ (hits + misses)))

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        if self.link == "log" and (count := np.count_nonzero(f > 1e-8)):
            warn(f"{count} predictions of {self} exceed 1, and are given as 1. The logit link avoids that.")
        return expit(f) if self.link == "logit" else np.exp(self._link.logs(f)[0])

    def log_probabilities(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return super().log_probabilities(f, s) if self.link == "log" else np.column_stack(self._link.logs(f)[::-1])

    def working_weights(self, y: Encoded, f: np.ndarray) -> np.ndarray:
        return self.stride**2 * self.scoring(y, f)[1]

    def working_residuals(self, y: Encoded, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        hits, misses, _ = _counts(y)
        rise, fall = self._link.rates(f)
        with np.errstate(divide="ignore", over="ignore"):
            return (_times(hits, 1 / fall) - _times(misses, 1 / rise)) / np.maximum(hits + misses, 1)

    @property
    def ratio(self) -> str | None:
        return {"logit": "odds ratio", "log": "risk ratio", "cloglog": "hazard ratio"}.get(self.link)

    def glm(self, s: np.ndarray) -> Any:
        return statsmodels_family("Binomial")


def has_trials(response: Response) -> TypeGuard[np.ndarray]:
    """Whether the response is a matrix, as ``cbind(successes, failures)`` is."""
    return isinstance(response, np.ndarray) and response.ndim == 2


def read_trials(family: BaseFamily, response: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The successes and the failures of a response of two columns, checked to be counts."""
    if response.shape[1] != 2:
        raise DataError(
            f"{family} needs two columns, cbind(successes, failures), but the response {name!r} "
            f"has {response.shape[1]}."
        )
    hits, misses = (responses.counts(family, responses.numbers(family, column, name), name) for column in response.T)
    return hits, misses


def require_both(family: BaseFamily, w: np.ndarray, hits: np.ndarray, misses: np.ndarray) -> None:
    """Refuse weights that leave no success or no failure."""
    if not (w @ hits > 0 and w @ misses > 0):
        raise DataError(f"{family} needs both classes among the rows of positive weight.")


def _counts(y: Encoded) -> tuple[np.ndarray, np.ndarray, np.ndarray | float]:
    """The successes, the failures, and the log of the binomial coefficient."""
    if isinstance(y, tuple):
        return y[0], y[1], y[2]
    return y, 1 - y, 0.0


def _times(count: np.ndarray, value: np.ndarray) -> np.ndarray:
    """A product in which 0 times infinity is 0."""
    return count * np.where(count == 0, 0.0, value)


@kernel
def _logistic_scoring(y: np.ndarray, f: np.ndarray, score: np.ndarray, information: np.ndarray) -> None:
    """Write the score y - p and the information p (1 - p), where p = expit(f). All arrays have the shape (n,)."""
    for i in range(len(f)):
        sign = 2 * y[i] - 1
        e = np.exp(-abs(f[i]))
        likelier = 1 / (1 + e)
        score[i] = sign * (e if sign * f[i] > 0 else 1.0) * likelier
        information[i] = e * likelier * likelier
