"""The columns of a sparse matrix as learners. Their centring is never carried out, since it would fill them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy import sparse

from ..linalg.pieces import RowIndex
from .designs import Designs
from .search import AllAtOnce, Solver, column_forms
from .stacks import Stack

_CANCELLED = 1e-12  # what rounding leaves of the squares of a column that is constant


class SparseStack(Stack):
    """Sparse columns, stored with the shape (p, n), and the means that are subtracted from them implicitly."""

    def __init__(self, columns: sparse.csr_array, means: np.ndarray) -> None:
        self.columns = columns  # a column is a row here
        self.means = means
        self.starts = np.arange(len(means) + 1)

    @classmethod
    def of(cls, columns: sparse.csr_array, means: np.ndarray) -> "SparseStack":
        """The stack of these columns less their means.

        A full column is centred at once: its mean may be huge beside its spread, and would cancel.
        """
        counts = np.diff(columns.indptr)
        now = np.where(counts == columns.shape[1], means, 0.0)
        if now.any():
            columns = sparse.csr_array(
                (columns.data - now.repeat(counts), columns.indices, columns.indptr), columns.shape
            )
        return cls(columns, means - now)

    def take(self, learners: Sequence[int], rows: RowIndex = slice(None)) -> "SparseStack":
        return SparseStack(self.columns[list(learners)][:, rows], self.means[list(learners)])

    def scores(self, v: np.ndarray) -> np.ndarray:
        return self.columns @ v - self.means * v.sum()

    def add_fit(self, j: int, coef: np.ndarray, out: np.ndarray) -> None:
        stored = slice(*self.columns.indptr[j : j + 2])
        out[self.columns.indices[stored]] += coef[0] * self.columns.data[stored]
        out -= coef[0] * self.means[j]

    def cross(self, j: int, w: np.ndarray, known: Mapping[int, np.ndarray]) -> np.ndarray:
        column = np.zeros(len(w))
        self.add_fit(j, np.ones(1), column)
        return self.scores(w * column)[None]

    def squares(self, w: np.ndarray) -> np.ndarray:
        """The diagonal of X'WX, for the centred columns."""
        raw = self.columns.power(2) @ w
        centred = raw - self.means * (2 * (self.columns @ w) - self.means * w.sum())
        return np.where(centred > _CANCELLED * raw, centred, 0.0)


class SparseDesigns(Designs):
    """The designs of learners that are each one centred column of a sparse matrix."""

    def __init__(self, stack: SparseStack) -> None:
        self.all = stack
        self.count = len(stack.means)
        self.size = stack.columns.nnz

    def solver(self, w: np.ndarray) -> Solver:
        return AllAtOnce(self.all, *column_forms(self.all.squares(w)), w)

    def add_fit(self, j: int, length: float, params: np.ndarray, out: np.ndarray) -> None:
        self.all.add_fit(j, length * params, out)

    def stack(self, positions: Sequence[int], rows: slice = slice(None)) -> Stack:
        return self.all.take(positions, rows)

    def subset(self, positions: Sequence[int]) -> "SparseDesigns":
        return SparseDesigns(self.all.take(positions))

    def with_shadows(self, shuffle: Callable[[], np.ndarray]) -> "SparseDesigns":
        shadows = self.all.columns.copy()
        for rows in np.split(shadows.indices, shadows.indptr[1:-1]):
            order = shuffle()
            places = np.empty(shadows.shape[1], int)
            places[order] = np.arange(len(order))
            rows[:] = places[rows]
        both = sparse.csr_array(sparse.vstack([self.all.columns, shadows]))
        return SparseDesigns(SparseStack(both, np.tile(self.all.means, 2)))
