"""From a description to a result: choose the number of steps, run, and wrap."""

from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..engines.problem import Problem, Run
from ..engines.stopping import Stop
from ..errors import warn
from ..learners import settings
from ..learners.gaps import as_one_design
from ..learners.lists import Learners
from ..model.boosted import Fit
from ..model.description import Description
from ..model.training import Training
from ..model.votes import AdaFit
from ..resampling.auto_stop import auto_folds, auto_stop
from ..resampling.folds import Folds
from ..resampling.given_folds import as_folds
from ..resampling.procedures import AutoStopping, Procedure, Steps, Tuning
from ..resampling.sampler import DEFAULT_COUNTS
from ..resampling.tuning import chosen_stop, tune, warn_of_cap
from ..results.boost_result import BoostResult
from ..results.cv_result import CVResult, cv_result
from ..runtime import progress_bar
from .options import Options
from .request import Request, Sample

_TUNED_STEPS = 500  # a tuned path must be many times as long as its first fit needs


class Finished(NamedTuple):
    """A run that has ended."""

    description: Description  # with what tuning has decided
    path: Any  # of the problem's own kind
    cv: CVResult | None


def boost(sample: Sample, description: Description) -> BoostResult:
    (description, path, cv), df, training = boosted(sample, description)
    description.family.review(path.nuisance[-1])
    fit = Fit(description, path, df, training)
    return BoostResult(fit, cv, origin(sample.request, fit, cv))


def origin(request: Request, fit: Fit | AdaFit, cv: CVResult | None) -> Procedure:
    """Folds that were given row by row are repeated as so many k folds, or by "auto" as its own."""
    options = request.options
    if not options.is_tuned:
        return Steps(fit, options.stop())
    if options.is_auto:
        return AutoStopping(fit, options.longest)
    assert cv is not None
    given = request.family.resampling if options.folds is None else options.folds
    kind = given if isinstance(given, str) and given in DEFAULT_COUNTS else "kfold"
    return Tuning(fit, kind, max(len(cv._risk), 2), options.longest, options.mstop == "1se")


def boosted(sample: Sample, description: Description) -> tuple[Finished, np.ndarray, Training]:
    """With each learner's df."""
    training = sample.training(description)
    with np.errstate(all="ignore"):
        run = training.problem.prepare(training.weights)
    df = reviewed_df(description.learners, run)
    return run_on(sample.request, description, training, run), df, training


def run_on(request: Request, description: Description, training: Training, run: Run) -> Finished:
    options, folds = request.options, None
    if options.is_tuned:
        rng = np.random.default_rng(options.seed)
        if options.is_auto and options.folds is None:
            folds = auto_folds(description, training, rng)
        elif options.is_auto and isinstance(options.folds, Integral):
            folds = auto_folds(description, training, rng, checks.whole("The number of folds", options.folds, 2))
        else:
            given = request.family.resampling if options.folds is None else options.folds
            folds = as_folds(training, given, None, None, rng)
    return run_path(options, description, training.problem, run, training.weights, training.rows.held_out, folds)


def run_path(
    options: Options, description: Description, problem: Problem, run: Run, w: Any, held_out: Any, folds: Folds | None
) -> Finished:
    """Tune if that was asked for, and take the steps. `run` is the problem, prepared for the weights w."""
    risks, workers = None, options.workers
    stop = Stop(_TUNED_STEPS) if options.is_tuned else options.stop()
    with np.errstate(all="ignore"):
        if doubt := run.doubt(stop):
            warn(doubt)
        if options.is_tuned and options.is_auto:
            stop, tuning, risks, is_capped = auto_stop(description, problem, w, folds, workers, options.longest)
            if is_capped:
                warn_of_cap(problem, options.longest)
            description, tuned = replace(description, tuning=tuning), tuning.applied(problem)
            run = run if tuned is problem else tuned.prepare(w)
        elif folds is not None:
            risks = tune(problem, folds, workers, options.longest)
            stop = chosen_stop(risks, within_error=options.mstop == "1se")
        with progress_bar(stop.mstop, "step", workers.progress) as tick:
            path = run.path(stop, held_out, tick)
    is_approved = options.is_auto and description.method.nu == "auto"  # by the held-out rows
    if not (doubt or is_approved) and (doubt := run.doubt_about(path)):
        warn(doubt)
    if stop.patience is not None and stop.mstop and len(path) == stop.mstop:
        cap = "max_mstop" if options.is_auto else "mstop"
        warn(f"The held-out risk is still falling at the last step, {stop.mstop}. Raise {cap} to find its minimum.")
    return Finished(description, path, None if risks is None else cv_result(risks))


def reviewed_df(learners: Learners, run: Run) -> np.ndarray:
    if learners.are_columns:
        return np.ones(len(learners))
    df = np.full(len(learners), np.nan)
    for j in range(len(learners)):
        learner = learners[j]
        if (smoother := run.smoother(j)) is not None and (linear := as_one_design(learner)):
            settings.review(learners.names[j], linear.penalty, smoother)
            df[j] = smoother.df
        elif (basis := learner.basis_or_none) and basis.centre is not None:
            df[j] = basis.width
    return df
