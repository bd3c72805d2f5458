"""The designs of several linear learners side by side, for the products that involve all of them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .design import Design


class Stack(ABC):
    starts: np.ndarray  # learner j has the columns starts[j]:starts[j + 1]

    def span(self, j: int) -> slice:
        return slice(self.starts[j], self.starts[j + 1])

    @abstractmethod
    def take(self, learners: Sequence[int], rows: Any = slice(None)) -> "Stack": ...

    @abstractmethod
    def scores(self, v: np.ndarray) -> np.ndarray:
        """X'v."""

    @abstractmethod
    def add_fit(self, j: int, coef: np.ndarray, out: np.ndarray) -> None:
        """out += X_j @ coef."""

    @abstractmethod
    def cross(self, j: int, w: np.ndarray, known: Mapping[int, np.ndarray]) -> np.ndarray:
        """X_j'WX. `known` has the same for other learners, from which symmetry may save work."""

    def gram(self, w: np.ndarray) -> np.ndarray:
        known: dict[int, np.ndarray] = {}
        for j in range(len(self.starts) - 1):
            known[j] = self.cross(j, w, known)
        return np.vstack(list(known.values()))


class DenseStack(Stack):
    def __init__(self, columns: np.ndarray, starts: np.ndarray) -> None:
        self.columns, self.starts = columns, starts  # a column is a row here, so that it is contiguous

    def take(self, learners: Sequence[int], rows: Any = slice(None)) -> "DenseStack":
        parts = [self.columns[self.span(j)] for j in learners]
        return DenseStack(np.ascontiguousarray(np.concatenate(parts)[:, rows]), starts_of(map(len, parts)))

    def scores(self, v: np.ndarray) -> np.ndarray:
        return self.columns @ v

    def add_fit(self, j: int, coef: np.ndarray, out: np.ndarray) -> None:
        out += np.dot(coef, self.columns[self.span(j)])

    def cross(self, j: int, w: np.ndarray, known: Mapping[int, np.ndarray]) -> np.ndarray:
        return (self.columns[self.span(j)] * w) @ self.columns.T

    def gram(self, w: np.ndarray) -> np.ndarray:
        return (self.columns * w) @ self.columns.T

    def squares(self, w: np.ndarray) -> np.ndarray:
        """The diagonal of X'WX."""
        return np.einsum("ji,ji,i->j", self.columns, self.columns, w)


class DesignStack(Stack):
    def __init__(self, designs: Sequence[Design]) -> None:
        self.designs, self.starts = designs, starts_of(design.width for design in designs)

    def take(self, learners: Sequence[int], rows: Any = slice(None)) -> "DesignStack":
        return DesignStack([self.designs[j][rows] for j in learners])

    def scores(self, v: np.ndarray) -> np.ndarray:
        return np.concatenate([design.scores(v) for design in self.designs])

    def add_fit(self, j: int, coef: np.ndarray, out: np.ndarray) -> None:
        self.designs[j].add_fit(coef, out)

    def cross(self, j: int, w: np.ndarray, known: Mapping[int, np.ndarray]) -> np.ndarray:
        def block(k: int) -> np.ndarray:
            if k in known:
                return known[k][:, self.span(j)].T
            return self.designs[j].gram(w) if k == j else self.designs[j].cross(self.designs[k], w)

        return np.hstack([block(k) for k in range(len(self.designs))])

    def dense(self) -> DenseStack:
        return DenseStack(np.ascontiguousarray(np.vstack([design.matrix().T for design in self.designs])), self.starts)


def starts_of(widths: Any) -> np.ndarray:
    return np.cumsum([0, *widths])
