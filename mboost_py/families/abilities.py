"""What some families can do and others cannot. A family derives from each ability that it has."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..data.values import Level
from .family import BaseFamily, Y, weighted_sum

HeldOutSlope = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[float, np.ndarray, np.ndarray]]
_NUDGE = 1e-4


class RowSum(BaseFamily[Y]):
    """A family whose risk is a sum of `loss` over the rows, so that `evaluate` may be given any block of them.

    So `weighted` must add nothing to y that `take` cannot cut into rows.
    """

    @abstractmethod
    def loss(self, y: Y, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """Per row."""

    def risk(self, y: Y, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> float:
        return weighted_sum(w, self.loss(y, f, s))


class Kinked(RowSum[np.ndarray]):
    """A family whose loss is one straight line in y - f below 0 and another above. Its best step ends at a kink."""

    smooth = False

    @property
    @abstractmethod
    def slopes(self) -> tuple[Any, Any]:
        """u below and above: numbers, or columns with a row for each of several predictors."""

    @property
    def first_quantile(self) -> float:
        """The one that is the start."""
        return 0.5


class SummedNuisance(BaseFamily[Y]):
    """A family whose risk is a sum over the rows, as is all that the search for its nuisance parameters needs."""

    @abstractmethod
    def nuisance_sums(self, y: Y, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def best_nuisance(self, sums: Callable[[np.ndarray], np.ndarray], s: np.ndarray) -> np.ndarray: ...

    def next_nuisance(self, y: Y, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.best_nuisance(partial(self.nuisance_sums, y, f, w), s)


class ShiftInvariant(BaseFamily[Y]):
    """A family whose risk ignores a constant added to f, so that there is no intercept to fit."""

    def start(self, y: Y, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        return 0.0

    def strata_of(self, y: Any) -> np.ndarray | None:
        """Each row's stratum, if the risk ignores another constant in each. Here y has not been through `weighted`."""
        return None


class LogLikelihood(BaseFamily[Y]):
    """A family whose risk is minus a log-likelihood, or the squared error. It justifies information criteria."""

    @property
    def dispersed(self) -> bool:
        """Whether the likelihood has a dispersion that the risk leaves out."""
        return False

    @property
    def concave(self) -> bool:
        """Whether the log-likelihood is known to be concave in f."""
        return False

    @property
    def gradient_scale(self) -> float:
        """The factor that turns w * u into minus the gradient of the risk."""
        return 1.0

    def has_curvature(self, y: Any) -> bool:
        """Whether `curvature` gives a good quadratic model of the risk of this response."""
        return isinstance(self, RowSum)

    def curvature(self, y: Y, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        """How fast each row's u falls as its f rises, and never negative. By default f must be free of units."""
        below, above = (self.ngradient(y, f + nudge, w, s) for nudge in (-_NUDGE, _NUDGE))
        return np.abs(below - above) / (2 * _NUDGE)

    def held_out_slope(self, y: Any, w: np.ndarray, v: np.ndarray) -> HeldOutSlope:
        """As `held_out`, but a function of f, s and u that also gives that risk's weights and negative gradient."""
        risk = self.held_out(y, w, v)
        return lambda f, s, u: (risk(f, s), v, u)


class Scorable(RowSum[Y], LogLikelihood[Y]):
    """A family with an expected information for each row, so that likelihood boosting can take Newton's steps."""

    @abstractmethod
    def scoring(self, y: Y, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's score and expected information, at a dispersion of 1."""

    @abstractmethod
    def deviance(self, y: Y, f: np.ndarray) -> np.ndarray:
        """Per row."""


class Traceable(BaseFamily[Y]):
    """A family for which gradient boosting has an approximate hat matrix, whose trace is the degrees of freedom."""

    @property
    def has_hat_matrix(self) -> bool:
        """Whether that holds with this instance's settings."""
        return True

    @abstractmethod
    def working_weights(self, y: Y, f: np.ndarray) -> np.ndarray:
        """The diagonal D in the recursion for the hat matrix."""


class SquaredError(Scorable[np.ndarray], Traceable[np.ndarray]):
    """A family with the loss (y - f)^2 and u = y - f. The engines can follow its risk without looking at the rows."""

    smooth = False  # least squares steps cannot overshoot, so there is nothing to check
    may_overshoot = False
    dispersed = True
    concave = True
    gradient_scale = 2.0

    def loss(self, y: np.ndarray, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return (y - f) ** 2

    def ngradient(self, y: np.ndarray, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return y - f

    def working_weights(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return np.ones(len(f))

    def scoring(self, y: np.ndarray, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return y - f, np.ones(len(f))

    def deviance(self, y: np.ndarray, f: np.ndarray) -> np.ndarray:
        return (y - f) ** 2


@dataclass(frozen=True, eq=False)
class Baseline:
    """The baseline hazard of a survival model, which is all that its curves need from the training rows."""

    reference: float  # the mean predictor
    times: np.ndarray  # of the hazard's jumps, by stratum and then in order; or a grid, for a parametric model
    strata: np.ndarray  # of each jump
    log_jumps: np.ndarray  # at a predictor of 0
    levels: tuple[Level, ...] | None = None  # of the strata
    ends: np.ndarray | None = None  # of the follow-up in each stratum, if the curves know nothing beyond it

    def cumulative_hazard(self, times: np.ndarray, f: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """A row per time, and a column per subject."""
        hazard = np.full((len(times), len(f)), np.nan)
        order = np.argsort(strata, kind="stable")
        present, firsts = np.unique(strata[order], return_index=True)
        ends = np.searchsorted(self.strata, [present, present + 1]).T
        for stratum, subjects, (low, high) in zip(present, np.split(order, firsts[1:]), ends, strict=False):
            if stratum >= 0:
                log_hazards = np.r_[-np.inf, np.logaddexp.accumulate(self.log_jumps[low:high])]
                passed = np.searchsorted(self.times[low:high], times, "right")
                hazard[:, subjects] = np.exp(log_hazards[passed, None] + f[subjects])
        return hazard

    def is_past_follow_up(self, times: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """A row per time, and a column per subject."""
        return times[:, None] > (np.full(len(strata), np.inf) if self.ends is None else self.ends[strata])


class SurvivalCurves(BaseFamily[Y]):
    """A family that gives each subject a probability of lasting beyond any time."""

    @property
    def stepwise(self) -> bool:
        """Whether the curves jump at the times of the events, and are flat between them."""
        return False

    @abstractmethod
    def baseline(self, y: Any, times: np.ndarray, f: np.ndarray, w: np.ndarray) -> Baseline:
        """From the training rows: y as `read` encoded it, and the times as the response gave them."""

    @abstractmethod
    def survival(
        self, baseline: Baseline, times: np.ndarray, f: np.ndarray, strata: np.ndarray, s: np.ndarray
    ) -> np.ndarray:
        """A row per time and a column per subject. `strata` are positions in the baseline's levels, -1 if missing."""
