"""Which terms can be tested together, and their joint refit."""

from collections.abc import Sequence

import numpy as np

from ..data.values import Factor
from ..engines.likelihood.scoring import point_at
from ..errors import DataError, warn
from ..families.abilities import ShiftInvariant
from ..families.categorical import PropOdds
from ..families.continuous import Gaussian
from ..inspection.residuals import is_overdispersed
from ..learners.cells import Cells
from ..model.description import Description
from ..model.model import Model
from ..model.prediction import Prediction
from .confounders import with_same_inputs
from .correlated import with_correlations
from .joint_design import WIDEST, JointDesign, parts_of
from .likelihood import Likelihood
from .loss_refit import LossRefit
from .losses import Loss
from .parts import TermColumns, as_linear
from .refit import Refit, refit
from .weights import RefitWeights

_EVIDENCE_PER_DF, _LEAST_EVIDENCE_PER_DF = 5, 2
_MOST_CELLS = 100_000_000


def stated_terms(description: Description) -> list[int]:
    """The positions of the terms that the data did not choose. That leaves out the pairs that autoboost found."""
    if "Deselection" in description.notes:
        raise ValueError(
            "deselect() kept these terms because they were selected, so their intervals would miss the true values "
            "too often. Use the model from before deselect(), or name terms in which= that you chose beforehand."
        )
    if description.is_columnwise:
        return list(description.positions)
    bases = enumerate(map(description.basis, description.positions))
    return [j for j, basis in bases if not (isinstance(basis, Cells) and len(basis.axes) > 1)]


def are_too_many(description: Description, cases: float, evidence: float = np.inf) -> bool:
    """Whether not all terms can be refitted at once. A curve takes at least one df, and a random effect none."""
    if len(description.names) > WIDEST:
        return True
    learners = (description.learner(j) for j in description.positions if description.inputs(j))
    bases = [linear.basis for linear in map(as_linear, learners) if linear]
    lines = [basis for basis in bases if basis.straight and not basis.random_factors]
    df = 1 + len(bases) + sum(basis.width - basis.spans_constant - 1 for basis in lines)
    is_short = not leaves_rows(df, cases) or evidence < _LEAST_EVIDENCE_PER_DF * df
    return len(bases) > 1 and (is_short or sum(basis.width for basis in bases) > WIDEST)


def leaves_rows(df: float, cases: float) -> bool:
    """Whether so many degrees of freedom leave at least five of the cases, and a fifth of them, for the error."""
    return cases - df >= max(5, cases / 5)


def require_spare_rows(df: float, weights: RefitWeights) -> None:
    """Refuse a refit whose degrees of freedom leave too few rows to estimate the error."""
    if not leaves_rows(df, weights.cases):
        counts = " If the weights count cases, fit with resample='cases'." * weights.are_unequal
        raise DataError(
            f"The terms take {df:.0f} df of {weights.cases:.0f} rows, which leaves too few to estimate standard "
            f"errors. Use fewer terms, in the formula or in which=.{counts}"
        )


def require_groups(groups: Factor | None, w: np.ndarray) -> None:
    """Refuse groups if all rows of positive weight are in the same one."""
    if groups is not None and len(np.unique(groups.codes[w > 0])) < 2:
        raise DataError(
            "All rows are in one group, so standard errors cannot be estimated from the groups. Leave out groups."
        )


def least_df(parts: Sequence[TermColumns]) -> int:
    """The degrees of freedom that these terms and an intercept take under the heaviest smoothing."""
    return 1 + sum(part.fixed - (part.names is None and part.fixed > 0) for part in parts)


