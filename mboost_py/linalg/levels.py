"""Smoothers for factors of many levels, in a time that grows only in proportion to those."""

import numpy as np
from scipy import sparse

from .design import Design
from .smoothing import Penalty, Smoother, shrinkage


def one_way(counts: np.ndarray) -> Smoother:
    """The smoother of an intercept and treatment contrasts without a penalty, which fits the levels' means.

    `counts` is the weight of each level. Where a level has no weight, the fit is the one with the smallest
    coefficients, as for any unpenalised learner.
    """
    from scipy.sparse.linalg import LinearOperator

    seen = counts > 0
    inverse = np.divide(1, counts, out=np.zeros(len(counts)), where=seen)

    def sums(scores: np.ndarray) -> np.ndarray:
        return np.concatenate([[scores[0] - scores[1:].sum(axis=0)], scores[1:]]).T

    def coefficients(scores: np.ndarray) -> np.ndarray:
        means = (sums(scores) * inverse).T
        level = means[0] if seen[0] else means.sum(axis=0) / (seen.sum() + 1)
        return np.concatenate([[level], ((means[1:] - level).T * seen[1:]).T])

    maps = (lambda scores: (sums(scores) * np.sqrt(inverse)).T, coefficients)
    root, solution = (LinearOperator((len(counts),) * 2, each, matmat=each, dtype=float) for each in maps)
    return Smoother(root, solution, float(seen.sum()), 0.0, int(seen.sum()))


def blockwise(design: Design, w: np.ndarray, matrix: sparse.csr_array, penalty: Penalty) -> Smoother | None:
    """The smoother of a design whose Gram matrix and penalty are block diagonal, or None if they are not.

    Every cell of the design must have equally many columns of its own, which the definite penalty `matrix` keeps apart.
    """
    piece, *others = design.pieces
    entries, width = sparse.coo_array(piece.expand), design.width
    cell_of = np.zeros(width, int)
    cell_of[entries.col] = entries.row // piece.order
    if (
        others
        or (cell_of[entries.col] != entries.row // piece.order).any()
        or np.ptp(np.bincount(cell_of, minlength=piece.cells))
    ):
        return None
    columns = np.argsort(cell_of, kind="stable").reshape(piece.cells, -1)
    across, down = (each.ravel() for each in np.broadcast_arrays(columns[:, None], columns[..., None]))
    blocks = np.reshape(matrix[down, across], (*columns.shape, -1))
    if not np.isclose(np.abs(blocks).sum(), abs(matrix).sum(), 1e-12):
        return None
    index = np.arange(piece.cells + 1)
    gram = sparse.csr_array(entries.T @ sparse.bsr_array((piece.blocks(w), index[:-1], index)).tocsr() @ entries)
    gram = np.reshape(gram[down, across], blocks.shape)
    balance = gram.trace(axis1=1, axis2=2).sum() / penalty.size
    whiten = np.linalg.inv(np.linalg.cholesky(gram + balance * blocks))
    e, rotation = np.linalg.eigh(whiten @ gram @ whiten.swapaxes(1, 2))
    vectors, factors = whiten.swapaxes(1, 2) @ rotation, np.zeros((2, width))
    ratio, df, rank = shrinkage(e.ravel(), penalty.df or -1.0, penalty.lam / balance, factors)
    first, second = (vectors * factor.reshape(piece.cells, 1, -1) for factor in factors)
    root, inverse = (
        sparse.csr_array((each.ravel(), (down, across)))
        for each in (first.swapaxes(1, 2), second @ vectors.swapaxes(1, 2))
    )
    return Smoother(root, inverse, df, ratio * balance, rank)
