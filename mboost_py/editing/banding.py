"""`banded`: every term of a number becomes constant within bands of it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ..data.values import Factor, is_missing
from ..errors import DataError, listing
from ..forms.axes import BinAxis
from ..inspection.rating_axes import band_labels, value_labels
from ..inspection.references import numbers_of
from ..model.model import Model
from .band_means import BandMeans, NotSeparable
from .effect import Effect, require_one_column, terms_of
from .revision import Replacement, editable, noted, with_terms


def banded(model: Model, cuts: object) -> Model:
    """The model with each of some variables averaged within the bands that its cuts make."""
    if not (isinstance(cuts, Mapping) and cuts):
        raise ValueError("banded takes the cuts by variable, such as {'age': [25, 35, 50]}.")
    for variable, own in cuts.items():
        model = _banded(editable(model), variable, own)
    return model


def _banded(model: Model, variable: str, given: object) -> Model:
    description = model.description
    own, joint = terms_of(description, variable)
    require_one_column(description, variable)
    model.needs_rows("Banding")
    axis = BinAxis(variable, _checked_cuts(model, variable, given))
    spans = [description.parameter_positions(k) for k in range(len(description.parameters))] or [description.positions]
    groups = [[j for j in own if j in span] for span in spans] + [[j] for j in joint]
    effects = [effect for group in groups if (effect := Effect(model, variable, group)).terms]
    means = _band_means(Effect(model, variable, own), axis)
    edited = with_terms(model, [_replacement(effect, means) for effect in effects])
    cuts = value_labels(axis.cuts, description.recipe.time_types.get(variable))
    edited = replace(edited, description=replace(edited.description, banded=(*description.banded, variable)))
    return noted(edited, f"{variable} was banded at {', '.join(cuts)}." if cuts else f"{variable} was made one band.")


def _checked_cuts(model: Model, variable: str, given: object) -> np.ndarray:
    if isinstance(model.span(variable).values, Factor):
        raise ValueError(
            f"{variable!r} is a factor, and only numbers and times have bands. Set its levels with edit()."
        )
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise ValueError(f"The cuts of {variable!r} must be a list, such as [25, 35, 50].")
    cuts = [cut for cut in given if cut not in (-np.inf, np.inf)]  # the outer bands have no end anyway
    numbers = numbers_of(model, "banded", variable, cuts) if cuts else np.empty(0)
    if (np.diff(numbers) <= 0).any():
        raise ValueError(f"The cuts of {variable!r} must be in increasing order. Sort them, and give each once.")
    return numbers


def _band_means(effect: Effect, axis: BinAxis) -> BandMeans:
    """The distinct training values and a gap, each with its band and its share of the weight there."""
    column, w = effect.training_column("Banding")
    seen = ~is_missing(column)
    x, places = np.unique(np.asarray(column)[seen], return_inverse=True)
    x, weights = np.r_[x, np.nan], np.r_[np.bincount(places, w[seen]), 1.0]
    bands = axis.cells({axis.key: x})
    totals = np.bincount(bands, weights)
    if not totals.all():
        labels = band_labels(axis.cuts, effect.model.description.recipe.time_types.get(axis.key))
        empty = listing(labels[i] for i in np.flatnonzero(totals == 0))
        raise DataError(
            f"No training row has {axis.key!r} in {empty}, so there is no mean. Leave out a cut there. "
            "The outer bands are unbounded, and each band includes its upper cut."
        )
    return BandMeans(axis, bands, weights / totals[bands], {axis.key: x})


def _replacement(effect: Effect, means: BandMeans) -> Replacement:
    """Some terms as one, with their means in the bands."""
    description, variable = effect.model.description, effect.variable
    recipe, name = description.recipe, description.names[effect.positions[0]]
    keys = [key for key in effect.keys if variable in recipe.columns([key])]
    refusal = f"{name} cannot be banded, since {variable!r} cannot be told apart from its other variables"
    cure = "Drop that term first; or refit with bbs(), bspatial() or btree() of the plain variables."
    if mixed := [key for key in keys if len(recipe.columns([key])) > 1]:
        raise ValueError(f"{refusal} in {mixed[0]}. {cure}")
    training = effect.model.needs_rows("Banding")
    first = int(np.argmax(training.weights > 0))
    row = recipe.evaluate(effect.keys, training.rows.table.read(recipe.columns(effect.keys), slice(first, first + 1)))
    widths = {key: 1 if isinstance(value, Factor) else value.size for key, value in row.items()}
    means = means.of_variables(effect.evaluated(keys, means.values[variable]), widths)
    try:
        forms = {k: means.of(form) for k, form in effect.forms.items()}
    except NotSeparable:
        raise ValueError(f"{refusal}. {cure}") from None
    others = [column for column in description.columns_of(effect.positions) if column != variable]
    is_stepwise = effect.is_stepwise or all(effect.model.span(column).discrete for column in others)
    return effect.replacement(forms, is_stepwise, keys)
