"""Coefficients in the units of the data, of a model or along its path, and the columns that they multiply."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.source import Table
from ..learners.learner import Basis
from ..learners.model_matrix import Columns
from ..model.description import Description
from ..model.model import Model
from ..model.predictors import Predictors
from ..model.term_designs import DesignBuilder

INTERCEPT = "Intercept"
_LONE = -1  # in place of a position, for an intercept that is no term


class Stages(NamedTuple):
    """The coefficients of a model at one or more stages: at its end, or at each step of its path."""

    start: np.ndarray  # by stage and predictor
    active: Collection[int]
    of_term: Callable[[int], np.ndarray]  # by stage, coefficient and predictor


def coefficients(
    description: Description, predictors: Predictors, positions: Sequence[int] | None = None
) -> pd.Series | pd.DataFrame:
    """The labelled coefficients of these terms, by default of all. Several predictors get a column each."""
    stages = Stages(
        predictors.start[None], predictors.terms, lambda j: term_coefficients(description, predictors, j)[None]
    )
    index, values = collect_coefficients(description, stages, positions)
    if predictors.count == 1:
        return pd.Series(values[0, :, 0], index, name="coef")
    return pd.DataFrame(values[0], index, description.predictor_names(predictors.count))


def coefficient_paths(model: Model, positions: Sequence[int] | None) -> pd.DataFrame:
    """The coefficients of these terms, by default of all, with a row for each step from 0."""
    path = model.path
    start = np.tile(path.start_by_predictor, (len(path) + 1, 1))
    index, values = collect_coefficients(
        model.description, Stages(start, model.predictors.terms, partial(_along, model)), positions
    )
    if path.predictors > 1:
        classes = model.description.predictor_names(path.predictors).to_frame(index=False)
        index = pd.MultiIndex.from_frame(index.to_frame(index=False).merge(classes, how="cross"))
    return pd.DataFrame(values.reshape(len(values), -1), pd.RangeIndex(len(values), name="step"), index, copy=False)


def term_coefficients(description: Description, predictors: Predictors, j: int) -> np.ndarray:
    """A term's coefficients in the units of the data, as an array of shape (coefficients, predictors)."""
    basis = required_basis(description, j)
    values = np.zeros((basis.width, predictors.count))
    if j in predictors.terms:
        for k, updates in enumerate(predictors.terms[j].updates):
            values[:, k] = sum(length * params for length, params in updates)
    return _unscaled(basis, values)


def is_linear(description: Description) -> bool:
    """Whether the model is a model matrix times one vector."""
    if description.learners.are_columns:
        return True
    return description.method.fits_intercept and is_straight(description, range(len(description.learners)))


def is_straight(description: Description, positions: Iterable[int]) -> bool:
    """Whether all these terms are linear in their columns, as lines and factors are."""
    return all(basis is not None and basis.straight for basis in map(description.basis, positions))


def required_basis(description: Description, j: int) -> Basis:
    """The basis of a term, or an error if the term has no coefficients."""
    if (basis := description.basis(j)) is None:
        raise ValueError(f"{description.names[j]} has no coefficients. Look at its partial_effect() instead.")
    return basis


def short_labels(index: pd.Index) -> pd.Index:
    """One text for each coefficient, without its term if that is not needed to tell them apart."""
    if not isinstance(index, pd.MultiIndex):
        return index
    short = index.droplevel("term") if "term" in index.names else index
    keys = short if short.is_unique else index
    return pd.Index([": ".join(map(str, key)) if isinstance(key, tuple) else key for key in keys])


def _along(model: Model, j: int) -> np.ndarray:
    """A term's coefficients along the path, as an array of shape (steps + 1, coefficients, predictors)."""
    path, basis = model.path, required_basis(model.description, j)
    if j in model.description.block_positions:
        return path.block[:, [j - len(model.description.learners)], None]
    changes = np.zeros((len(path) + 1, basis.width, path.predictors))
    for step in path.steps_of[j]:
        for k in range(path.predictors):
            length, params = path.update(step, k)
            changes[step + 1, :, k] = length * params
    return _unscaled(basis, changes.cumsum(axis=0))


