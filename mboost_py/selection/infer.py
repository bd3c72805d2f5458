"""Intervals and tests for the terms of a boosted model."""

from __future__ import annotations

import numpy as np

from .. import checks, defaults
from ..hints import PerRow, Seed, Which
from ..inference.refitting import Refitting
from ..inference.terms import require_groups, stated_terms
from ..inspection.which import positions
from ..resampling.workers import Workers
from ..results.auto_result import AutoResult
from ..results.boost_result import BoostResult
from ..results.inference_result import Inference
from ..results.lss_result import LSSResult
from ..runtime import one_blas_thread
from .componentwise import model_of


def infer(
    model: BoostResult | LSSResult | AutoResult,
    which: Which | None = None,
    level: float = 0.95,
    *,
    groups: PerRow | None = None,
    seed: Seed = defaults.SEED,
    n_jobs: int | None = defaults.N_JOBS,
    progress: bool | None = None,
) -> Inference:
    """Estimate effects without shrinkage, with confidence intervals and tests.

    All terms are refitted jointly. If they are many, those of `which` are refitted with the ones that boosting selects
    for the response, or to predict them, and the summary names the rest. Without `which`, every estimate is adjusted
    for all terms. Name terms because they interest you, and never because they were selected.

    Parameters
    ----------
    model : BoostResult, LSSResult or AutoResult
        With any family but `AUC`, `Gehan` and `Cindex`, which compare pairs of rows.
    which : int, str or list, optional
        Terms or variables; by default all, unless they are too many for the rows.
    level : float
        The confidence level of the intervals.
    groups : str or array, optional
        Clusters of rows that are not independent; by default the model's own.
    seed, n_jobs, progress
        As in `cvrisk`.

    Returns
    -------
    Inference

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.gamboost("DEXfat ~ bols(age) + bbs(hipcirc)", mb.datasets.load("bodyfat"))
    >>> mb.infer(model, "age").table.round(2)["se"].tolist()
    [0.04]
    """
    fitted, level, rng = model_of(model, "infer"), checks.number("level", level, 0, 1), np.random.default_rng(seed)
    description, rows, workers = fitted.description, fitted.needs_rows("infer").rows, Workers(n_jobs, progress)
    named = stated_terms(description) if which is None else positions(description, which)
    asked = [j for j in named if description.inputs(j)]
    if not asked:
        raise ValueError("There is no term to test, apart from an intercept. Name some in which=.")
    clusters = rows.units(groups, None)[0]
    require_groups(clusters, rows.weights)
    with one_blas_thread(), np.errstate(all="ignore"):
        predictors = Refitting(which is not None, clusters, rng, workers).predictors(fitted, asked)
        return Inference(fitted, predictors, level, int(rng.integers(2**63)))
