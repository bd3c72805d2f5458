"""Partial likelihoods: Cox's, and Fine and Gray's for competing risks."""

from dataclasses import dataclass, replace

import numpy as np

from .. import checks
from ..data.values import Factor, Level, label, plain
from ..errors import DataError, nearest
from . import events
from .abilities import Baseline, HeldOutSlope, LogLikelihood, ShiftInvariant, SurvivalCurves
from .family import HeldOutRisk, Outcome, Response, weighted_mean
from .risk_sets import RiskSets, Times

_FEW_ROWS = 10  # a fold that holds out fewer says too little by its own risk sets
_FEW_STRATA, _LARGE_STRATUM = 30, 500  # many small ones take too long to centre one by one


@dataclass(frozen=True, repr=False)
class PartialLikelihood(ShiftInvariant[RiskSets], LogLikelihood[RiskSets], SurvivalCurves[RiskSets]):
    """The base of the families whose risk is minus the log of Cox's partial likelihood."""

    concave = True
    stepwise = True
    ranks_times = 1
    ratio = "hazard ratio"

    def stratified(self, outcome: Outcome, strata: Factor) -> Outcome:
        return replace(outcome, y=replace(outcome.y, strata=strata))

    def for_scoring(self, outcome: Outcome) -> Outcome:
        return replace(outcome, y=replace(outcome.y, efron=True))

    def weighted(self, y: Times, w: np.ndarray) -> RiskSets:
        if not w @ y.event > 0:
            raise DataError(f"{self} has nothing to fit: no row of positive weight has an event.")
        return RiskSets(y, w)

    def risk(self, y: RiskSets, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> float:
        return y.at(f).risk

    def ngradient(self, y: RiskSets, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.evaluate(y, f, w, s)[1]

    def evaluate(self, y: RiskSets, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        sums = y.at(f)
        return sums.risk, y.times.event - sums.expected

    def held_out(self, y: Times, w: np.ndarray, v: np.ndarray) -> HeldOutRisk:
        if own := _own_risk_sets(y, v):
            return lambda f, s: own.at(f).risk
        return self.added_risk(y, w, v)

    def held_out_slope(self, y: Times, w: np.ndarray, v: np.ndarray) -> HeldOutSlope:
        own = _own_risk_sets(y, v)
        sets, training = own or RiskSets(y, w + v), None if own else RiskSets(y, w)

        def slope(f: np.ndarray, s: np.ndarray, u: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            risk, gradient = self.evaluate(sets, f, sets.w, s)
            if training is None:
                return risk, v, gradient
            return risk - training.at(f).risk, sets.w, gradient - u * w / np.where(w > 0, sets.w, 1)

        return slope

    def has_curvature(self, y: Times) -> bool:
        """Centring in each stratum stands in for the means of the risk sets, which late entry would set far apart."""
        return y.entry is None and y.stratum.max() < max(_FEW_STRATA, len(y.exit) / _LARGE_STRATUM)

    def strata_of(self, y: Times) -> np.ndarray | None:
        return None if y.strata is None else y.stratum

    def curvature(self, y: RiskSets, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return y.at(f).expected

    def added_risk(self, y: Times, w: np.ndarray, v: np.ndarray) -> HeldOutRisk:
        """What the held-out rows add to the risk of the training rows (Verweij & van Houwelingen 1993)."""
        both = RiskSets(y, w + v)
        training = RiskSets(y, w)
        return lambda f, s: both.at(f).risk - training.at(f).risk

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.exp(f)

    def baseline(self, y: Times, times: np.ndarray, f: np.ndarray, w: np.ndarray) -> Baseline:
        sets = self.weighted(y, w)
        log_jumps = np.log(sets.term_weights) - sets.at(f).log_totals
        levels = None if y.strata is None else y.strata.levels
        ends = np.full(len(levels or [0]), -np.inf)
        np.maximum.at(ends, y.stratum[w > 0], y.exit[w > 0])
        return Baseline(weighted_mean(w, f), sets.term_times, sets.term_strata, log_jumps, levels, ends)

    def survival(
        self, baseline: Baseline, times: np.ndarray, f: np.ndarray, strata: np.ndarray, s: np.ndarray
    ) -> np.ndarray:
        return np.exp(-baseline.cumulative_hazard(times, f, strata))


def _own_risk_sets(y: Times, v: np.ndarray) -> RiskSets | None:
    """Those of the held-out rows alone, if they are enough for a score."""
    if np.count_nonzero(v) < _FEW_ROWS or not v @ y.event > 0:
        return None
    alone = RiskSets(y, present := (v > 0).astype(float))
    if not alone.at(np.zeros(len(v))).log_totals.any():  # no event has another row at risk
        return None
    return alone if np.array_equal(v, present) else RiskSets(y, v)


@dataclass(frozen=True, repr=False)
class CoxPH(PartialLikelihood):
    """Cox's proportional hazards. The link is the log hazard ratio, and the response the hazard ratio.

    The response is ``Surv(time, event)``, or ``Surv(start, stop, event)`` for late entry and covariates that
    change with time. ``strata(g)`` in the formula gives each group its own baseline hazard.

    Parameters
    ----------
    ties : {"efron", "breslow"}
        The rule for tied times. Efron's is that of R's coxph. Breslow's is that of R's mboost, and pulls the effects
        towards 0 if ties are many. `likboost` always follows Efron, as CoxBoost does.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gbsg2")
    >>> model = mb.glmboost("Surv(time, cens) ~ horTh", rows, family=mb.CoxPH())
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    -0.3
    """

    ties: str = "efron"

    def __post_init__(self) -> None:
        checks.choice("ties", self.ties, ("efron", "breslow"))

    def read(self, response: Response, name: str) -> Outcome:
        response = events.as_surv(self, response, name)
        entry, time = events.interval(self, response, name)
        event = events.events(self, response, name)
        return Outcome(Times(entry, time, event, efron=self.ties == "efron"), codes=event.astype(int))


@dataclass(frozen=True, repr=False)
class FineGray(PartialLikelihood):
    """Proportional subdistribution hazards of one among competing causes (Fine & Gray 1999).

    The response is that of `CompetingRisks`. With late entry, the weights are those of Geskus (2011).

    Parameters
    ----------
    cause : int or str
        The status of the event of interest.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gbsg2")
    >>> model = mb.glmboost("Surv(time, cens) ~ horTh", rows, family=mb.FineGray())
    >>> print(f"{model.coef().iloc[1]:.1f}")  # the slope
    -0.3
    """

    cause: Level = 1

    competing = True
    ratio = "subdistribution hazard ratio"

    def __post_init__(self) -> None:
        object.__setattr__(self, "cause", plain(self.cause))

    def read(self, response: Response, name: str) -> Outcome:
        response = events.as_surv(self, response, name)
        entry, time = events.interval(self, response, name)
        causes, codes = events.causes(self, response, name)
        labels, cause = list(map(label, causes)), label(self.cause)
        if cause not in labels:
            raise DataError(f"For {self}, {cause!r} is not a cause of failure in {name}. {nearest(cause, labels)}")
        is_event = codes == labels.index(cause) + 1
        return Outcome(Times(entry, time, 1.0 * is_event, (codes > 0) & ~is_event), codes=codes)
