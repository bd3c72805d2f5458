"""The whole model as one table, in which each term counts once."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.values import Factor, Value, is_missing
from ..families.abilities import ShiftInvariant
from ..hints import Reference
from ..model.fitted import Model
from .effects import tidy
from .grids import Grid, summed_effect
from .references import Framing, values_of

_WIDEST, _FEW_VALUES = 3, 10  # variables in a block; and values of a number that are all shown
_SHARES = (0.05, 0.25, 0.5, 0.75, 0.95)
_OWN = ("term", "level", "effect", "scale", "rows", "exposure", "class")


def rating_table(model: Model, at: Mapping[str, object], reference: Reference, scale: str | None) -> pd.DataFrame:
    about = model.description
    scale = scale or ("ratio" if about.family.ratio else "link")
    framing = Framing.of(model, reference or None, "link")
    framing = replace(framing, ratio=Framing.of(model, None, scale).ratio)
    contrasted = framing.defaults or isinstance(reference, Mapping)
    chosen = {
        name: values_of(model, "at", name, np.atleast_1d(np.array(given, object)).tolist())
        for name, given in at.items()
    }
    blocks: dict[frozenset[str], list[int]] = {}
    for j in model.additive.terms:
        blocks.setdefault(frozenset(about.columns(j)), []).append(j)
    base, tables = model.additive.start.copy(), []
    for terms in blocks.values():
        names = about.columns_of(terms)
        if len(names) > _WIDEST:
            raise ValueError(
                f"{about.names[terms[0]]} joins {len(names)} variables, too many for a table. Use explain()."
            )
        anchors = {name: framing.anchor(name) for name in names}
        level = 0.0 * base
        if contrasted or not names:
            level = summed_effect(model, terms, Grid.of(model, terms, names, 0, anchors))[:, 0]
        base += level
        if names:
            axes = {
                name: chosen.get(name, _with_gap(model, terms, name, _usual_values(model, name, anchors[name])))
                for name in names
            }
            grid = Grid.of(model, terms, names, 0, axes)
            tables.append(_block(model, grid, axes, framing.scaled(summed_effect(model, terms, grid) - level[:, None])))
    base *= not isinstance(about.family, ShiftInvariant) or not contrasted
    first = _block(model, Grid.of(model, [], [], 0), {}, framing.scaled(base[:, None]))
    table = pd.concat([first, *tables], ignore_index=True)
    table.insert(table.columns.get_loc("effect") + 1, "scale", framing.ratio or "link")
    return table


def _usual_values(model: Model, name: str, anchor: Value) -> Value:
    """All values if they are few, and else five that span the data, with the reference among them."""
    span = model.span(name)
    if span.discrete or span.values is None:
        return span.grid(0) if span.discrete else anchor
    values = np.asarray(span.grid(len(_SHARES)))
    if model.training is not None:
        x = np.asarray(model.training.rows.table.columns[name])[model.training.weights > 0]
        x = x[np.isfinite(x)]
        values = np.unique(x) if len(np.unique(x)) <= _FEW_VALUES else np.quantile(x, _SHARES, method="lower")
    return np.union1d(values, np.asarray(anchor))


def _with_gap(model: Model, terms: list[int], name: str, values: Value) -> Value:
    """If the terms have learned what one means."""
    has_gaps = model.training is None or is_missing(model.training.rows.table.columns[name]).any()
    if not (model.description.keeps_gaps and has_gaps and all(model.description.learner(j).takes_gaps for j in terms)):
        return values
    return (
        replace(values, codes=np.append(values.codes, np.int32(-1)))
        if isinstance(values, Factor)
        else np.append(values, np.nan)
    )


def _block(model: Model, grid: Grid, axes: Mapping[str, Value], effect: np.ndarray) -> pd.DataFrame:
    variables = grid.frame()
    labels = [", ".join(map(_text, row)) for row in variables.itertuples(index=False)] if axes else [""]
    head = pd.DataFrame({"term": ":".join(axes) or "base", "level": labels})
    table = tidy(model, head, {"effect": effect})
    extra = pd.DataFrame(_behind(model, axes), variables.index).join(
        variables.rename(columns={name: name + "_" for name in _OWN})
    )
    return table.join(extra)


def _text(value: object) -> str:
    if pd.isna(value):
        return "missing"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _behind(model: Model, axes: Mapping[str, Value]) -> dict[str, np.ndarray]:
    """The weight of the training rows at each point, and their exposure. A number counts for the nearest value."""
    if model.training is None:
        return {}
    rows = model.training.rows
    cells, counted = np.zeros(rows.table.n, int), np.ones(rows.table.n, bool)
    for name, axis in axes.items():
        column = rows.table.columns[name]
        present, gap = axis[~is_missing(axis)], len(axis) - 1 if is_missing(axis).any() else -1
        if isinstance(present, Factor) and isinstance(column, Factor):
            places = column.codes_in([present.levels[code] for code in present.codes])
        else:
            x, order = np.asarray(column), np.argsort(np.asarray(present))
            ranked = np.asarray(present)[order]
            places = order[np.searchsorted((ranked[1:] + ranked[:-1]) / 2, x)]
            places = np.where(np.isin(x, ranked), places, -1) if model.span(name).discrete else places
        places = np.where(is_missing(column), gap, places)
        cells, counted = cells * len(axis) + places, counted & (places >= 0)
    amounts = {"rows": rows.given_weights}
    if model.description.family.counts_events and rows.offset.any():
        amounts["exposure"] = rows.given_weights * np.exp(rows.offset)
    size = int(np.prod([len(axis) for axis in axes.values()]))
    return {name: np.bincount(cells[counted], amount[counted], size) for name, amount in amounts.items()}
