"""Bootstrap intervals that allow for the choice of mstop (Hofner, Kneib & Hothorn 2016)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .. import checks
from ..engines.problem import Problem, Tick
from ..engines.stopping import Stop
from ..errors import warn
from ..hints import GivenFolds, PerRow, Seed, Splitter, Which
from ..inspection.which import positions_if_given
from ..model.additive import Additive
from ..model.description import Description
from ..resampling.given_folds import given_samples
from ..resampling.sampler import Sampler
from ..resampling.tuning import best_stop
from ..resampling.workers import Workers
from ..results.boost_result import BoostResult
from ..results.confint_result import ConfintResult
from ..results.joint_confint_result import JointConfintResult
from ..results.lss_result import LSSResult
from .componentwise import componentwise


def confint(
    model: BoostResult | LSSResult,
    level: float = 0.95,
    *,
    B: int | None = None,
    B_mstop: int = 25,
    which: Which | None = None,
    folds: GivenFolds | None = None,
    max_mstop: int | None = None,
    groups: PerRow | None = None,
    strata: PerRow | None = None,
    seed: Seed = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> ConfintResult:
    """Bootstrap intervals for the coefficients, and pointwise bands for the partial effects.

    They describe the shrunken estimate, and do not correct its bias towards 0: for that, use `infer`.
    Whole weights count as so many cases; with other weights the rows are drawn evenly, and keep them.
    A family that refuses counts as weights is refitted to halves of the data, which vary about as much as bootstrap
    samples do.

    Parameters
    ----------
    model : BoostResult or LSSResult
    level : float
    B : int, optional
        The number of samples: by default 1000, or that of `folds`.
    B_mstop : int
        Each sample chooses its own mstop on this many samples of itself. With 0, all take the model's.
    which : int, str or list, optional
        The terms or variables to report; by default all.
    folds : array or splitter, optional
        Samples of your own.
    max_mstop, groups, strata, seed, n_jobs, progress
        As in `cvrisk`.

    Returns
    -------
    ConfintResult

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> list(mb.confint(model, B=20, B_mstop=0).table)
    ['estimate', 'lower', 'upper', 'frequency']
    """
    fit, training = componentwise(model, "confint")
    workers, rng = Workers(n_jobs, progress), np.random.default_rng(seed)
    level, B_mstop = checks.number("level", level, 0, 1), checks.whole("B_mstop", B_mstop)
    terms = positions_if_given(fit.description, which)
    sampler, length = Sampler.for_training(training, groups, strata), model._longest(max_mstop).length
    kind: str = fit.description.family.resampling
    samples: Iterable[np.ndarray]
    if folds is None or isinstance(folds, str):
        kind = checks.choice("For confint, the type of folds", folds or kind, ("bootstrap", "subsampling"))
        count = 1000 if B is None else checks.whole("B", B, 2)
        samples = _drawn(sampler, kind, count, rng)
    else:
        units = (groups, strata) if isinstance(folds, Splitter) else (None, None)
        samples = given_samples(training, folds, B, *units)
        count = len(samples)
        if (samples <= sampler.w).all() and samples.sum() > 0.7 * count * sampler.w.sum():
            warn("These samples share most of their rows, so the intervals are too narrow. Use bootstraps or halves.")
    if sampler.groups is None and (folds is None or isinstance(folds, str)):
        _warn_of_random_effects(fit.description)
    refit = _Refit(training.problem, fit.description, sampler, kind, B_mstop, Stop(length) if B_mstop else fit.stop)
    jobs = zip(samples, rng.integers(2**63, size=count).tolist(), strict=True)
    stops, refits = zip(*workers.map(_refitted, refit, jobs, count), strict=True)
    if B_mstop and length and (capped := sum(stop.length == length for stop in stops)) > count / 2:
        warn(f"{capped} of {count} samples chose the last step, {length}, as their mstop. Raise max_mstop.")
    steps = np.array([stop.counts or stop.mstop for stop in stops])
    kind_of_result = JointConfintResult if isinstance(model, LSSResult) else ConfintResult
    return kind_of_result(fit, refits, steps, level, terms)


def _warn_of_random_effects(description: Description) -> None:
    bases = () if description.learners.are_columns else map(description.basis, description.positions)
    if keys := [key for basis in bases if basis for key in basis.random_factors]:
        name = description.recipe.columns(keys)[0]
        warn(
            f"The model has a random effect of {name!r}, but single rows are resampled, so the intervals ignore how "
            f"its levels vary. Pass groups={name!r}."
        )


def _drawn(sampler: Sampler, kind: str, count: int, rng: np.random.Generator) -> Iterable[np.ndarray]:
    if len(sampler.layers) > sampler.count / 4:
        warn(
            "With under four rows or groups per stratum the samples vary too little, and the intervals are too narrow."
        )
    return (sampler.replicate(rng) if kind == "bootstrap" else sampler.draw(kind, 1, rng)[0] for _ in range(count))


@dataclass(frozen=True, eq=False)
class _Refit:
    problem: Problem
    description: Description
    sampler: Sampler
    kind: str
    inner: int
    stop: Stop

    @property
    def is_small(self) -> bool:
        return self.problem.is_small


def _refitted(refit: _Refit, tick: Tick, w: np.ndarray, seed: int) -> tuple[Stop, Additive]:
    stop = refit.stop
    if refit.inner:
        folds = refit.sampler.within(w).folds(refit.kind, refit.inner, np.random.default_rng(seed))
        stop = best_stop(refit.problem, folds, stop.length, tick)
    return stop, Additive.of(refit.description, refit.problem.solve(w, stop, None, tick))
