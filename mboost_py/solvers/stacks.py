"""The designs of several linear learners side by side, for the products that involve all of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from ..compiled import aligned
from ..linalg.design import Design
from ..linalg.pieces import RowIndex
from ..threads import each
from .column_kernels import LANES, MOST_COARSE_ROWS, coarse_products, round_columns, round_squares, weighted_squares


class Stack(ABC):
    """The designs of several linear learners as one matrix X, whose columns are grouped by learner."""

    starts: np.ndarray  # learner j has the columns starts[j]:starts[j + 1]

    @cached_property
    def widths(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def widest(self) -> int:
        return int(self.widths.max())

    @cached_property
    def is_even(self) -> bool:
        """Whether all learners have the same number of columns."""
        return bool(self.widths.min() == self.widest)

    @cached_property
    def blocks(self) -> np.ndarray:
        """Where each learner's entries begin, if a square matrix for each is stored end to end."""
        return np.r_[0, np.cumsum(self.widths**2)]

    def span(self, j: int) -> slice:
        return slice(self.starts[j], self.starts[j + 1])

    @abstractmethod
    def take(self, learners: Sequence[int], rows: RowIndex = slice(None)) -> "Stack":
        """The stack of some learners, on some rows."""

    def matrix(self, j: int) -> np.ndarray:
        """X_j itself, unless it is sparse."""
        raise NotImplementedError

    @abstractmethod
    def scores(self, v: np.ndarray) -> np.ndarray:
        """X'v."""

    def scores_of(self, learners: Sequence[int], v: np.ndarray) -> np.ndarray:
        """X_j'v for some learners, which must be in order."""
        return self.scores(v)[np.isin(np.arange(len(self.widths)), learners).repeat(self.widths)]

    @abstractmethod
    def add_fit(self, j: int, coef: np.ndarray, out: np.ndarray) -> None:
        """out += X_j @ coef."""

    @abstractmethod
    def cross(self, j: int, w: np.ndarray, known: Mapping[int, np.ndarray]) -> np.ndarray:
        """X_j'WX. `known` has the same for other learners, from which symmetry may save work."""

    def on_rows(self, rows: RowIndex) -> "Stack":
        """All learners on some of the rows."""
        return self if isinstance(rows, slice) and rows == slice(None) else self.take(range(len(self.widths)), rows)

    def all_scores(self, v: np.ndarray) -> np.ndarray:
        """X'v for each row of v, as rows."""
        return np.array([self.scores(row) for row in v])

    def fitted(self, coef: np.ndarray, n: int) -> np.ndarray:
        """X @ coef for each row of coef, as rows of n values."""
        out = np.zeros((len(coef), n))

        def fill(k: int) -> None:
            for j in np.flatnonzero(np.add.reduceat(coef[k] != 0, self.starts[:-1])).tolist():
                self.add_fit(j, coef[k, self.span(j)], out[k])

        each(fill, range(len(coef)))
        return out

    def between(self, other: Self, w: np.ndarray) -> np.ndarray:
        """X'WZ, where Z is another stack on the same rows."""
        units = np.eye(self.starts[-1])
        return np.vstack([other.all_scores(w * self.fitted(unit[None], len(w))) for unit in units])

    def own_gram(self, j: int, w: np.ndarray, is_diagonal: bool) -> np.ndarray:
        """X_j'WX_j, or its diagonal."""
        gram = self.take([j]).gram(w)
        return gram.diagonal() if is_diagonal else gram

    def gram(self, w: np.ndarray) -> np.ndarray:
        """X'WX."""
        known: dict[int, np.ndarray] = {}
        for j in range(len(self.starts) - 1):
            known[j] = self.cross(j, w, known)
        return np.vstack(list(known.values()))


