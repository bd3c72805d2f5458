"""The tables behind the plots of a distributional model."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.convert import restore
from ..data.values import Factor, as_factor, is_missing
from ..errors import DataError, listing, nearest
from ..model.model import Model
from .distributions import PredictedDistribution
from .grids import POINTS


class CentileChart(NamedTuple):
    """The quantile curves of a response along one variable, and the observations to draw under them."""

    x: pd.Series
    curves: pd.DataFrame  # a column per centile
    observed: tuple[pd.Series, np.ndarray] | None  # x and y, if the model has its rows
    response: str


def centile_chart(model: Model, x: str, centiles: np.ndarray, at: Mapping[str, object]) -> CentileChart:
    """The chart of these centiles along x. Other variables are held at `at`, or at their typical values."""
    description = model.description
    offsets = description.recipe.columns(key for own in description.parameters for key in own.offset.keys)
    names = dict.fromkeys([*description.columns_of(description.positions), *offsets])
    for name in [x, *at]:
        if name not in names:
            raise ValueError(f"The model has no variable {name!r}. {nearest(str(name), names)}")
    needed = dict.fromkeys([*description.columns_of(model.predictors.terms), *offsets])
    spans = {name: model.span(name) for name in [x, *needed] if name == x or name not in at}
    if matrices := [name for name, span in spans.items() if span.typical is None]:
        raise DataError(f"The matrix {listing(matrices)} has no grid. Draw quantile() of rows of your own.")
    grid = spans[x].grid(2 * POINTS)
    columns = {name: span.typical[np.zeros(len(grid), int)] for name, span in spans.items() if span.typical is not None}
    rows = pd.DataFrame(
        {name: restore(value, description.recipe.time_types.get(name)) for name, value in (columns | {x: grid}).items()}
    )
    rows = rows.assign(**{name: [value] * len(rows) for name, value in at.items() if name != x})
    quantiles = PredictedDistribution(model, rows).quantiles(centiles / 100)
    curves = pd.DataFrame(quantiles.T, columns=[f"{centile:g}%" for centile in centiles])
    return CentileChart(rows[x], curves, _observed(model, x, at), description.response)


def _observed(model: Model, x: str, at: Mapping[str, object]) -> tuple[pd.Series, np.ndarray] | None:
    """The values of x and of the response, in the rows that have positive weight and the levels in `at`."""
    if model.training is None:
        return None
    table, shown = model.training.rows.table, model.training.weights > 0
    for name, level in at.items():
        if name != x and model.span(name).discrete:
            shown &= np.asarray(restore(table.columns[name], table.time_types.get(name)) == level)
    y, _ = PredictedDistribution(model, None).observed()
    return pd.Series(restore(table.columns[x], table.time_types.get(x)), name=x)[shown], y[shown]


def quartiles_or_levels(distribution: PredictedDistribution, by: str) -> pd.Categorical:
    """The group of each row: its level of the column `by`, or its quartile if that has many values."""
    prediction = distribution.prediction
    value = (prediction.source or prediction.rows).per_row("by", by)
    if isinstance(value, Factor) or len(np.unique(value[~is_missing(value)])) <= 4:
        levels = as_factor(value).trimmed()
        return pd.Categorical.from_codes(levels.codes, [f"{by} = {text}" for text in levels.labels])
    codes, edges = pd.qcut(value, 4, labels=False, retbins=True, duplicates="drop")
    time_type = distribution.description.recipe.time_types.get(by)
    ends = [str(end) for end in restore(edges, time_type)] if time_type else [f"{edge:.4g}" for edge in edges]
    if len(set(ends)) < len(ends):
        ends = list(map(str, edges))
    names = [f"{by} from {low} to {high}" for low, high in zip(ends, ends[1:], strict=False)]
    return pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(int), names)
