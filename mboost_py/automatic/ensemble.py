"""Folds that grow side by side, and stop where their summed held-out risk is least."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from math import comb
from typing import Any, NamedTuple

import numpy as np

from ..engines.problem import ProgressCallback
from ..families.family import as_columns
from ..resampling.folds import Folds
from ..resampling.workers import Workers
from .binned_problem import BinnedProblem
from .fold_model import MOST_PAIRED_VARIABLES, FoldModel, Snapshot
from .purity import Tables, VariablePair, share_of_folds

_MOST_SWEEPS = 500  # in a stage
_AVERAGE_SWEEPS_FACTOR = 1.15  # an average bears more steps than the single fits that are validated
_SEARCHES, _PAIRS = 2, 12  # each fold adds so many pairs in each search
_BEST_BY_CHANCE, _PER_LOG = 4.0, 0.3  # standard errors. In simulations, noise seldom exceeds this
_MANY_ROWS, _PER_LOG_ROWS = 10_000, 0.6  # past these, a pair that barely stands out gains too little for its sweeps
_NEGLIGIBLE_GAIN = 0.01  # of what the held-out rows gain from all pairs
_NEGLIGIBLE_SIZE = 0.1  # of the summed variance of all pairs


class _Pace(NamedTuple):
    """How closely a stage watches the held-out risk."""

    spacing: int  # after each so many sweeps, the checkpoints lie one further apart
    factor: float
    margin: int

    def end(self, best: int) -> float:
        """The sweep after which a stage stops, if its best so far is this one."""
        return self.factor * best + self.margin


# The risk of several classes sums the paths of all their predictors, so it is smoother, and dearer to watch.
_FINE, _COARSE = _Pace(16, 1.4, 5), _Pace(6, 1.25, 3)


class Stage(NamedTuple):
    """The result of one run of sweeps: of the curves alone, or after a search for pairs."""

    sweeps: int
    initial_risks: np.ndarray  # each fold's held-out risk as the stage began
    at_minimum: list[Snapshot]  # each fold where the held-out risk of all is least
    for_average: list[Snapshot]  # each fold a little later, after `sweeps` sweeps
    nested_risks: np.ndarray  # each fold's held-out risk at the length that the other folds would choose


@dataclass(eq=False)
class Ensemble:
    """The models of all folds, which take the same number of sweeps."""

    problem: BinnedProblem
    fold_models: list[FoldModel]
    workers: Workers
    repeats: int  # how often each row is held out

    @classmethod
    def of(
        cls, problem: BinnedProblem, folds: Folds, step_scales: list[np.ndarray], repeats: int, workers: Workers
    ) -> "Ensemble":
        """Start a model for each fold."""
        jobs = [(FoldModel, w, held_out, step_scales[number], number) for number, (w, held_out) in enumerate(folds)]
        return cls(problem, _run_jobs(workers, [problem] * len(jobs), jobs), workers, repeats)

    def run_stage(self, least: int = 0) -> Stage:
        """Sweep all folds until well past the minimum of their held-out risk, and at least `least` times.

        The risk is checked at growing intervals.
        """
        history: dict[int, list[Snapshot]] = {}
        criteria: dict[int, float] = {}
        risks = []
        pace = _COARSE if self.problem.has_classes else _FINE
        best = last = 0
        while not history or (last < _MOST_SWEEPS and last <= max(pace.end(best), least)):
            checkpoints = [] if history else [0]
            while last < _MOST_SWEEPS and last <= max(pace.end(best), least):
                last += 1 + last // (_FINE.spacing if least else pace.spacing)
                checkpoints.append(last)
            by_fold = self._advanced(checkpoints)
            for sweeps, *snapshots in zip(checkpoints, *by_fold, strict=True):
                history[sweeps] = snapshots
                risks.append([snapshot.held_out_risk for snapshot in snapshots])
                criteria[sweeps] = self._criterion(snapshots)
                if criteria[sweeps] < criteria[best] - 1e-9 * abs(criteria[0]) or np.isinf(criteria[best]):
                    best = sweeps
            history = {sweeps: snapshots for sweeps, snapshots in history.items() if best <= sweeps <= 1.3 * best}
        for_average = min(history, key=lambda sweeps: abs(sweeps - _AVERAGE_SWEEPS_FACTOR * best))
        initial_risks, nested_risks = np.array(risks[0])[self.validation_folds], self.nested_risks(np.array(risks))
        return Stage(for_average, initial_risks, history[best], history[for_average], nested_risks)

    def each(self, function: Callable[..., Any], snapshots: list[Snapshot], *arguments: object) -> list[Any]:
        """The result of function(problem, fold model, snapshot, *arguments) for each of the first folds."""
        jobs = [(function, *own, *arguments) for own in zip(self.fold_models, snapshots, strict=False)]
        return self.by_fold(jobs)

    def with_pairs(
        self, curves: Stage, given: np.ndarray | None, most: int, on_progress: ProgressCallback
    ) -> list[Stage]:
        """Add pairs to the curves and sweep again. Return the new stages, or none if held-out rows do not gain.

        Pairs that were searched for must lower the held-out risk by a standard error. For `given` pairs any fall will
        do.
        """
        candidates = comb(min(len(self.problem.pairable), MOST_PAIRED_VARIABLES), 2) if given is None else len(given)
        if not candidates:
            return []
        for problem in {self.problem_of(fold) for fold in range(len(self.fold_models))}:
            problem.allow_pairs()
        stages = [curves]
        for _ in range(_SEARCHES if given is None and candidates > _PAIRS else 1):
            jobs = [
                (_add_pairs, fold_model, at, given, min(_PAIRS, most))
                for fold_model, at in zip(self.fold_models, stages[-1].at_minimum, strict=True)
            ]
            self.fold_models = self.by_fold(jobs)
            if given is None and not self._beyond_chance(candidates, curves):
                return []
            stage = self.run_stage()
            on_progress(1)
            if not stage.sweeps:
                break
            stages.append(stage)
        return stages[1:] if self.gains(curves, stages[-1], 1 if given is None else 0) else []

    def jointly(self, pairs: Sequence[VariablePair]) -> Stage:
        """Grow the folds of the first repeat a second time, from nothing, with their curves and these pairs together.

        Curves that grow first take up some of what the pairs explain. These fits err in other ways, so the average of
        both kinds is better than either. All folds have chosen the pairs, so this stage's held-out risks flatter it.
        """
        empty = [fold_model.empty for fold_model in self.fold_models[: len(self.fold_models) // self.repeats]]
        return replace(self, fold_models=self.each(_restarted_with, empty, np.array(pairs)), repeats=1).run_stage()

    def gains(self, before: Stage, after: Stage, errors: float) -> bool:
        """Whether the held-out risk falls from one stage to another by more than so many standard errors."""
        return self.is_clear(before.nested_risks - after.nested_risks, errors)

    def is_clear(self, falls: np.ndarray, errors: float) -> bool:
        """Whether the mean fall in the held-out risks of the validation folds is more than so many standard errors."""
        return bool(falls.mean() > errors * falls.std(ddof=1) * np.sqrt(self.repeats / len(falls)))

    def stable_pairs(self, stage: Stage, averaged: Tables) -> list[VariablePair]:
        """The pairs that at least half of the folds chose, less the weakest: those that gain little and are small.

        Held-out rows alone are too few to judge one pair, above all where another can stand in for it.
        """
        common = {pair: tables for pair, tables in averaged.pairs.items() if share_of_folds(tables) >= 0.5}
        jobs = [
            (_rises_without, fold_model, snapshot, {pair: tables[fold] for pair, tables in common.items()})
            for fold, (fold_model, snapshot) in enumerate(zip(self.fold_models, stage.for_average, strict=True))
        ]
        rises = np.sum(self.by_fold(jobs), axis=0)
        sizes = np.array([averaged.sizes[pair] for pair in common])
        return list(compress(common, _matter(rises, _NEGLIGIBLE_GAIN) | _matter(sizes, _NEGLIGIBLE_SIZE)))

    @property
    def validation_folds(self) -> slice:
        """The places of the folds whose held-out risks decide. A stage has the risks of these alone."""
        return slice(None)

    @property
    def averaged(self) -> "Ensemble":
        """The folds whose average is the model. They come first."""
        return self

    def problem_of(self, fold: int) -> BinnedProblem:
        """The binned rows that a fold grows on."""
        return self.problem

    def by_fold(self, jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Run a job for each fold: a function, and its arguments after the fold's problem."""
        return _run_jobs(self.workers, [self.problem_of(fold) for fold in range(len(jobs))], jobs)

    def _beyond_chance(self, candidates: int, curves: Stage) -> bool:
        """Whether the best pair, on the folds' own rows, stands out more than the best of so many would in noise."""
        evidence = np.mean([fold_model.pair_evidence for fold_model in self.fold_models])
        if curves.nested_risks.sum() >= curves.initial_risks.sum():  # pairs seldom matter where no variable does
            evidence /= 2
        by_chance = _BEST_BY_CHANCE + _PER_LOG * np.log(candidates * len(self.problem.offset))
        margin = _PER_LOG_ROWS * np.log(max(np.count_nonzero(self.problem.w) / _MANY_ROWS, 1))
        return bool(evidence > by_chance + margin)

    def _criterion(self, snapshots: list[Snapshot]) -> float:
        """The held-out risk of all rows, and a normal prior for the terms' sum whose variance is the step scale.

        The prior matters only where events are so few that luck would lead on to certainty.
        """
        risk = sum(snapshot.held_out_risk for snapshot in snapshots) / self.repeats
        return risk + sum(snapshot.prior_penalty for snapshot in snapshots) / len(snapshots) / 2

    def nested_risks(self, risks: np.ndarray) -> np.ndarray:
        """Each fold's held-out risk at the checkpoint that the other folds choose, which avoids selection bias.

        `risks` has the shape (checkpoints, folds). Only folds of the same repeat choose, as they hold out other rows.
        """
        by_repeat = risks.clip(max=1e300).reshape(len(risks), self.repeats, -1)
        others = by_repeat.sum(axis=2, keepdims=True) - by_repeat
        return np.take_along_axis(by_repeat, others.argmin(axis=0)[None], axis=0).ravel()

    def _advanced(self, checkpoints: list[int]) -> list[list[Snapshot]]:
        """Sweep every fold on, and return its snapshots, by fold and checkpoint."""
        jobs = [(_advance, fold_model, checkpoints) for fold_model in self.fold_models]
        fold_models, snapshots = zip(*self.by_fold(jobs), strict=True)
        self.fold_models = list(fold_models)
        return list(snapshots)


