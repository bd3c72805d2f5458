"""The report's charts of the terms, with the most important first."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..errors import DataError, listing
from ..inspection.grids import POINTS
from ..inspection.importance import reductions_by_column
from ..inspection.layouts import Layout, coefficient_panels, has_coefficient_panels, layout_panels, layouts
from ..inspection.panel import Panel
from ..inspection.references import EffectScale
from ..inspection.time_varying import panels_over_time
from ..model.model import Model
from ..model.prediction import term_mean
from .charts import Chart, draw_curves, draw_levels, draw_surface
from .rounding import number, round_step, to_step
from .wording import scale_words

_MOST_CHARTS, _MOST_OF_A_LAYOUT = 500, 24
_SHARE = "partial effect"  # the label of a panel that shows a share of the predictor, and no coefficient


@dataclass(frozen=True)
class Effects:
    """The charts of a model, or of one of its parameters."""

    heading: str
    scale: str  # a sentence on what the effects are measured in
    charts: list[Chart]
    notes: list[str]


def effects_of(model: Model) -> Effects:
    """The charts of a model that is not distributional, or of one parameter."""
    description, terms = model.description, list(model.predictors.terms)
    reductions = np.pad(model.importance.reduction, (0, len(description.names)))
    owed = importance_of_columns(model)
    over_time, terms = panels_over_time(EffectScale(model), terms)
    ranked = sorted(layouts(model, terms), key=lambda each: (-reductions[each.terms].sum(), -owed[each.axes[0]]))
    panels: list[tuple[Panel, list[int]]] = [(panel, []) for panel in over_time]
    undrawn: list[int] = []
    notes = []
    for layout in ranked:
        try:
            own = _centred_panels(model, layout) if len(panels) < _MOST_CHARTS else None
        except DataError as error:
            own = []
            notes.append(f"There is no chart of {listing(layout.axes)}. {error}")
        if own is None or len(own) > _MOST_OF_A_LAYOUT:
            undrawn += layout.terms
        panels += [(panel, layout.terms) for panel in (own or [])[:_MOST_OF_A_LAYOUT]]
    panels += [
        (panel, [j]) for j in terms if has_coefficient_panels(model, j) for panel in coefficient_panels(model, j)
    ]
    if undrawn:
        notes.append(f"To keep the page small, some or all charts of {len(set(undrawn)):,} terms are left out.")

    limits: dict[str, tuple[float, float]] = {}  # charts of the same quantity share a scale
    for panel, _ in panels:
        values = np.r_[limits.get(panel.label, (0, 0)), panel.effect if len(panel.axes) == 1 else []]
        limits[panel.label] = np.nanmin(values), np.nanmax(values)
    charts = [_chart(model, panel, own, limits[panel.label]) for panel, own in panels]
    return Effects(description.response, scale_words(model), charts, notes)


def importance_of_columns(model: Model) -> defaultdict[str, float]:
    """The fall in risk that each column of the data is owed."""
    if model.description.method.selects_terms and set(model.selected) <= model.predictors.terms.keys():
        return reductions_by_column(model)
    owed: defaultdict[str, float] = defaultdict(float)
    for j in model.selected:  # learners that are not themselves terms, as in AdaBoost
        for name in model.description.columns(j):
            owed[name] += model.importance.reduction[j]
    return owed


def _centred_panels(model: Model, layout: Layout) -> list[Panel]:
    """A layout's panels less the mean of its terms, so that they show the shares of the calculator."""
    panels = list(layout_panels(EffectScale(model), layout, POINTS, None, None))
    is_known = all(j in model.training_summary.means for j in layout.terms)
    if is_known and not layout.multiplier:
        means = np.repeat(sum(term_mean(model, j) for j in layout.terms), len(panels) // model.predictors.count)
        panels = [
            replace(panel, effect=panel.effect - mean, gap=None if panel.gap is None else panel.gap - mean)
            for panel, mean in zip(panels, means, strict=True)
        ]
    is_split = len(model.description.columns_of(layout.terms)) > len(layout.axes) + len(layout.groups)
    # A tree need not use all of its variables.
    return [panel for panel in panels if not (panel.steps and is_split) or np.ptp(panel.effect) > 1e-12]


def _chart(model: Model, panel: Panel, terms: list[int], limits: tuple[float, float]) -> Chart:
    title = " and ".join(str(axis.name) for axis in panel.axes)
    title += "" if panel.groups is None else f", by {panel.groups.name}"
    names = [model.description.names[j] for j in terms]
    written = " + ".join(names) if len(names) <= 3 else f"{len(names):,} terms"
    parts = [panel.title, panel.label * (panel.label != _SHARE), written * (written not in (title, panel.title))]
    chart = Chart(title, " · ".join(filter(None, parts)))
    step = round_step(np.nanmax(np.abs(panel.effect), initial=0) / 500 or 1)
    text = partial(_effect_text, step=step, has_ratio=model.description.family.ratio is not None)
    if len(panel.axes) == 2:
        draw_surface(chart, panel, text)
    elif panel.axes[0].dtype.kind in "fiMm":
        draw_curves(chart, panel, limits, text)
    else:
        draw_levels(chart, panel, limits, text)
    if panel.gap is not None:
        chart.notes.append(f"Where the value is missing, the effect is {text(panel.gap)}.")
    return chart


def _effect_text(effect: float, step: float, has_ratio: bool) -> str:
    if not np.isfinite(effect):
        return "not defined"
    text = to_step(effect, step)
    ratio = f" (×{number(np.exp(effect))})" if has_ratio and abs(effect) < 20 else ""
    return ("+" if effect > 0 and text != "0" else "") + text + ratio
