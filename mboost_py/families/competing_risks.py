"""A Cox model for the hazard of each of several causes, and the cumulative incidences that follow from them all."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..data.values import Factor
from ..errors import DataError
from . import events
from .abilities import Baseline, LogLikelihood, ShiftInvariant, SurvivalCurves
from .cox import CoxPH
from .family import HeldOutRisk, Outcome, Response
from .risk_sets import RiskSets, Times

ByCause = tuple[RiskSets | None, ...]  # None for a cause that no row of positive weight has
_MOST_STEPS, _CELLS = 1000, 1_000_000


@dataclass(frozen=True, eq=False)
class CauseTimes(Times):
    """A response whose `event` is that of any cause."""

    causes: np.ndarray | None = None  # a row for each, with 1.0 at its events

    def by_cause(self) -> list[Times]:
        """The response of each cause's hazard, for which the other causes are censoring."""
        assert self.causes is not None
        return [
            Times(self.entry, self.exit, own, None, self.strata, self.efron, self.counts_cases) for own in self.causes
        ]


@dataclass(frozen=True, eq=False)
class CauseBaselines(Baseline):
    """The baselines of all causes. `reference` has an entry for each, and `log_jumps` a row."""

    reference: np.ndarray  # type: ignore[assignment]

    @classmethod
    def of(cls, parts: list[Baseline]) -> "CauseBaselines":
        """Put the jumps of several baselines on their joint times."""
        keys = np.vstack([np.column_stack([part.strata, part.times]) for part in parts])
        distinct, places = np.unique(keys, axis=0, return_inverse=True)
        log_jumps = np.full((len(parts), len(distinct)), -np.inf)
        owners = np.repeat(np.arange(len(parts)), [len(part.times) for part in parts])
        np.logaddexp.at(log_jumps, (owners, places.ravel()), np.concatenate([part.log_jumps for part in parts]))
        references = np.array([part.reference for part in parts])
        times, strata = distinct[:, 1].copy(), distinct[:, 0].astype(np.int64)
        return cls(references, times, strata, log_jumps, parts[0].levels, parts[0].ends)

    def by_cause(self) -> list[Baseline]:
        """The baseline of each cause by itself."""
        pairs = zip(self.reference, self.log_jumps, strict=True)
        return [Baseline(reference, self.times, self.strata, own, self.levels, self.ends) for reference, own in pairs]

    def cumulative_hazard(self, times: np.ndarray, f: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """That of all causes together. f has a column for each."""
        pairs = zip(self.by_cause(), f.T, strict=True)
        return np.sum([part.cumulative_hazard(times, own, strata) for part, own in pairs], axis=0)

    def incidences(self, times: np.ndarray, f: np.ndarray, strata: np.ndarray, steps: int = _MOST_STEPS) -> np.ndarray:
        """The cumulative incidences, in the shape (causes, times, subjects).

        What the survival curve loses in a step is shared among the causes in proportion to their hazards. A step is one
        time with events, or a few neighbouring ones if there are more than `steps`.
        """
        values = np.full((f.shape[1], len(times), len(f)), np.nan)
        ratios = np.exp((f - self.reference).clip(-300, 300)).T
        for stratum in np.unique(strata[strata >= 0]):
            jumps = self.times[self.strata == stratum]
            grid = np.union1d(times, jumps[:: 1 + len(jumps) // steps])
            grid, own = grid[grid <= times.max(initial=-np.inf)], np.array([stratum])
            totals = [part.cumulative_hazard(grid, np.array([part.reference]), own) for part in self.by_cause()]
            rises, subjects = np.diff(totals, axis=1, prepend=0), np.flatnonzero(strata == stratum)
            for block in np.array_split(subjects, 1 + len(subjects) * len(grid) // _CELLS):
                hazard = rises[:, :, 0].T @ ratios[:, block]
                falls = np.exp(hazard - hazard.cumsum(axis=0)) * -np.expm1(-hazard) / np.where(hazard > 0, hazard, 1)
                for out, rise, ratio in zip(values, rises, ratios[:, block], strict=True):
                    out[:, block] = (rise * falls).cumsum(axis=0)[np.searchsorted(grid, times)] * ratio
        return values


@dataclass(frozen=True, repr=False)
class CompetingRisks(ShiftInvariant[ByCause], LogLikelihood[ByCause], SurvivalCurves[ByCause]):
    """Proportional hazards for each of several causes of failure, whose incidences add up with the survival to 1.

    The response is ``Surv(time, status)``, or ``Surv(start, stop, status)`` for late entry. A status of 0 is censoring.
    So is the first level of a categorical one, whose name must say so, as "censored" or "alive" do. Each cause has a
    predictor, the log of its hazard ratio. A step moves them all, along the learner that fits best in total. In that
    total, each cause is measured against its own noise, so a rare one counts too.

    Parameters
    ----------
    ties : {"efron", "breslow"}
        As in `CoxPH`.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("mgus2")
    >>> model = mb.glmboost("Surv(months, status) ~ age + sex", rows, family=mb.CompetingRisks())
    >>> list(model.coef())
    ['progression', 'death']
    """

    ties: str = "efron"

    concave = True
    stepwise = True
    competing = True
    ranks_times = 1
    ratio = "cause-specific hazard ratio"

    def __post_init__(self) -> None:
        CoxPH(self.ties)  # which checks it

    @property
    def of_one_cause(self) -> CoxPH:
        """The family of each cause's hazard."""
        return CoxPH(self.ties)

    def read(self, response: Response, name: str) -> Outcome:
        response = events.as_surv(self, response, name)
        entry, time = events.interval(self, response, name)
        causes, codes = events.causes(self, response, name)
        if len(causes) < 2:
            raise DataError(f"{self} needs at least two causes of failure, but {name} has fewer. Use CoxPH().")
        by_cause = 1.0 * (codes == np.arange(1, len(causes) + 1)[:, None])
        y = CauseTimes(entry, time, 1.0 * (codes > 0), efron=self.ties == "efron", causes=by_cause)
        return Outcome(y, codes=codes, predictors=len(causes))

    def stratified(self, outcome: Outcome, strata: Factor) -> Outcome:
        return replace(outcome, y=replace(outcome.y, strata=strata))

    def weighted(self, y: CauseTimes, w: np.ndarray) -> ByCause:
        if not w @ y.event > 0:
            raise DataError(f"{self} has nothing to fit: no row of positive weight has an event.")
        return tuple(RiskSets(own, w) if w @ own.event > 0 else None for own in y.by_cause())

    def risk(self, y: ByCause, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> float:
        return self.evaluate(y, f, w, s)[0]

    def ngradient(self, y: ByCause, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.evaluate(y, f, w, s)[1]

    def evaluate(self, y: ByCause, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        risk, u = 0.0, np.zeros(f.T.shape)
        for sets, own, out in zip(y, np.ascontiguousarray(f.T), u, strict=True):
            if sets is not None:
                sums = sets.at(own)
                risk, out[:] = risk + sums.risk, sets.times.event - sums.expected
        return risk, u.T

    def balanced(self, y: ByCause, u: np.ndarray) -> np.ndarray:
        """Give each cause's gradient the same noise, or a rare cause would seldom decide which learner is chosen."""
        counts = np.array([np.inf if sets is None else sets.term_weights.sum() for sets in y])
        return u * np.sqrt(counts[np.isfinite(counts)].max() / counts)[:, None]

    def held_out(self, y: CauseTimes, w: np.ndarray, v: np.ndarray) -> HeldOutRisk:
        risks: dict[int, Callable[..., float]] = {
            k: self.of_one_cause.held_out(own, w, v) for k, own in enumerate(y.by_cause()) if w @ own.event > 0
        }
        return lambda f, s: sum(risk(np.ascontiguousarray(f[:, k]), s) for k, risk in risks.items())

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.exp(f)

    def baseline(self, y: CauseTimes, times: np.ndarray, f: np.ndarray, w: np.ndarray) -> CauseBaselines:
        family, pairs = self.of_one_cause, zip(y.by_cause(), np.ascontiguousarray(f.T), strict=True)
        parts = [family.baseline(own, times, link, w) if w @ own.event > 0 else None for own, link in pairs]
        no_jumps = replace(next(filter(None, parts)), times=np.empty(0), strata=np.empty(0), log_jumps=np.empty(0))
        return CauseBaselines.of([part or no_jumps for part in parts])

    def survival(
        self, baseline: Baseline, times: np.ndarray, f: np.ndarray, strata: np.ndarray, s: np.ndarray
    ) -> np.ndarray:
        return np.exp(-baseline.cumulative_hazard(times, f, strata))
