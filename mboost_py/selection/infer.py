"""Intervals and tests for the terms of a boosted model."""

import numpy as np

from .. import checks, defaults
from ..errors import DataError
from ..hints import PerRow, Seed, Which
from ..inference.confounders import can_refit_all, needed_terms
from ..inference.estimates import Estimates
from ..inference.likelihood import Likelihood
from ..inference.parts import required_linear
from ..inference.terms import are_too_many, refit_terms, require_groups, stated_terms
from ..inference.time_varying import on_episodes
from ..inspection.which import positions
from ..resampling.workers import Workers
from ..results.auto_result import AutoResult
from ..results.boost_result import BoostResult
from ..results.inference_result import Inference
from ..runtime import one_blas_thread
from .componentwise import model_of


def infer(
    model: BoostResult | AutoResult,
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
    for the response, or to predict them. Name terms because they interest you, and never because they were selected.

    Parameters
    ----------
    model : BoostResult or AutoResult
        With `Gaussian`, `Binomial`, `Poisson`, `NBinomial`, `GammaReg`, `CoxPH`, `FineGray` or a family of statsmodels.
    which : int, str or list, optional
        Terms or variables; by default all, unless they are too many for the rows.
    level : float
        Of the intervals.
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
        raise ValueError("There is no term to judge, apart from an intercept. Name some in which=.")
    clusters = rows.units(groups, None)[0]
    require_groups(clusters, rows.weights)
    if description.time_varying:
        fitted, clusters = on_episodes(fitted, clusters)
    with one_blas_thread(), np.errstate(all="ignore"):
        likelihood = Likelihood.of(fitted)
        if not description.is_columnwise:
            for j in description.positions:  # selected or not, no term may be left out unjudged
                required_linear(description, j)
        if which is None and are_too_many(description, likelihood.weights.cases, likelihood.evidence):
            raise DataError(
                f"The model has too many terms, {len(asked):,}, for these data to test each. Name a few in which= "
                "that you chose beforehand, or use stabsel()."
            )
        if takes_all := which is None or can_refit_all(fitted, likelihood):
            terms = list(description.positions)
        else:
            description.require_constant_effects("The double selection that infer needs for so many terms")
            terms = needed_terms(fitted, asked, likelihood, clusters, rng, workers)
        fit = refit_terms(fitted, likelihood, terms, asked)
        return Inference(Estimates(fitted, fit, asked, clusters, level, int(rng.integers(2**63))), takes_all)