class DenseStack(Stack):
    """A stack that is stored as one dense array of the shape (p, n)."""

    def __init__(self, columns: np.ndarray, starts: np.ndarray) -> None:
        self.columns = columns  # a column is a row here, so that it is contiguous
        self.starts = starts

    def take(self, learners: Sequence[int], rows: RowIndex = slice(None)) -> "DenseStack":
        positions = np.asarray(learners, np.int64)
        columns = self.columns[columns_of(self.starts, positions), rows if isinstance(rows, slice) else slice(None)]
        taken = columns if isinstance(rows, slice) else columns.take(rows, axis=1)
        return DenseStack(np.ascontiguousarray(taken), np.r_[0, self.widths[positions].cumsum()])

    def on_rows(self, rows: RowIndex) -> "DenseStack":
        return DenseStack(self.columns[:, rows] if isinstance(rows, slice) else self.columns.take(rows, 1), self.starts)

    def all_scores(self, v: np.ndarray) -> np.ndarray:
        return v @ self.columns.T

    def fitted(self, coef: np.ndarray, n: int) -> np.ndarray:
        used = np.flatnonzero(coef.any(axis=0))
        return coef[:, used] @ self.columns[used] if 2 * len(used) < len(self.columns) else coef @ self.columns

    def between(self, other: "DenseStack", w: np.ndarray) -> np.ndarray:
        return (self.columns * w) @ other.columns.T

    def matrix(self, j: int) -> np.ndarray:
        return self.columns[self.span(j)].T

    def scores(self, v: np.ndarray) -> np.ndarray:
        return self.columns @ v

    def add_fit(self, j: int, coef: np.ndarray, out: np.ndarray) -> None:
        out += np.dot(coef, self.columns[self.span(j)])

    def cross(self, j: int, w: np.ndarray, known: Mapping[int, np.ndarray]) -> np.ndarray:
        return (self.columns[self.span(j)] * w) @ self.columns.T

    def gram(self, w: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(w)
        used = self.columns if len(rows) == len(w) else self.columns.take(rows, axis=1)
        if w.min(initial=0) < 0:  # an observed information may be
            return (used * w[rows]) @ used.T
        scaled = used * np.sqrt(w[rows])  # a matrix times its own transpose takes half the work
        return np.matmul(scaled, scaled.T, out=aligned((len(used),) * 2))

    def grams(self, w: np.ndarray) -> list[np.ndarray]:
        """X_j'WX_j of each learner."""
        weighted = self.columns * w
        if not self.is_even:
            return [weighted[span] @ self.columns[span].T for span in map(self.span, range(len(self.widths)))]
        shape = len(self.widths), self.widest, len(w)
        return list(weighted.reshape(shape) @ self.columns.reshape(shape).transpose(0, 2, 1))

    def squares(self, w: np.ndarray) -> np.ndarray:
        """The diagonal of X'WX."""
        out = np.empty(len(self.columns))
        weighted_squares(self.columns, w, out)
        return out

    def largest_scores(self, v: np.ndarray) -> np.ndarray:
        """An upper bound on |X'v|, from the coarse columns if there are any."""
        coarse, units = self.coarse
        if not coarse.size:
            return np.abs(self.scores(v))
        error = coarse_products(coarse, v, scores := np.empty(len(units)))
        return (np.abs(scores) + error + 0.51 * np.abs(v).sum()) * units

    def largest_scales(self, w: np.ndarray) -> np.ndarray:
        """An upper bound on 1 / sqrt(x'Wx) for each column in the unit of its coarse copy, without reading it."""
        if not self.coarse[0].size:
            return np.full(len(self.columns), np.inf)
        error = coarse_products(self._coarse_squares, w, squares := np.empty(len(self.columns)))
        return 1 / np.sqrt(128 * np.maximum(squares - error, 1e-200))

    @cached_property
    def _coarse_squares(self) -> np.ndarray:
        squares = aligned(self.coarse[0].shape, np.int8)
        round_squares(self.coarse[0].ravel(), squares.ravel())
        return squares

    @cached_property
    def coarse(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns rounded to a byte per value, and the unit of each; no values if they are too long or few."""
        p, n = self.columns.shape
        if n > MOST_COARSE_ROWS or p < 100:
            return np.empty((p, 0), np.int8), np.zeros(p)
        units = np.maximum(self.columns.max(axis=1), -self.columns.min(axis=1)) / 127
        coarse = aligned((p, -(-n // LANES) * LANES), np.int8)
        coarse[:, n:] = 0
        round_columns(self.columns, units, coarse)
        return coarse, units


class DesignStack(Stack):
    """A stack that keeps each learner's `Design`, and never builds the matrix."""

    def __init__(self, designs: Sequence[Design]) -> None:
        self.designs = designs
        self.starts = starts_of(design.width for design in designs)

    def take(self, learners: Sequence[int], rows: RowIndex = slice(None)) -> "DesignStack":
        return DesignStack([self.designs[j][rows] for j in learners])

    def matrix(self, j: int) -> np.ndarray:
        return self.designs[j].matrix()

    def scores(self, v: np.ndarray) -> np.ndarray:
        return self.scores_of(range(len(self.designs)), v)

    def scores_of(self, learners: Sequence[int], v: np.ndarray) -> np.ndarray:
        return np.concatenate(each(lambda j: self.designs[j].scores(v), learners))

    def add_fit(self, j: int, coef: np.ndarray, out: np.ndarray) -> None:
        self.designs[j].add_fit(coef, out)

    def cross(self, j: int, w: np.ndarray, known: Mapping[int, np.ndarray]) -> np.ndarray:
        def block(k: int) -> np.ndarray:
            if k in known:
                return known[k][:, self.span(j)].T
            return self.designs[j].gram(w) if k == j else self.designs[j].cross(self.designs[k], w)

        return np.hstack(each(block, range(len(self.designs))))

    def own_gram(self, j: int, w: np.ndarray, is_diagonal: bool) -> np.ndarray:
        return self.designs[j].gram_diagonal(w) if is_diagonal else self.designs[j].gram(w)

    def all_scores(self, v: np.ndarray) -> np.ndarray:
        return np.hstack(each(lambda design: np.array([design.scores(row) for row in v]), self.designs))

    def between(self, other: "DesignStack", w: np.ndarray) -> np.ndarray:
        pairs = list(product(self.designs, other.designs))
        blocks = iter(each(lambda pair: pair[0].cross(pair[1], w), pairs))
        return np.vstack([np.hstack([next(blocks) for _ in other.designs]) for _ in self.designs])

    def dense(self) -> DenseStack:
        return DenseStack(np.ascontiguousarray(np.vstack([design.matrix().T for design in self.designs])), self.starts)


def starts_of(widths: Iterable[int]) -> np.ndarray:
    """Where each of some blocks begins if they are put end to end, and then where the last one ends."""
    return np.cumsum([0, *widths])


def columns_of(starts: np.ndarray, learners: np.ndarray) -> np.ndarray:
    """The columns of some learners, where learner j has the columns starts[j]:starts[j + 1]."""
    widths = starts[learners + 1] - starts[learners]
    return np.repeat(starts[learners + 1] - widths.cumsum(), widths) + np.arange(widths.sum())
