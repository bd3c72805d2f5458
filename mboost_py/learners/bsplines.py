"""A B-spline basis of one variable, as a polynomial for each interval between its knots."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from ..data.values import Values
from ..linalg import pieces, row_kernels
from ..linalg.design import Design
from .learner import Basis


@dataclass(frozen=True, eq=False)
class SplineBasis(Basis):
    key: str
    low: float
    high: float
    knots: int | tuple[float, ...]  # how many evenly spaced interior knots, or where they are
    degree: int
    cyclic: bool = False

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.key,)

    @property
    def width(self) -> int:
        return (self.knots if isinstance(self.knots, int) else len(self.knots)) + self.degree * (not self.cyclic) + 1

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.width)))

    @property
    def spans_constant(self) -> bool:
        return True

    @property
    def spacing(self) -> np.ndarray:
        """Between the places that neighbouring coefficients stand for, in units of an average interval."""
        count, reach = len(self._edges) - 1, max(self.degree, 1)
        knots = _knots((self._edges - self.low) / (self.high - self.low), self.degree, self.cyclic)
        return (knots[1 + reach : self.width + reach] - knots[1 : self.width]) * count / reach

    def outside(self, values: Values) -> list[str]:
        x = values[self.key]
        return [self.key] if len(x) and not self.cyclic and (x.min() < self.low or x.max() > self.high) else []

    def design(self, values: Values) -> Design:
        x = np.require(values[self.key], float, ["C", "W"])
        if self.cyclic:
            wrapped = np.minimum(self.low + (x - self.low) % (self.high - self.low), self.high)
            x = np.where((x < self.low) | (x >= self.high), wrapped, x)
        compact = self.degree <= 3 and len(self._edges) < 256
        cell, t = np.empty(len(x), np.uint8 if compact else np.int32), np.empty(len(x))
        row_kernels.locate(x, self._edges, cell, t)
        if compact:
            return Design((pieces.Cubic(cell, t, self._polynomials),))
        return Design((pieces.Local(cell, pieces.powers(t, max(4, self.degree + 1)), self._polynomials),))

    @cached_property
    def _edges(self) -> np.ndarray:
        if not isinstance(self.knots, int):
            return np.array([self.low, *self.knots, self.high])
        edges = self.low + np.arange(self.knots + 2) * ((self.high - self.low) / (self.knots + 1))
        edges[-1] = self.high
        return edges

    @cached_property
    def _polynomials(self) -> Any:
        if isinstance(self.knots, int):
            return _evenly_spaced(self.knots, self.degree, self.cyclic)
        return _polynomials((self._edges - self.low) / (self.high - self.low), self.degree, self.cyclic)


@lru_cache(maxsize=32)
def _evenly_spaced(knots: int, degree: int, cyclic: bool) -> Any:
    return _polynomials(np.linspace(0, 1, knots + 2), degree, cyclic)


def _knots(edges: np.ndarray, degree: int, cyclic: bool) -> np.ndarray:
    """The edges on [0, 1], continued periodically or in average steps."""
    count = len(edges) - 1
    index = np.arange(-degree, count + degree + 1)
    inside = np.clip(index, 0, count)
    return edges[index % count] + index // count if cyclic else edges[inside] + (index - inside) / count


def _polynomials(edges: np.ndarray, degree: int, cyclic: bool) -> Any:
    """The matrix from spline coefficients to each cell's coefficients of 1, t, t^2, ..., for edges on [0, 1]."""
    count, order = len(edges) - 1, max(4, degree + 1)
    knots, width = _knots(edges, degree, cyclic), count if cyclic else count + degree
    centre, half = (edges[1:] + edges[:-1])[:, None] / 2, np.diff(edges)[:, None] / 2

    # Cox and de Boor's recursion on polynomials in t: local[power, interval, j] for the splines alive there.
    local = np.zeros((order, count, 1))
    local[0] = 1
    for q in range(1, degree + 1):
        first = np.arange(count)[:, None] + degree - q + 1 + np.arange(q)
        start, span = knots[first], knots[first + q] - knots[first]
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
