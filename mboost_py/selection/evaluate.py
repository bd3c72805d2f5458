"""Honest scores: the whole recipe, repeated in each fold."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .. import defaults
from ..engines.problem import ProgressCallback
from ..errors import BoostWarning, DataError
from ..hints import GivenFolds, PerRow, Seed
from ..model.prediction import Prediction
from ..model.rows import Rows
from ..resampling.balanced import copies_of
from ..resampling.forward import as_time, refuse_other_folds
from ..resampling.given_folds import as_folds
from ..resampling.procedures import Procedure
from ..resampling.workers import Workers
from ..results.evaluation import Evaluation, FoldResult
from ..results.result import Result
from ..scoring.scored_rows import TestRows, observed_and_predicted, times_of
from .componentwise import model_of


def evaluate(
    model: Result,
    folds: GivenFolds = "kfold",
    *,
    times: ArrayLike | None = None,
    groups: PerRow | None = None,
    time: PerRow | None = None,
    strata: PerRow | None = None,
    seed: Seed = defaults.SEED,
    n_jobs: int | None = defaults.N_JOBS,
    progress: bool | None = None,
) -> Evaluation:
    """Score a model on rows that took no part in any of its choices.

    Each fold repeats the whole procedure on its own rows: the tuning of `mstop`, the dropping of terms, `patience`,
    `deselect`, `probing`, or all of `autoboost`. So the scores lack the optimism of the minimum of `cvrisk`. What
    you chose by hand, such as a ``model[m]`` or the terms of the formula, is taken as given.

    Parameters
    ----------
    model : BoostResult, AutoResult, LSSResult or AdaBoostResult
    folds
        As in `cvrisk`; by default ten folds, in each of which classes and events have their usual share. Without
        `groups`, k folds keep copies of a row together, and rows that share continuous covariates.
    times : array, optional
        As in the model's ``score``.
    time : str or array, optional
        Dates or numbers that order the rows; by default those that the model was fitted with. The folds, by default
        four, then run forward in time, and so does the tuning within them.
    groups, strata, seed, n_jobs, progress
        As in `cvrisk`. The groups also hold for the tuning within a fold.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> mb.evaluate(model).pooled[["rmse", "r2"]].round(1).tolist()
    [3.5, 0.9]
    """
    training, rng = model_of(model, "evaluate").needs_rows("evaluate"), np.random.default_rng(seed)
    rows = training.rows
    if time is not None:
        refuse_other_folds(folds, groups, strata)
        rows = replace(rows, time=as_time(rows.per_row("time", time), rows.weights))
    elif groups is not None or strata is not None:
        rows = replace(rows, time=None)
    training = replace(training, rows=rows)
    is_drawn = rows.time is None and isinstance(folds, int | str) and (folds == "kfold" or not isinstance(folds, str))
    if is_drawn and strata is None and rows.strata is None and rows.resample != "cases":
        strata = training.outcome.codes
    may_be_related = is_drawn and groups is None and rows.groups is None and rows.resample != "cases"
    copies = copies_of(model._model.description, training) if may_be_related else None
    units, related = (groups, 0) if copies is None else (copies.codes, len(copies.levels))
    chosen = as_folds(training, folds, units, strata, rng)
    # The curves of all folds are kept, so their size is checked first.
    times_of(model._model, TestRows(times=times), sum(int(np.count_nonzero(v)) for _, v in chosen))
    procedure, rows = model._procedure(), replace(rows, groups=rows.units(groups, None)[0])
    seeds = rng.integers(2**63, size=len(chosen)).tolist()
    jobs = ((w, v, own) for (w, v), own in zip(chosen, seeds, strict=True))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "loss is NaN", BoostWarning)  # the result says in which folds
        shared = _Shared(procedure, rows, times, training.problem.is_small)
        results = Workers(n_jobs, progress).map(_fold, shared, jobs, len(chosen))
    return Evaluation(model._model, results, procedure.choices, rows.groups, related)


@dataclass(frozen=True, eq=False)
class _Shared:
    """What the jobs of all folds have in common."""

    procedure: Procedure
    rows: Rows
    times: ArrayLike | None
    is_small: bool


def _fold(shared: _Shared, on_progress: ProgressCallback, w: np.ndarray, v: np.ndarray, seed: int) -> FoldResult:
    """Repeat the procedure with the training weights w, and score the result with the held-out weights v."""
    if not v.any():
        raise DataError("It holds out no row of positive weight, so the fit cannot be evaluated on it.")
    model = shared.procedure.refit(replace(shared.rows, weights=w), np.random.default_rng(seed), on_progress)
    scored, rows = observed_and_predicted(model, TestRows(weights=v, times=shared.times)), np.flatnonzero(v)
    if scored.compares_rows:
        scored = scored.among(observed_and_predicted(model, TestRows()))
    light = model if model.description.keeps_gaps else replace(model, training=None)  # a new gap needs the terms' means
    return FoldResult(scored, rows, Prediction(model).of_type("response").iloc[rows], light)
