"""Partial effects, arranged in the panels of a plot."""

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.convert import restore
from ..data.source import Table
from ..data.values import Factor, as_factor, label
from ..formula.tree import quoted
from ..model.model import Model
from .coefficients import required_basis, term_coefficients
from .effects import is_signal, signal_curves
from .grids import POINTS, Grid, modifiers, multipliers, summed_effect
from .panel import Panel
from .references import EffectScale

_SURFACE_POINTS = 60  # along each side, at most


Effect = Callable[[Sequence[int], Grid], np.ndarray]


class Bands(NamedTuple):
    """The functions that give a plot its confidence bands, and the bands' label."""

    limits: Callable[[Sequence[int], Grid], np.ndarray]  # of a sum of terms: by side, predictor and row
    label: str
    effect: Effect | None = None  # if the bands lie about another estimate than the model's


@dataclass
class Layout:
    """The plan of one panel: its axes, the terms that it adds up, and the columns that divide it into groups."""

    axes: tuple[str, ...]
    multiplier: tuple[str, ...]
    terms: list[int] = field(default_factory=list)
    groups: dict[str, None] = field(default_factory=dict)

    def grid(self, effect_scale: EffectScale, n: int) -> Grid:
        """The points at which the panel's effect is evaluated."""
        points = n if len(self.axes) == 1 else min(n, _SURFACE_POINTS)
        logged = self.axes if self.is_logged(effect_scale.model) else ()
        return effect_scale.grid(self.terms, [*self.groups, *self.axes], points, logged)

    def is_logged(self, model: Model) -> bool:
        """Whether it is a curve whose variable enters by its log alone."""
        description, (name, *others) = model.description, self.axes
        keys = {key for j in self.terms for key in description.inputs(j) if name in description.recipe.columns([key])}
        logs = {f"{log}({quoted(name)})" for log in ("log", "log2", "log10")}
        return not others and not model.span(name).discrete and keys <= logs


def effect_panels(
    effect_scale: EffectScale,
    asked: Sequence[int] | None,
    bands: Bands | None,
    named: Sequence[str] = (),
    residuals: np.ndarray | None = None,
    n: int = POINTS,
) -> list[Panel]:
    """The panels that show the terms asked for, by default all that contribute.

    `residuals` are the working residuals of the rows of positive weight, if partial residuals are wanted.
    """
    model = effect_scale.model
    description, active = model.description, model.predictors.terms
    terms = list(active) if asked is None else asked
    found = layouts(model, [j for j in terms if j in active], named)
    shown = {name for layout in found for name in (*layout.axes, *layout.groups)}
    found += layouts(model, [j for j in terms if j not in active and shown.isdisjoint(description.columns(j))], named)
    panels = [panel for layout in found for panel in layout_panels(effect_scale, layout, n, residuals, bands)]
    if asked is None:  # a tree need not use all of its variables
        noise = 1e-12 * max((np.abs(panel.effect).max() for panel in panels), default=0.0)
        panels = [panel for panel in panels if not panel.steps or np.ptp(panel.effect) > noise]
    for j in terms:
        if has_coefficient_panels(model, j):
            panels += coefficient_panels(model, j)
    return panels


def layouts(model: Model, terms: Sequence[int], named: Sequence[str] = ()) -> list[Layout]:
    """The layouts of some terms: one for each variable, or pair of continuous variables.

    A discrete variable in the same term gives a panel a curve for each level.
    """
    found: dict[object, Layout] = {}
    for j in terms:
        columns = model.description.columns(j)
        if not columns or is_signal(model.description, j) or any(model.span(name).values is None for name in columns):
            continue
        units = tuple(multipliers(model, [j]))
        each_axes, partners = _axes(model, j, units, named)
        for axes in each_axes:
            layout = found.setdefault((axes, units, j if _stands_alone(model, j) else None), Layout(axes, units))
            layout.terms.append(j)
            layout.groups |= {name: None for name in partners if name not in axes and model.span(name).discrete}
    for layout in found.values():
        if layout.groups and not layout.multiplier and not _stands_alone(model, layout.terms[0]):
            layout.terms += [j for j in _main_effects(model, layout.groups) if j not in layout.terms]
    return list(found.values())