def refit_terms(model: Model, likelihood: Likelihood, terms: Sequence[int], asked: Sequence[int]) -> Refit:
    """The joint refit of these terms by likelihood. Counts that prove overdispersed get a dispersion."""
    description, weights = model.description, likelihood.weights
    parts = parts_of(model, with_same_inputs(model, terms), weights.w)
    require_spare_rows(least_df(parts), weights)
    design = JointDesign(parts, weights.w, not isinstance(description.family, ShiftInvariant))
    design = design.identified(likelihood.at(likelihood.offset + likelihood.start), model, asked)
    if design.width == design.has_intercept:
        raise DataError("No term varies on the rows of positive weight, or within the strata. Name others in which=.")

    def fitted(is_dispersed: bool) -> Refit:
        return with_correlations(model, design, lambda own: refit(own, likelihood, is_dispersed, model, asked))

    fit = fitted(likelihood.is_dispersed or not likelihood.knows_precision)
    family = description.family
    are_counts = family.counts_events or (family.has_probabilities and description.levels is None)
    if are_counts and not fit.is_dispersed and is_overdispersed(fit.point.pearson() / fit.residual_df, fit.residual_df):
        fit = fitted(True)
    df = weights.cases - fit.residual_df
    require_spare_rows(df, weights)
    if not likelihood.is_dispersed and likelihood.evidence < _EVIDENCE_PER_DF * df:
        warn(
            f"There are few {likelihood.events} for {df:.0f} df, so the estimates tend to be too large. "
            "Use fewer terms."
        )
    return fit


def refit_by_loss(model: Model, terms: Sequence[Sequence[int]], asked: Sequence[Sequence[int]]) -> LossRefit:
    """The joint refit under any loss that is a sum over the rows.

    `terms` and `asked` have an entry for each parameter of a distribution, and otherwise one for all predictors.
    """
    family, training, f = model.description.family, model.needs_rows("The refit"), Prediction(model).link()
    weights, models = RefitWeights.of(training.rows), model.parameters or [model]
    has_level = not isinstance(family, PropOdds)  # its thresholds take the place of an intercept
    designs = [_design(*each, weights, has_level) for each in zip(models, terms, asked, strict=True)]
    designs *= len(f) // len(models)
    width = sum(design.width for design in designs)
    if width > WIDEST or width * f.size > _MOST_CELLS:
        raise DataError(
            f"With {family}, {width:,} coefficients on these rows are too many to refit. Use fewer terms or knots."
        )
    loss = Loss(family, family.weighted(training.outcome.y, weights.w), weights, f, model.predictors.nuisance)
    if len(f) == 1:
        fit = with_correlations(models[0], designs[0], lambda own: LossRefit.of([own], loss, training.rows.offset))
    else:
        fit = LossRefit.of(designs, loss, training.rows.offset)
    require_spare_rows(fit.smoothing.df.sum() / len(f), weights)
    if fit.drifting.any() and not model.parameters:
        gaps = " Kept missing values count as a level, which na_action='omit' drops." * model.description.keeps_gaps
        raise DataError(
            "Without shrinkage an estimate is infinite: a term separates the classes, or some rows without events from "
            f"the rest. Merge rare levels, or leave it out.{gaps}"
        )
    return fit


def evidence_of(model: Model) -> float:
    """The cases behind each predictor. For classes and times, they are as many as the rarest outcome is worth."""
    training = model.needs_rows("The refit")
    copies, codes = RefitWeights.of(training.rows).copies, training.outcome.codes
    if codes is None:
        return float(copies.sum())
    counts = np.bincount(codes, copies)
    if model.description.statuses:
        return float(counts[1:].sum())
    return float(
        2 * (counts.min() if model.predictors.count > 1 else min(counts.sum() - counts.max(), counts.sum() / 2))
    )


def _design(
    model: Model, terms: Sequence[int], asked: Sequence[int], weights: RefitWeights, has_level: bool
) -> JointDesign:
    w = weights.w
    parts = parts_of(model, with_same_inputs(model, terms), w)
    require_spare_rows(least_df(parts), weights)
    least_squares = point_at(Gaussian(), np.zeros(len(w)), w, np.zeros(len(w)))
    return JointDesign(JointDesign(parts, w, True).identified(least_squares, model, asked).parts, w, has_level)
