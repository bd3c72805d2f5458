"""What the engines ask of a loss.

A family is immutable and keeps nothing from a fit. In all methods y is the response as `read` encoded it,
f the predictor on the scale that is reported (one column per class if there are several), w the weights,
and s the nuisance parameters: an array, empty if there are none. The engines silence NumPy's warnings and
check the results instead.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from ..data.values import Factor, Level
from ..errors import DataError
from .roots import falling_root

NO_NUISANCE = np.empty(0)
HeldOutRisk = Callable[[np.ndarray, np.ndarray], float]  # of f and s


@dataclass(frozen=True, eq=False)
class Outcome:
    y: Any  # an array, or a tuple of arrays, with an entry per row; anything if `held_out` is overridden
    levels: tuple[Level, ...] | None = None  # of a categorical response
    codes: np.ndarray | None = None  # a class for each row, for splitters that stratify
    predictors: int = 1


@dataclass(frozen=True, repr=False)
class BaseFamily(ABC):
    smooth: ClassVar[bool] = True  # u is the gradient of the risk, so a step that raises the risk is too long
    squared: ClassVar[bool] = False  # the loss is (y - f)^2 and u is y - f
    ignores_shifts: ClassVar[bool] = False  # a constant added to f changes nothing
    likelihood: ClassVar[bool] = True  # the risk is minus a log-likelihood, or the squared error
    dispersed: ClassVar[bool] = False  # the likelihood has a dispersion that the risk leaves out
    concave: ClassVar[bool] = False  # the log-likelihood is known to be concave in f
    has_best_step: ClassVar[bool] = True  # the risk has a minimum along a fit, for nu="auto" to find
    by_rows: ClassVar[bool] = False  # `evaluate` may be given a block of the rows at a time
    takes_counts: ClassVar[bool] = True  # as weights; if not, it is resampled without replacement

    @property
    def stride(self) -> float:
        """How far the reported f moves for a unit fitted to u."""
        return 1.0

    @abstractmethod
    def read(self, response: Any, name: str) -> Outcome:
        """Check and encode an array, a Factor or a Surv."""

    @abstractmethod
    def ngradient(self, y: Any, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        """The negative gradient u, not multiplied by w."""

    def loss(self, y: Any, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """Per row. A family whose risk is no sum over rows overrides `risk` and `held_out` instead."""
        raise NotImplementedError

    def risk(self, y: Any, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> float:
        return weighted_sum(w, self.loss(y, f, s))

    def evaluate(self, y: Any, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        """The risk and u together, for families in which they share work."""
        return self.risk(y, f, w, s), self.ngradient(y, f, w, s)

    def for_response(self, response: Any) -> "BaseFamily":
        """The variant of this family that suits the response."""
        return self

    def stratified(self, outcome: Outcome, strata: Factor) -> Outcome:
        raise DataError(f"strata() belongs to Cox models, not to {self}. Use the factor as an ordinary term.")

    def weighted(self, y: Any, w: np.ndarray) -> Any:
        """Refuse unsuitable weights, and add to y whatever depends on them. Called once per fit or fold."""
        return y

    def held_out(self, y: Any, w: np.ndarray, v: np.ndarray) -> HeldOutRisk:
        """The risk under the weights v of a model trained with w. Here y has not been through `weighted`."""
        rows = np.flatnonzero(v)
        y, v = take(y, rows), v[rows]
        return lambda f, s: self.risk(y, f[rows], v, s)

    def start(self, y: Any, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        """The constant that minimises the risk on top of the offset."""
        if self.ignores_shifts:
            return 0.0
        guess = self.first_guess(y, w) - weighted_mean(w, offset)
        return falling_root(lambda c: weighted_sum(w, self.ngradient(y, offset + c, w, s)), guess)

    def first_guess(self, y: Any, w: np.ndarray) -> float:
        """Where the search for the start begins, if there were no offset."""
        return 0.0

    def first_nuisance(self, y: Any) -> np.ndarray:
        return NO_NUISANCE

    def next_nuisance(self, y: Any, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        """The parameters that minimise the risk at f, searched for from the last ones."""
        return s

    def review(self, s: np.ndarray) -> None:
        """Warn about the final nuisance parameters of the main fit, for instance if they sit on a bound."""
        return

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """The prediction on the scale of the response; a column per level if there are more than two."""
        return f

    def classify(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """The position of the predicted level. Asked only if the response has levels."""
        p = self.mean(f, s)
        return p.argmax(axis=1) if p.ndim == 2 else (p > 0.5).astype(int)

    def working_weights(self, y: Any, f: np.ndarray) -> np.ndarray | None:
        """The diagonal D in the recursion for the hat matrix, or None if that has no justification."""
        return None

    def for_scoring(self, outcome: Outcome) -> Outcome:
        """The response as likelihood boosting reads it."""
        return outcome

    def scoring(self, y: Any, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For likelihood boosting: each row's score and expected information, at a dispersion of 1."""
        raise NotImplementedError

    def deviance(self, y: Any, f: np.ndarray) -> np.ndarray:
        """Per row. Only the families with `scoring` have one."""
        raise NotImplementedError

    def working_residuals(self, y: Any, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        """Residuals on the scale of f, for plots."""
        return self.ngradient(y, f, w, s)

    def __repr__(self) -> str:
        changed = (
            f"{f.name}={getattr(self, f.name)!r}" for f in fields(self) if _differs(getattr(self, f.name), f.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"


def take(y: Any, rows: Any) -> Any:
    """Some rows of an encoded response."""
    return tuple(part[rows] for part in y) if isinstance(y, tuple) else y[rows]


def weighted_sum(w: np.ndarray, values: np.ndarray) -> float:
    """Rows of weight 0 do not count, even where their value is infinite."""
    total = w.dot(values)
    return float(total if math.isfinite(total) else w[w > 0] @ values[w > 0])


def weighted_mean(w: np.ndarray, values: np.ndarray) -> float:
    return weighted_sum(w, values) / float(w.sum())


def _differs(value: Any, default: Any) -> bool:
    return isinstance(value, np.ndarray) or value != default
