"""Confidence intervals for all coefficients and effects of a model."""

from __future__ import annotations

import numpy as np

from .. import checks, defaults
from ..engines.stopping import Stop
from ..errors import warn
from ..hints import GivenFolds, PerRow, Seed, Splitter, Which
from ..inference.unshrunk import random_groups, unshrunk
from ..inspection.which import positions_if_given
from ..resampling.given_folds import given_samples
from ..resampling.replicates import Replicates, Replication
from ..resampling.sampler import Sampler
from ..resampling.workers import Workers
from ..results.boost_result import BoostResult
from ..results.confint_result import ConfintResult
from ..results.joint_confint_result import JointConfintResult
from ..results.lss_result import LSSResult
from ..runtime import one_blas_thread
from .componentwise import componentwise

_FOR_FREQUENCIES, _FOR_QUANTILES, _INNER = 100, 1000, 25


def confint(
    model: BoostResult | LSSResult,
    level: float = 0.95,
    *,
    B: int | None = None,
    B_mstop: int | None = None,
    which: Which | None = None,
    folds: GivenFolds | None = None,
    max_mstop: int | None = None,
    groups: PerRow | None = None,
    strata: PerRow | None = None,
    seed: Seed = defaults.SEED,
    n_jobs: int | None = defaults.N_JOBS,
    progress: bool | None = None,
) -> ConfintResult:
    """Confidence intervals for the coefficients, and pointwise bands for the partial effects.

    Boosting shrinks, and intervals about a shrunken estimate miss the truth. So all terms are refitted without
    shrinkage, as in `infer`, and the estimates are those of that refit. The levels of a random effect are the units
    that vary, unless there are other `groups`. Samples of the data say how often boosting selects each coefficient.

    Parameters
    ----------
    model : BoostResult or LSSResult
    level : float
    B : int, optional
        The number of samples: by default 100, or 1000 with `B_mstop`, or that of `folds`.
    B_mstop : int, optional
        Asks for R's method: the limits are quantiles of the boosted estimate over the samples. They show how it varies,
        and are not confidence intervals. Each sample chooses its own mstop on this many samples of itself. With 0, all
        take the model's.
    which : int, str or list, optional
        The terms or variables to report; by default all, unless they are too many for the rows.
    folds : array or splitter, optional
        Samples of your own, on which the error is then measured.
    max_mstop, groups, strata, seed, n_jobs, progress
        As in `cvrisk`.

    Returns
    -------
    ConfintResult

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> list(mb.confint(model).table)
    ['estimate', 'lower', 'upper', 'frequency']
    """
    fitted, training = componentwise(model, "confint")
    fitted.description.require_constant_effects("confint")
    workers, rng = Workers(n_jobs, progress), np.random.default_rng(seed)
    level, terms = checks.number("level", level, 0, 1), positions_if_given(fitted.description, which)
    inner = _INNER * (max_mstop is not None) if B_mstop is None else checks.whole("B_mstop", B_mstop)
    stop = Stop(model._longest(max_mstop).length) if inner else fitted.stop
    sampler, kind = Sampler.for_training(training, groups, strata), fitted.description.family.resampling
    if sampler.groups is None and (levels := random_groups(fitted)) is not None:
        sampler = Sampler(sampler.w, levels, sampler.strata)
    if folds is None or isinstance(folds, str):
        kind = checks.choice("For confint, the type of folds", folds or kind, ("bootstrap", "subsampling"))  # type: ignore[assignment]
        usual = _FOR_FREQUENCIES if B_mstop is None else _FOR_QUANTILES
        given, count = None, usual if B is None else checks.whole("B", B, 2)
        if B_mstop is not None and len(sampler.layers) > sampler.count / 4:
            warn(
                "With under four rows or groups per stratum the samples vary too little: the intervals are too narrow."
            )
    else:
        given = given_samples(training, folds, B, *((groups, strata) if isinstance(folds, Splitter) else (None, None)))
        count = len(given)
        if (given <= sampler.w).all() and given.sum() > 0.7 * count * sampler.w.sum():
            warn("These samples share most of their rows, so the intervals are too narrow. Use bootstraps or halves.")
    replication = Replication(training.problem, fitted.description, sampler, kind, inner, stop)
    kind_of_result = JointConfintResult if fitted.parameters else ConfintResult
    if B_mstop is None:
        with one_blas_thread(), np.errstate(all="ignore"):
            intervals = unshrunk(fitted, terms, sampler.groups, given, level, rng, workers)
        replicates = Replicates(replication, given, count, np.random.default_rng(rng.integers(2**63)), workers)
        return kind_of_result(fitted, replicates, intervals, level, terms)
    replicates = Replicates(replication, given, count, rng, workers)
    capped = sum(each.length == stop.length for each in replicates.stops)
    if inner and stop.length and capped > count / 2:
        warn(f"{capped} of {count} samples chose the last step, {stop.length}, as their mstop. Raise max_mstop.")
    return kind_of_result(fitted, replicates, (), level, terms)
