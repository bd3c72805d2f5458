"""A B-spline basis of one variable, and its design on given rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.values import Values
from ..forms.axes import PieceAxis
from ..forms.form import Form
from ..forms.tables import PiecewisePolynomial
from ..linalg import pieces, row_kernels, spline_polynomials
from ..linalg.design import Design
from .learner import Basis


@dataclass(frozen=True, eq=False)
class SplineBasis(Basis):
    """The B-splines of one variable between `low` and `high`. Beyond those they go on as lines, or repeat if cyclic."""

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
        interior = self.knots if isinstance(self.knots, int) else len(self.knots)
        return interior + 1 if self.cyclic else interior + self.degree + 1

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.width)))

    @property
    def spans_constant(self) -> bool:
        return True

    @property
    def spacing(self) -> np.ndarray:
        """The distances between the places that neighbouring coefficients stand for, in average knot intervals."""
        count = len(self._edges) - 1
        reach = max(self.degree, 1)
        knots = spline_polynomials.all_knots(self._unit_edges, self.degree, self.cyclic)
        return (knots[1 + reach : self.width + reach] - knots[1 : self.width]) * count / reach

    def outside(self, values: Values) -> list[tuple[str, np.ndarray]]:
        x = values[self.key]
        beyond = (x < self.low) | (x > self.high)
        return [(self.key, beyond)] if beyond.any() and not self.cyclic else []

    def design(self, values: Values) -> Design:
        x = np.require(values[self.key], float, ["C", "W"])
        if self.cyclic:
            wrapped = np.minimum(self.low + (x - self.low) % (self.high - self.low), self.high)
            x = np.where((x < self.low) | (x >= self.high), wrapped, x)
        compact = self.degree <= 3 and len(self._edges) < 256
        cell = np.empty(len(x), np.uint8 if compact else np.int32)
        t = np.empty(len(x))
        row_kernels.locate(x, self._edges, cell, t)
        if compact:
            return Design((pieces.Cubic(cell, t, self._polynomials),))
        return Design((pieces.Local(cell, pieces.powers(t, max(4, self.degree + 1)), self._polynomials),))

    def lowered(self, coefficients: np.ndarray) -> Form:
        """A polynomial between each two knots, and a line beyond each end."""
        table = (self._polynomials @ coefficients).reshape(len(self._edges) + 1, -1)
        table[[0, -1], 0] += table[[0, -1], 1]  # at an end, the design's coordinate is 0 and the form's is -1
        return PiecewisePolynomial((PieceAxis(self.key, self._edges, self.cyclic),), table[:, : self.degree + 1])

    @cached_property
    def _edges(self) -> np.ndarray:
        if not isinstance(self.knots, int):
            return np.array([self.low, *self.knots, self.high])
        edges = self.low + np.arange(self.knots + 2) * ((self.high - self.low) / (self.knots + 1))
        edges[-1] = self.high
        return edges

    @property
    def _unit_edges(self) -> np.ndarray:
        return (self._edges - self.low) / (self.high - self.low)

    @cached_property
    def _polynomials(self) -> pieces.Matrix:
        if isinstance(self.knots, int):
            return spline_polynomials.evenly_spaced(self.knots, self.degree, self.cyclic)
        return spline_polynomials.between(self._unit_edges, self.degree, self.cyclic)
