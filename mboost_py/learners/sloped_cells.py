"""A value for each bin of a number, and a line through all bins: a curve of autoboost after its linear stage."""

from dataclasses import dataclass

import numpy as np

from ..data.values import Values
from ..forms.axes import PieceAxis
from ..forms.combined import GapGuard, SumForm
from ..forms.form import Form, whole
from ..forms.tables import PiecewisePolynomial
from ..linalg.design import Design
from .cells import Cells
from .learner import Basis


@dataclass(frozen=True, eq=False)
class SlopedCells(Basis):
    """The basis of `cells`, and a last column that rises from -1 at `low` to 1 at `high`.

    That column is flat beyond those two, and 0 at a gap.
    """

    cells: Cells
    low: float
    high: float

    takes_gaps = True
    stands_alone = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.cells.inputs

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.cells.names, f"{self.inputs[0]}[line]")

    @property
    def width(self) -> int:
        return self.cells.width + 1

    @property
    def within(self) -> tuple[Basis, ...]:
        return (self.cells,)

    @property
    def spans_constant(self) -> bool:
        return True

    def design(self, values: Values) -> Design:
        x = np.clip(np.asarray(values[self.inputs[0]]), self.low, self.high)
        line = np.nan_to_num(2 * (x - self.low) / (self.high - self.low) - 1)
        return self.cells.design(values).beside(Design.of_matrix(line[:, None]))

    def lowered(self, coefficients: np.ndarray) -> Form:
        """The lookup of the cells, plus a line of three pieces."""
        axis = PieceAxis(self.inputs[0], np.array([self.low, self.high]))
        line = PiecewisePolynomial((axis,), coefficients[-1] * np.array([[-1.0, 0.0], [0.0, 1.0], [1.0, 0.0]]))
        return SumForm((self.cells.lowered(coefficients[:-1]), GapGuard(line, whole(self.inputs), 0.0)))