@dataclass(frozen=True, eq=False)
class _Problems:
    """What the jobs of all folds share."""

    by_fold: Sequence[BinnedProblem]

    @property
    def is_small(self) -> bool:
        return self.by_fold[0].is_small


def _run_jobs(workers: Workers, problems: Sequence[BinnedProblem], jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
    return workers.map(_run_job, _Problems(problems), [(fold, *job) for fold, job in enumerate(jobs)], len(jobs))


def _run_job(
    problems: _Problems, on_progress: ProgressCallback, fold: int, function: Callable[..., Any], *arguments: object
) -> Any:
    """Run one fold's job on a worker, without floating-point warnings."""
    with np.errstate(all="ignore"):
        return function(problems.by_fold[fold], *arguments)


def _advance(problem: BinnedProblem, fold_model: FoldModel, checkpoints: list[int]) -> tuple[FoldModel, list[Snapshot]]:
    return fold_model, fold_model.advance(problem, checkpoints)


def _add_pairs(
    problem: BinnedProblem, fold_model: FoldModel, snapshot: Snapshot, given: np.ndarray | None, count: int
) -> FoldModel:
    fold_model.restore(problem, snapshot)
    fold_model.order_levels(problem)
    fold_model.add_pairs(problem, fold_model.best_pairs(problem, count) if given is None else given)
    return fold_model


def _restarted_with(problem: BinnedProblem, fold_model: FoldModel, snapshot: Snapshot, pairs: np.ndarray) -> FoldModel:
    second = fold_model.restarted(problem, snapshot)
    second.add_pairs(problem, pairs)
    return second


def _matter(amounts: np.ndarray, negligible: float) -> np.ndarray:
    """Whether each amount matters. The smallest do not, as far as they sum to a `negligible` share of the total."""
    order = np.argsort(amounts, kind="stable")
    matter = np.zeros(len(amounts), bool)
    matter[order] = amounts[order].cumsum() > negligible * max(amounts.sum(), 0)
    return matter


def _rises_without(
    problem: BinnedProblem, fold_model: FoldModel, snapshot: Snapshot, tables: dict[VariablePair, np.ndarray]
) -> list[float]:
    """How far a fold's held-out risk rises without each of these tables."""
    held_out_risk = problem.family.held_out(problem.outcome.y, fold_model.w, fold_model.held_out)
    f = fold_model.predictor(problem, snapshot)
    fits = (f - table.reshape(len(f), -1)[:, problem.pair_bins.cells(*pair)] for pair, table in tables.items())
    return [held_out_risk(as_columns(fit), snapshot.nuisance) - snapshot.held_out_risk for fit in fits]
