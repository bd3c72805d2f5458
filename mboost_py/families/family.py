"""What the engines ask of a loss.

A family is immutable and keeps nothing from a fit. In all methods y is the response as `read` encoded it,
f the predictor on the scale that is reported (one column per class if there are several), w the weights,
and s the nuisance parameters: an array, empty if there are none. The engines silence NumPy's warnings and
check the results instead. What only some families can do is in `abilities`.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Generic, Literal, Self, TypeVar

import numpy as np

from ..data.values import Factor, Level, label
from ..errors import DataError
from ..formula.functions import Surv
from .response_scale import ResponseScale
from .roots import falling_root

_RANGES = frozenset({"nuirange", "offrange"})
NO_NUISANCE = np.empty(0)
HeldOutRisk = Callable[[np.ndarray, np.ndarray], float]  # of f and s
Response = np.ndarray | Factor | Surv  # as the formula gives it
Parts = tuple[np.ndarray, ...]  # an encoded response of several arrays
Y = TypeVar("Y")  # a family's response, once it has been through `weighted`


@dataclass(frozen=True, eq=False)
class Outcome:
    """A response as a family has encoded it, with its classes and the number of predictors that it needs."""

    y: Any  # an array, or a tuple of arrays, with an entry per row; anything if `held_out` is overridden
    levels: tuple[Level, ...] | None = None  # of a categorical response
    codes: np.ndarray | None = None  # a class for each row, for splitters that stratify
    predictors: int = 1


@dataclass(frozen=True, repr=False)
class BaseFamily(ResponseScale, Generic[Y]):
    """The base of all families: a loss with its gradient, its starting constant and its valid responses."""

    def __new__(cls, *positional: Any, **named: Any) -> Self:
        """Refuse the arguments that only R's families have, and say what to do with them."""
        if "stabilization" in named:
            raise ValueError(
                f"stabilization is not an argument of {cls.__name__}. Give it to gamboostLSS or glmboostLSS instead."
            )
        if ranges := sorted(_RANGES.intersection(named).difference(field.name for field in fields(cls))):
            raise ValueError(
                f"{cls.__name__} takes no {' or '.join(ranges)}, since its search needs no range. "
                f"Leave {'it' if len(ranges) == 1 else 'them'} out."
            )
        return super().__new__(cls)

    @property
    def smooth(self) -> bool:
        """Whether u is the gradient of the risk, so that a step that raises the risk is too long."""
        return True

    @property
    def has_best_step(self) -> bool:
        """Whether the risk has a minimum along a fit, for nu="auto" to find."""
        return True

    @property
    def usual_move(self) -> float:
        """If it has no best step: a change in f that reorders many rows. nu="auto" takes a tenth of it."""
        return 1.0

    @property
    def may_overshoot(self) -> bool:
        """Whether a step of fixed length can be far too long, with no halving to stop it."""
        return not self.smooth and self.has_best_step

    @property
    def resampling(self) -> Literal["bootstrap", "subsampling"]:
        """The default kind of folds. The bootstrap needs a family that takes counts as weights."""
        return "bootstrap"

    @property
    def stride(self) -> float:
        """How far the reported f moves for a unit fitted to u."""
        return 1.0

    @abstractmethod
    def read(self, response: Response, name: str) -> Outcome:
        """Check and encode an array, a Factor or a Surv."""

    @abstractmethod
    def ngradient(self, y: Y, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        """The negative gradient u, not multiplied by w."""

    @abstractmethod
    def risk(self, y: Y, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> float:
        """What boosting minimises. If it ties rows together, `held_out` may need to be overridden too."""

    def evaluate(self, y: Y, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        """The risk and u together, for families in which they share work."""
        return self.risk(y, f, w, s), self.ngradient(y, f, w, s)

    def balanced(self, y: Y, u: np.ndarray) -> np.ndarray:
        """What the learners are fitted to, given u with a row for each predictor."""
        return u

    def for_response(self, response: Response) -> "BaseFamily":
        """The variant of this family that suits the response."""
        return self

    def stratified(self, outcome: Outcome, strata: Factor) -> Outcome:
        raise DataError(f"strata() applies only to Cox models, not to {self}. Use the factor as an ordinary term.")

    def weighted(self, y: Any, w: np.ndarray) -> Y:
        """Refuse unsuitable weights, and add to y whatever depends on them. Called once per fit or fold."""
        return y

    def held_out(self, y: Any, w: np.ndarray, v: np.ndarray) -> HeldOutRisk:
        """The risk under the weights v of a model trained with w. Here y has not been through `weighted`."""
        rows = np.flatnonzero(v)
        y = take(y, rows)
        v = v[rows]
        return lambda f, s: self.risk(y, f[rows], v, s)

    def start(self, y: Y, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        """The constant that minimises the risk on top of the offset."""
        guess = self.first_guess(y, w) - weighted_mean(w, offset)
        return falling_root(lambda c: weighted_sum(w, self.ngradient(y, offset + c, w, s)), guess)

    def start_as(self, has_offset: bool) -> "BaseFamily | float":
        """The family at whose best constant this one starts, or else the start."""
        return self

    def first_guess(self, y: Y, w: np.ndarray) -> float:
        """Where the search for the start begins, if there were no offset."""
        return 0.0

    def first_nuisance(self, y: Y) -> np.ndarray:
        return NO_NUISANCE

    def next_nuisance(self, y: Y, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        """The parameters that minimise the risk at f, searched for from the last ones."""
        return s

    def warn_of_nuisance(self, s: np.ndarray) -> None:
        """Warn about the final nuisance parameters of the main fit, for instance if they sit on a bound."""
        return

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """The prediction on the scale of the response; a column per level if there are more than two."""
        return f

    def classify(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """The position of the predicted level. Asked only if the response has levels."""
        p = self.mean(f, s)
        return p.argmax(axis=1) if p.ndim == 2 else (p > 0.5).astype(int)

    def for_scoring(self, outcome: Outcome) -> Outcome:
        """The response as likelihood boosting reads it."""
        return outcome

    def working_residuals(self, y: Y, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        """Residuals on the scale of f, for plots."""
        return self.ngradient(y, f, w, s)

    def facts(self, response: str, levels: tuple[Level, ...] | None) -> dict[str, str]:
        """Lines for the summary that say which level the predictor speaks of."""
        if levels is None or len(levels) != 2:
            return {}
        return {"Event": f"{response} = {label(levels[1])}"}

    def without_rows(self) -> "tuple[BaseFamily, dict[str, str]]":
        """This family without any values per row, and lines for the summary on what was left out."""
        return self, {}

    def __repr__(self) -> str:
        changed = []
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.ndarray) or value != field.default:
                changed.append(f"{field.name}={value!r}")
        return f"{type(self).__name__}({', '.join(changed)})"


def take(y: np.ndarray | Parts, rows: np.ndarray | slice) -> np.ndarray | Parts:
    """Some rows of an encoded response."""
    return tuple(part[rows] for part in y) if isinstance(y, tuple) else y[rows]


def as_columns(f: np.ndarray) -> np.ndarray:
    """The predictor as families and users see it, from the engines' row per column."""
    return f[0] if len(f) == 1 else f.T


def weighted_sum(w: np.ndarray, values: np.ndarray) -> float:
    """The sum of w * values. Rows of weight 0 do not count, even where their value is infinite."""
    total = w.dot(values)
    return float(total if math.isfinite(total) else w[w > 0] @ values[w > 0])


def weighted_mean(w: np.ndarray, values: np.ndarray) -> float:
    """The mean of the values under the weights w."""
    return weighted_sum(w, values) / float(w.sum())


def weighted_median(w: np.ndarray, values: np.ndarray) -> float:
    """The weighted median: the minimiser of the weighted absolute error, or the midpoint if there are many."""
    x, mass = _sorted_with_cumulative_weights(w, values)
    low, high = x[np.searchsorted(mass, mass[-1] / 2 * np.array([1 - 1e-12, 1 + 1e-12]))]
    return float(low + (high - low) / 2)


def weighted_quantile(w: np.ndarray, values: np.ndarray, q: float) -> float:
    """The weighted q-quantile of Hyndman and Fan's type 7. A whole weight counts as that many copies of the value.

    It is the mean of one unit of weight, which slides over the sorted values with q.
    """
    x, mass = _sorted_with_cumulative_weights(w, values)
    width = min(1.0, mass[-1])
    shares = np.diff(np.clip(mass - q * (mass[-1] - width), 0, width), prepend=0) / width
    first = x[np.argmax(shares > 0)]
    return float(first + shares @ (x - first))  # exact among ties, where the gradient jumps


def _sorted_with_cumulative_weights(w: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = np.flatnonzero(w)
    rows = rows[np.argsort(values[rows])]
    return values[rows], np.cumsum(w[rows])
