"""A quick first ranking of many pairs, by score tests of their smoothest interactions.

A search fits trees and surfaces for each pair and each predictor. These tests are two matrix products for all pairs.
"""

from collections.abc import Sequence

import numpy as np

from .sweep_kernels import PairBins, WorkingResponse

_FUNCTIONS = 3  # along each side, after the constant


def shortlisted(
    pair_bins: PairBins, ordered: np.ndarray, pairs: np.ndarray, responses: Sequence[WorkingResponse], count: int
) -> np.ndarray:
    """The `count` pairs that test best, and all those of a factor with more levels than the tests can tell apart."""
    untested = (~ordered & (pair_bins.counts > _FUNCTIONS + 2))[pairs].any(axis=1)  # one bin is the gap's
    tested = pairs[~untested]
    if len(tested) <= count:
        return pairs
    variables, places = np.unique(tested.ravel(), return_inverse=True)
    statistics = _statistics(pair_bins, variables, responses)[places[::2], places[1::2]]
    return np.vstack([pairs[untested], tested[np.argsort(-statistics, kind="stable")[:count]]])


def _statistics(pair_bins: PairBins, variables: np.ndarray, responses: Sequence[WorkingResponse]) -> np.ndarray:
    """For each two variables, how far the products of their eigenfunctions gain more than noise, in all predictors."""
    basis = np.vstack([pair_bins.eigenfunctions[j, 1 : _FUNCTIONS + 1][:, pair_bins.codes[j]] for j in variables])
    basis = basis.astype(np.float32)
    squares, excess = basis**2, np.zeros((len(basis), len(basis)))
    for gradient, curvature, _, mean_curvature, dispersion in responses:
        if mean_curvature > 0 and dispersion > 0:  # without their units, both fit in single precision
            unit = curvature.sum()
            scores = basis * (gradient / np.sqrt(unit * dispersion)).astype(np.float32) @ basis.T
            variances = squares * (curvature / unit).astype(np.float32) @ squares.T
            excess += dispersion * (scores**2 - variances) / (variances + np.float32(mean_curvature / unit))
    weights = 1 / np.arange(1, _FUNCTIONS + 1)  # smooth interactions are the commonest
    return np.einsum("apbq,p,q->ab", excess.reshape(2 * (len(variables), _FUNCTIONS)), weights, weights)
