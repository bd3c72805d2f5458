"""From the folds' models to one, in which a pair holds only what its two curves cannot (Lengerich et al. 2020)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from .binned_problem import BinnedProblem
from .fold_model import Snapshot

VariablePair = tuple[int, int]
_KNOTS = 10


class Tables(NamedTuple):
    """The averaged effects of curves and pairs. Each is centred, and has a first axis for the predictors."""

    level: np.ndarray  # what centring took out
    curves: list[np.ndarray]
    pairs: dict[VariablePair, np.ndarray]  # the largest first. These have an axis for the folds before that
    sizes: dict[VariablePair, np.float32]  # the variance of each pair, summed over the predictors


def pure_tables(problem: BinnedProblem, snapshots: Sequence[Snapshot]) -> Tables:
    """Average the folds' effects, move the additive part of each pair into its two curves, and centre those."""
    binned = problem.binned
    mean = problem.for_model(np.mean([snapshot.effects[:, : binned.starts[-1]] for snapshot in snapshots], axis=0))
    curves = [mean[:, binned.span(j)] for j in range(len(binned.codes))]
    pairs, sizes = _by_pair(problem, snapshots), {}
    for (a, b), tables in pairs.items():
        weights = problem.pair_weights(a, b)
        basis = [_main_effect_basis(weights.sum(axis=k), binned.positions[j] is not None) for k, j in ((1, a), (0, b))]
        for j, part in zip((a, b), _purified(tables.reshape(-1, *weights.shape), weights, *basis), strict=True):
            curves[j] += problem.for_model(part.reshape(*tables.shape[:2], -1).mean(axis=0))[:, problem.groups[j]]
        sizes[a, b] = np.float32((weights * tables.mean(axis=0) ** 2).sum() / weights.sum())
    level = np.zeros(len(mean))
    for curve, weights in zip(curves, binned.weights, strict=True):
        centre = curve @ weights / weights.sum()
        curve[:] = np.where(weights > 0, curve - centre[:, None], 0)
        level += centre
    ranked = sorted((pair for pair in pairs if sizes[pair]), key=lambda pair: -sizes[pair])
    return Tables(level, curves, {pair: pairs[pair] for pair in ranked}, sizes)


def share_of_folds(tables: np.ndarray) -> float:
    """The share of the folds that chose a pair, given its tables by fold."""
    return float(tables.any(axis=(1, 2, 3)).mean())


def _by_pair(problem: BinnedProblem, snapshots: Sequence[Snapshot]) -> dict[VariablePair, np.ndarray]:
    """Each pair's tables, by fold, predictor and its two sides. They are 0 in a fold that did not choose it."""
    tables: dict[VariablePair, np.ndarray] = {}
    for fold, snapshot in enumerate(snapshots):
        for cells, (a, b) in zip(snapshot.pair_tables(problem), snapshot.pairs.tolist(), strict=True):
            shape = len(cells), problem.pair_bins.counts[a], problem.pair_bins.counts[b]
            if (a, b) not in tables:
                tables[a, b] = np.zeros((len(snapshots), *shape))
            tables[a, b][fold] = cells[:, : shape[1] * shape[2]].reshape(shape)
    return tables


def _main_effect_basis(weights: np.ndarray, ordered: bool) -> np.ndarray:
    """A basis, in columns, of the functions along one side of a pair that belong to that variable's curve.

    For a number they are piecewise linear. A value for each bin would put the noise of small bins into the curve.
    """
    if not ordered or len(weights) <= _KNOTS + 1:
        return np.eye(len(weights))
    ranks = np.cumsum(weights[:-1]) - weights[:-1] / 2
    knots = np.linspace(ranks[0], ranks[-1], _KNOTS)
    return block_diag(np.transpose([np.interp(ranks, knots, peak) for peak in np.eye(_KNOTS)]), 1)


def _purified(table: np.ndarray, weights: np.ndarray, one: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
    """Take the best additive fit in the bases `one` and `other` out of a table, in place, and return its two parts."""
    by_row, by_column, basis = weights.sum(axis=1), weights.sum(axis=0), block_diag(one, other)
    gram = basis.T @ np.block([[np.diag(by_row), weights], [weights.T, np.diag(by_column)]]) @ basis
    scores = np.hstack([(table * weights).sum(axis=2), (table * weights).sum(axis=1)]) @ basis
    across, along = np.split((basis @ np.linalg.lstsq(gram, scores.T, rcond=1e-12)[0]).T, [len(by_row)], axis=1)
    table -= across[:, :, None] + along[:, None, :]
    table *= np.outer(by_row > 0, by_column > 0)  # a gap that training never had
    return [across, along]
