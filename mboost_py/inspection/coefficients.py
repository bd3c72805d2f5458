"""Coefficients in the units of the data, at the last step or at all of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..learners.learner import Basis
from ..learners.model_matrix import Columns
from ..model.fit import Fit
from ..model.prediction import class_labels

INTERCEPT = "Intercept"


def coefficients(fit: Fit, positions: Sequence[int] | None) -> pd.Series | pd.DataFrame:
    index, values = _collect(fit, positions, staged=False)
    if fit.path.predictors == 1:
        return pd.Series(values[0, :, 0], index, name="coef")
    return pd.DataFrame(values[0], index, class_labels(fit, fit.path.predictors))


def coefficient_paths(fit: Fit, positions: Sequence[int] | None) -> pd.DataFrame:
    index, values = _collect(fit, positions, staged=True)
    if fit.path.predictors > 1:
        classes = class_labels(fit, fit.path.predictors).to_frame(index=False)
        index = pd.MultiIndex.from_frame(index.to_frame(index=False).merge(classes, how="cross"))
    return pd.DataFrame(values.reshape(len(values), -1), pd.RangeIndex(len(values), name="step"), index, copy=False)


def is_linear(fit: Fit) -> bool:
    """Whether the model is a model matrix times one vector."""
    return isinstance(fit.learners, Columns) or (
        fit.algorithm == "likboost" and is_straight(fit, range(len(fit.learners)))
    )


def is_straight(fit: Fit, positions: Sequence[int]) -> bool:
    return all(basis is not None and basis.straight for basis in (fit.learner(j).basis_or_none for j in positions))


def intercept_of(fit: Fit) -> tuple[int, float] | None:
    """The term that is a constant column, and its value."""
    for first, columns in ((len(fit.learners), fit.block), (0, fit.learners)):
        if isinstance(columns, Columns) and columns.constant is not None:
            return first + columns.constant[0], columns.constant[1]
    return None


def term_coefficients(fit: Fit, j: int, staged: bool) -> np.ndarray:
    """By step (or the last alone), coefficient, and column of the predictor."""
    basis, path = _basis(fit, j), fit.path
    if j >= len(fit.learners):
        return path.block[0 if staged else -1 :, [j - len(fit.learners)], None].copy()
    values = np.zeros((len(path) + 1 if staged else 1, basis.width, path.predictors))
    for step in path.steps_of.get(j, ()):
        for k in range(path.predictors):
            length, params = path.update(step, k)
            values[step + 1 if staged else 0, :, k] += length * params
    values = values.cumsum(axis=0)
    return values if basis.unscaling is None else basis.unscaling @ values


def _collect(fit: Fit, positions: Sequence[int] | None, staged: bool) -> tuple[pd.Index, np.ndarray]:
    count = len(fit.learners)
    chosen = [*range(count, len(fit.names)), *range(count)] if positions is None else list(positions)
    if isinstance(fit.learners, Columns):
        labels = [[fit.names[j]] for j in chosen]
    else:
        chosen = [j for j in chosen if positions is not None or fit.learner(j).basis_or_none]
        labels = [list(_basis(fit, j).names) for j in chosen]
    terms = [fit.names[j] for j in chosen]

    constant, intercept = _constant_part(fit, staged), intercept_of(fit)
    lone = constant is not None and intercept is None and positions is None and _has_constant_part(fit)
    if lone:
        chosen, terms, labels = [-1, *chosen], [INTERCEPT, *terms], [[INTERCEPT], *labels]
    starts = np.cumsum([0, *map(len, labels)])
    values = np.zeros((len(fit.path) + 1 if staged else 1, starts[-1], fit.path.predictors))
    active = set(fit.active)
    for j, first, end in zip(chosen, starts, starts[1:], strict=False):
        if j in active:
            values[:, first:end] = term_coefficients(fit, j, staged)
        if constant is not None and j == (intercept[0] if intercept else -1):
            values[:, first] += constant / (intercept[1] if intercept else 1)

    names = [name for group in labels for name in group]
    if is_linear(fit):
        return pd.Index(names, name="coefficient"), values
    owners = np.repeat(np.arange(len(terms)), np.diff(starts))
    codes, distinct = pd.factorize(pd.Index(names, dtype=object))
    return pd.MultiIndex([terms, distinct], [owners, codes], names=["term", "coefficient"]), values


def _constant_part(fit: Fit, staged: bool) -> np.ndarray | None:
    """The start, less what centring took from the columns. An additive gradient model leaves it out."""
    if not (isinstance(fit.learners, Columns) or fit.algorithm == "likboost"):
        return None
    total = np.full((len(fit.path) + 1 if staged else 1, fit.path.predictors), fit.path.start)
    for j in fit.active:
        if (centre := _basis(fit, j).centre) is not None:
            total -= centre @ term_coefficients(fit, j, staged)
    return total


def _has_constant_part(fit: Fit) -> bool:
    return bool(
        fit.path.start or not isinstance(fit.learners, Columns) or fit.learners.means.any() or fit.block.means.any()
    )


def _basis(fit: Fit, j: int) -> Basis:
    if (basis := fit.learner(j).basis_or_none) is None:
        raise ValueError(f"{fit.names[j]} has no coefficients. Look at its partial_effect() instead.")
    return basis
