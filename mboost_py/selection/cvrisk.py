"""The number of steps, by the held-out risk of resampled fits."""

import math
from typing import Any

import numpy as np

from ..engines.problem import Problem, Tick
from ..engines.stopping import Stop
from ..errors import DataError, warn
from ..resampling.folds import Folds, as_folds, default_type
from ..resampling.workers import Workers
from ..results.cv_result import CVResult, path_length
from ..results.result import Result

FIRST_LENGTH, LONGEST = 100, 10_000


def cvrisk(
    model: Any,
    folds: Any = None,
    *,
    max_mstop: int | None = None,
    groups: Any = None,
    strata: Any = None,
    seed: Any = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> CVResult:
    """Refit the model on each fold, and record the risk of the rows that were held out.

    Parameters
    ----------
    model : BoostResult or AdaBoostResult
        The risk of an AdaBoost model is its misclassification rate.
    folds : str, array or splitter, optional
        One of the types of `cv` (by default 25 bootstrap samples), a matrix of training weights with a
        row per row of the data or per row used, or a scikit-learn splitter. Rows that a splitter
        leaves out of both parts count in neither.
    max_mstop : int, optional
        By default the longest path examined while the model was tuned, else its ``mstop``.
    groups, strata, seed
        As in `cv`.
    n_jobs : int
        Threads; -1 for one per core. The result does not depend on it.
    progress : bool, optional
        By default a bar appears after a second, in a terminal or notebook.

    Returns
    -------
    CVResult
    """
    if not isinstance(model, Result):
        raise ValueError(f"cvrisk takes a fitted model, not {type(model).__name__}. Call gamboost or its like first.")
    training, workers = model._fit.needs_rows("Resampling"), Workers(n_jobs, progress)
    given = default_type(model._fit.family) if folds is None else folds
    chosen = as_folds(training, given, groups, strata, np.random.default_rng(seed))
    length = path_length(model, max_mstop)
    result = CVResult(fold_risks(training.problem, chosen, length, workers))
    if length and result.mstop == length:
        warn(f"The held-out risk is smallest at the last step, {length}. Raise max_mstop to find its minimum.")
    return result


def tune(problem: Problem, folds: Folds, workers: Workers) -> CVResult:
    """Double the path until the minimum is clearly inside it."""
    length = FIRST_LENGTH
    while not _settled(risk := fold_risks(problem, folds, length, workers)):
        if length == LONGEST:
            warn(f"The held-out risk is still falling near the cap of {LONGEST:,} steps. {problem.advice_when_slow}")
            break
        length = min(2 * length, LONGEST)
    return CVResult(risk)


def fold_risks(problem: Problem, folds: Folds, length: int, workers: Workers) -> np.ndarray:
    risk = np.array(workers.map(held_out_risk, problem, ((*fold, length) for fold in folds), len(folds)))
    if (infinite := np.isinf(risk).any(axis=0)).any():
        warn(
            f"From step {infinite.argmax()}, some held-out rows have an infinite loss, and such steps cannot be "
            "chosen. Look for outlying covariates, or use a link such as log or logit."
        )
    return risk


def held_out_risk(problem: Problem, tick: Tick, w: np.ndarray, v: np.ndarray, length: int) -> np.ndarray:
    if not (total := v.sum()):
        raise DataError("It holds out no row of positive weight, so it cannot be judged.")
    risk = problem.solve(w, Stop(length), v, tick).oob_risk / total
    if not math.isfinite(risk[0]) or math.isnan(risk.min()):
        raise DataError("The risk of its held-out rows is not a finite number.")
    return risk if len(risk) > length else np.pad(risk, (0, length + 1 - len(risk)), "edge")  # it ended early


def _settled(risk: np.ndarray) -> bool:
    """Whether the last quarter of the path gains nothing, or next to nothing, on the rest."""
    mean = risk.mean(axis=0)
    early, best = mean[: 1 + 3 * len(mean) // 4].min(), mean.min()
    return bool(early - best <= 1e-6 * (mean[0] - best))
