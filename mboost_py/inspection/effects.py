"""Partial effects as a tidy table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..hints import Data
from ..model.description import Description
from ..model.model import Model
from ..model.prediction import Prediction, new_source
from .coefficients import required_basis, term_coefficients
from .grids import Grid, default_axes, summed_effect
from .references import EffectScale


def effect_table(
    effect_scale: EffectScale, terms: Sequence[int], named: Sequence[str], newdata: Data | None, n: int
) -> pd.DataFrame:
    """The summed effect of some terms beside their variables, on new data or on a grid of n points a side."""
    if newdata is None and len(terms) == 1 and is_signal(effect_scale.model.description, terms[0]):
        positions, curves = signal_curves(effect_scale.model, terms[0])
        return tidy_table(effect_scale.model, pd.DataFrame({"s": positions}), {"effect": effect_scale.scaled(curves)})
    model, (grid, frame) = effect_scale.model, effect_points(effect_scale, terms, named, newdata, n)
    if newdata is None or grid.against is not None:
        results = {"effect": effect_scale.scaled(summed_effect(model, terms, grid))}
    else:
        results = {"effect": Prediction(model, newdata).terms(terms).sum(axis=0)}
    return tidy_table(model, frame, results)


def slope_table(model: Model, terms: Sequence[int], named: Sequence[str], newdata: Data | None, n: int) -> pd.DataFrame:
    """The slope of the summed effect along the variable that was named, or else the first.

    It is a central difference.
    """
    description, (grid, frame) = model.description, effect_points(EffectScale(model), terms, named, newdata, n)
    axes = [name for name in default_axes(model, terms, named) if not model.span(name).discrete]
    are_curves = all(
        (basis := description.basis(j)) and not basis.stands_alone and not is_signal(description, j) for j in terms
    )
    if not (axes and are_curves):
        raise ValueError(
            "Only a curve or a surface has a slope. A factor, tree, signal or table of bins has none, so leave out "
            "deriv."
        )
    name, columns = axes[0], grid.table.columns
    x, step = np.asarray(columns[name]), 1e-6 * np.ptp(np.asarray(model.span(name).values))
    above, below = (replace(grid.table, columns={**columns, name: x + shift}) for shift in (step, -step))
    grid, width = Grid(above, grid.varied, below), (x + step) - (x - step)
    return tidy_table(model, frame, {"effect": summed_effect(model, terms, grid) / width})


def is_signal(description: Description, j: int) -> bool:
    """Whether a term is a `bsignal`, whose coefficients form a curve over the columns of a matrix."""
    return (basis := description.basis(j)) is not None and basis.coefficient_curve is not None


def signal_curves(model: Model, j: int) -> tuple[np.ndarray, np.ndarray]:
    """The coefficient curve of a signal term: its positions, and a row of values for each predictor."""
    curve = required_basis(model.description, j).coefficient_curve
    assert curve is not None
    return curve[0], (curve[1] @ term_coefficients(model.description, model.predictors, j)).T


def effect_points(
    effect_scale: EffectScale, terms: Sequence[int], named: Sequence[str], newdata: Data | None, n: int
) -> tuple[Grid, pd.DataFrame]:
    """The points at which to evaluate some terms, as a `Grid` and as a table for the user."""
    model = effect_scale.model
    if newdata is None:
        grid = effect_scale.grid(terms, default_axes(model, terms, named), n)
        return grid, grid.frame()
    source = new_source(newdata, model.description)
    columns = model.description.columns_of(terms)
    table = source.read(columns)
    shown = table.read([name for name in columns if name not in model.description.recipe.widths], slice(None))
    return effect_scale.against(Grid(table, tuple(columns))), Grid(shown, ()).frame().set_axis(source.index)


def tidy_table(model: Model, variables: pd.DataFrame, results: dict[str, np.ndarray]) -> pd.DataFrame:
    """A long table of the variables and of results in the shape (predictors, points).

    Several predictors are stacked, by class, cause or quantile. A variable with a result's name gets an underscore.
    """
    count = model.predictors.count
    columns = {name: values.ravel() for name, values in results.items()}
    if count > 1:
        codes = np.repeat(np.arange(count), len(variables))
        names = model.description.predictor_names(count)
        columns = {str(names.name): pd.Categorical.from_codes(codes, names), **columns}
        variables = pd.concat([variables] * count)
    return variables.rename(columns={name: name + "_" for name in columns}).assign(**columns)
