"""The held-out risk of each fold: at each step, or at each candidate for the counts of a cyclic model."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..engines.path import Path
from ..engines.problem import Problem, ProgressCallback
from ..engines.quadratic.stretches import Stretches
from ..engines.quadratic.sums import QuadraticSums
from ..engines.stopping import Stop
from ..errors import DataError, warn
from ..families.abilities import SquaredError
from ..model.auto_tuning import AutoTuning
from ..runtime import one_blas_thread, progress_bar
from .candidates import Candidates, has_levelled_off, searched
from .folds import Folds
from .workers import Workers

FIRST_LENGTH, LONGEST, LONGEST_AUTO = 100, 10_000, 100_000
_USUAL_LENGTH = 1_000
_MOST_KEPT = 1_000_000  # parameters
Risks = np.ndarray | Candidates  # an array has a row per fold and a column per step


class Stopped(NamedTuple):
    """What a stopping rule has decided."""

    stop: Stop
    tuning: AutoTuning | None  # of mstop="auto"
    risks: Risks | None = None  # of the folds, if there were any
    is_capped: bool = False  # whether the risk was still falling at the longest path allowed


class Selections(NamedTuple):
    """What tuning needs of a path."""

    selected: np.ndarray
    risk: np.ndarray  # of the training rows, from step 0


class Search(NamedTuple):
    """The folds' paths, as far as they were lengthened."""

    risk: np.ndarray  # held out, by fold and step
    paths: Sequence[Any]  # None for one that was not kept
    is_capped: bool

    @property
    def steps(self) -> int:
        """The first number of steps with the smallest mean risk."""
        return int(self.risk.mean(axis=0).argmin())

    @property
    def least(self) -> np.ndarray:
        """Each fold's risk at those steps."""
        return self.risk[:, self.steps]


def tune(problem: Problem, folds: Folds, workers: Workers, longest: int = LONGEST) -> Risks:
    """The held-out risks that `doubling_search` finds, with a warning if the cap ended the search."""
    risks, is_capped = doubling_search(problem, folds, workers, longest)
    if is_capped:
        warn_of_cap(problem, longest)
    return risks


def warn_of_cap(problem: Problem, longest: int) -> None:
    """Warn that the held-out risk was still falling on the longest path allowed."""
    cure = f"{problem.advice_when_slow} Or raise max_mstop."
    warn(f"The held-out risk is still falling near the cap of {longest:,} steps. {cure}")


def doubling_search(problem: Problem, folds: Folds, workers: Workers, longest: int) -> tuple[Risks, bool]:
    """The held-out risks on paths that double until the minimum is clearly inside, and whether the cap ended that."""
    first = min(FIRST_LENGTH, longest)
    if problem.counted:
        tried = searched(problem.counted, partial(candidate_risks, problem, folds, workers), first, longest)
        return tried, tried.best.max() == longest
    search = lengthened_search(problem, folds, workers, _doublings(first, longest), _has_minimum)
    return search.risk, search.is_capped


def risks_until_minimum(
    problem: Problem, folds: Folds, workers: Workers, first: int, tunings: Sequence[AutoTuning]
) -> np.ndarray:
    """The folds' risks on paths of the first length, which are lengthened if the last step is the best."""

    def is_enough(risk: np.ndarray) -> bool:
        return _has_minimum(risk) or (risk.shape[1] == first + 1 and bool(risk.mean(axis=0).argmin() < first))

    search = lengthened_search(problem, folds, workers, _doublings(first, LONGEST), is_enough, tunings)
    if search.is_capped:
        warn_of_cap(problem, search.risk.shape[1] - 1)
    return search.risk


def _doublings(first: int, longest: int) -> list[int]:
    lengths = [first]
    while lengths[-1] < longest:
        lengths.append(min(2 * lengths[-1], longest))
    return lengths


def _has_minimum(risk: np.ndarray) -> bool:
    return has_levelled_off(risk, np.arange(risk.shape[1]))


def lengthened_search(
    problem: Problem,
    folds: Folds,
    workers: Workers,
    lengths: Sequence[int],
    is_enough: Callable[[np.ndarray], bool],
    tunings: Sequence[AutoTuning] | None = None,
    begun: Sequence[Any] | None = None,
) -> Search:
    """Take each fold to one length after the other, until their risks say that it is enough."""
    tunings, paths = tunings or [AutoTuning()] * len(folds), begun or [None] * len(folds)
    together = None
    if all(tuning == AutoTuning() for tuning in tunings):
        together = _side_by_side(problem, folds, min(_USUAL_LENGTH, lengths[-1]), workers.progress)
    for length in lengths:
        if not (risks := together and together(length)):
            jobs = ((*fold, length, *own) for fold, *own in zip(folds, paths, tunings, strict=True))
            risks, paths = zip(*workers.map(_lengthened, problem, jobs, len(folds)), strict=True)
        if is_enough(risk := np.array(risks)):
            return Search(_warned_if_infinite(risk), paths, False)
    return Search(_warned_if_infinite(risk), paths, True)


