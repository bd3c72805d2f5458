"""From a description to a result: choose the number of steps, run, and wrap."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engines.problem import PathType, Run
from ..engines.stopping import Stop
from ..errors import warn
from ..learners import settings
from ..learners.lists import Learners
from ..model.boosted import Fit
from ..model.description import Description
from ..model.training import Training
from ..model.votes import AdaFit
from ..resampling.given_folds import as_folds
from ..resampling.procedures import Procedure, Steps, Tuning
from ..resampling.sampler import DEFAULT_COUNTS
from ..resampling.tuning import Risks, tune
from ..results.boost_result import BoostResult
from ..results.cv_result import CVResult, cv_result
from ..runtime import progress_bar
from .options import Options
from .request import Request, Sample

_TUNED_STEPS = 500  # a tuned path must be many times as long as its first fit needs


def boost(sample: Sample, description: Description) -> BoostResult:
    path, df, training, cv = boosted(sample, description)
    description.family.review(path.nuisance[-1])
    fit = Fit(description, path, df, training)
    return BoostResult(fit, cv, origin(sample.request, fit, cv))


def origin(request: Request, fit: Fit | AdaFit, cv: CVResult | None) -> Procedure:
    """Folds that were given row by row are repeated as so many k folds."""
    options = request.options
    if cv is None:
        return Steps(fit, options.stop())
    given = request.family.resampling if options.folds is None else options.folds
    kind = given if isinstance(given, str) and given in DEFAULT_COUNTS else "kfold"
    return Tuning(fit, kind, max(len(cv._risk), 2), options.longest, options.mstop == "1se")


def boosted(sample: Sample, description: Description) -> tuple[Any, np.ndarray, Training, CVResult | None]:
    """The path, of the problem's own kind, and each learner's df."""
    training = sample.training(description)
    with np.errstate(all="ignore"):
        run = training.problem.prepare(training.weights)
    df = reviewed_df(description.learners, run)
    path, cv = run_on(sample.request, training, run)
    return path, df, training, cv


def run_on(request: Request, training: Training, run: Run[PathType]) -> tuple[PathType, CVResult | None]:
    options = request.options

    def risks() -> Risks:
        given = request.family.resampling if options.folds is None else options.folds
        folds = as_folds(training, given, None, None, np.random.default_rng(options.seed))
        return tune(training.problem, folds, options.workers, options.longest)

    return run_path(options, run, risks, training.rows.held_out)


def run_path(
    options: Options, run: Run[PathType], risks: Callable[[], Risks], held_out: Any
) -> tuple[PathType, CVResult | None]:
    cv = None
    stop = Stop(_TUNED_STEPS) if options.is_tuned else options.stop()
    with np.errstate(all="ignore"):
        if doubt := run.doubt(stop):
            warn(doubt)
    if options.is_tuned:
        cv = cv_result(risks())
        stop = cv._chosen(within_error=options.mstop == "1se")
    with np.errstate(all="ignore"), progress_bar(stop.mstop, "step", options.workers.progress) as tick:
        path = run.path(stop, held_out, tick)
    if not doubt and (doubt := run.doubt_about(path)):
        warn(doubt)
    if stop.patience is not None and stop.mstop and len(path) == stop.mstop:
        warn(f"The held-out risk is still falling at the last step, {stop.mstop}. Raise mstop to find its minimum.")
    return path, cv


def reviewed_df(learners: Learners, run: Run) -> np.ndarray:
    if learners.are_columns:
        return np.ones(len(learners))
    df = np.full(len(learners), np.nan)
    for j in range(len(learners)):
        learner = learners[j]
        if (smoother := run.smoother(j)) is not None and (linear := learner.least_squares):
            settings.review(learners.names[j], linear.penalty, smoother)
            df[j] = smoother.df
        elif (basis := learner.basis_or_none) and basis.centre is not None:
            df[j] = basis.width
    return df
