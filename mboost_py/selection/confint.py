"""Bootstrap intervals that allow for the choice of mstop (Hofner, Kneib & Hothorn 2016)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import checks
from ..engines.path import Log, Path
from ..engines.problem import Problem, Tick
from ..engines.stopping import Stop
from ..errors import warn
from ..inspection.which import positions
from ..learners.lists import Learners
from ..resampling.folds import Folds, Sampler, default_type, given_samples
from ..resampling.workers import Workers, componentwise
from ..results.confint_result import ConfintResult
from ..results.cv_result import path_length
from .cvrisk import held_out_risk


def confint(
    model: Any,
    level: float = 0.95,
    *,
    B: int | None = None,
    B_mstop: int = 25,
    which: Any = None,
    folds: Any = None,
    max_mstop: int | None = None,
    groups: Any = None,
    strata: Any = None,
    seed: Any = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> ConfintResult:
    """Bootstrap intervals for the coefficients, and pointwise bands for the partial effects.

    They describe the shrunken estimate, and do not correct its bias towards 0. Whole weights count as so many
    cases; with other weights the rows are drawn evenly, and keep them. A family that refuses counts
    as weights is refitted to halves of the data, which vary about as much as bootstrap samples do.

    Parameters
    ----------
    model : BoostResult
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
    """
    (fit, training, problem), workers = componentwise(model, "confint"), Workers(n_jobs, progress)
    level, B_mstop = checks.number("level", level, 0, 1), checks.whole("B_mstop", B_mstop)
    terms, rng = None if which is None else positions(fit, which), np.random.default_rng(seed)
    kind, samples = default_type(fit.family), None
    if isinstance(folds, str):
        kind = checks.choice("For confint, the type of folds", folds, ("bootstrap", "subsampling"))
    elif folds is not None:
        samples = given_samples(training, folds, B, *((groups, strata) if hasattr(folds, "split") else (None, None)))
    count = len(samples) if samples is not None else 1000 if B is None else checks.whole("B", B, 2)
    sampler, length = Sampler.for_training(training, groups, strata), path_length(model, max_mstop)
    outer = _drawn(sampler, kind, count, rng) if samples is None else samples
    refit = _Refit(problem, fit.learners, sampler, kind, B_mstop, length if B_mstop else model.mstop)
    jobs = zip(outer, rng.integers(2**63, size=count).tolist(), strict=True)
    steps, paths = zip(*workers.map(_refitted, refit, jobs, count), strict=True)
    if B_mstop and length and steps.count(length) > count / 2:
        warn(
            f"{steps.count(length)} of {count} samples chose the last step, {length}, as their mstop. Raise max_mstop."
        )
    return ConfintResult(fit, [replace(fit, path=path) for path in paths], np.array(steps), level, terms)


def _drawn(sampler: Sampler, kind: str, count: int, rng: np.random.Generator) -> Iterable[np.ndarray]:
    if len(sampler.layers) > sampler.count / 4:
        warn(
            "With under four rows or groups per stratum the samples vary too little, and the intervals are too narrow."
        )
    return (sampler.replicate(rng) if kind == "bootstrap" else sampler.draw(kind, 1, rng)[0] for _ in range(count))


@dataclass(frozen=True, eq=False)
class _Refit:
    problem: Problem
    learners: Learners
    sampler: Sampler
    kind: str
    inner: int
    length: int

    @property
    def is_small(self) -> bool:
        return self.problem.is_small


def _refitted(refit: _Refit, tick: Tick, w: np.ndarray, seed: int) -> tuple[int, Path]:
    mstop, rng = refit.length, np.random.default_rng(seed)
    if refit.inner:
        samples = Sampler(w, refit.sampler.groups, refit.sampler.strata).draw(refit.kind, refit.inner, rng)
        mstop = int(np.argmin(sum(held_out_risk(refit.problem, tick, *fold, mstop) for fold in Folds(samples, w))))
    return mstop, _condensed(refit.problem.solve(w, Stop(mstop), None, tick), refit.learners)


def _condensed(path: Path, learners: Learners) -> Path:
    """The same final model in as few steps as its learners allow."""
    log = Log()
    for j in path.steps_of:
        for updates in zip(*(learners[j].merged(path.updates(j, k)) for k in range(path.predictors)), strict=True):
            log.add_step(j, updates[0][0], [params for _, params in updates])
    return replace(log.path(path.start, path.predictors), block=path.block[-1:].copy())
