"""Columns are sorted once. Every subset of their rows inherits the order."""

from dataclasses import dataclass

import numpy as np

from ..compiled import kernel
from ..data.rounding import rounded


@dataclass(frozen=True, eq=False)
class SortedColumns:
    """Some rows of a matrix, listed once per column in the order of that column."""

    order: np.ndarray  # by column and rank: the row's position in the whole matrix
    values: np.ndarray  # by column and rank

    @classmethod
    def of(cls, matrix: np.ndarray) -> "SortedColumns":
        """Sort each column of a matrix that has the shape (columns, n)."""
        order = np.empty(matrix.shape, np.uint32)
        values = np.empty(matrix.shape)
        for j, column in enumerate(matrix):
            order[j] = np.argsort(column, kind="stable")
            values[j] = column[order[j]]
        return cls(order, values)

    @property
    def rows(self) -> np.ndarray:
        """The positions of its rows in the whole matrix, in the order of the first column."""
        return self.order[0]

    def where(self, keep: np.ndarray) -> "SortedColumns":
        """Those of its rows that are marked in `keep`, which has an entry for each row of the whole matrix."""
        shape = len(self.order), np.count_nonzero(keep[self.rows])
        if shape == self.order.shape:
            return self
        part = SortedColumns(np.empty(shape, np.uint32), np.empty(shape))
        _filter(self.order, self.values, keep, part.order, part.values)
        return part


def threshold(low: float, high: float, at_low: bool = False) -> float:
    """A number t with low <= t < high, even if the two are huge or have no float between them.

    It is their middle, or the lower one if `at_low`. It is rounded by at most a hundredth of their distance, so that a
    saved tree does not reveal data values.
    """
    point = rounded(low if at_low else low / 2 + high / 2, high / 100 - low / 100, upwards=at_low)
    return point if low <= point < high else low


@kernel
def _filter(
    order: np.ndarray, values: np.ndarray, keep: np.ndarray, kept_order: np.ndarray, kept_values: np.ndarray
) -> None:
    """Copy the entries (j, i) of `order` and `values` for which keep[order[j, i]] holds, in their order.

    The inputs are (columns, rows of the node), `keep` is (n,), and the outputs are (columns, rows kept).
    """
    for j in range(len(order)):
        i = filled = 0
        while filled < kept_order.shape[1]:  # writing every row saves a branch that cannot be predicted
            kept_order[j, filled], kept_values[j, filled] = order[j, i], values[j, i]
            filled += keep[order[j, i]]
            i += 1