def _main_effects(model: Model, groups: Collection[str]) -> list[int]:
    """The terms of the grouping columns alone. With them, the groups' curves cross where the predictions do."""
    description = model.description
    return [
        j
        for j in model.predictors.terms
        if description.basis(j) and description.columns(j) and set(description.columns(j)).issubset(groups)
    ]


def _stands_alone(model: Model, j: int) -> bool:
    return model.description.learner(j).stands_alone


def _at_gap(effect_scale: EffectScale, layout: Layout, grid: Grid, effect_of: Effect) -> np.ndarray | None:
    """The effect where a curve's variable is missing, if training has taught the terms any."""
    if len(layout.axes) > 1 or layout.groups or len(grid.table.columns) > 1:
        return None
    model = effect_scale.model
    ((name, value),) = grid.table.columns.items()
    gap = replace(value, codes=np.full(1, -1, np.int32)) if isinstance(value, Factor) else np.full(1, np.nan)
    if not all(model.description.learner(j).takes_gaps for j in layout.terms):
        return None
    at_gap = Grid(Table(1, {name: gap}, grid.table.time_types), grid.varied)
    effect = summed_effect(model, layout.terms, at_gap)[:, 0]
    return effect_of(layout.terms, effect_scale.against(at_gap))[:, 0] if effect.any() else None


def _axes(model: Model, j: int, units: Sequence[str], named: Sequence[str]) -> tuple[list[tuple[str, ...]], list[str]]:
    """The axes of each panel that shows a term, and the columns that may divide its curves into groups."""
    columns, basis = model.description.columns(j), model.description.basis(j)
    by = modifiers(model.description, j)
    own = [name for name in columns if name not in by]
    continuous = [name for name in columns if name not in units and not model.span(name).discrete]
    if basis is None and (asked := [name for name in own if name in named]):
        return [(name,) for name in asked], by
    is_split = len(columns) > 2 if basis is None else basis.separable and len(basis.inputs) > 1
    if is_split or len(continuous) > 2:
        return [(name,) for name in own], by
    return [tuple(continuous or own[:1])], columns


def layout_panels(
    effect_scale: EffectScale, layout: Layout, n: int, residuals: np.ndarray | None, bands: Bands | None
) -> Iterator[Panel]:
    """The panels of a layout: one for each class, and of a surface one for each group too."""
    model, grid = effect_scale.model, layout.grid(effect_scale, n)
    rows = _observed(model, layout)
    limits = None if bands is None else bands.limits(layout.terms, grid)
    partial = None
    if residuals is not None and rows and not layout.multiplier and len(layout.axes) == 1:
        partial = _effect_on_rows(effect_scale, layout, grid, rows) + residuals
    learners = [model.description.learner(j) for j in layout.terms]
    alone = _stands_alone(model, layout.terms[0])
    name = model.description.names[layout.terms[0]]
    effect_of = (bands and bands.effect) or functools.partial(summed_effect, model)
    at_gap = _at_gap(effect_scale, layout, grid, effect_of)
    for k, effect in enumerate(effect_of(layout.terms, grid)):
        panel = Panel(
            axes=tuple(_series(model, name, grid.table) for name in layout.axes),
            effect=effect,
            label=_label(effect_scale, layout),
            is_ratio=effect_scale.ratio is not None,
            is_logged=layout.is_logged(model),
            title=", ".join(filter(None, [_class_title(model, k), *([name] if alone and layout.groups else [])])),
            gap=None if at_gap is None else at_gap[k],
            histogram=alone,
            groups=_groups(layout, grid.table),
            band=None if limits is None else (limits[0, k], limits[1, k]),
            band_label=bands.label if bands else "",
            observed=tuple(_series(model, name, rows) for name in layout.axes) if rows else None,
            observed_groups=_groups(layout, rows) if rows else None,
            residuals=None if partial is None else partial[k],
            steps=all(learner.stepwise for learner in learners),
            sort=any(learner.basis_or_none and learner.basis_or_none.unordered_levels for learner in learners),
        )
        yield from _by_group(panel) if len(layout.axes) == 2 else [panel]


