"""The whole model as one table, in which each term counts once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod

import numpy as np
import pandas as pd

from ..families.abilities import ShiftInvariant
from ..families.distributions.distribution import OneParameter
from ..hints import Reference
from ..model.model import Model
from .effects import tidy_table
from .grids import Grid, summed_effect
from .rating_axes import RatingAxis, RatingBlock
from .references import EffectScale, values_of

WIDEST = 3  # variables in a block
_OWN = ("term", "level", "effect", "scale", "rows", "exposure", "class", "cause", "quantile")


def rating_table(model: Model, at: Mapping[str, object], reference: Reference, scale: str | None) -> pd.DataFrame:
    """The table of `effects_table`: a base, and a block of rows for each set of variables that terms read."""
    model.description.require_constant_effects("effects_table()")
    description = model.description
    scale = scale or ("ratio" if description.family.ratio else "link")
    effect_scale = EffectScale.of(model, reference or None, "link")
    effect_scale = replace(effect_scale, ratio=EffectScale.of(model, None, scale).ratio)
    contrasted = effect_scale.defaults or isinstance(reference, Mapping)
    chosen = {
        name: values_of(model, "at", name, np.atleast_1d(np.array(given, object)).tolist())
        for name, given in at.items()
    }
    base, tables = model.predictors.start.copy(), []
    for block in RatingBlock.all_of(model):
        terms, names = block.terms, block.names
        if len(names) > WIDEST:
            raise ValueError(
                f"{description.names[terms[0]]} joins {len(names)} variables, too many for a table. Use explain()."
            )
        anchors = {name: effect_scale.anchor(name) for name in names}
        level = 0.0 * base
        if contrasted or not names:
            level = summed_effect(model, terms, Grid.of(model, terms, names, 0, anchors))[:, 0]
        base += level
        if names:
            axes = block.axes(chosen, anchors)
            grid = _grid(model, terms, axes)
            effect = summed_effect(model, terms, grid) - level[:, None]
            tables.append(_block(model, grid, axes, effect_scale.scaled(effect)))
    base *= not (contrasted and isinstance(description.family, ShiftInvariant))  # such a family has no level of its own
    first = _block(model, Grid.of(model, [], [], 0), [], effect_scale.scaled(base[:, None]))
    table = pd.concat([first, *tables], ignore_index=True)
    table.insert(table.columns.get_loc("effect") + 1, "scale", effect_scale.ratio or "link")
    return table


def _grid(model: Model, terms: Sequence[int], axes: Sequence[RatingAxis]) -> Grid:
    """All combinations of the axes' points."""
    firsts = dict(next(iter(axis.values.items())) for axis in axes)
    table = Grid.of(model, terms, list(firsts), 0, firsts).table
    picks = np.indices([len(axis.labels) for axis in axes]).reshape(len(axes), table.n)
    values = {name: value[pick] for axis, pick in zip(axes, picks, strict=True) for name, value in axis.values.items()}
    return Grid(replace(table, columns=values), tuple(values))


def _block(model: Model, grid: Grid, axes: Sequence[RatingAxis], effect: np.ndarray) -> pd.DataFrame:
    """The rows of one block, with their labels, effects, training totals and variables."""
    variables = grid.frame()
    labels = [", ".join(row) for row in product(*(axis.labels for axis in axes))]
    head = pd.DataFrame({"term": ":".join(grid.varied) or "base", "level": labels})
    table = tidy_table(model, head, {"effect": effect})
    extra = pd.DataFrame(_training_totals(model, axes), variables.index).join(
        variables.rename(columns={name: name + "_" for name in _OWN})
    )
    return table.join(extra)


def _training_totals(model: Model, axes: Sequence[RatingAxis]) -> dict[str, np.ndarray]:
    """The number of training rows, or of cases, at each point, and their exposure if it has a source."""
    if model.training is None:
        return {}
    rows = model.training.rows
    cells, counted = np.zeros(rows.table.n, int), np.ones(rows.table.n, bool)
    for axis in axes:
        assert axis.row_points is not None
        cells, counted = cells * len(axis.labels) + axis.row_points, counted & (axis.row_points >= 0)
    w, family, size = rows.given_weights, model.description.family, prod(len(axis.labels) for axis in axes)
    counted &= w > 0
    is_logged_parameter = isinstance(family, OneParameter) and family.link == "log"
    exposure = w * (np.exp(rows.offset) if is_logged_parameter else family.exposure(rows.offset))
    totals = {"rows": np.bincount(cells[counted], w[counted] if rows.counts_cases else None, size).astype(int)}
    if (exposure[w > 0] != 1).any():
        totals["exposure"] = np.bincount(cells[counted], exposure[counted], size)
    return totals
