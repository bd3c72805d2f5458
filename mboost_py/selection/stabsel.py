"""Stability selection: which learners enter early in nearly every half of the data."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import checks, defaults
from ..data.values import Factor, Value, is_constant
from ..engines.problem import Problem, ProgressCallback
from ..engines.stopping import Stop
from ..errors import warn
from ..hints import GivenFolds, PerRow, Seed
from ..model.description import Description
from ..model.training import Training
from ..resampling.given_folds import given_samples
from ..resampling.sampler import Sampler
from ..resampling.workers import Workers
from ..results.boost_result import BoostResult
from ..results.lss_result import LSSResult
from ..results.stabsel_result import StabselResult
from .bounds import ASSUMPTIONS, Bound
from .componentwise import componentwise


def stabsel(
    model: BoostResult | LSSResult,
    *,
    cutoff: float | None = None,
    q: int | None = None,
    pfer: float | None = None,
    sampling: str = "SS",
    assumption: str | None = None,
    B: int | None = None,
    folds: GivenFolds | None = None,
    max_mstop: int | None = None,
    groups: PerRow | None = None,
    strata: PerRow | None = None,
    seed: Seed = defaults.SEED,
    n_jobs: int | None = defaults.N_JOBS,
    progress: bool | None = None,
) -> StabselResult:
    """Select the terms that enter early in most subsamples, with a bound on the number of false selections.

    Give two of `cutoff`, `q` and `pfer`; the third follows from the bound. An intercept is never selected.

    Parameters
    ----------
    model : BoostResult or LSSResult
        The terms of all parameters of a distributional model are one pool.
    cutoff : float, optional
        A term is selected if at least this share of the fits has it.
    q : int, optional
        Each fit ends when it has this many terms. It should be above the number of true ones.
    pfer : float, optional
        The expected number of false selections that you accept. If no cutoff attains it, a warning says so.
    sampling : {"SS", "MB"}
        Halves of the data with their complements (Shah and Samworth), or without (Meinshausen and Buehlmann).
    assumption : {"unimodal", "r-concave", "none"}, optional
        About the selection frequencies of noise terms. Stronger ones give smaller bounds, and need "SS".
        By default "unimodal" with "SS", and "none" with "MB".
    B : int, optional
        The number of halves, not counting complements: by default 50 with "SS", and 100 with "MB".
    folds : array or splitter, optional
        Halves of your own, not counting complements.
    max_mstop : int, optional
        The most steps that a fit may take to find its `q` terms; by default 10,000.
    groups, strata, seed, n_jobs, progress
        As in `cvrisk`.

    Returns
    -------
    StabselResult

    Examples
    --------
    >>> import mboost_py as mb
    >>> mb.stabsel(mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat")), q=3, pfer=1).selected
    ['waistcirc', 'hipcirc']
    """
    (fitted, training), workers = componentwise(model, "stabsel"), Workers(n_jobs, progress)
    paired, p = checks.choice("sampling", sampling, ("SS", "MB")) == "SS", len(model.terms)
    assumption = checks.choice("assumption", assumption or ("unimodal" if paired else "none"), ASSUMPTIONS)
    if assumption != "none" and not paired:
        raise ValueError(
            f"The assumption {assumption!r} needs complementary pairs. Use sampling='SS', or leave it out."
        )
    if (cutoff, q, pfer).count(None) != 1:
        raise ValueError("Give exactly two of cutoff, q and pfer, such as q=10, pfer=1.")
    q = None if q is None else checks.whole("q, out of all learners,", q, 1, p)
    cutoff = None if cutoff is None else checks.number("cutoff", cutoff, 0, 1, "(]")
    pfer = None if pfer is None else checks.number("pfer", pfer, 0)

    halves = _halves(training, folds, B, 50 if paired else 100, groups, strata, np.random.default_rng(seed))
    q, cutoff, pfer = Bound(p, len(halves), assumption).solved(q, cutoff, pfer)
    if q > (rows := np.count_nonzero(halves, axis=1).min()) and training.rows.resample != "cases":
        raise ValueError(
            f"q = {q} is too large for a subsample of half the data, which has {rows} rows. Lower q or pfer."
        )
    samples = [*halves, *(_complements(training, halves) if paired else ())]
    stop = replace(model._cap(max_mstop), distinct=q)
    entries = workers.map(_entries, training.problem, ((w, stop) for w in samples), len(samples))
    if short := sum(entry.shape[1] < q for entry in entries):
        warn(f"{short} of {len(samples)} fits have fewer than q = {q} terms after {stop.mstop} steps. Raise max_mstop.")
    steps = max(model._longest(max_mstop).mstop, *(int(entry[1].max(initial=0)) for entry in entries))
    entered = np.unique(np.hstack(entries)[0]).tolist()
    intercepts = [model.terms[j] for j in _intercepts(fitted.description, training, entered)]
    return StabselResult(model.terms, intercepts, entries, steps, q, cutoff, pfer, sampling, assumption)


def _intercepts(description: Description, training: Training, terms: list[int]) -> list[int]:
    """Those of the terms that read nothing that varies, as a column of ones does not."""
    columns, used = training.rows.table.columns, np.flatnonzero(training.weights)

    def varies(column: Value) -> bool:
        return not is_constant((column.codes if isinstance(column, Factor) else column)[used])

    return [j for j in terms if not any(varies(columns[name]) for name in description.columns(j))]


def _halves(
    training: Training,
    folds: GivenFolds | None,
    B: int | None,
    usual: int,
    groups: PerRow | None,
    strata: PerRow | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """The training weights of the subsamples, with a row for each. A warning says if they are no halves."""
    if folds is None or isinstance(folds, str):
        checks.choice("For stabsel, the type of folds", folds or "subsampling", ["subsampling"])
        halves = Sampler.for_training(training, groups, strata).draw("subsampling", usual if B is None else B, rng)
    else:
        halves = given_samples(training, folds, B, groups, strata)
    w = training.weights
    share = halves.sum(axis=1).mean() / w.sum() if training.rows.resample == "cases" else (halves[:, w > 0] > 0).mean()
    if not 0.4 <= share <= 0.55:
        warn(
            f"The bound holds for halves, but these samples have {share:.0%} of the rows. "
            "Use cv(model, 'subsampling') as folds, and larger strata."
        )
    return halves


def _complements(training: Training, halves: np.ndarray) -> np.ndarray:
    w = training.weights
    return np.maximum(w - halves, 0) if training.rows.resample == "cases" else w * (halves == 0)


def _entries(problem: Problem, on_progress: ProgressCallback, w: np.ndarray, stop: Stop) -> np.ndarray:
    """The learners that a fit selects and the steps at which they enter, as the two rows of an array."""
    first: dict[int, int] = {}
    for step, j in enumerate(problem.solve(w, stop, None, on_progress).selected.tolist(), 1):
        first.setdefault(j, step)
    return np.array(sorted(first.items()), np.int64).reshape(-1, 2).T
