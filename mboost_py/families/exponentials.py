"""The exponential function on several rows at once, and the losses that take it in their own pass.

NumPy's and Numba's work row by row on most processors, and would be a third of a step.
"""

import math

import numpy as np

from ..compiled import fusing, summing

_LOG_2 = math.log(2)
_LOG_2_HEAD, _LOG_2_TAIL = 0.693147180369123816490, 1.90821492927058770002e-10  # whole multiples of the head are exact
_TAYLOR = tuple(1 / math.factorial(k) for k in range(2, 14))


def exp(x: np.ndarray) -> np.ndarray:
    """The elementwise exp(x), for an array of any shape."""
    return _exponentials(np.ravel(x).astype(float, copy=False), 0.0).reshape(np.shape(x))


def expm1(x: np.ndarray) -> np.ndarray:
    """The elementwise exp(x) - 1, which keeps its digits near 0."""
    return _exponentials(np.ravel(x).astype(float, copy=False), 1.0).reshape(np.shape(x))


@fusing
def _power_of_two(k: float) -> float:
    """2^k for a whole k, written straight into the bits of the exponent."""
    return np.int64(np.float64(k + (2.0**52 + 1023)).view(np.int64) << 52).view(np.float64)


@fusing
def _split(x: float) -> tuple[float, float]:
    """exp(x) = 2^k (1 + rest), to the last digit."""
    k = np.rint(x * (1 / _LOG_2))
    r = (x - k * _LOG_2_HEAD) - k * _LOG_2_TAIL
    square, even, odd = r * r, _TAYLOR[10], _TAYLOR[11]
    for power in range(8, -1, -2):
        even, odd = even * square + _TAYLOR[power], odd * square + _TAYLOR[power + 1]
    return k, r + square * (even + r * odd)


@fusing
def _exponentials(x: np.ndarray, less: float) -> np.ndarray:
    """exp(x) - less, for x of the shape (n,)."""
    out = np.empty(len(x))
    for i in range(len(x)):
        k, rest = _split(-750.0 if x[i] < -750 else 710.0 if x[i] > 710 else x[i])
        shift = 64.0 if k > 0 else -64.0  # 2^k by itself would overflow too soon, and cannot be subnormal
        scale = _power_of_two(k - shift)
        out[i] = (scale * rest + (scale - less * _power_of_two(-shift))) * _power_of_two(shift)
    return out


@fusing
def decays(x: np.ndarray) -> np.ndarray:
    """exp(-|x|) for x of the shape (n,), or 0 where that is subnormal."""
    out = np.empty(len(x))
    for i in range(len(x)):
        k, rest = _split(-709.0 if abs(x[i]) > 709 else -abs(x[i]))
        scale = _power_of_two(k)
        out[i] = scale * rest + scale
    return out


@fusing
def _log1p_and_share(e: float) -> tuple[float, float]:
    """log(1 + e), which is 2 atanh(e / (2 + e)), and 1 / (1 + e), for e from 0 to 1."""
    both = 1 / ((1 + e) * (2 + e))
    z = e * (1 + e) * both
    square, even, odd = z * z, 2 / 29, 2 / 31
    for k in range(25, 0, -4):
        even, odd = even * (square * square) + 2 / k, odd * (square * square) + 2 / (k + 2)
    return z * (even + square * odd), (2 + e) * both


def logistic(y: np.ndarray, f: np.ndarray, w: np.ndarray, gain: float) -> tuple[float, np.ndarray]:
    """The logistic risk, the sum of w (log(1 + exp(f)) - y f), and u = gain (y - expit(f)). All arrays are (n,)."""
    u = decays(f)
    return _logistic(y, f, w, gain, u), u


@summing
def _logistic(y: np.ndarray, f: np.ndarray, w: np.ndarray, gain: float, u: np.ndarray) -> float:
    """The risk of `logistic`. `u` holds exp(-|f|) on entry, and the negative gradient on return."""
    risk = 0.0
    for i in range(len(f)):
        sign, e = 2 * y[i] - 1, u[i]
        tail, likelier = _log1p_and_share(e)
        risk += w[i] * ((abs(f[i]) - sign * f[i]) / 2 + tail)
        u[i] = gain * sign * (e if sign * f[i] > 0 else 1.0) * likelier
    return risk


def negative_binomial(
    count: np.ndarray, z: np.ndarray, w: np.ndarray, size: float
) -> tuple[np.ndarray, float, float, float]:
    """The negative binomial u, the risk without its gamma functions, and two derivatives of that in log(size).

    z is log(mean / size). All arrays have the shape (n,).
    """
    u = decays(z)
    return u, *_negative_binomial(count, z, w, size, u)


@summing
def _negative_binomial(
    count: np.ndarray, z: np.ndarray, w: np.ndarray, size: float, u: np.ndarray
) -> tuple[float, float, float]:
    """The three sums of `negative_binomial`. `u` holds exp(-|z|) on entry, and the negative gradient on return.

    The loss of a row is (size + count) log(1 + exp(z)) - count z.
    """
    risk = slope = curvature = 0.0
    for i in range(len(z)):
        (tail, larger), is_above = _log1p_and_share(u[i]), z[i] > 0
        p, q = (larger if is_above else u[i] * larger), (u[i] * larger if is_above else larger)
        zero = size * (tail + (z[i] if is_above else 0.0))  # the loss of a count of 0
        risk += w[i] * (zero + count[i] * (tail - (0.0 if is_above else z[i])))
        slope += w[i] * (zero - size * p + count[i] * q)
        curvature += w[i] * (zero - size * p * (1 + p) + count[i] * p * q)
        u[i] = count[i] * q - size * p
    return risk, slope, curvature


@fusing
def softmax(y: np.ndarray, f: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """The negative gradient of the multinomial loss, in f's shape (classes, rows). `losses` receives each row's."""
    classes, n = f.shape
    largest, totals, below = f[0].copy(), np.zeros(n), np.empty(classes * n)
    for k in range(1, classes):
        for i in range(n):
            largest[i] = max(largest[i], f[k, i])
    for k in range(classes):
        own = below[k * n : (k + 1) * n]
        for i in range(n):
            own[i] = largest[i] - f[k, i]
    u = decays(below).reshape(classes, n)
    for k in range(classes):
        for i in range(n):
            totals[i] += u[k, i]
    for k in range(classes):
        for i in range(n):
            u[k, i] = (y[i] == k) - u[k, i] / totals[i]
    for i in range(n):
        losses[i] = math.log(totals[i]) + below[y[i] * n + i]
    return u
