"""Intervals and tests for the terms of a boosted model."""

import numpy as np

from .. import checks
from ..data.values import Factor
from ..errors import DataError, warn
from ..families.abilities import ShiftInvariant
from ..hints import PerRow, Seed, Which
from ..inference.confounders import are_few, confounders, with_kin
from ..inference.estimates import Estimates
from ..inference.joint_design import JointDesign
from ..inference.likelihood import Likelihood
from ..inference.parts import as_linear, part_of
from ..inference.refit import Refit, refit
from ..inspection.residuals import is_overdispersed
from ..inspection.which import positions
from ..model.fitted import Model
from ..resampling.sampler import Sampler
from ..resampling.workers import Workers
from ..results.auto_result import AutoResult
from ..results.boost_result import BoostResult
from ..results.inference_result import Inference
from ..runtime import one_blas_thread

_FEW_GROUPS, _EVIDENCE_PER_DF = 15, 5


def infer(
    model: BoostResult | AutoResult,
    which: Which | None = None,
    level: float = 0.95,
    *,
    groups: PerRow | None = None,
    seed: Seed = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Inference:
    """Estimate effects without shrinkage, with confidence intervals and tests.

    The terms of `which` are refitted jointly with those that boosting selected for the response, and those that it
    selects to predict them; or with all terms, if they are few. The intervals and tests hold for terms that you name
    before you see the fit. A term that is in `which` because it was selected looks more significant than it is.

    Parameters
    ----------
    model : BoostResult or AutoResult
        With `Gaussian`, `Binomial`, `Poisson`, `NBinomial`, `GammaReg`, `CoxPH` or a family of statsmodels.
    which : int, str or list, optional
        Terms or variables; by default the selected and the mandatory terms.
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
    if not isinstance(model, BoostResult | AutoResult):
        raise ValueError(
            f"infer takes a model from gamboost, glmboost, likboost or autoboost, not {type(model).__name__}."
        )
    fitted, level, rng = model._fit.model, checks.number("level", level, 0, 1), np.random.default_rng(seed)
    about, rows, workers = fitted.description, fitted.needs_rows("infer").rows, Workers(n_jobs, progress)
    asked = [j for j in (fitted.additive.terms if which is None else positions(about, which)) if about.inputs(j)]
    if not asked:
        raise ValueError("There is no term to judge, apart from an intercept. Name some in which=.")
    clusters = rows.units(groups, None)[0]
    with one_blas_thread(), np.errstate(all="ignore"):
        likelihood = Likelihood.of(fitted)
        _review_clusters(clusters, likelihood.w)
        parts = {j: part_of(fitted, j, rows.table, likelihood.w) for j in asked}
        terms, takes_all = {*asked, *fitted.additive.terms}, are_few(fitted, likelihood)
        if takes_all:
            terms.update(j for j in about.positions if as_linear(about.learner(j)))
        else:
            terms |= confounders(
                fitted, list(parts.values()), likelihood, Sampler(likelihood.w, clusters), rng, workers
            )
        chosen = [parts.get(j) or part_of(fitted, j, rows.table, likelihood.w) for j in with_kin(fitted, sorted(terms))]
        _require_spare_rows(
            1 + sum(part.fixed - (part.names is None and part.fixed > 0) for part in chosen), likelihood
        )
        design = JointDesign(chosen, likelihood.w, not isinstance(about.family, ShiftInvariant))
        design = design.identified(likelihood.at(likelihood.offset + likelihood.start), about, asked)
        fit = _refitted(fitted, design, likelihood, asked)
        estimates = Estimates(fitted, fit, asked, clusters, level, int(rng.integers(2**63)))
        return Inference(estimates, takes_all, which is None)


def _refitted(model: Model, design: JointDesign, likelihood: Likelihood, asked: list[int]) -> Refit:
    about = model.description
    if design.width == design.has_intercept:
        raise DataError("No term varies on the rows of positive weight, or within the strata. Name others in which=.")
    fit = refit(design, likelihood, likelihood.is_dispersed, about, asked)
    are_counts = about.family.counts_events or (about.family.has_probabilities and about.levels is None)
    if are_counts and is_overdispersed(fit.point.pearson() / fit.spare, fit.spare):
        fit = refit(design, likelihood, True, about, asked)
    df = likelihood.cases - fit.spare
    _require_spare_rows(df, likelihood)
    if not likelihood.is_dispersed and likelihood.evidence < _EVIDENCE_PER_DF * df:
        warn(f"There are few events for {df:.0f} df, so the estimates tend to be too large. Use fewer terms.")
    return fit


def _require_spare_rows(df: float, likelihood: Likelihood) -> None:
    if likelihood.cases - df < max(5, likelihood.cases / 5):
        raise DataError(
            f"The terms take {df:.0f} df of {likelihood.cases:.0f} rows, which leaves too few to judge them by. "
            "Stop earlier, use deselect(), or name fewer terms in which=."
        )


def _review_clusters(clusters: Factor | None, w: np.ndarray) -> None:
    if clusters is not None and (count := len(np.unique(clusters.codes[w > 0]))) < _FEW_GROUPS:
        if count < 2:
            raise DataError("All rows are in one group, which says nothing of the error. Leave out groups.")
        warn(f"With only {count} groups, intervals by cluster are too narrow. Consider a random effect, (1 | g).")
