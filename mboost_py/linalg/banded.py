"""The smoother of a small banded problem, such as a P-spline's, without an eigendecomposition.

Resampling needs one for every learner and fold. Whatever is not plainly well conditioned is declined.
"""

import numpy as np

from ..compiled import fusing, kernel, summing

WIDEST = 64
DECLINED = -1.0
BAND = 5
_LEAST_PIVOT = 1e-6
_LONGEST_STEP = 3.0  # in log lambda


@kernel
def banded_smoother(
    gram: np.ndarray, penalty: np.ndarray, nullity: int, df: float, root: np.ndarray, inverse: np.ndarray
) -> float:
    """Find the lambda that gives this df, and fill in the matrices of a `Smoother`. Return lambda or DECLINED.

    With A = G + lambda K, `inverse` is A^-1, and root'root = A^-1 (G + 2 lambda K) A^-1. All four arrays have the shape
    (p, p), and `root` and `inverse` come in as zeros.
    """
    p, band, gram_trace, penalty_trace = len(gram), 0, 0.0, 0.0
    for i in range(p):
        gram_trace, penalty_trace = gram_trace + gram[i, i], penalty_trace + penalty[i, i]
        for j in range(i - band):
            if gram[i, j] != 0 or penalty[i, j] != 0:
                band = i - j
                break
    factor = np.empty((p, band + 1, 6))
    lam = (
        DECLINED
        if band > BAND
        else _search(gram, penalty, nullity, df, 100 * gram_trace / penalty_trace, 0.25, factor)[0]
    )
    if lam == DECLINED:
        return DECLINED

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
def band_of(columns: np.ndarray, penalty: np.ndarray) -> int:
    """The bandwidth of X'WX + K, whatever the weights. `columns` is X', of the shape (p, n), and K has (p, p)."""
    band = 0
    for i in range(len(columns)):
        for j in range(i - band):
            overlaps = penalty[i, j] != 0
            for row in range(columns.shape[1]):
                overlaps |= columns[i, row] * columns[j, row] != 0
            if overlaps:
                band = i - j
                break
    return band


