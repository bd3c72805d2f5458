"""The smoother of a small banded problem, such as a P-spline's, without an eigendecomposition.

Resampling needs one for every learner and fold. Whatever is not plainly well conditioned is declined.
"""

import numpy as np

from ..compiled import kernel

WIDEST = 64
DECLINED = -1.0
_BAND = 5
_LEAST_PIVOT = 1e-6


@kernel
def banded_smoother(
    gram: np.ndarray, penalty: np.ndarray, nullity: int, df: float, root: np.ndarray, inverse: np.ndarray
) -> float:
    """Search for the lambda of this df, and return it. `root` and `inverse` come in as zeros."""
    p, band, seen, penalised = len(gram), 0, 0.0, 0.0
    for i in range(p):
        seen, penalised = seen + gram[i, i], penalised + penalty[i, i]
        for j in range(i - band):
            if gram[i, j] != 0 or penalty[i, j] != 0:
                band = i - j
                break
    if band > _BAND or not nullity < df < p:
        return DECLINED

    # The secant method. Against log lambda, the log of the penalised df is close to a line of slope -1/4.
    factor, lam, step, before = np.empty((p, band + 1, 6)), 100 * seen / penalised, 0.0, 0.0
    for attempt in range(30):
        excess = np.log((_factorise(gram, penalty, lam, factor) - nullity) / (df - nullity))
        if abs(excess) < 1e-12:
            break
        step = 4 * excess if attempt == 0 else step * excess / (before - excess)
        if not abs(step) < 20 or attempt == 29:
            return DECLINED
        lam, before = lam * np.exp(step), excess

    for i in range(p - 1, -1, -1):  # Takahashi's recursion
        for j in range(p - 1, i - 1, -1):
            total = 1 / factor[i, 0, 0] if i == j else 0.0
            for k in range(1, min(band + 1, p - i)):
                total -= factor[i + k, k, 3] * inverse[i + k, j]
            inverse[i, j] = inverse[j, i] = total

    # A step's gain is g'A^-1 (G + 2 lambda K) A^-1 g.
    if np.isnan(_factorise(gram, penalty, 2 * lam, factor)):
        return DECLINED
    for i in range(p):
        for k in range(min(band + 1, p - i)):
            scale = np.sqrt(factor[i, 0, 0]) * factor[i + k, k, 3]
            for j in range(p):
                root[i, j] += scale * inverse[i + k, j]
    return lam


@kernel
def _factorise(gram: np.ndarray, penalty: np.ndarray, lam: float, factor: np.ndarray) -> float:
    """A = sG + lambda K = LDL' at s = 1. Returns the df, or NaN if a pivot is small.

    factor[i, k] has the entry k places left of the diagonal: of LD and then of L, each with two derivatives in s.
    With S = A^-1 G, the derivatives of log det A are tr S and -tr S^2, and the df is 2 tr S - tr S^2.
    """
    df = 0.0
    for i in range(len(gram)):
        reach = min(i, factor.shape[1] - 1)
        for k in range(reach, -1, -1):
            j = i - k
            a, b, c = gram[i, j] + lam * penalty[i, j], gram[i, j], 0.0
            for m in range(k + 1, reach + 1):
                u, v, w = factor[i, m, 0], factor[i, m, 1], factor[i, m, 2]
                x, y, z = factor[j, m - k, 3], factor[j, m - k, 4], factor[j, m - k, 5]
                a, b, c = a - u * x, b - (v * x + u * y), c - (w * x + 2 * v * y + u * z)
            factor[i, k, 0], factor[i, k, 1], factor[i, k, 2] = a, b, c
            per_pivot, slope, bend = 1 / factor[j, 0, 0], factor[j, 0, 1], factor[j, 0, 2]
            x = a * per_pivot
            y = (b - x * slope) * per_pivot
            factor[i, k, 3], factor[i, k, 4], factor[i, k, 5] = x, y, (c - 2 * y * slope - x * bend) * per_pivot
        if not a > _LEAST_PIVOT * (gram[i, i] + lam * penalty[i, i]):
            return np.nan
        df += (2 * b + c) / a - (b / a) ** 2
    return df
