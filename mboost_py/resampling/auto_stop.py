"""The recipe of mstop="auto": how many steps to take, and which terms to drop, by the risk of held-out rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..engines.problem import Problem, ProgressCallback, ignore_progress
from ..engines.quadratic.sums import QuadraticSums
from ..engines.stopping import Stop, turns
from ..errors import DataError
from ..learners.lists import Learners, ParameterLearners
from ..learners.time_varying import time_varying_bases
from ..model.auto_tuning import AutoTuning, Screening
from ..model.description import Description
from ..model.training import Training
from .balanced import BalancedSampler
from .candidates import Candidates
from .folds import Folds
from .forward import forward_folds
from .tuning import FIRST_LENGTH, Search, Stopped, lengthened_search, search_in_stretches
from .workers import Workers

_SHARES = (0.002, 0.01, 0.03)  # of the fall in risk. Terms that are owed less are dropped, if held-out rows agree
_GROWTH = 1.5
_NEGLIGIBLE, _NEGLIGIBLE_RANKS = 1e-6, 5e-3  # of the fall in risk. A smoothed rank loss falls for ever as the fit grows
_MANY = 200_000  # rows
_LEAST_VARIATION = 4.0  # of the log-likelihood. What a tv() is owed by chance is seldom more
_FAINT = 0.5  # standard errors


def auto_fold_count(units: float) -> int:
    """For so many independent rows. With many, one fold's risk is exact enough, and each fold costs most."""
    return 10 if units < 300 else 5 if units < _MANY else 3


def auto_folds(
    description: Description, training: Training, rng: np.random.Generator, count: int | None = None
) -> Folds | None:
    """Unless their count is given, each holds out at least one event. None if there are not two events, or two rows."""
    if forward := forward_folds(training, count):
        return forward
    balanced = BalancedSampler.of(description, training)
    units, events = balanced.sampler.count, balanced.events
    most = units if events is None else balanced.independent(training.weights, events)
    if most < 2:
        return None
    episodes = units * (1 + len(description.cuts) / 2)  # with tv() terms, about so many rows are fitted
    usual = auto_fold_count(episodes if episodes >= _MANY else units)
    return balanced.folds(count or int(min(usual, most)), 1, rng)


def auto_stop(
    description: Description, problem: Problem, w: np.ndarray, folds: Folds | None, workers: Workers, longest: int
) -> Stopped:
    """For the model with these weights. Without folds nothing can be learned, so it stays at its start."""
    if folds is None:
        return Stopped(Stop.at_counts([0] * len(problem.counted)) if problem.counted else Stop(0), AutoTuning(), None)
    learners = description.learners if description.method.selects_terms else None
    negligible = _NEGLIGIBLE if description.family.has_best_step else _NEGLIGIBLE_RANKS
    sums = None
    with suppress(DataError):  # the folds then run one by one, and the error names its fold
        sums = problem.quadratic_sums(folds, w)
    return _AutoSearch(problem, sums, learners, folds, workers, longest, description.nobs, negligible).best(w)


