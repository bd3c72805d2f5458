"""From a problem to a result: choose the number of steps, run, and wrap."""

from typing import Any

import numpy as np

from ..engines.problem import Problem, Run
from ..engines.stopping import Stop
from ..errors import warn
from ..formula.terms import key_of
from ..learners import settings
from ..learners.lists import Learners
from ..learners.model_matrix import Columns
from ..model.fit import Fit
from ..model.training import Training
from ..resampling.folds import as_folds, default_type
from ..results.boost_result import BoostResult
from ..results.cv_result import CVResult
from ..runtime import progress_bar
from ..selection.cvrisk import tune
from .request import Request, Sample


def boost(request: Request, sample: Sample, problem: Problem, learners: Learners, **extras: Any) -> BoostResult:
    training = training_of(sample, problem)
    with np.errstate(all="ignore"):
        run = problem.prepare(training.weights)
    df = _reviewed_df(learners, run)
    path, cv = run_path(request, training, run)
    sample.family.review(path.nuisance[-1])
    fit = Fit(
        algorithm=request.algorithm,
        formula=request.formula,
        response=key_of(request.parsed.response),
        levels=sample.outcome.levels,
        family=sample.family,
        nu=request.nu,
        recipe=sample.frame.recipe,
        offset=sample.offset_recipe,
        learners=learners,
        df=df,
        path=path,
        nobs=sample.frame.table.n,
        dropped=request.source.n - sample.frame.table.n,
        training=training,
        strata=tuple(map(key_of, request.parsed.strata)),
        **extras,
    )
    return BoostResult(fit, cv)


def training_of(sample: Sample, problem: Problem) -> Training:
    w = problem.weights(sample.weights)
    return Training(
        problem, sample.outcome, sample.rows, w, sample.held_out, sample.offset, sample.groups, sample.strata
    )


def run_path(request: Request, training: Training, run: Run) -> tuple[Any, CVResult | None]:
    cv, mstop = None, request.mstop
    if request.tuned:
        given = default_type(request.family) if request.folds is None else request.folds
        folds = as_folds(training, given, None, None, np.random.default_rng(request.seed))
        cv = tune(training.problem, folds, request.workers)
        mstop = cv.mstop
    with np.errstate(all="ignore"), progress_bar(mstop, "step", request.progress) as tick:
        path = run.path(Stop(mstop, request.patience), training.held_out, tick)
    if request.patience is not None and mstop and len(path) == mstop:
        warn(f"The held-out risk is still falling at the last step, {mstop}. Raise mstop to find its minimum.")
    return path, cv


def _reviewed_df(learners: Learners, run: Run) -> np.ndarray:
    if isinstance(learners, Columns):
        return np.ones(len(learners))
    df = np.full(len(learners), np.nan)
    for j, learner in enumerate(learners.learners):
        if (smoother := run.smoother(j)) is not None and (linear := learner.least_squares):
            settings.review(learners.names[j], linear.penalty, smoother)
            df[j] = smoother.df
        elif (basis := learner.basis_or_none) and basis.centre is not None:
            df[j] = basis.width
    return df
