"""From the folds' models to one, in which a pair holds only what its two curves cannot (Lengerich et al. 2020)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from .binned_problem import BinnedProblem
from .fold_model import Snapshot
from .sweep_kernels import SIDE

VariablePair = tuple[int, int]
_KINKS = 10


class Tables(NamedTuple):
    """Each is centred on the training rows, and has a first axis for the predictors."""

    level: np.ndarray  # what centring took out
    curves: list[np.ndarray]
    pairs: dict[VariablePair, np.ndarray]  # the largest first. These have an axis for the folds before that


def pure_tables(problem: BinnedProblem, snapshots: Sequence[Snapshot]) -> Tables:
    """The average of the folds."""
    binned, pair_bins = problem.binned, problem.pair_bins
    mean = problem.reported(np.mean([snapshot.effects[:, : binned.starts[-1]] for snapshot in snapshots], axis=0))
    curves = [mean[:, binned.span(j)] for j in range(len(binned.codes))]
    pairs, sizes = _by_pair(problem, snapshots), {}
    for (a, b), tables in pairs.items():
        weights = np.bincount(pair_bins.cells(a, b), problem.w, tables[0, 0].size).reshape(tables.shape[2:])
        shapes = [_shapes(weights.sum(axis=k), binned.positions[j] is not None) for k, j in ((1, a), (0, b))]
        for j, part in zip((a, b), _purified(tables.reshape(-1, *weights.shape), weights, *shapes), strict=True):
            curves[j] += problem.reported(part.reshape(*tables.shape[:2], -1).mean(axis=0))[:, problem.groups[j]]
        sizes[a, b] = np.float32((weights * tables.mean(axis=0) ** 2).sum() / problem.w.sum())
    level = np.zeros(len(mean))
    for curve, weights in zip(curves, binned.weights, strict=True):
        centre = curve @ weights / weights.sum()
        curve[:] = np.where(weights > 0, curve - centre[:, None], 0)
        level += centre
    ranked = sorted((pair for pair in pairs if sizes[pair]), key=lambda pair: -sizes[pair])
    return Tables(level, curves, {pair: pairs[pair] for pair in ranked})


def share_of_folds(tables: np.ndarray) -> float:
    """Of those that have a pair, given its tables."""
    return float(tables.any(axis=(1, 2, 3)).mean())


def _by_pair(problem: BinnedProblem, snapshots: Sequence[Snapshot]) -> dict[VariablePair, np.ndarray]:
    """Each pair's tables, by fold, predictor and its two sides. They are 0 in a fold that did not choose it."""
    tables: dict[VariablePair, np.ndarray] = {}
    for fold, snapshot in enumerate(snapshots):
        cells = snapshot.effects[:, problem.binned.starts[-1] :].reshape(len(snapshot.effects), -1, SIDE * SIDE)
        for place, (a, b) in enumerate(snapshot.pairs.tolist()):
            shape = len(cells), problem.pair_bins.counts[a], problem.pair_bins.counts[b]
            if (a, b) not in tables:
                tables[a, b] = np.zeros((len(snapshots), *shape))
            tables[a, b][fold] = cells[:, place, : shape[1] * shape[2]].reshape(shape)
    return tables


def _shapes(weights: np.ndarray, ordered: bool) -> np.ndarray:
    """A column for each shape along a side that belongs to its curve.

    For a number they are broken lines. A value for each bin would put the noise of small bins into the curve.
    """
    if not ordered or len(weights) <= _KINKS + 1:
        return np.eye(len(weights))
    ranks = np.cumsum(weights[:-1]) - weights[:-1] / 2
    kinks = np.linspace(ranks[0], ranks[-1], _KINKS)
    return block_diag(np.transpose([np.interp(ranks, kinks, peak) for peak in np.eye(_KINKS)]), 1)


def _purified(table: np.ndarray, weights: np.ndarray, one: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
    """Take the best additive fit of these shapes out of a table, in place, and return its two parts."""
    by_row, by_column, shapes = weights.sum(axis=1), weights.sum(axis=0), block_diag(one, other)
    gram = shapes.T @ np.block([[np.diag(by_row), weights], [weights.T, np.diag(by_column)]]) @ shapes
    scores = np.hstack([(table * weights).sum(axis=2), (table * weights).sum(axis=1)]) @ shapes
    across, along = np.split((shapes @ np.linalg.lstsq(gram, scores.T, rcond=1e-12)[0]).T, [len(by_row)], axis=1)
    table -= across[:, :, None] + along[:, None, :]
    table *= np.outer(by_row > 0, by_column > 0)  # a gap that training never had
    return [across, along]
