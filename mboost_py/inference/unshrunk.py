"""The refit behind `confint`, for each kind of family."""

from collections.abc import Sequence

import numpy as np

from ..data.values import Factor, as_factor
from ..errors import DataError
from ..families.abilities import ShiftInvariant
from ..families.categorical import PropOdds
from ..model.description import Description
from ..model.model import Model
from ..resampling.workers import Workers
from . import sandwich
from .confounders import Selection, needed_terms
from .covariance import Covariance
from .intervals import Intervals
from .likelihood import Likelihood, has_refit_likelihood
from .parts import as_linear
from .terms import are_too_many, refit_by_loss, refit_terms, require_groups, stated_terms
from .weights import RefitWeights

_BOOTSTRAP = "To see how the boosted estimate varies, which gives no confidence interval, state B_mstop."


def unshrunk(
    model: Model,
    asked: Sequence[int] | None,
    groups: Factor | None,
    samples: np.ndarray | None,
    level: float,
    rng: np.random.Generator,
    workers: Workers,
) -> list[Intervals]:
    """The intervals from a refit without shrinkage: one set, or one for each parameter of a distributional model.

    With samples, the error is measured on them.
    """
    description = model.description
    require_groups(groups, model.needs_rows("confint").rows.weights)
    asked = stated_terms(description) if asked is None else asked
    examined = () if description.learners.are_columns else description.positions
    if others := [j for j in examined if not as_linear(description.learner(j))]:
        raise ValueError(
            f"confint cannot refit {description.names[others[0]]}, which has no design matrix and penalty. Use bbs, "
            f"bols or bspatial there. {_BOOTSTRAP}"
        )
    if has_refit_likelihood(description.family):
        return [_by_likelihood(model, asked, groups, samples, level, rng, workers)]
    if description.causes or description.family.quantiles:
        kind = description.predictor_names(0).name
        raise ValueError(
            f"confint does not support {description.family}. Use infer(), which gives intervals for each {kind}. "
            f"{_BOOTSTRAP}"
        )
    if isinstance(description.family, ShiftInvariant):
        raise ValueError(
            f"confint does not support {description.family}, which compares pairs of rows. Use Binomial, CoxPH or "
            f"Lognormal. {_BOOTSTRAP}"
        )
    return _by_loss(model, groups, samples, level)


def random_groups(model: Model) -> Factor | None:
    """The levels of the random effect that has the fewest, and so holds any that is nested in it."""
    description, rows = model.description, model.needs_rows("confint").rows
    bases = () if description.learners.are_columns else map(description.basis, description.positions)
    keys = dict.fromkeys(key for basis in bases if basis for key in basis.random_factors)
    factors = [as_factor(value) for value in description.recipe.evaluate(keys, rows.dense).values()]
    counts = {len(np.unique(factor.codes[rows.weights > 0])): factor for factor in factors}
    return counts[min(several)] if (several := [count for count in counts if count > 1]) else None


def _by_likelihood(
    model: Model,
    asked: Sequence[int],
    groups: Factor | None,
    samples: np.ndarray | None,
    level: float,
    rng: np.random.Generator,
    workers: Workers,
) -> Intervals:
    """The intervals for a family that `infer` can refit."""
    description, likelihood = model.description, Likelihood.of(model)
    terms, asked = list(description.positions), [j for j in asked if description.inputs(j)]
    if are_too_many(description, likelihood.weights.cases, likelihood.evidence):
        if len(asked) == sum(bool(description.inputs(j)) for j in terms):
            raise DataError(
                f"The model has too many terms, {len(asked):,}, for these data to give each an interval. Name a few in "
                "which= that you chose beforehand, or use stabsel()."
            )
        terms = needed_terms(model, asked, Selection.by_likelihood(model, likelihood), groups, rng, workers)
    fit = refit_terms(model, likelihood, terms, asked)
    every = np.arange(fit.design.width)
    if samples is not None:
        covariance = sandwich.by_sample(fit, samples)
    else:
        covariance = sandwich.by_row(fit, every) if groups is None else sandwich.by_cluster(fit, groups)
    covariance = covariance.with_random(fit.smoothing, fit.design.random(description))
    covariance = covariance.plus(fit.smoothing.covariance_factor)
    bayesian = sandwich.bayesian(fit).plus(fit.smoothing.covariance_factor)
    has_level = len(terms) == len(description.positions)
    coef = fit.coef + likelihood.start * (every == 0)  # which is 0 where there is no intercept
    return Intervals(description, fit.design, [every], coef, covariance, bayesian, level, True, has_level)


def _by_loss(model: Model, groups: Factor | None, samples: np.ndarray | None, level: float) -> list[Intervals]:
    """The intervals for any other loss that is a sum over the rows."""
    description, training = model.description, model.needs_rows("confint")
    family, weights = description.family, RefitWeights.of(training.rows)
    models = model.parameters or [model]
    has_level = not isinstance(family, PropOdds)  # its thresholds take the place of an intercept
    count = model.predictors.count
    if are_too_many(description, weights.cases * len(models) / count):
        raise DataError(
            f"The model has too many terms, {len(description.names):,}, for these data to give each an interval with "
            f"{family}. Fit a model of fewer terms that you chose beforehand, or use stabsel()."
        )
    terms = [own.description.positions for own in models]
    refit = refit_by_loss(model, terms, terms)
    designs, smoothing, drifting = (
        refit.designs,
        refit.smoothing,
        refit.drifting | (refit.vague & bool(model.parameters)),
    )
    descriptions: list[Description] = [own.description for own in models] * (count // len(models))
    random = [
        own[span]
        for each, design, own in zip(descriptions, designs, refit.columns, strict=True)
        for span in design.random(each)
    ]
    covariance = refit.covariance(groups, samples).with_random(smoothing, random).plus(smoothing.covariance_factor)
    bayesian = Covariance(smoothing.dispersion * smoothing.inverse, np.inf).plus(smoothing.covariance_factor)
    columns = [[own] for own in refit.columns] if model.parameters else [refit.columns]
    return [
        Intervals(
            descriptions[k], designs[k], own, refit.estimate, covariance, bayesian, level, not drifting[k], has_level
        )
        for k, own in enumerate(columns)
    ]
