"""The number of steps, by the held-out risk of resampled fits."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .. import checks, defaults
from ..engines.problem import Problem
from ..errors import listing, warn
from ..hints import GivenFolds, PerRow, Seed
from ..partitions.lockstep import Lockstep
from ..resampling.auto_stop import fold_tunings
from ..resampling.candidates import Candidates
from ..resampling.folds import Folds
from ..resampling.given_folds import as_folds
from ..resampling.tuning import FIRST_LENGTH, LONGEST, candidate_risks, fold_risks, risks_until_minimum, tune
from ..resampling.workers import Workers
from ..results.cv_result import CVResult, cv_result
from ..results.partitioned_result import PartitionedResult
from ..results.path_result import PathResult
from .componentwise import model_of


def cvrisk(
    model: PathResult,
    folds: GivenFolds | None = None,
    *,
    max_mstop: int | None = None,
    grid: pd.DataFrame | None = None,
    groups: PerRow | None = None,
    strata: PerRow | None = None,
    seed: Seed = defaults.SEED,
    n_jobs: int | None = defaults.N_JOBS,
    progress: bool | None = None,
) -> CVResult:
    """Refit the model on each fold, and record the risk of the rows that were held out.

    If ``mstop="auto"`` has dropped terms from the model, each fold repeats that choice on its own training rows.

    Parameters
    ----------
    model : BoostResult, LSSResult or AdaBoostResult
        The risk of an AdaBoost model is its misclassification rate.
    folds : str, int, array, splitter or iterable, optional
        One of the types of `cv` (by default 25 bootstrap samples); a number of folds; a label per row, or the
        column that holds them; a matrix that multiplies the weights; a scikit-learn splitter; or pairs of training and
        test positions. Arrays have a row per row of the data or per row used. A vector of only 0 and 1 is one
        fold's weights. Rows that a split leaves out of both parts count in neither. If the model was fitted with
        ``time``, k folds are the default, and run forward in time.
    max_mstop : int, optional
        The length of the paths. By default they begin as long as the model's, or as those that tuned it, and if
        the last step is the best, they are doubled until the minimum is clearly inside them, up to 10,000 steps.
    grid : DataFrame, optional
        For a cyclic distributional model: the counts to try, with a column per parameter and a row per candidate.
        Without it they are searched for, up to `max_mstop` or 10,000.
    groups, strata, seed
        As in `cv`.
    n_jobs : int
        Threads; -1 for one per core. The result does not depend on it.
    progress : bool, optional
        By default a bar appears after a second, in a terminal or notebook.

    Returns
    -------
    CVResult

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> model[mb.cvrisk(model).mstop].mstop < 100
    True
    """
    model_of(model, "cvrisk").needs_history("cvrisk")
    if isinstance(model, PartitionedResult):
        if strata is not None or grid is not None:
            raise ValueError("strata and grid cannot be used on partitions. Leave them out.")
        with model._folded(folds, groups, seed) as remote:
            return _along_steps(model, remote, remote.folds, Lockstep(1, progress), max_mstop)  # type: ignore[arg-type]
    training, workers = model._model.needs_rows("Resampling"), Workers(n_jobs, progress)
    usual = model._model.description.family.resampling if training.rows.time is None else "kfold"
    given = usual if folds is None else folds
    chosen = as_folds(training, given, groups, strata, np.random.default_rng(seed))
    problem = training.problem
    if problem.counted:  # such a model drops no terms, so all folds share its tuning
        problem = training.tuned(model._model.description.tuning).problem
    if grid is not None:
        if max_mstop is not None:
            raise ValueError("grid and max_mstop both say which counts to try. Give one.")
        counts = _counts(grid, problem.counted)
        return cv_result(Candidates(problem.counted, counts, candidate_risks(problem, chosen, workers, counts)))
    if problem.counted:
        longest = LONGEST if max_mstop is None else model._longest(max_mstop).length
        return cv_result(tune(problem, chosen, workers, longest))
    return _along_steps(model, problem, chosen, workers, max_mstop)


def _along_steps(
    model: PathResult, problem: Problem, folds: Folds, workers: Workers, max_mstop: int | None
) -> CVResult:
    """The held-out risk at each step, on paths that are lengthened as needed unless `max_mstop` is given."""
    length, tunings = model._longest(max_mstop).mstop, fold_tunings(model._model.description, problem, folds, workers)
    if max_mstop is None:
        return CVResult(risks_until_minimum(problem, folds, workers, length or FIRST_LENGTH, tunings))
    result = CVResult(fold_risks(problem, folds, length, workers, tunings))
    if length and result.mstop == length:
        warn(f"The held-out risk is smallest at the last step, {length}. Raise max_mstop to find its minimum.")
    return result


def _counts(grid: pd.DataFrame, parameters: tuple[str, ...]) -> np.ndarray:
    """The user's grid as whole numbers, in the shape (candidates, parameters)."""
    if not parameters:
        raise ValueError("grid is for models of gamboostLSS with method='cyclic'. For this one, use max_mstop.")
    table = pd.DataFrame(grid)
    if sorted(map(str, table.columns)) != sorted(parameters) or table.empty:
        raise ValueError(
            f"grid needs a row per candidate and the columns {listing(parameters)}, but has {listing(table.columns)}."
        )
    rows = table[list(parameters)].to_numpy().tolist()
    return np.array([[checks.whole("Each entry of grid", count) for count in row] for row in rows], np.int64)
