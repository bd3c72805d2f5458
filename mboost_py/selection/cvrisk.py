"""The number of steps, by the held-out risk of resampled fits."""

import numpy as np

from ..errors import warn
from ..hints import GivenFolds, PerRow, Seed
from ..resampling.given_folds import as_folds
from ..resampling.tuning import fold_risks
from ..resampling.workers import Workers
from ..results.cv_result import CVResult
from ..results.result import Result


def cvrisk(
    model: Result,
    folds: GivenFolds | None = None,
    *,
    max_mstop: int | None = None,
    groups: PerRow | None = None,
    strata: PerRow | None = None,
    seed: Seed = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> CVResult:
    """Refit the model on each fold, and record the risk of the rows that were held out.

    Parameters
    ----------
    model : BoostResult or AdaBoostResult
        The risk of an AdaBoost model is its misclassification rate.
    folds : str, int, array, splitter or iterable, optional
        One of the types of `cv` (by default 25 bootstrap samples); a number of folds; a label per row, or the
        column that holds them; a matrix of training weights; a scikit-learn splitter; or pairs of training and
        test positions. Arrays have a row per row of the data or per row used. A vector of only 0 and 1 is one
        fold's weights. Rows that a split leaves out of both parts count in neither.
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
    given = model._fit.description.family.resampling if folds is None else folds
    chosen = as_folds(training, given, groups, strata, np.random.default_rng(seed))
    length = model._path_length(max_mstop)
    result = CVResult(fold_risks(training.problem, chosen, length, workers))
    if length and result.mstop == length:
        warn(f"The held-out risk is smallest at the last step, {length}. Raise max_mstop to find its minimum.")
    return result
