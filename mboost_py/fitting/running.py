"""From a description to a result: choose the number of steps, take them, and wrap the model."""

from dataclasses import replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from .. import checks
from ..engines.problem import Problem, Run
from ..engines.stopping import Stop
from ..errors import warn
from ..learners import settings
from ..learners.gaps import as_one_design
from ..learners.lists import Learners
from ..model.description import Description
from ..model.history import History
from ..model.model import Model
from ..resampling.auto_stop import auto_folds
from ..resampling.folds import Folds
from ..resampling.given_folds import as_folds
from ..resampling.procedures import Boosting
from ..resampling.tuning import warn_of_cap
from ..results.cv_result import CVResult, cv_result
from ..results.path_result import PathResult
from ..runtime import progress_bar
from .options import Options
from .request import Sample

ResultType = TypeVar("ResultType", bound=PathResult)
_TUNED_STEPS = 500  # a tuned path must be many times as long as its first fit needs


def boost(sample: Sample, description: Description, result: type[ResultType]) -> ResultType:
    """Fit a described model to its sample, and return it as a result of this class."""
    options, training = sample.request.options, sample.training(description)
    rule, rng = options.stopping_rule(description.family), np.random.default_rng(options.seed)
    if options.folds is None and rule.mstop not in ("cv", "1se"):
        folds = rule.folds(description, training, rng)
    elif options.is_auto and isinstance(options.folds, Integral):
        folds = auto_folds(description, training, rng, checks.whole("The number of folds", options.folds, 2))
    else:
        folds = as_folds(training, rule.sampling if options.folds is None else options.folds, None, None, rng)
        rule = replace(rule, fold_count=max(len(folds), 2))
    description, history, cv = take_steps(
        options, description, training.problem, training.weights, training.rows.held_out, folds
    )
    model = Model.boosted(description, history, training)
    description.family.warn_of_nuisance(model.predictors.nuisance)
    return result(model, cv, Boosting(model, rule))


def take_steps(
    options: Options, description: Description, problem: Problem, w: Any, held_out: Any, folds: Folds | None
) -> tuple[Description, History, CVResult | None]:
    """The description with what tuning has decided, the steps, and the resampling that chose their number."""
    rule, workers = options.stopping_rule(description.family), options.workers
    with np.errstate(all="ignore"):
        run = problem.prepare(w)
        df = _attained_df(description.learners, run) if description.method.selects_terms else None
        if warning := run.warning_before(rule.mstop if isinstance(rule.mstop, Stop) else Stop(_TUNED_STEPS)):
            warn(warning)
        stop, tuning, risks, is_capped = rule.applied(description, problem, w, folds, workers)
        if is_capped:
            warn_of_cap(problem, rule.longest)
        if tuning and (tuned := tuning.applied(problem)) is not problem:
            run = tuned.prepare(w)
        with progress_bar(stop.mstop, "step", workers.progress) as on_progress:
            record = run.path(stop, held_out, on_progress)
    is_approved = options.is_auto and description.method.nu == "auto"  # by the held-out rows
    if not (warning or is_approved) and (warning := run.warning_after(record)):
        warn(warning)
    if stop.patience is not None and stop.mstop and len(record) == stop.mstop:
        cap = "max_mstop" if options.is_auto else "mstop"
        warn(f"The held-out risk is still falling at the last step, {stop.mstop}. Raise {cap} to find its minimum.")
    return replace(description, tuning=tuning), History(record, df), None if risks is None else cv_result(risks)


def _attained_df(learners: Learners, run: Run) -> np.ndarray:
    """The df of each learner under the run's weights, with a warning where those asked for are out of reach."""
    if learners.are_columns:
        return np.ones(len(learners))
    df = np.full(len(learners), np.nan)
    for j in range(len(learners)):
        learner = learners[j]
        if (smoother := run.smoother(j)) is not None and (linear := as_one_design(learner)):
            settings.warn_of_df(learners.names[j], linear.penalty, smoother)
            df[j] = smoother.df
        elif (basis := learner.basis_or_none) and basis.centre is not None:
            df[j] = basis.width
    return df
