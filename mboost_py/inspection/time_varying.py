"""The predictors, baseline, curves and effects of a Cox model with tv() terms."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ..data.source import Table
from ..data.values import Factor, Values
from ..engines.episodes import Episodes
from ..errors import listing
from ..families.abilities import Baseline
from ..learners.cells import ScoredBins
from ..learners.model_matrix import ROWS
from ..learners.time_varying import INTERVAL, TimeVarying
from ..model.description import Description
from ..model.model import Model
from ..model.prediction import Prediction
from .grids import Grid, summed_effect
from .panel import Panel
from .references import EffectScale


def departures(prediction: Prediction) -> np.ndarray:
    """What the link adds to its average over time, in the shape (intervals, rows)."""
    description, builder = prediction.description, prediction.builder
    quiet = replace(builder, is_quiet=True)  # the link has given the warnings
    found = []
    for interval in range(len(description.cuts) + 1):
        prediction.builder = replace(quiet, interval=interval)
        found.append(prediction.terms(list(description.time_varying)).sum(axis=0)[0])
    prediction.builder = builder
    return np.array(found)


def joined_baseline(model: Model, whole: Baseline) -> Baseline:
    """The baseline with the jumps that each interval has under its own effects."""
    training, prediction, cuts = model.needs_rows("The baseline"), Prediction(model), model.description.cuts
    episodes, w = Episodes.of(training.outcome.y, cuts), training.weights
    f = (prediction.link()[0] + departures(prediction))[episodes.intervals, episodes.subjects]
    split = model.description.family.baseline(episodes.y, episodes.y.exit, f, w[episodes.subjects])  # type: ignore[attr-defined]
    return replace(whole, times=split.times, strata=split.strata // (len(cuts) + 1), log_jumps=split.log_jumps)


def varying_curves(
    baseline: Baseline, cuts: np.ndarray, times: np.ndarray, f: np.ndarray, strata: np.ndarray
) -> np.ndarray:
    """Survival curves in the shape (times, subjects), for links f in the shape (intervals, subjects)."""
    intervals, hazard = np.searchsorted(cuts, baseline.times), np.zeros((len(times), len(strata)))
    for k, link in enumerate(f):
        part = replace(baseline, log_jumps=np.where(intervals == k, baseline.log_jumps, -np.inf))
        hazard += part.cumulative_hazard(times, link, strata)
    return np.exp(-hazard)


def varies(model: Model, terms: Sequence[int]) -> bool:
    """Whether any of these terms is the varying part of a tv()."""
    return not model.description.time_varying.keys().isdisjoint(terms)


def time_contrasts(description: Description, terms: Sequence[int]) -> tuple[pd.DataFrame, dict[int, np.ndarray]]:
    """The times and levels at which a tv() is shown, and for each term the matrix from its coefficients to that effect.

    The effect is the log hazard ratio for one unit of a number, or for each level against the first.
    """
    basis = _only_varying(description, terms)
    (key,), count = basis.inputs, len(basis.times)
    levels = basis.levels.get(key)
    codes = np.arange(len(levels) if levels else 2, dtype=np.int32).repeat(count)
    values: Values = {
        key: Factor(codes, tuple(levels)) if levels else codes.astype(float),
        INTERVAL: np.arange(len(codes)) % count,
        ROWS: np.empty(len(codes), bool),
    }
    table = pd.DataFrame({"time": np.resize(basis.times, len(codes) - count)})
    if levels:
        table[key + "_" * (key in ("time", "effect"))] = pd.Categorical.from_codes(codes[count:] - 1, list(levels[1:]))
    matrices = {j: description.learner(j).design(values).matrix() for j in terms}
    return table, {j: x[count:] - x[np.arange(len(table)) % count] for j, x in matrices.items()}


def effect_over_time(model: Model, terms: Sequence[int]) -> pd.DataFrame:
    """The effect of a tv() in each interval of the follow-up."""
    (table, contrasts), fitted = time_contrasts(model.description, terms), model.predictors.terms
    parts = (contrasts[j] @ (length * params) for j in terms if j in fitted for length, params in fitted[j].updates[0])
    return table.assign(effect=sum(parts, np.zeros(len(table))))


def time_panels(
    description: Description,
    terms: Sequence[int],
    table_of: Callable[[list[int]], pd.DataFrame],
    band_label: str = "",
    ratio: str | None = None,
) -> tuple[list[Panel], list[int]]:
    """A panel for each tv() among these terms, together with its line; and the terms that are left."""
    panels, left = [], list(terms)
    for j, basis in description.time_varying.items():
        if j in terms:
            own = [i for i in left if _is_part(description, i, basis)]
            table, left = table_of(own), [i for i in left if i not in own]
            (key,), groups = basis.inputs, table.iloc[:, 1] if basis.levels else None
            title = f"{key}, against {basis.levels[key][0]}" if basis.levels else f"{key}, per unit"
            band = (table["lower"].to_numpy(), table["upper"].to_numpy()) if band_label else None
            axes, effect, label = (table["time"],), table["effect"].to_numpy(), ratio or "log hazard ratio"
            panels.append(Panel(axes, effect, label, title, groups, band, band_label, is_ratio=bool(ratio)))
    return panels, left


def is_on_bins(model: Model) -> bool:
    """Whether the tv() terms are those of autoboost, which have no slope, and are shown at a few values instead."""
    return any(isinstance(basis.columns, ScoredBins) for basis in model.description.time_varying.values())


def values_over_time(effect_scale: EffectScale, terms: Sequence[int]) -> pd.DataFrame:
    """The effect of a tv() on bins, and of its curve if that is among the terms, at a few values in each interval."""
    description = effect_scale.model.description
    basis = _only_varying(description, terms)
    assert isinstance(basis.columns, ScoredBins)
    (column,), shown = description.columns_of(terms), basis.columns.shown
    places, intervals = np.divmod(np.arange(len(shown) * len(basis.times)), len(basis.times))
    grid = Grid(
        Table(len(places), {column: shown[places], INTERVAL: intervals}, description.recipe.time_types), (column,)
    )
    effect = summed_effect(effect_scale.model, terms, effect_scale.against(grid))[0]
    name = column + "_" * (column in ("time", "effect"))
    return pd.DataFrame({"time": basis.times[intervals], name: grid.frame()[column], "effect": effect})


def panels_over_time(effect_scale: EffectScale, terms: Sequence[int]) -> tuple[list[Panel], list[int]]:
    """A panel for each tv() among these terms of a model, and the terms that need other panels."""
    model, description = effect_scale.model, effect_scale.model.description
    if not is_on_bins(model):
        return time_panels(description, terms, partial(effect_over_time, model), ratio=effect_scale.ratio)
    panels = []
    for j in (j for j in terms if j in description.time_varying):
        own = sorted(i for i in terms if _is_part(description, i, description.time_varying[j]))
        table, title = values_over_time(effect_scale, own), " + ".join(description.names[i] for i in own)
        axes, effect, label = (table["time"],), table["effect"].to_numpy(), effect_scale.ratio or "partial effect"
        panels.append(
            Panel(axes, effect, label, title, _as_groups(table.iloc[:, 1]), is_ratio=bool(effect_scale.ratio))
        )
    return panels, [j for j in terms if j not in description.time_varying]


def _as_groups(values: pd.Series) -> pd.Series:
    """A few values as categories, with numbers in the fewest digits that tell them apart, and at least three."""
    groups = values.astype("category").cat.remove_unused_categories()
    if values.dtype.kind != "f":
        return groups.cat.rename_categories(groups.cat.categories.astype(str)) if values.dtype.kind == "M" else groups
    numbers = groups.cat.categories
    texts = ([f"{float(f'{x:.{digits}g}'):.{max(digits, 6)}g}" for x in numbers] for digits in range(3, 18))
    return groups.cat.rename_categories(next(each for each in texts if len(set(each)) == len(each)))


def on_scale(table: pd.DataFrame, effect_scale: EffectScale) -> pd.DataFrame:
    """The table of an effect over time, with the effect and any limits as ratios if those are wanted."""
    return table.assign(**{name: effect_scale.scaled(table[name].to_numpy()) for name in table.loc[:, "effect":]})


def refuse_options(*given: object) -> None:
    """Refuse the arguments of an effect that have no meaning for one over time."""
    if any(each is not None for each in given):
        raise ValueError(
            "A tv() is shown over time, for one unit, against the first level, or at a few values. "
            "Leave out newdata, reference and deriv."
        )


def _only_varying(description: Description, terms: Sequence[int]) -> TimeVarying:
    """The one varying part among some terms, of which the others must be its constant part."""
    basis = next(description.time_varying[j] for j in terms if j in description.time_varying)
    if others := [description.names[j] for j in terms if not _is_part(description, j, basis)]:
        raise ValueError(
            f"An effect over time is that of one tv() and its {'curve' if basis.stands_alone else 'line'}, and cannot "
            f"include {listing(others)}. Name the terms that you want."
        )
    return basis


def _is_part(description: Description, j: int, varying: TimeVarying) -> bool:
    """Whether a term is this varying part, or the constant slope or the binned curve of its variable."""
    basis = description.basis(j)
    if basis is None or basis.inputs != varying.inputs:
        return False
    return basis is varying or (basis.stands_alone if varying.stands_alone else basis.straight)
