"""CV+ prediction intervals (Barber, Candes, Ramdas & Tibshirani 2021)."""

from collections.abc import Sequence

import numpy as np

# Of one fold: the sizes and weights of its held-out residuals, and each new row's prediction and scale.
FoldResiduals = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def cv_plus(parts: Sequence[FoldResiduals], level: float, cases: float) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper CV+ limits of each new row, from the held-out residuals of so many cases.

    The upper limit is the quantile of prediction + scale * |residual| at level * (cases + 1) / cases, and the lower one
    mirrors it.
    """
    share = level * (cases + 1) / cases
    mirrored = [(sizes, w, -mean, scale) for sizes, w, mean, scale in parts]
    return -_upper(mirrored, share), _upper(parts, share)


def _upper(parts: Sequence[FoldResiduals], share: float) -> np.ndarray:
    """For each new row, a quantile of prediction + scale * size over all residuals.

    Bisection needs only each fold's sorted sizes, where the definition has a matrix of residuals by new rows.
    """
    folds = []
    for sizes, w, mean, scale in parts:
        order = np.argsort(sizes)
        folds.append((sizes[order], np.r_[0, np.cumsum(w[order])], mean, scale))
    needed = share * sum(below[-1] for _, below, _, _ in folds) * (1 - 1e-12)
    low = np.min([mean for *_, mean, _ in folds], axis=0)
    high = np.max([mean + scale * sizes[-1] for sizes, _, mean, scale in folds], axis=0)
    if share > 1 + 1e-12:
        return high + np.inf
    for _ in range(50):
        middle = (low + high) / 2
        mass = sum(
            below[np.searchsorted(sizes, (middle - mean) / scale, "right")] for sizes, below, mean, scale in folds
        )
        low, high = np.where(mass >= needed, (low, middle), (middle, high))
    return high
