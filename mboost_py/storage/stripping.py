"""What a file holds in the place of the training rows, and of the user's own code."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..errors import DataError
from ..formula.parser import parse_expression
from ..formula.terms import key_of
from ..inspection.effects import layouts
from ..inspection.grids import POINTS, Grid, columns_of, default_axes, is_averaged, summed_effect
from ..inspection.standard_errors import covariance_of
from ..inspection.survival import baseline_of, has_curves
from ..learners.custom_learner import Custom
from ..learners.lists import LearnerList
from ..model.fit import Fit
from ..model.votes import AdaFit
from .codec import Encoder, Supplied, Unsavable
from .kinds import KINDS

_MANY_TERMS = 2000  # with more, only the selected ones can be drawn without the rows


def without_rows(fit: Fit | AdaFit) -> Fit | AdaFit:
    if isinstance(fit, AdaFit) or fit.training is None:
        return replace(fit, training=None)
    terms = range(len(fit.names)) if len(fit.names) <= _MANY_TERMS else fit.active
    family, notes = fit.family.without_rows()
    fit = replace(fit, family=family, settings=fit.settings | notes)
    return replace(
        fit,
        training=None,
        saved_spans={name: fit.span(name) for name in columns_of(fit, terms)},
        saved_baseline=baseline_of(fit) if has_curves(fit) else None,
        saved_covariance=covariance_of(fit),
        saved_dependence={
            (j, grid.varied, grid.table.n): summed_effect(fit, [j], grid)
            for j in fit.active
            for grid in _averaged(fit, j)
        },
    )


def without_code(fit: Any) -> Any:
    """With a `Supplied` in the place of all that is no plain data."""
    recipe = fit.recipe
    functions = {name: Supplied("env", name) for name in recipe.functions}
    learned = {text: _plain_or_supplied(value, text) for text, value in recipe.learned.items()}
    fit = replace(fit, recipe=replace(recipe, functions=functions, learned=learned))
    if type(fit.family) not in KINDS.values():
        fit = replace(fit, family=Supplied("family", repr(fit.family)))
    if isinstance(getattr(fit, "learners", None), LearnerList):
        fit = replace(fit, learners=replace(fit.learners, learners=tuple(map(_described, fit.learners.learners))))
    return fit


def _averaged(fit: Fit, j: int) -> list[Grid]:
    """The grids on which the plots and `partial_effect` need a term's partial dependence, at their default size."""
    if fit.learner(j).basis_or_none:
        return []
    grids = [layout.grid(fit, POINTS) for layout in layouts(fit, fit.active) if j in layout.terms]
    requests = [([k for k in range(len(fit.names)) if name in fit.columns(k)], [name]) for name in fit.columns(j)]
    for terms, named in [([j], []), *requests]:
        with suppress(DataError):  # too large to be asked for
            grids += [layout.grid(fit, POINTS) for layout in layouts(fit, terms, named) if j in layout.terms]
            grids.append(Grid.of(fit, terms, default_axes(fit, terms, named), POINTS))
    return list({(grid.varied, grid.table.n): grid for grid in grids if is_averaged(fit, j, grid)}.values())


def _described(learner: Any) -> Any:
    if not isinstance(learner, Custom):
        return learner
    settings = {name: _plain_or_supplied(value, learner.written[name]) for name, value in learner.settings.items()}
    return replace(learner, kind=Supplied("env", learner.name), settings=settings)


def _plain_or_supplied(value: Any, text: str) -> Any:
    try:
        Encoder(KINDS)(value)
    except Unsavable:
        return Supplied("env", key_of(parse_expression(text)))
    return value
