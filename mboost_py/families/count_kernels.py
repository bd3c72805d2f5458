"""The negative binomial loss and its derivatives in one pass, for z = log(mean / size)."""

import numpy as np

from ..compiled import summing


def sums(count: np.ndarray, z: np.ndarray, w: np.ndarray, size: float) -> tuple[np.ndarray, float, float, float]:
    """u; and without the gamma functions, the risk and its first two derivatives in the log of the size."""
    u = np.exp(-np.abs(z))  # NumPy's functions are vectorised, and Numba's are not
    return u, *_sums(count, z, np.log1p(u), w, size, u)


@summing
def _sums(
    count: np.ndarray, z: np.ndarray, tail: np.ndarray, w: np.ndarray, size: float, u: np.ndarray
) -> tuple[float, float, float]:
    risk = slope = curvature = 0.0
    for i in range(len(z)):
        larger, is_above = 1 / (1 + u[i]), z[i] > 0
        p, q = (larger, u[i] * larger) if is_above else (u[i] * larger, larger)
        zero = size * (tail[i] + (z[i] if is_above else 0.0))  # the loss of a count of 0
        risk += w[i] * (zero + count[i] * (tail[i] - (0.0 if is_above else z[i])))
        slope += w[i] * (zero - size * p + count[i] * q)
        curvature += w[i] * (zero - size * p * (1 + p) + count[i] * p * q)
        u[i] = count[i] * q - size * p
    return risk, slope, curvature