@dataclass(frozen=True, eq=False)
class _AutoSearch:
    problem: Problem
    sums: QuadraticSums | None  # if the folds can take their steps in stretches
    learners: Learners | None  # None if none can be dropped
    folds: Folds
    workers: Workers
    longest: int
    rows: int
    negligible: float

    def best(self, w: np.ndarray) -> Stopped:
        """Every fold drops terms by its own rows, so that its held-out rows test the dropping too."""
        samples = len(self.folds) if self.sums is None else len(self.sums.samples)  # stretches take all rows along
        lead, whole = self._searched([AutoTuning()] * samples)
        if counted := self.problem.counted:
            owners = np.eye(len(counted), dtype=np.int64)[list(turns([self.longest] * len(counted), lead))]
            counts = np.pad(owners.cumsum(axis=0), ((1, 0), (0, 0)))[: whole.risk.shape[1]]
            candidates = Candidates(counted, counts, whole.risk)
            return Stopped(Stop.at_counts(candidates.best), AutoTuning(lead), candidates, whole.is_capped)
        tried = [(AutoTuning(lead), whole)]
        if self.learners is None or len(self.learners) < 2 or not whole.steps:
            return Stopped(Stop(whole.steps), AutoTuning(lead), whole.risk, whole.is_capped)
        # The held-out rows share any variation in time that chance has put into the table, so they cannot save it.
        must_screen = bool(time_varying_bases(self.learners))
        for tuning, search in self._with_fewer_terms(self.learners, Screening(lead, whole.steps, 0.0), whole):
            least = min((each.least for _, each in tried), key=np.mean)
            if _is_clear(search.least - least, 1) and not (must_screen and len(tried) == 1):
                break
            tried.append((tuning, search))
        tuning, best = tried[-1]
        tuning = rescreened(tuning, self.problem, self.learners, w, path=None if self.sums is None else whole.paths[-1])
        return Stopped(Stop(best.steps), tuning, best.risk, best.is_capped)

    def _with_fewer_terms(
        self, learners: Learners, first: Screening, whole: Search
    ) -> Iterator[tuple[AutoTuning, Search]]:
        """A new search for each share that drops more terms than the one before it."""
        jobs = ((w, first, path) for (w, _), path in zip(self.folds, whole.paths, strict=False))
        if all(whole.paths):
            owed = [_reductions(self.problem, ignore_progress, *job) for job in jobs]
        else:
            owed = self.workers.map(_reductions, self.problem, jobs, len(self.folds))
        before = [AutoTuning()] * len(owed)
        for share in _SHARES:
            if (kept := [AutoTuning(kept=kept_terms(learners, own, share)) for own in owed]) != before:
                (lead, search), before = self._searched(kept), kept
                yield AutoTuning(lead, None, replace(first, share=share)), search

    def _searched(self, tunings: Sequence[AutoTuning]) -> tuple[int, Search]:
        """The lead, and the folds' paths. The location goes first, or the scale would absorb its curves."""
        if not self.problem.has_location:
            return 0, self._lengthened(tunings, 0)
        alone = self._lengthened(tunings, self.longest)
        lead = min(alone.steps, self.longest // 2)
        return lead, self._lengthened(tunings, lead, alone)

    def _lengthened(self, tunings: Sequence[AutoTuning], lead: int, alone: Search | None = None) -> Search:
        """The search with this lead. If the location has been searched `alone`, it goes on from there."""
        origin = lead if alone else 0
        lengths = [origin + FIRST_LENGTH]
        while lengths[-1] < self.longest:
            lengths.append(origin + int(_GROWTH * (lengths[-1] - origin)))
        lengths[-1] = min(lengths[-1], self.longest)

        def is_enough(risk: np.ndarray) -> bool:
            return has_levelled(risk[:, origin:], self.rows, self.negligible)

        if self.sums is not None:
            kept = [tuning.kept for tuning in tunings]
            return search_in_stretches(self.sums, self.folds, kept, lead, lengths, is_enough, self.workers.progress)
        led = [replace(tuning, lead=lead) for tuning in tunings]
        begun = alone and [path and path.head(lead) for path in alone.paths]
        return lengthened_search(self.problem.roughly(), self.folds, self.workers, lengths, is_enough, led, begun)


def has_levelled(risk: np.ndarray, rows: int, negligible: float) -> bool:
    """Whether the last third of the folds' paths gains less than chance would, or too little to matter.

    That is a `negligible` share of the whole fall, or about half of what one coefficient costs. This cost is the spread
    of a row's loss over the number of rows, and the spread shows in how the folds' risks differ.
    """
    mean, least = risk.mean(axis=0), risk[:, risk.mean(axis=0).argmin()]
    gains = risk[:, mean[: int(len(mean) / _GROWTH) + 1].argmin()] - least
    one_coefficient = least.std() / np.sqrt(len(least) * rows)
    little = max(negligible * (mean[0] - mean.min()), one_coefficient / 2)
    return not (_is_clear(gains, _FAINT) and gains.mean() > little)


def _is_clear(differences: np.ndarray, errors: float) -> bool:
    """Whether the mean of the folds' differences exceeds so many standard errors."""
    spread = differences.std(ddof=1) if len(differences) > 1 else 0.0
    return bool(differences.mean() > errors * spread / np.sqrt(len(differences)))


def rescreened(
    tuning: AutoTuning,
    problem: Problem,
    learners: Learners,
    w: np.ndarray,
    on_progress: ProgressCallback = ignore_progress,
    path: Any = None,
) -> AutoTuning:
    """With the terms that its screening keeps under these weights."""
    if tuning.screening is None:
        return tuning
    owed = _reductions(problem, on_progress, w, tuning.screening, path)
    return replace(tuning, kept=kept_terms(learners, owed, tuning.screening.share))


def fold_tunings(description: Description, problem: Problem, folds: Folds, workers: Workers) -> list[AutoTuning]:
    """A model's tuning in each fold. The terms that it kept were chosen by all rows, so no fold may start from them."""
    tuning = description.tuning or AutoTuning()
    if tuning.screening is None:
        return [tuning] * len(folds)
    owed = workers.map(_reductions, problem, ((w, tuning.screening, None) for w, _ in folds), len(folds))
    return [replace(tuning, kept=kept_terms(description.learners, own, tuning.screening.share)) for own in owed]


def kept_terms(learners: Learners, owed: np.ndarray, share: float) -> tuple[int, ...] | None:
    """None for all. The intercepts stay, and so does the best term of each predictor, which carries its level."""
    owed = np.pad(owed, (0, len(learners) - len(owed)))
    is_kept = (owed > 0) & (owed >= share * owed.sum())
    for j in time_varying_bases(learners):
        is_kept[j] &= owed[j] >= _LEAST_VARIATION
    is_kept[learners.intercepts] = True
    for own in (
        map(learners.span, range(len(learners.parts)))
        if isinstance(learners, ParameterLearners)
        else [range(len(owed))]
    ):
        is_kept[own[owed[own].argmax()]] = True
    return None if is_kept.all() else tuple(np.flatnonzero(is_kept).tolist())


def _reductions(
    problem: Problem, on_progress: ProgressCallback, w: np.ndarray, screening: Screening, path: Any
) -> np.ndarray:
    """The fall in risk in each learner's steps, up to the last learner that was selected."""
    if path is None:
        path = AutoTuning(screening.lead).applied(problem).solve(w, Stop(screening.steps), None, on_progress)
    return np.bincount(path.selected[: screening.steps], -np.diff(path.risk[: screening.steps + 1]))
