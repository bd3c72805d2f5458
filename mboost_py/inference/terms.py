"""Which terms can be judged together, and their joint refit by likelihood."""

from collections.abc import Sequence

import numpy as np

from ..data.values import Factor
from ..errors import DataError, warn
from ..families.abilities import ShiftInvariant
from ..inspection.residuals import is_overdispersed
from ..learners.cells import Cells
from ..model.description import Description
from ..model.model import Model
from .confounders import with_same_inputs
from .joint_design import WIDEST, JointDesign, parts_of
from .likelihood import Likelihood
from .parts import TermColumns, as_linear
from .refit import Refit, refit
from .weights import RefitWeights

_EVIDENCE_PER_DF, _LEAST_EVIDENCE_PER_DF = 5, 2


def stated_terms(description: Description) -> list[int]:
    """The positions of the terms that the data did not choose. That leaves out the pairs that autoboost found."""
    if "Deselection" in description.notes:
        raise ValueError(
            "deselect() kept these terms because they were selected, so their intervals would not cover. Use the model "
            "from before deselect(), or name terms in which= that you chose beforehand."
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
            f"The terms take {df:.0f} df of {weights.cases:.0f} rows, which leaves too few to judge them by. "
            f"Use fewer terms, in the formula or in which=.{counts}"
        )


def require_groups(groups: Factor | None, w: np.ndarray) -> None:
    """Refuse groups if all rows of positive weight are in the same one."""
    if groups is not None and len(np.unique(groups.codes[w > 0])) < 2:
        raise DataError("All rows are in one group, which says nothing of the error. Leave out groups.")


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
    fit = refit(design, likelihood, likelihood.is_dispersed or not likelihood.knows_precision, description, asked)
    family = description.family
    are_counts = family.counts_events or (family.has_probabilities and description.levels is None)
    if are_counts and not fit.is_dispersed and is_overdispersed(fit.point.pearson() / fit.residual_df, fit.residual_df):
        fit = refit(design, likelihood, True, description, asked)
    df = weights.cases - fit.residual_df
    require_spare_rows(df, weights)
    if not likelihood.is_dispersed and likelihood.evidence < _EVIDENCE_PER_DF * df:
        warn(f"There are few events for {df:.0f} df, so the estimates tend to be too large. Use fewer terms.")
    return fit