def search_in_stretches(
    sums: QuadraticSums,
    folds: Folds,
    kept: Sequence[Sequence[int] | None],
    lead: int,
    lengths: Sequence[int],
    is_enough: Callable[[np.ndarray], bool],
    progress: bool | None,
) -> Search:
    """As `lengthened_search`, with all folds side by side on a quadratic model of their risks."""
    totals = np.array([_held_out_weight(held_out) for _, held_out in folds])
    # All rows bear a longer path than a fold does, so the folds take shorter steps. Squared error gained nothing by it.
    scale = 1.0 if isinstance(sums.family, SquaredError) else math.sqrt(1 - 1 / len(folds))
    with np.errstate(all="ignore"), one_blas_thread(), progress_bar(0, "step", progress) as on_progress:
        stretches, done = Stretches(sums, kept, scale, lead), 0
        for length in lengths:
            while done < length:
                before, done = done, stretches.advance(length)
                on_progress(done - before)
            risks = np.array([np.concatenate(path.risks) for path in stretches.paths])
            if has_ended := is_enough(held_out := risks[: len(totals), :, 1] / totals[:, None]):
                break
    paths = [
        Selections(np.concatenate(path.selected), own[:, 0]) for path, own in zip(stretches.paths, risks, strict=True)
    ]
    return Search(_warned_if_infinite(held_out), paths, not has_ended)


def chosen_stop(risks: Risks, within_error: bool) -> Stop:
    """The first stop with the smallest mean risk, or the shortest within a standard error of that."""
    risk = risks.risk if isinstance(risks, Candidates) else risks
    mean = risk.mean(axis=0)
    at_best = risk[:, mean.argmin()]
    error = at_best.std(ddof=1) / np.sqrt(len(at_best)) if within_error and len(at_best) > 1 else 0.0
    is_good = mean <= mean.min() + error
    if not isinstance(risks, Candidates):
        return Stop(int(is_good.argmax()))
    good = risks.counts[is_good]
    return Stop.at_counts(good[good.sum(axis=1).argmin() if within_error else 0])


def fold_risks(
    problem: Problem, folds: Folds, length: int, workers: Workers, tunings: Sequence[AutoTuning] | None = None
) -> np.ndarray:
    """The held-out risk on paths of one length, in the shape (folds, length + 1)."""
    return lengthened_search(problem, folds, workers, [length], lambda risk: True, tunings).risk


def _side_by_side(
    problem: Problem, folds: Folds, steps: int, progress: bool | None
) -> Callable[[int], Sequence[np.ndarray] | None]:
    """A function from a length to the held-out risks of folds that step together.

    It gives None if they cannot. The folds then run one by one, which also names any fault.
    """
    with np.errstate(all="ignore"):
        runs = problem.side_by_side(folds, steps)
    if runs is None:
        return lambda length: None

    def until(length: int) -> Sequence[np.ndarray] | None:
        sums = []
        with progress_bar(len(folds), "resample", progress) as advance:
            for some in runs.risks_until(length):
                sums.append(some)
                advance(len(some))
        with np.errstate(all="ignore"):
            risks = np.concatenate(sums) / runs.held_out_weights[:, None]
        return list(risks) if np.isfinite(risks).all() else None

    return until


def _warned_if_infinite(risk: np.ndarray) -> np.ndarray:
    """The risks, after a warning if some are infinite."""
    if (infinite := np.isinf(risk).any(axis=0)).any():
        warn(
            f"From step {infinite.argmax()}, some held-out rows have an infinite loss, and such steps cannot be "
            "chosen. Look for outlying covariates, or use a link such as log or logit."
        )
    return risk


def candidate_risks(problem: Problem, folds: Folds, workers: Workers, counts: np.ndarray) -> np.ndarray:
    """The held-out risk at each row of `counts`, in the shape (folds, candidates)."""
    return np.array(workers.map(_held_out_at, problem, ((*fold, counts) for fold in folds), len(folds)))


def best_stop(problem: Problem, folds: Folds, longest: int, on_progress: ProgressCallback) -> Stop:
    """The stop with the smallest held-out risk, up to `longest`. It uses no workers, so a job can call it."""
    if not problem.counted:
        on_progress(0)
        risks = _side_by_side(problem, folds, longest, False)(longest)
        return Stop(
            int(np.argmin(sum(risks or (held_out_risk(problem, on_progress, *fold, longest) for fold in folds))))
        )

    def risk_at(counts: np.ndarray) -> np.ndarray:
        return np.array([_held_out_at(problem, on_progress, *fold, counts) for fold in folds])

    return Stop.at_counts(searched(problem.counted, risk_at, longest, longest).best)


def held_out_risk(
    problem: Problem, on_progress: ProgressCallback, w: np.ndarray, v: np.ndarray, length: int
) -> np.ndarray:
    """The risk per unit of the held-out weights v at each step from 0, on the path with the training weights w."""
    return _lengthened(problem, on_progress, w, v, length, None, AutoTuning())[0]


def _lengthened(
    problem: Problem,
    on_progress: ProgressCallback,
    w: np.ndarray,
    v: np.ndarray,
    length: int,
    begun: object,
    tuning: AutoTuning,
) -> tuple[np.ndarray, object]:
    """The held-out risk, and the path to go on from, unless that is too large to keep for every fold."""
    total, path = _held_out_weight(v), tuning.applied(problem).solve(w, Stop(length), v, on_progress, begun)
    risk = path.oob_risk / total
    if not math.isfinite(risk[0]) or math.isnan(risk.min()):
        raise DataError("The risk of its held-out rows is not a finite number.")
    if len(risk) <= length:  # it ended early
        risk = np.pad(risk, (0, length + 1 - len(risk)), "edge")
    return risk, None if isinstance(path, Path) and path.params.size > _MOST_KEPT else path


def _held_out_at(
    problem: Problem, on_progress: ProgressCallback, w: np.ndarray, v: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    total = _held_out_weight(v)
    with np.errstate(all="ignore"):
        return problem.prepare(w).held_out_at(counts, v, on_progress) / total


def _held_out_weight(v: np.ndarray) -> float:
    if not (total := v.sum()):
        raise DataError("It holds out no row of positive weight, so the fit cannot be evaluated on it.")
    return total