@kernel
def banded_factors(
    columns: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    nullity: int,
    df: float,
    lam: float,
    band: int,
    first: int,
    out: np.ndarray,
) -> bool:
    """Factorise G + lambda K = LDL' for each fold, or return False if one is declined. A df above 0 sets lambda.

    `columns` is X', of the shape (p, n), `weights` has the shape (folds, n), and `penalty` has (p, p). `out` has the
    shape (groups, columns of all learners, widest band + 1, 2, lanes). out[group, first + c, k, :, lane] has what is k
    places under the diagonal in column c, of -L and of 2G. For k = 0 it has 1 / D and the diagonal of G.
    """
    p, lanes, slope = len(columns), out.shape[4], 0.25
    gram, factor = np.empty((p, p)), np.empty((p, band + 1, 6))  # of G, only the band under the diagonal is read
    for fold in range(len(weights)):
        gram_trace = penalty_trace = 0.0
        for i in range(p):
            for j in range(max(i - band, 0), i + 1):
                gram[i, j] = _product(columns, i, j, weights, fold)
            gram_trace, penalty_trace = gram_trace + gram[i, i], penalty_trace + penalty[i, i]
        if df > 0:  # each search begins where the last ended
            lam = lam if fold else 100 * gram_trace / penalty_trace
            lam, slope = _search(gram, penalty, nullity, df, lam, slope, factor)
        if lam == DECLINED or (not df > 0 and np.isnan(_factorise(gram, penalty, lam, factor))):
            return False
        own, lane = out[fold // lanes, first:], fold % lanes
        for i in range(p):
            own[i, 0, 0, lane], own[i, 0, 1, lane] = 1 / factor[i, 0, 0], gram[i, i]
            for k in range(1, min(band, i) + 1):
                own[i - k, k, 0, lane], own[i - k, k, 1, lane] = -factor[i, k, 3], 2 * gram[i, i - k]
    return True


@summing
def _product(columns: np.ndarray, i: int, j: int, weights: np.ndarray, fold: int) -> float:
    """sum(columns[i] * columns[j] * weights[fold]), for the shapes (p, n) and (folds, n)."""
    total = 0.0
    for row in range(columns.shape[1]):
        total += columns[i, row] * columns[j, row] * weights[fold, row]
    return total


@kernel
def _search(
    gram: np.ndarray, penalty: np.ndarray, nullity: int, df: float, lam: float, slope: float, factor: np.ndarray
) -> tuple[float, float]:
    """Solve df(lambda) = df by the secant method, from guesses of lambda and the slope, and return better ones.

    Against log lambda, log(df - nullity) is close to a line that falls with a slope of 1/4. Lambda is DECLINED if the
    search fails. The arrays are those of `_factorise`, and `factor` is left at the solution.
    """
    step, before = 0.0, 0.0
    for attempt in range(30 if nullity < df < len(gram) else 0):
        excess = np.log((_factorise(gram, penalty, lam, factor) - nullity) / (df - nullity))
        if abs(excess) < 1e-12:
            return lam, slope
        if attempt:
            slope = (before - excess) / step
        if not slope > 0 or np.isnan(excess):
            break
        step, before = min(max(excess / slope, -_LONGEST_STEP), _LONGEST_STEP), excess
        lam *= np.exp(step)
    return DECLINED, slope


@fusing
def _factorise(gram: np.ndarray, penalty: np.ndarray, lam: float, factor: np.ndarray) -> float:
    """A = sG + lambda K = LDL' at s = 1. Returns the df, or NaN if a pivot is small.

    factor[i, k] has the entry k places left of the diagonal: of LD and then of L, each with two derivatives in s. On
    the diagonal L is 1, so factor[i, 0, 4] is free, and has the reciprocal of the pivot. With S = A^-1 G, the
    derivatives of log det A are tr S and -tr S^2, and the df is 2 tr S - tr S^2.

    `gram` and `penalty` have the shape (p, p), and `factor` has the shape (p, band + 1, 6).
    """
    df = 0.0
    for i in range(len(gram)):
        reach = min(i, factor.shape[1] - 1)
        pivot, d_pivot, d2_pivot = gram[i, i] + lam * penalty[i, i], gram[i, i], 0.0
        least = _LEAST_PIVOT * pivot
        for back in range(reach):
            k, j = np.uint64(reach - back), np.uint64(i - reach + back)
            a, b, c = gram[i, j] + lam * penalty[i, j], gram[i, j], 0.0
            for apart in range(np.uint64(1), np.uint64(back + 1)):
                left = k + np.uint64(apart)  # uncompiled and before NumPy 2, adding an int would give a float
                u, v, w = factor[i, left, 0], factor[i, left, 1], factor[i, left, 2]
                x, y, z = factor[j, apart, 3], factor[j, apart, 4], factor[j, apart, 5]
                a, b, c = a - u * x, b - (v * x + u * y), c - (w * x + 2 * v * y + u * z)
            per_pivot, d_earlier, d2_earlier = factor[j, 0, 4], factor[j, 0, 1], factor[j, 0, 2]
            x = a * per_pivot
            y = (b - x * d_earlier) * per_pivot
            z = (c - 2 * y * d_earlier - x * d2_earlier) * per_pivot
            factor[i, k, 0], factor[i, k, 1], factor[i, k, 2] = a, b, c
            factor[i, k, 3], factor[i, k, 4], factor[i, k, 5] = x, y, z
            pivot, d_pivot, d2_pivot = pivot - a * x, d_pivot - (b * x + a * y), d2_pivot - (c * x + 2 * b * y + a * z)
        if not pivot > least:
            return np.nan
        factor[i, 0, 0], factor[i, 0, 1], factor[i, 0, 2] = pivot, d_pivot, d2_pivot
        factor[i, 0, 3], factor[i, 0, 4] = 1.0, 1 / pivot
        df += (2 * d_pivot + d2_pivot - d_pivot * d_pivot * factor[i, 0, 4]) * factor[i, 0, 4]
    return df
