"""The forms that look a row up in a table: of values, or of the coefficients of polynomials."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.values import Level, Values
from .axes import BinAxis, LevelAxis, PieceAxis
from .form import Form


@dataclass(frozen=True, eq=False)
class Lookup(Form):
    """A value for each combination of cells: f = table[cell on the first axis, cell on the second, ...].

    Without axes it is a constant.
    """

    axes: tuple[LevelAxis | BinAxis, ...]
    table: np.ndarray  # NaN where there is no answer

    def evaluate(self, values: Values) -> np.ndarray:
        """The entry of each row's cells."""
        return np.asarray(self.table[tuple(axis.cells(values) for axis in self.axes)])


@dataclass(frozen=True, eq=False)
class PiecewisePolynomial(Form):
    """A polynomial in one or two variables for each combination of cells: f = sum_pq table[cells..., p, q] s^p t^q.

    s and t are the local coordinates of the piece axes, in their order, and a gap in either gives NaN. Any other axes
    only choose the polynomial, as the factor of a spline with `by` does.
    """

    axes: tuple[LevelAxis | BinAxis | PieceAxis, ...]
    table: np.ndarray  # a dimension for the cells of each axis, and then one for the powers of each piece axis

    @property
    def is_flat_outside(self) -> bool:
        """Whether it is a curve that is constant past its outer edges, and so has a value at infinity."""
        return len(self.axes) == 1 and self.table.ndim == 2 and not self.table[[0, -1], 1:].any()

    def evaluate(self, values: Values) -> np.ndarray:
        """Each row's polynomial at its coordinates, by Horner's rule."""
        coefficients = self.table[tuple(axis.cells(values) for axis in self.axes)].T  # the rows come last
        for axis in reversed(self.axes):
            if isinstance(axis, PieceAxis):
                t = axis.coordinates(values).clip(-1, 1) if self.is_flat_outside else axis.coordinates(values)
                coefficients = np.polynomial.polynomial.polyval(t, coefficients, tensor=False)
        return coefficients


def constant(value: float) -> Lookup:
    """The form f = value."""
    return Lookup((), np.array(value, float))


def by_level(
    key: str, levels: Sequence[Level], effects: np.ndarray, gap: float = np.nan, unseen: float = np.nan
) -> Lookup:
    """The lookup with an effect for each level of one factor, and these values at a gap and at any other level."""
    return Lookup((LevelAxis(key, tuple(levels), np.arange(len(levels))),), np.r_[effects, gap, unseen])
