"""What a file holds in the place of the training rows."""

from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..errors import DataError
from ..families.abilities import SurvivalCurves
from ..inspection.grids import POINTS, Grid, default_axes, is_averaged, summed_effect
from ..inspection.layouts import layouts
from ..inspection.references import Framing
from ..inspection.residuals import count_dispersion
from ..inspection.survival import baseline_of
from ..learners.gaps import SkippingGaps
from ..learners.kernels import KernelBasis
from ..learners.learner import Learner, Linear
from ..learners.lists import LearnerList, Learners, Pool
from ..linalg.smoothing import OrthogonalPenalty
from ..model.averaged import AutoFit
from ..model.boosted import Fit
from ..model.description import Description
from ..model.fitted import Model
from ..model.joint import JointFit
from ..model.prediction import term_mean
from ..model.rows import Rows
from ..model.stand_ins import StandIns

Stripped = TypeVar("Stripped", bound=Fit | AutoFit)
_MANY_TERMS = 2000  # with more, only the selected ones can be drawn without the rows


def without_rows(fit: Stripped) -> Stripped:
    if fit.training is None:
        return fit
    _refuse_kernels_of_rows(fit.description, fit.training.rows)
    family, notes = fit.description.family.without_rows()
    description = replace(fit.description, family=family, learners=_to_predict(fit.description.learners)).noting(notes)
    stand_ins = _pooled(fit) if isinstance(fit, JointFit) else stand_ins_for(fit.model)
    return replace(fit, description=description, training=None, stand_ins=stand_ins)  # type: ignore[return-value]


def _to_predict(learners: Learners) -> Learners:
    if isinstance(learners, Pool):
        return replace(learners, parts=tuple(map(_to_predict, learners.parts)))  # type: ignore[arg-type]
    if isinstance(learners, LearnerList):
        return replace(learners, learners=tuple(map(_uncorrected, learners.learners)))
    return learners


def _uncorrected(learner: Learner) -> Learner:
    """Only fitting needs the correction of a random effect, which holds each level's values of other variables."""
    if isinstance(learner, SkippingGaps):
        return SkippingGaps(_uncorrected(learner.learner))
    if isinstance(learner, Linear) and isinstance(learner.penalty, OrthogonalPenalty):
        return replace(learner, penalty=learner.penalty.plain)
    return learner


def _refuse_kernels_of_rows(description: Description, rows: Rows) -> None:
    for j in () if description.is_columnwise else description.positions:
        for part in basis.walk() if (basis := description.basis(j)) else ():
            if isinstance(part, KernelBasis) and part.consists_of_rows(
                description.recipe.evaluate(part.keys, rows.table)
            ):
                raise DataError(
                    f"The knots of {description.names[j]} are training rows, so the file would give those away. Save "
                    "with data=True; or fit with other knots: a matrix of your own, or for 'rbf' a number of them."
                )


def stand_ins_for(model: Model) -> StandIns:
    description, active = model.description, list(model.additive.terms)
    terms = description.positions if len(description.names) <= _MANY_TERMS else active
    return StandIns(
        spans={name: model.span(name) for name in description.columns_of(terms)},
        baseline=baseline_of(model) if isinstance(description.family, SurvivalCurves) else None,
        means=_means(model),
        dispersion=count_dispersion(model),
        dependence={
            (j, grid.varied, grid.table.n): summed_effect(model, [j], grid)
            for j in active
            for grid in _averaged(model, j)
        },
    )


def _means(model: Model) -> dict[int, np.ndarray]:
    return {j: term_mean(model, j) for j in model.additive.terms}


def _pooled(fit: JointFit) -> StandIns:
    pooled = StandIns(means=_means(fit.model))
    for k, part in enumerate(fit.parts):
        own, first = stand_ins_for(part.model), fit.description.learners.span(k).start
        pooled.spans.update(own.spans)
        pooled.dependence.update({(first + j, varied, n): values for (j, varied, n), values in own.dependence.items()})
    return pooled


def _averaged(model: Model, j: int) -> list[Grid]:
    """The grids on which the plots and `partial_effect` need a term's partial dependence, at their default size."""
    description = model.description
    if description.basis(j):
        return []
    grids = [
        layout.grid(Framing(model), POINTS)
        for layout in layouts(model, list(model.additive.terms))
        if j in layout.terms
    ]
    by_variable = [
        ([k for k in description.positions if name in description.columns(k)], [name])
        for name in description.columns(j)
    ]
    for terms, named in [([j], []), *by_variable]:
        with suppress(DataError):  # too large to be asked for
            grids += [
                layout.grid(Framing(model), POINTS) for layout in layouts(model, terms, named) if j in layout.terms
            ]
            grids.append(Grid.of(model, terms, default_axes(model, terms, named), POINTS))
    return list({(grid.varied, grid.table.n): grid for grid in grids if is_averaged(description, j, grid)}.values())
