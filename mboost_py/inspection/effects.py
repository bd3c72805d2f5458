"""Partial effects as a tidy table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..engines.hat import Covariance
from ..hints import Data
from ..model.fitted import Model
from ..model.prediction import Predictor, new_source
from .grids import Grid, default_axes, summed_effect
from .references import Framing
from .standard_errors import standard_errors


def effect_table(
    framing: Framing,
    terms: Sequence[int],
    named: Sequence[str],
    newdata: Data | None,
    n: int,
    covariance: Covariance | None = None,
) -> pd.DataFrame:
    model, (grid, frame) = framing.model, points(framing, terms, named, newdata, n)
    if newdata is None or grid.against is not None:
        results = {"effect": framing.scaled(summed_effect(model, terms, grid))}
    else:
        results = {"effect": Predictor(model, newdata).terms(terms).sum(axis=0)}
    if covariance is not None:
        results["se"] = standard_errors(model.description, covariance, terms, grid)
    return tidy(model, frame, results)


def points(
    framing: Framing, terms: Sequence[int], named: Sequence[str], newdata: Data | None, n: int
) -> tuple[Grid, pd.DataFrame]:
    """Where to evaluate some terms, and the same for the reader."""
    model = framing.model
    if newdata is None:
        grid = framing.grid(terms, default_axes(model, terms, named), n)
        return grid, grid.frame()
    source = new_source(newdata, model.description)
    columns = model.description.columns_of(terms)
    table = source.read(columns)
    shown = table.read([name for name in columns if name not in model.description.recipe.widths], slice(None))
    return framing.against(Grid(table, tuple(columns))), Grid(shown, ()).frame().set_axis(source.index)


def tidy(model: Model, variables: pd.DataFrame, results: dict[str, np.ndarray]) -> pd.DataFrame:
    """Results have a row per predictor. A variable with a result's name gets an underscore."""
    count = model.additive.predictors
    columns = {name: values.ravel() for name, values in results.items()}
    if count > 1:
        codes = np.repeat(np.arange(count), len(variables))
        columns = {"class": pd.Categorical.from_codes(codes, model.description.class_labels(count)), **columns}
        variables = pd.concat([variables] * count)
    return variables.rename(columns={name: name + "_" for name in columns}).assign(**columns)