def _unscaled(basis: Basis, values: np.ndarray) -> np.ndarray:
    return values if basis.unscaling is None else basis.unscaling @ values


def collect_coefficients(
    description: Description, stages: Stages, asked: Sequence[int] | None
) -> tuple[pd.Index, np.ndarray]:
    """The labels of some terms' coefficients, and their values in the shape (stages, coefficients, predictors).

    If the model reports an intercept, the start and the centring of the columns are folded into it.
    """
    chosen = _chosen(description, asked)
    terms = [description.names[j] for j in chosen]
    labels: list[Sequence[str]]
    if description.is_columnwise:
        labels = [[name] for name in terms]
    else:
        labels = [required_basis(description, j).names for j in chosen]

    # An additive model of gradient boosting reports its start apart, unless its intercept is mandatory.
    has_constant = description.is_columnwise or description.method.fits_intercept or bool(description.block.constant)
    has_constant = has_constant or any(_is_centred(description, j) for j in stages.active)  # an edited linear model
    intercept, unit = description.intercept or (_LONE, 1.0)
    if has_constant and intercept == _LONE and asked is None and _has_level(description, stages):
        chosen, terms, labels = [_LONE, *chosen], [INTERCEPT, *terms], [[INTERCEPT], *labels]

    starts = np.cumsum([0, *map(len, labels)])
    values = np.zeros((len(stages.start), starts[-1], stages.start.shape[1]))
    for j, first, end in zip(chosen, starts, starts[1:], strict=False):
        if j in stages.active:
            values[:, first:end] = stages.of_term(j)
        if has_constant and j == intercept:
            values[:, first] += _constant_part(description, stages) / unit

    names = [name for group in labels for name in group]
    if is_linear(description):
        return pd.Index(names, name="coefficient"), values
    owners = np.repeat(np.arange(len(terms)), np.diff(starts))
    codes, distinct = pd.factorize(pd.Index(names, dtype=object))
    return pd.MultiIndex([terms, distinct], [owners, codes], names=["term", "coefficient"]), values


def _chosen(description: Description, asked: Sequence[int] | None) -> list[int]:
    """The terms to report: those asked for, or else all that have coefficients, the unpenalised ones first."""
    if asked is not None:
        return list(asked)
    everything = [*description.block_positions, *range(len(description.learners))]
    return everything if description.is_columnwise else [j for j in everything if description.basis(j)]


def _constant_part(description: Description, stages: Stages) -> np.ndarray:
    """The start, less what centring took from the columns."""
    total = stages.start.copy()
    for j in stages.active:
        if (basis := description.basis(j)) and (centre := basis.centre) is not None:
            total -= centre @ stages.of_term(j)
    return total


def _is_centred(description: Description, j: int) -> bool:
    basis = description.basis(j)
    return basis is not None and basis.centre is not None and bool(basis.centre.any())


def _has_level(description: Description, stages: Stages) -> bool:
    """Whether the constant part can be anything but 0."""
    if not isinstance(description.learners, Columns):
        return True
    return bool(stages.start.any() or description.learners.means.any() or description.block.means.any())


def design_at(description: Description, j: int, table: Table) -> np.ndarray:
    """A term's design matrix on a table, as the learner sees it. Rows with a missing value are NaN."""
    x = np.full((table.n, required_basis(description, j).width), np.nan)
    built = DesignBuilder(description.recipe).build(description.learner(j), table)
    if built.design is not None:
        x[slice(None) if built.rows is None else built.rows] = built.design.matrix()
    return x


def columns_at(description: Description, j: int, table: Table) -> np.ndarray:
    """A term's design matrix on a table, in the units of its reported coefficients."""
    x = design_at(description, j, table.read(description.columns(j), slice(None)))
    unscaling = required_basis(description, j).unscaling
    return x if unscaling is None else x @ np.linalg.inv(unscaling)


def column_sds(description: Description, j: int, table: Table, w: np.ndarray) -> np.ndarray:
    """The weighted standard deviation of each of a term's columns."""
    x = columns_at(description, j, table)
    return np.sqrt(np.average((x - np.average(x, 0, w)) ** 2, 0, w))
