"""What a file holds in the place of the training rows."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..errors import DataError
from ..families.abilities import SurvivalCurves
from ..forms.kernels import KernelSum
from ..forms.structure import walk
from ..inspection.grids import POINTS, Grid, default_axes, is_averaged, summed_effect
from ..inspection.layouts import layouts
from ..inspection.references import EffectScale
from ..inspection.residuals import count_dispersion
from ..inspection.survival import baseline_of
from ..learners.edited import FormLearner
from ..learners.gaps import SkippingGaps
from ..learners.kernels import KernelBasis
from ..learners.learner import Learner, Linear
from ..learners.lists import LearnerList, Learners, ParameterLearners
from ..linalg.smoothing import OrthogonalPenalty
from ..model.description import Description
from ..model.model import Model
from ..model.prediction import term_mean
from ..model.rows import Rows
from ..model.training_summary import GridKey, TrainingSummary

_MANY_TERMS = 2000  # with more, only the selected ones can be drawn without the rows


def without_rows(model: Model) -> Model:
    """The model with a summary in the place of its training rows, and with nothing else that would give them away."""
    if model.training is None:
        return model
    about = model.description
    if name := kernel_of_rows(about, model.training.rows, about.positions):
        raise DataError(
            f"The knots of {name} are training rows, so the file would disclose those rows. Save "
            "with data=True; or fit with other knots: a matrix of your own, or for 'rbf' a number of them."
        )
    family, notes = about.family.without_rows()
    description = replace(about, family=family, learners=_to_predict(about.learners)).noting(notes)
    return replace(model, description=description, training=None, training_summary=_summary(model))


def _to_predict(learners: Learners) -> Learners:
    if isinstance(learners, ParameterLearners):
        return replace(learners, parts=tuple(map(_to_predict, learners.parts)))  # type: ignore[arg-type]
    if isinstance(learners, LearnerList):
        return replace(learners, learners=tuple(map(_uncorrected, learners.learners)))
    return learners


def _uncorrected(learner: Learner) -> Learner:
    """The learner without the correction of a random effect.

    Only fitting needs that, and it holds each level's values of other variables.
    """
    if isinstance(learner, SkippingGaps):
        return SkippingGaps(_uncorrected(learner.learner))
    if isinstance(learner, Linear) and isinstance(learner.penalty, OrthogonalPenalty):
        return replace(learner, penalty=learner.penalty.plain)
    return learner


def kernel_of_rows(description: Description, rows: Rows, terms: Iterable[int]) -> str | None:
    """The name of the first of these terms whose knots are training rows, if there is one."""
    for j in () if description.is_columnwise else terms:
        for part in _kernels(description.learner(j)):
            if part.consists_of_rows(description.recipe.evaluate(part.keys, rows.table)):
                return description.names[j]
    return None


def _kernels(learner: Learner) -> list[KernelBasis]:
    """The bases of kernels in a learner. In an edited one, those that have the knots of its sums of kernels."""
    if isinstance(learner, FormLearner):
        sums = (form for form in walk(learner.forms) if isinstance(form, KernelSum) and form.smoothness is None)
        return [KernelBasis(tuple(each.key for each in s.inputs), "rbf", s.knots, s.scales, s.weights) for s in sums]
    basis = learner.basis_or_none
    return [part for part in (basis.walk() if basis else ()) if isinstance(part, KernelBasis)]


def _summary(model: Model) -> TrainingSummary:
    about, active = model.description, list(model.predictors.terms)
    drawable = about.positions if len(about.names) <= _MANY_TERMS else active
    return TrainingSummary(
        spans={name: model.span(name) for name in about.columns_of(drawable)},
        baseline=baseline_of(model) if isinstance(about.family, SurvivalCurves) else None,
        means={j: term_mean(model, j) for j in active},
        dispersion=count_dispersion(model),
        dependence=_dependence(model),
    )


def _dependence(model: Model) -> dict[GridKey, np.ndarray]:
    """The partial dependence of each term that has no coefficients."""
    if model.parameters:
        return {
            (model.description.parameter_positions(k)[j], varied, n): values
            for k, parameter in enumerate(model.parameters)
            for (j, varied, n), values in _dependence(parameter).items()
        }
    grids = ((j, grid) for j in model.predictors.terms for grid in _averaged(model, j))
    return {(j, grid.varied, grid.table.n): summed_effect(model, [j], grid) for j, grid in grids}


def _averaged(model: Model, j: int) -> list[Grid]:
    """The grids on which the plots and `partial_effect` need a term's partial dependence, at their default size."""
    description = model.description
    if description.basis(j) or not description.method.selects_terms:  # such trees make too many terms
        return []
    grids = [
        layout.grid(EffectScale(model), POINTS)
        for layout in layouts(model, list(model.predictors.terms))
        if j in layout.terms
    ]
    by_variable = [
        ([k for k in description.positions if name in description.columns(k)], [name])
        for name in description.columns(j)
    ]
    for terms, named in [([j], []), *by_variable]:
        with suppress(DataError):  # too large to be asked for
            grids += [
                layout.grid(EffectScale(model), POINTS) for layout in layouts(model, terms, named) if j in layout.terms
            ]
            grids.append(Grid.of(model, terms, default_axes(model, terms, named), POINTS))
    return list({(grid.varied, grid.table.n): grid for grid in grids if is_averaged(description, j, grid)}.values())
