"""Design matrices that are never built.

A piece stands for F @ expand. Each row of F is zero but for a few features, placed at the row's cell: the
powers of its position in a spline's interval, or a 1 at a factor's level. `expand` is small or sparse.
"""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import sparse

from ..compiled import aligned
from . import row_kernels as kernels
from .cubic_kernels import cubic_moments, cubic_products, cubic_values

Matrix: TypeAlias = np.ndarray | sparse.csr_array
RowIndex: TypeAlias = np.ndarray | slice

_DENSE_SIZE = 100_000  # entries up to which NumPy's matrices beat sparse ones
_HANKEL = np.add.outer(np.arange(4), np.arange(4))


@dataclass(frozen=True, eq=False)
class Local:
    """A piece whose features are arbitrary, and are stored for each row."""

    cell: np.ndarray  # int32
    features: np.ndarray  # (rows, order)
    expand: Matrix  # (cells * order, width)

    @property
    def order(self) -> int:
        return self.features.shape[1]

    @property
    def cells(self) -> int:
        return self.expand.shape[0] // self.order

    def __getitem__(self, rows: RowIndex) -> "Local":
        return Local(self.cell[rows], self.features[rows], self.expand)

    def local(self) -> "Local":
        """The same piece, with its features stored."""
        return self

    def moments(self, v: np.ndarray, rows: slice) -> np.ndarray:
        """F[rows]'v."""
        if self.cells == 1:
            return v @ self.features[rows]
        out = np.zeros((self.cells, self.order))
        kernels.local_moments(self.cell[rows], self.features[rows], v, out)
        return out.ravel()

    def add_values(self, coef: np.ndarray, out: np.ndarray) -> None:
        """out += F @ coef."""
        kernels.local_values(self.cell, self.features, coef.reshape(-1, self.order), out)

    def blocks(self, w: np.ndarray) -> np.ndarray:
        """The diagonal blocks of F'WF, which has no others."""
        return _products(self.cell, self.cells, self.features, self.features, w)

    def spread(self) -> sparse.csr_array:
        """F itself, as a sparse matrix."""
        n, order = self.features.shape
        columns = self.cell.astype(np.int64)[:, None] * order + np.arange(order)
        row_starts = np.arange(n + 1) * order
        return sparse.csr_array((self.features.ravel(), columns.ravel(), row_starts), (n, self.cells * order))


@dataclass(frozen=True, eq=False)
class Cubic:
    """A piece whose features are 1, t, t^2 and t^3, which takes nine bytes a row. Its methods are those of `Local`."""

    cell: np.ndarray  # uint8
    t: np.ndarray
    expand: Matrix
    order = 4

    @property
    def cells(self) -> int:
        return self.expand.shape[0] // 4

    def __getitem__(self, rows: RowIndex) -> "Cubic":
        return Cubic(np.ascontiguousarray(self.cell[rows]), np.ascontiguousarray(self.t[rows]), self.expand)

    def local(self) -> Local:
        return Local(self.cell.astype(np.int32), powers(self.t, 4), self.expand)

    def moments(self, v: np.ndarray, rows: slice) -> np.ndarray:
        out = np.zeros(self.expand.shape[0])
        cubic_moments(self.cell[rows], self.t[rows], np.ascontiguousarray(v, float), out)
        return out

    def add_values(self, coef: np.ndarray, out: np.ndarray) -> None:
        cubic_values(self.cell, self.t, np.ascontiguousarray(coef).reshape(-1, 4), out)

    def blocks(self, w: np.ndarray) -> np.ndarray:
        out = np.zeros((self.cells, 8))
        kernels.cubic_powers(self.cell, self.t, w, out)
        return out[:, _HANKEL]


@dataclass(frozen=True, eq=False)
class KroneckerRows:
    """A piece of rows of kron(left, right), whose products are computed from the two margins.

    It has one cell, and that Kronecker product as its features.
    """

    cell: np.ndarray  # here, each row's place in the grid
    left: np.ndarray
    right: np.ndarray
    expand: Matrix

    cells = 1

    @property
    def order(self) -> int:
        return self.expand.shape[0]

    def __getitem__(self, rows: RowIndex) -> "KroneckerRows":
        return replace(self, cell=self.cell[rows])

    def local(self) -> Local:
        slow, fast = np.divmod(self.cell, len(self.right))
        return transformed(product(_windows(self.left)[slow], _windows(self.right)[fast]), self.expand).local()

    def moments(self, v: np.ndarray, rows: slice) -> np.ndarray:
        return (self.left.T @ self._on_grid(self.cell[rows], v) @ self.right).ravel()

    def add_values(self, coef: np.ndarray, out: np.ndarray) -> None:
        out += (self.left @ coef.reshape(self.left.shape[1], -1) @ self.right.T).ravel()[self.cell]

    def blocks(self, w: np.ndarray) -> np.ndarray:
        left, right = ((x[:, :, None] * x[:, None]).reshape(len(x), -1) for x in (self.left, self.right))
        sums = (left.T @ self._on_grid(self.cell, w) @ right).reshape(
            np.repeat([self.left.shape[1], self.right.shape[1]], 2)
        )
        return sums.transpose(0, 2, 1, 3).reshape(1, self.order, self.order)

    def _on_grid(self, cell: np.ndarray, v: np.ndarray) -> np.ndarray:
        return np.bincount(cell, v, len(self.left) * len(self.right)).reshape(len(self.left), -1)