def _label(effect_scale: EffectScale, layout: Layout) -> str:
    if not layout.multiplier:
        return effect_scale.ratio or "partial effect"
    what = f"{effect_scale.ratio} per unit" if effect_scale.ratio else "coefficient"
    return f"{what} of {' × '.join(layout.multiplier)}"


def _by_group(surface: Panel) -> Iterator[Panel]:
    """A surface as one panel for each group, since surfaces cannot share a panel as curves do."""
    if surface.groups is None:
        yield surface
        return
    for level in surface.groups.cat.categories:
        shown = (surface.groups == level).to_numpy()
        observed = surface.observed
        if observed is not None:
            observed = tuple(axis[surface.observed_groups == level] for axis in observed)
        yield replace(
            surface,
            axes=tuple(axis[shown] for axis in surface.axes),
            effect=surface.effect[shown],
            title=", ".join(filter(None, [surface.title, f"{surface.groups.name} = {level}"])),
            groups=None,
            band=None if surface.band is None else (surface.band[0][shown], surface.band[1][shown]),
            observed=observed,
            observed_groups=None,
        )


def has_coefficient_panels(model: Model, j: int) -> bool:
    """Whether a term reads a matrix, and so has no variable to be drawn along."""
    description = model.description
    return is_signal(description, j) or bool(description.recipe.widths.keys() & description.columns(j))


def coefficient_panels(model: Model, j: int) -> Iterator[Panel]:
    """The panels of a term that reads a matrix, which show its coefficients by column."""
    if is_signal(model.description, j):
        positions, curves = signal_curves(model, j)
        along = pd.Series(positions, name=f"position in {model.description.names[j]}")
        yield from (Panel((along,), curve, "coefficient", _class_title(model, k)) for k, curve in enumerate(curves))
        return
    names = required_basis(model.description, j).names
    axis = pd.Series(pd.Categorical(names, names), name=model.description.names[j])
    for k, values in enumerate(term_coefficients(model.description, model.predictors, j).T):
        yield Panel((axis,), values, "coefficient", _class_title(model, k))


def _class_title(model: Model, k: int) -> str:
    if model.predictors.count == 1:
        return ""
    names = model.description.predictor_names(k + 1)
    return f"{names.name} {label(names[k])}"


def _observed(model: Model, layout: Layout) -> Table | None:
    if model.training is None:
        return None
    columns = model.training.rows.table.read([*layout.axes, *layout.groups], slice(None))
    return columns.take(model.training.weights > 0)


def _effect_on_rows(effect_scale: EffectScale, layout: Layout, grid: Grid, rows: Table) -> np.ndarray:
    """A panel's effect at the training rows, with the other columns held as in the grid."""
    held = {name: value[np.zeros(rows.n, int)] for name, value in grid.table.columns.items()}
    table = Table(rows.n, held | dict(rows.columns), rows.time_types)
    return summed_effect(effect_scale.model, layout.terms, effect_scale.against(Grid(table, grid.varied)))


def _series(model: Model, name: str, table: Table) -> pd.Series:
    value, span = table.columns[name], model.span(name)
    if span.discrete and name not in table.time_types and not isinstance(value, Factor):
        assert span.values is not None
        value = as_factor(value).with_levels(as_factor(span.values).levels)
    return pd.Series(restore(value, table.time_types.get(name)), name=name)


def _groups(layout: Layout, table: Table) -> pd.Series | None:
    """Each row's combination of the layout's grouping columns, or None if there are none."""
    if not layout.groups:
        return None
    factors = [as_factor(table.columns[name]) for name in layout.groups]
    labels = pd.MultiIndex.from_product([factor.labels for factor in factors]).map(", ".join)
    sizes = [len(factor.levels) for factor in factors]
    codes = np.ravel_multi_index([factor.codes for factor in factors], sizes, mode="clip")
    codes[np.any([factor.codes < 0 for factor in factors], axis=0)] = -1
    return pd.Series(pd.Categorical.from_codes(codes, labels), name=", ".join(layout.groups))
