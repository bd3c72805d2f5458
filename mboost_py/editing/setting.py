"""`edit`: new values for the effect of one variable."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from .. import checks
from ..data.values import Factor, as_factor, label
from ..errors import DataError, listing, nearest
from ..forms.axes import BinAxis, LevelAxis
from ..forms.form import Form
from ..forms.tables import constant
from ..inspection.rating_axes import band_labels, value_labels
from ..inspection.references import values_of
from ..model.model import Model
from .effect import Effect, require_one_column, terms_of
from .monotone import monotone
from .origin import Origin
from .overlays import with_cells, with_line
from .revision import editable, noted, with_terms

_MOST_LISTED = 30  # values in the sentence of an edit


def edit(model: Model, variable: str, change: object, reference: object, scale: str | None, predictor: object) -> Model:
    """The model with the summed terms of one variable alone changed. Its interactions stay as they are."""
    model = editable(model)
    description = model.description
    own, joint = terms_of(description, variable)
    require_one_column(description, variable)
    k = _chosen_predictor(model, own, predictor)
    if description.parameters:
        own, joint = ([j for j in each if j in description.parameter_positions(k)] for each in (own, joint))
    whose = "" if model.predictors.count == 1 else f" on {label(description.predictor_names(k + 1)[k])}"
    if not own:
        raise ValueError(
            f"{variable!r} has no effect of its own{whose} to edit, since no term uses it alone. "
            f"Fit the model with a term of its own, such as bols({variable}) or bbs({variable})."
        )
    effect = Effect(model, variable, own)
    before, is_stepwise = effect.forms.get(k, constant(0.0)), effect.is_stepwise
    if isinstance(change, str):
        if reference is not None or scale is not None:
            raise ValueError(
                "reference and scale apply only to an edit that gives values, and this one gives a direction. Leave "
                "them out."
            )
        form = monotone(effect, before, checks.choice("A change in words", change, ("increasing", "decreasing")))
        what = f"was made {change}"
    else:
        places, values = _places_and_values(change)
        origin = Origin.of(effect, k, reference, scale)
        absolute = origin.absolute(values, before)
        if model.span(variable).discrete:
            form, texts = _at_levels(effect, before, places, absolute)
            what = f"was set to {_listed(values, 'at', texts)}"
        elif _are_bands(places):
            form, texts = _in_bands(effect, before, places, absolute)
            what = f"was set to {_listed(values, 'in', texts)}"
        else:
            (form, texts), is_stepwise = _on_line(effect, before, places, absolute), False
            what = f"was replaced by a broken line through {_listed(values, 'at', texts)}"
        origin.require_unmoved(before, form)
        what += f" ({origin.words})"
    rest = " Its interactions were left as they were." if any(j in model.predictors.terms for j in joint) else ""
    edited = with_terms(model, [effect.replacement(effect.forms | {k: form}, is_stepwise)])
    return noted(edited, f"The effect of {variable}{whose} {what}.{rest}")


def _chosen_predictor(model: Model, own: list[int], given: object) -> int:
    """The position of the class or parameter that the user means."""
    description, count = model.description, model.predictors.count
    if count == 1:
        if given is not None:
            raise ValueError(
                "predictor= names one of several classes or parameters, and this model has one. Leave it out."
            )
        return 0
    names = [label(name) for name in description.predictor_names(count)]
    if given is None:
        owners = [
            k for k in range(len(description.parameters)) if set(own).intersection(description.parameter_positions(k))
        ]
        if len(owners) == 1:
            return owners[0]
        raise ValueError(f"This model has a predictor for each of {listing(names)}. Name one with predictor=.")
    if label(given) not in names:
        raise ValueError(f"The model has no predictor {given!r}. It has one for each of {listing(names)}.")
    return names.index(label(given))


def _places_and_values(change: object) -> tuple[list[object], np.ndarray]:
    if not isinstance(change, Mapping | pd.Series):
        raise ValueError(
            "A change is a mapping or a Series of effects by level or value, 'increasing' or 'decreasing', "
            f"not {type(change).__name__}."
        )
    pairs = list(change.items())
    if not pairs:
        raise ValueError("The change is empty. Give an effect for at least one level, or for two points.")
    return [place for place, _ in pairs], np.array([checks.number(f"The effect at {at}", value) for at, value in pairs])


def _at_levels(effect: Effect, form: Form, places: list[object], values: np.ndarray) -> tuple[Form, list[str]]:
    """The form with new values at some levels, and the names of those."""
    model, name = effect.model, effect.variable
    every, given = model.span(name).grid(0), values_of(model, "The edit", name, places)
    levels = as_factor(every).levels
    cells = as_factor(given).codes_in(levels)
    _require_distinct(cells, name)
    table = np.full(len(levels), np.nan)
    table[cells] = values
    texts = value_labels(given, model.description.recipe.time_types.get(name))
    return with_cells(form, LevelAxis(name, levels, np.arange(len(levels))), table), texts


def _are_bands(places: list[object]) -> bool:
    """Whether the places are intervals, or look like the names of bands."""
    return any(isinstance(at, pd.Interval) or (isinstance(at, str) and at.startswith("(")) for at in places)


def _in_bands(effect: Effect, form: Form, places: list[object], values: np.ndarray) -> tuple[Form, list[str]]:
    """The form with a constant in each of some intervals, and the names of those."""
    name = effect.variable
    time_type = effect.model.description.recipe.time_types.get(name)
    ends = np.array([_ends(effect, place) for place in places])
    cuts = np.unique(ends[np.isfinite(ends)])
    table = np.full(len(cuts) + 1, np.nan)
    for (low, high), value in zip(ends, values, strict=True):
        cells = slice(np.searchsorted(cuts, low, "right"), np.searchsorted(cuts, high) + 1)
        if not np.isnan(table[cells]).all():
            raise ValueError(f"The intervals of {name!r} overlap. Give each value one effect.")
        table[cells] = value
    texts = [band_labels(own[np.isfinite(own)], time_type)[int(np.isfinite(own[0]))] for own in ends]
    return with_cells(form, BinAxis(name, cuts), table), texts


def _ends(effect: Effect, place: object) -> tuple[float, float]:
    """The ends of an interval, or of the band that has this name in `effects_table`."""
    model, name = effect.model, effect.variable
    if isinstance(place, pd.Interval):
        if place.closed != "right" or place.is_empty:
            raise ValueError(
                f"An interval must include its right end and not its left, as pd.Interval(25, 35) does: {place}."
            )
        low, high = (
            end if end in (-np.inf, np.inf) else np.asarray(values_of(model, "The edit", name, [end]))[0]
            for end in (place.left, place.right)
        )
        return low, high
    if not (axis := effect.bands):
        raise ValueError(f"{name!r} has no band {place!r}. Call banded() first, or give a pd.Interval.")
    labels, edges = (
        band_labels(axis.cuts, model.description.recipe.time_types.get(name)),
        np.r_[-np.inf, axis.cuts, np.inf],
    )
    if place not in labels:
        raise ValueError(f"{name!r} has no band {place!r}. {nearest(str(place), labels)}")
    return edges[labels.index(place)], edges[labels.index(place) + 1]


def _on_line(effect: Effect, form: Form, places: list[object], values: np.ndarray) -> tuple[Form, list[str]]:
    """The form with a broken line through some points, and the names of their places."""
    model, name = effect.model, effect.variable
    x = values_of(model, "The edit", name, places)
    assert not isinstance(x, Factor)
    if len(x) < 2:
        raise ValueError(f"A broken line needs at least two points. To set a range of {name!r}, give a pd.Interval.")
    _require_distinct(x, name)
    if model.training is not None and np.isinf(np.asarray(effect.training_column("An edit")[0])).any():
        raise DataError(
            f"{name!r} has infinite values, where only bins have an effect. Set intervals in place of a line."
        )
    order = np.argsort(x)
    return with_line(form, name, x[order], values[order]), value_labels(
        x, model.description.recipe.time_types.get(name)
    )


def _require_distinct(places: np.ndarray, name: str) -> None:
    if len(np.unique(places)) < len(places):
        raise ValueError(f"The edit has two effects for one value of {name!r}. Give each once.")


def _listed(values: np.ndarray, preposition: str, places: list[str]) -> str:
    """The values and their places, for the sentence of an edit."""
    texts = [f"{value:.6g} {preposition} {place}" for value, place in zip(values, places, strict=True)]
    if len(texts) > _MOST_LISTED:
        texts[_MOST_LISTED - 1 :] = [f"{len(texts) - _MOST_LISTED + 1} more values"]
    return texts[0] if len(texts) == 1 else f"{', '.join(texts[:-1])} and {texts[-1]}"