def _windows(matrix: np.ndarray) -> Local:
    """A matrix as a piece whose features are the stretch of each row that holds all its nonzero entries."""
    width, filled = matrix.shape[1], matrix != 0
    first = filled.argmax(axis=1)
    order = int(((width - filled[:, ::-1].argmax(axis=1) - first) * filled.any(axis=1)).max(initial=1))
    first = np.minimum(first, width - order)
    expand = sparse.eye_array(width, format="csr")[(np.arange(width - order + 1)[:, None] + np.arange(order)).ravel()]
    return Local(
        first.astype(np.int32), np.take_along_axis(matrix, first[:, None] + np.arange(order), 1), compact(expand)
    )


Piece = Local | Cubic | KroneckerRows


def as_cubic(piece: Piece) -> Cubic | None:
    """The piece as a `Cubic`, if it is one or its features are one value, perhaps after a 1. Otherwise None.

    It must have at most 256 cells.
    """
    if isinstance(piece, Cubic):
        return piece
    if isinstance(piece, KroneckerRows):
        return None
    t = piece.features[:, -1]
    if piece.order > 2 or (piece.features[:, :-1] != 1).any() or not np.abs(t).max() < 1e30:
        return None
    expand = np.zeros((piece.cells, 4, piece.expand.shape[1]))
    expand[:, 2 - piece.order : 2] = dense(piece.expand).reshape(piece.cells, piece.order, -1)
    return Cubic(piece.cell.astype(np.uint8), np.ascontiguousarray(t), expand.reshape(4 * piece.cells, -1))


def powers(t: np.ndarray, count: int) -> np.ndarray:
    """The matrix with the columns t^0, ..., t^(count - 1)."""
    out = np.ones((len(t), count))
    for power in range(1, count):
        np.multiply(out[:, power - 1], t, out=out[:, power])
    return out


def dense_piece(features: np.ndarray, expand: Matrix) -> Local:
    """The piece features @ expand, which has one cell."""
    return Local(np.zeros(len(features), np.int32), np.ascontiguousarray(features, float), expand)


def factor_piece(codes: np.ndarray, expand: Matrix) -> Local:
    """The piece of a factor, with a row of `expand` for each level. A row whose code is -1 is zero."""
    return Local(np.maximum(codes, 0).astype(np.int32), (codes >= 0).astype(float)[:, None], expand)


def gram(piece: Piece, w: np.ndarray) -> np.ndarray:
    """X'WX for the matrix X of one piece."""
    blocks = piece.blocks(w)
    expand = piece.expand
    if isinstance(expand, np.ndarray):
        return expand.T @ (blocks @ expand.reshape(piece.cells, piece.order, -1)).reshape(expand.shape)
    index = np.arange(piece.cells + 1)
    return dense(expand.T @ sparse.bsr_array((blocks, index[:-1], index)).tocsr() @ expand)


def cross(a: Piece, b: Piece, w: np.ndarray) -> np.ndarray:
    """A'WB for the matrices of two pieces."""
    if isinstance(a, Cubic) and isinstance(b, Cubic):
        sums, cell = aligned((a.cells * b.cells, 4, 4)), np.multiply(a.cell, b.cells, dtype=np.uint16)
        sums[:] = 0
        cell += b.cell
        cubic_products(cell, a.t, b.t, np.ascontiguousarray(w, float), sums)
    else:
        a, b = a.local(), b.local()
        if a.expand.shape[0] * b.expand.shape[0] > 40 * _DENSE_SIZE:
            return dense(a.expand.T @ (a.spread().T @ sparse.diags_array(w) @ b.spread()) @ b.expand)
        sums = _products(a.cell * b.cells + b.cell, a.cells * b.cells, a.features, b.features, w)
    sums = sums.reshape(a.cells, b.cells, a.order, b.order).transpose(0, 2, 1, 3)
    return a.expand.T @ sums.reshape(a.expand.shape[0], -1) @ b.expand


def product(left: Piece, right: Piece) -> Local:
    """The row-wise Kronecker product; the right one's columns run fastest."""
    a, b = left.local(), right.local()
    features = (a.features[:, :, None] * b.features[:, None, :]).reshape(len(a.cell), a.order * b.order)
    rows = np.arange(a.expand.shape[0] * b.expand.shape[0]).reshape(a.cells, a.order, b.cells, b.order)
    expand = sparse.csr_array(sparse.kron(a.expand, b.expand))[rows.transpose(0, 2, 1, 3).ravel()]
    return Local(a.cell * b.cells + b.cell, features, compact(expand))


def transformed(piece: Piece, matrix: Matrix) -> Piece:
    """The piece times a matrix."""
    return replace(piece, expand=compact(piece.expand @ matrix))


def identity(size: int) -> Matrix:
    """The identity matrix, which is sparse if it is large."""
    return np.eye(size) if size * size <= _DENSE_SIZE else sparse.eye_array(size, format="csr")


def compact(matrix: Matrix) -> Matrix:
    """The matrix as a dense array if it is small, and else as it is."""
    return dense(matrix) if matrix.shape[0] * matrix.shape[1] <= _DENSE_SIZE else matrix


def dense(matrix: Matrix) -> np.ndarray:
    """The matrix as a dense array."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _products(cell: np.ndarray, cells: int, left: np.ndarray, right: np.ndarray, w: np.ndarray) -> np.ndarray:
    """For each cell, the sum of w[i] * outer(left[i], right[i]) over its rows."""
    if cells == 1:
        return ((left.T * w) @ right)[None]
    out = np.zeros((cells, left.shape[1], right.shape[1]))
    kernels.local_cross(cell, left, right, w, out)
    return out
