"""One linear learner's design matrix X on given rows, as a sum of pieces."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse

from . import pieces
from .pieces import Matrix, Piece, RowIndex

_MOST_KEPT = 1_000_000


@dataclass(frozen=True, eq=False)
class Design:
    """The design matrix X of one linear learner, as a sum of pieces. Its products never build X."""

    pieces: tuple[Piece, ...]

    @classmethod
    def of_matrix(cls, matrix: np.ndarray) -> "Design":
        return cls((pieces.dense_piece(matrix, pieces.identity(matrix.shape[1])),))

    def __len__(self) -> int:
        return len(self.pieces[0].cell)

    def __getitem__(self, rows: RowIndex) -> "Design":
        return Design(tuple(piece[rows] for piece in self.pieces))

    @property
    def width(self) -> int:
        return self.pieces[0].expand.shape[1]

    @property
    def orthogonal(self) -> bool:
        """Whether no row has two nonzero entries, so that X'WX is diagonal for any weights."""
        first = self.pieces[0]
        return (
            len(self.pieces) == 1
            and not isinstance(first, pieces.KroneckerRows)
            and first.order == 1
            and (first.expand != 0).sum(axis=1).max() <= 1
        )

    def scores(self, v: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """X[rows]'v."""
        first, *rest = self.pieces
        total = first.moments(v, rows) @ first.expand
        for piece in rest:
            total += piece.moments(v, rows) @ piece.expand
        return total

    def add_fit(self, coef: np.ndarray, out: np.ndarray) -> None:
        """out += X @ coef."""
        for piece in self.pieces:
            piece.add_values(piece.expand @ coef, out)

    def gram(self, w: np.ndarray) -> np.ndarray:
        """X'WX."""
        total = sum(pieces.gram(piece, w) for piece in self.pieces)
        for a, b in combinations(self.pieces, 2):
            between = pieces.cross(a, b, w)
            total += between + between.T
        return np.asarray(total)

    def gram_diagonal(self, w: np.ndarray) -> np.ndarray:
        """The diagonal of X'WX, for an orthogonal design."""
        return self.pieces[0].blocks(w).ravel() @ self.pieces[0].expand ** 2

    def cross(self, other: "Design", w: np.ndarray) -> np.ndarray:
        """X'WZ, where Z is the other design."""
        return np.asarray(sum(pieces.cross(a, b, w) for a in self.pieces for b in other.pieces))

    def matrix(self) -> np.ndarray:
        """X itself, as a dense array."""
        total = np.zeros((len(self), self.width))
        for piece in (piece.local() for piece in self.pieces):
            if isinstance(piece.expand, np.ndarray) and total.size * piece.order < 1_000_000:
                rows = piece.expand.reshape(piece.cells, piece.order, -1)[piece.cell]
                total += np.einsum("ik,ikp->ip", piece.features, rows)
            else:
                total += pieces.dense(piece.spread() @ piece.expand)
        return total

    def kept_matrix(self) -> np.ndarray:
        """X itself, cached if it is small, for callers that need it in every step. It must not be changed."""
        return self._kept if len(self) * self.width <= _MOST_KEPT else self.matrix()

    @cached_property
    def _kept(self) -> np.ndarray:
        return self.matrix()

    def transformed(self, matrix: Matrix) -> "Design":
        """X @ matrix."""
        return Design(tuple(pieces.transformed(piece, matrix) for piece in self.pieces))

    def times(self, other: "Design") -> "Design":
        """The row-wise Kronecker product."""
        return Design(tuple(pieces.product(a, b) for a in self.pieces for b in other.pieces))

    def beside(self, other: "Design") -> "Design":
        """The design that has these columns and then those of the other."""
        place = sparse.eye_array(self.width + other.width, format="csr")
        left = self.transformed(place[: self.width])
        right = other.transformed(place[self.width :])
        return Design(left.pieces + right.pieces)
