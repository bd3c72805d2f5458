"""B-splines on [0, 1], as a polynomial for each interval between their knots."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from . import pieces


@lru_cache(maxsize=32)
def evenly_spaced(knots: int, degree: int, cyclic: bool) -> pieces.Matrix:
    """The matrix of `between`, for so many evenly spaced interior knots."""
    return between(np.linspace(0, 1, knots + 2), degree, cyclic)


def all_knots(edges: np.ndarray, degree: int, cyclic: bool) -> np.ndarray:
    """The full sequence of knots: the edges on [0, 1], continued periodically or in average steps."""
    count = len(edges) - 1
    index = np.arange(-degree, count + degree + 1)
    if cyclic:
        return edges[index % count] + index // count
    inside = np.clip(index, 0, count)
    return edges[inside] + (index - inside) / count


def between(edges: np.ndarray, degree: int, cyclic: bool) -> pieces.Matrix:
    """The matrix from spline coefficients to each cell's coefficients of 1, t, t^2, ..., for edges on [0, 1]."""
    count = len(edges) - 1
    order = max(4, degree + 1)
    knots = all_knots(edges, degree, cyclic)
    width = count if cyclic else count + degree
    centre = (edges[1:] + edges[:-1])[:, None] / 2
    half = np.diff(edges)[:, None] / 2

    # Cox and de Boor's recursion on polynomials in t: local[power, interval, j] for the splines alive there.
    local = np.zeros((order, count, 1))
    local[0] = 1
    for stage in range(1, degree + 1):
        first = np.arange(count)[:, None] + degree - stage + 1 + np.arange(stage)
        start = knots[first]
        span = knots[first + stage] - knots[first]
        rising = local * (centre - start) / span
        rising[1:] += local[:-1] * half / span
        local = np.pad(local - rising, ((0, 0), (0, 0), (0, 1))) + np.pad(rising, ((0, 0), (0, 0), (1, 0)))

    blocks = [
        _tangent(local[:, 0], -1, half[0, 0]),
        *local.transpose(1, 0, 2),
        _tangent(local[:, -1], 1, half[-1, 0]),
    ]
    first = np.repeat(np.clip(np.arange(count + 2) - 1, 0, count - 1), order)
    columns = (first[:, None] + np.arange(degree + 1)) % width
    rows = np.arange(len(first) + 1) * (degree + 1)
    return pieces.compact(sparse.csr_array((np.ravel(blocks), columns.ravel(), rows), (len(first), width)))


def _tangent(polynomial: np.ndarray, end: float, half_width: float) -> np.ndarray:
    """The line that continues an end piece, where t counts half-spans of the whole range."""
    power = np.arange(len(polynomial))
    line = np.zeros_like(polynomial)
    line[0] = float(end) ** power @ polynomial
    line[1] = (power * float(end) ** (power - 1)) @ polynomial / (2 * half_width)
    return line
