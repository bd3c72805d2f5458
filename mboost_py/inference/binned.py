"""The bins of autoboost, tied together by a spline or as the levels of a factor."""

import numpy as np

from ..data.values import Values
from ..learners.bsplines import SplineBasis
from ..learners.cells import Bins, Cells, LevelBins, NumericBins
from ..learners.psplines import difference_matrix
from ..linalg.smoothing import mixed_form

FEW_LEVELS, _KNOTS, _WAVES = 30, 20, 4


def binned_form(cells: Cells, weights: np.ndarray, values: Values) -> tuple[np.ndarray, int, tuple[str, ...] | None]:
    """The `matrix`, `fixed` and `names` of the `TermColumns` for a term of bins with these weights."""
    if len(cells.axes) == 2:
        margins = weights.reshape(cells.shape).sum(axis=1), weights.reshape(cells.shape).sum(axis=0)
        return np.kron(*map(_side, cells.axes, margins)), 0, None
    (axis,), eye = cells.axes, np.eye(cells.width)
    seen = np.flatnonzero(weights[:-1])
    gap = eye[:, -1:] if weights[-1] > 0 else eye[:, :0]  # the last bin holds the missing values
    if len(seen) > FEW_LEVELS and isinstance(axis, LevelBins):
        return eye, 0, None
    if isinstance(axis, LevelBins):
        lines, names = eye[:, seen[1:]], [f"{axis.key}[T.{axis.names[k]}]" for k in seen[1:]]
    elif len(seen) <= 2:
        x = np.asarray(values[axis.key])
        lines, names = np.ptp(x[np.isfinite(x)]) * eye[:, seen[1:]], [axis.key] * len(seen[1:])
    else:
        spline = SplineBasis(axis.key, 0.0, 1.0, min(_KNOTS, len(seen) - 3), 3, False)
        x = np.pad(spline.design({axis.key: _positions(axis, weights)}).matrix(), ((0, 1), (0, 0)))
        differences = difference_matrix(spline.width, 2)
        line = x @ np.linspace(-1, 1, spline.width)[:, None]
        return np.hstack([line, gap, x @ mixed_form(differences.T @ differences)[1]]), 1 + gap.shape[1], None
    return np.hstack([lines, gap]), len(names) + gap.shape[1], (*names, *[f"is.na({axis.key})"] * gap.shape[1])


def _positions(axis: NumericBins, weights: np.ndarray) -> np.ndarray:
    """The position of each bin between 0 and 1, midway between its rank and its value."""
    edges = np.r_[2 * axis.cuts[0] - axis.cuts[1], axis.cuts, 2 * axis.cuts[-1] - axis.cuts[-2]]
    ranks = np.r_[0, np.cumsum(weights[:-1])] / weights[:-1].sum()
    return np.convolve((edges - edges[0]) / np.ptp(edges) + ranks, [0.25, 0.25], "valid")


def _side(axis: Bins, weights: np.ndarray) -> np.ndarray:
    """Centred shapes along one side of a pair: its most frequent levels, or waves that fade as they get finer."""
    if isinstance(axis, LevelBins) or axis.count <= _WAVES:
        shapes = np.eye(axis.count)[:, np.argsort(-weights, kind="stable")[: 2 * _WAVES]]
    else:
        waves = np.arange(1, _WAVES + 1)
        shapes = np.pad(np.cos(np.pi * np.outer(_positions(axis, weights), waves)) / waves, ((0, 1), (0, 0)))
    return shapes - np.average(shapes, 0, weights)
