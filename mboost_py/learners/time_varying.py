"""The varying part of tv(x): a slope that is a penalised spline in the follow-up time, and averages 0."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from ..data.values import Factor, Level, Values, label
from ..errors import DataError
from ..formula.contrasts import Coding
from ..linalg import pieces
from ..linalg.design import Design
from ..linalg.smoothing import Penalty
from . import settings
from .cells import ScoredBins
from .learner import Basis, Linear, Variable
from .linear import LinearBasis, ScaledColumns
from .lists import LearnerList, Learners

INTERVAL = "<interval>"  # the key of each row's interval of the follow-up
_MOST_INTERVALS, _FEWEST_EVENTS, _MOST_SPLINES = 10, 5, 6


@dataclass(frozen=True, eq=False)
class TimeVarying(Basis):
    """Centred columns times splines in the follow-up time, which are constant within each of its intervals.

    Rows without an `INTERVAL` get 0. That is the average over the events, unless a constant is among the splines, as
    it is in autoboost.
    """

    columns: LinearBasis | ScoredBins
    cuts: np.ndarray  # the last time of each interval but the last
    times: np.ndarray  # the median time of the events in each interval
    splines: np.ndarray  # a row for each interval

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.columns.inputs

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{name}:time[{i}]" for name in self.columns.names for i in range(self.splines.shape[1]))

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return self.columns.levels

    @property
    def takes_gaps(self) -> bool:
        return self.columns.takes_gaps

    @property
    def stands_alone(self) -> bool:
        return self.columns.stands_alone

    def design(self, values: Values) -> Design:
        columns = self.columns.design(values)
        intervals = np.asarray(values.get(INTERVAL, np.full(len(columns), -1)))
        return columns.times(Design((pieces.factor_piece(intervals, self.splines),)))


def time_varying_bases(learners: Learners) -> dict[int, TimeVarying]:
    """The varying parts of the tv() terms among these learners, by position."""
    bases = (learner.basis_or_none for learner in learners.learners) if isinstance(learners, LearnerList) else ()
    return {j: basis for j, basis in enumerate(bases) if isinstance(basis, TimeVarying)}


class TimeSplines(NamedTuple):
    """Intervals of the follow-up, and splines on them that average 0 over the events. See `TimeVarying`."""

    cuts: np.ndarray
    times: np.ndarray
    splines: np.ndarray
    roughness: np.ndarray  # the penalty on their coefficients

    @classmethod
    def of(cls, event_times: np.ndarray, event_weights: np.ndarray) -> "TimeSplines":
        cuts = _cuts(event_times, event_weights)
        intervals = np.searchsorted(cuts, event_times)
        shares = np.bincount(intervals, event_weights) / event_weights.sum()
        times = [_quantiles(event_times[own], event_weights[own], 0.5) for own in intervals == np.c_[: len(shares)]]

        from scipy.interpolate import BSpline  # slow to import

        # The splines are even in the share of events that have passed, so a long tail of follow-up takes few of them.
        count = min(len(shares), _MOST_SPLINES)
        degree = min(count - 1, 3)
        knots = np.arange(-degree, count + 1) / (count - degree)
        splines = BSpline.design_matrix(shares.cumsum() - shares / 2, knots, degree).toarray()
        centring = null_space((shares @ splines)[None])
        differences = np.diff(centring, axis=0)
        return cls(cuts, np.array(times), splines @ centring, differences.T @ differences)


def varying_slope(x: Variable, event_times: np.ndarray, event_weights: np.ndarray) -> Linear:
    """The learner of how the effect of x departs from its average. It has the df of the constant effect."""
    cuts, times, splines, roughness = TimeSplines.of(event_times, event_weights)
    columns, df = _centred(x)
    settings.check_width(columns.width * (len(roughness) + 1))
    penalty = Penalty(np.kron(np.eye(columns.width), roughness), 0, df, is_default=True)
    return Linear(TimeVarying(columns, cuts, times, splines), penalty)


def _cuts(times: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Times that part the events into intervals of about equal weight."""
    count = int(np.clip(len(times) // _FEWEST_EVENTS, 2, _MOST_INTERVALS))
    if len(distinct := np.unique(times)) < 2:
        raise DataError("tv() needs events at two or more different times. Write the variable without it.")
    return np.unique(np.minimum(_quantiles(times, w, np.arange(1, count) / count), distinct[-2]))


def _quantiles(times: np.ndarray, w: np.ndarray, shares: np.ndarray | float) -> np.ndarray:
    order = np.argsort(times)
    passed = w[order].cumsum() / w.sum()
    return times[order][np.searchsorted(passed, shares - 1e-9)]  # so that rounding decides no exact hit


def _centred(x: Variable) -> tuple[LinearBasis, int]:
    """The centred columns of a variable, which treat all levels of a factor alike, and their rank."""
    if isinstance(x.value, Factor):
        levels = x.value.levels
        shares = np.bincount(x.value.codes, x.weights, len(levels))
        coding = Coding(levels, np.eye(len(levels)) - shares / shares.sum(), tuple(f"[{label(v)}]" for v in levels))
        return LinearBasis(False, {x.key: coding}, None), len(levels) - 1
    mean = np.average(x.value, weights=x.weights)
    scaled = ScaledColumns(np.array([mean]), np.array([np.abs(x.value - mean).mean()]))
    return LinearBasis(False, {x.key: scaled}, None), 1
