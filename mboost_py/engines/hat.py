"""The hat matrix of a boosted fit, in the coordinates of the coefficients so that nothing is n x n."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .. import limits
from ..linalg.smoothing import MANY
from ..solvers.stacks import Stack


class Trace(ABC):
    """The trace of the hat matrix, which is the degrees of freedom of a fit, updated step by step."""

    def __init__(self, stack: Stack, w: np.ndarray) -> None:
        self.stack, self.w = stack, w
        self._v: np.ndarray | None = None
        self._crosses: dict[int, np.ndarray] = {}

    @abstractmethod
    def update(self, j: int, inverse: np.ndarray, v: np.ndarray) -> None:
        """Follow a step that adds `inverse` times its scores to the coefficients of design j."""

    @property
    @abstractmethod
    def df(self) -> float: ...

    def cross(self, j: int, v: np.ndarray) -> np.ndarray:
        """X_j'WVX. It is kept for as long as the working weights v stay the same."""
        if self._v is None or not np.array_equal(v, self._v):
            self._v = v
            self._crosses = {}
        if j not in self._crosses:
            self._crosses[j] = self.stack.cross(j, self.weighted(v), self._crosses)
        return self._crosses[j]

    def weighted(self, v: np.ndarray) -> np.ndarray:
        return np.where(self.w > 0, self.w * v, 0.0)


class Hat(Trace):
    """The trace from a dense matrix `hat` of the shape (p, p), which has the same trace as the hat matrix."""

    def __init__(self, stack: Stack, w: np.ndarray) -> None:
        width = int(stack.starts[-1])
        if width > limits.BASIS:
            raise ValueError(
                f"The selected terms have {width:,} coefficients, over the limit of {limits.BASIS:,} for degrees of "
                "freedom. Use cvrisk()."
            )
        super().__init__(stack, w)
        self.hat = np.zeros((width, width))

    def update(self, j: int, inverse: np.ndarray, v: np.ndarray) -> None:
        span = self.stack.span(j)
        left = -self.hat[span]
        left[:, span] += np.eye(len(left))
        change = _times(inverse, left)
        cross = self.cross(j, v)
        if len(cross) > MANY:  # among the levels of a factor, nearly all cross products are 0
            cross = sparse.csr_array(cross) if np.count_nonzero(cross) < cross.size / 20 else cross
        self.hat += cross.T @ change

    @property
    def df(self) -> float:
        return float(self.hat.trace())


class TraceOfLevels(Trace):
    """The trace for one wide design with diagonal cross products, in a time proportional to its levels.

    Of I - `Hat.hat`, the rows of the levels are a diagonal less `left`' @ `right`, which gain a row for each
    coefficient that a step of another design moves. `rank` is how many those will be. The other rows are `others`.
    """

    def __init__(self, stack: Stack, w: np.ndarray, wide: int, rank: int) -> None:
        super().__init__(stack, w)
        self.wide, self.levels, self.used = wide, stack.span(wide), 0
        width, count = int(stack.starts[-1]), int(stack.widths[wide])
        self.columns = np.delete(np.arange(width), self.levels)
        self.others = (self.columns[:, None] == np.arange(width)).astype(float)
        self.diagonal, self.left, self.right = np.ones(count), np.empty((rank, count)), np.empty((rank, width))
        self.diagonal_of_all = np.ones(count)

    def update(self, j: int, inverse: np.ndarray, v: np.ndarray) -> None:
        if j == self.wide:
            self._update_levels(inverse, v)
        else:
            self._update_other(j, inverse, v)

    def _update_other(self, j: int, inverse: np.ndarray, v: np.ndarray) -> None:
        first = np.searchsorted(self.columns, self.stack.starts[j])
        cross = self.cross(j, v)
        change = _times(inverse, self.others[first : first + len(cross)])
        new = slice(self.used, self.used + len(cross))
        self.left[new], self.right[new], self.used = cross[:, self.levels], change, new.stop
        self.diagonal_of_all -= (cross[:, self.levels] * change[:, self.levels]).sum(axis=0)
        self.others -= cross[:, self.columns].T @ change

    def _update_levels(self, inverse: np.ndarray, v: np.ndarray) -> None:
        left, right = self.left[: self.used], self.right[: self.used]
        crosses = [self.cross(j, v)[:, self.levels] for j in range(len(self.stack.widths)) if j != self.wide]
        pull = np.vstack([left[:0], *crosses]) * inverse
        self.others += pull @ left.T @ right
        self.others[:, self.levels] -= pull * self.diagonal
        remaining = 1 - inverse * self.stack.own_gram(self.wide, self.weighted(v), True)
        for part in self.diagonal, self.diagonal_of_all, left:
            part *= remaining

    @property
    def df(self) -> float:
        return float((1 - self.diagonal_of_all).sum() + (1 - self.others[:, self.columns].diagonal()).sum())


def trace_for(stack: Stack, w: np.ndarray, selected: np.ndarray, are_diagonal: Sequence[bool]) -> Trace:
    """The cheaper `Trace` for these steps. `are_diagonal` says whether each design's smoother is diagonal."""
    wide = int(stack.widths.argmax())
    rank = int(stack.widths[selected[selected != wide]].sum())
    if are_diagonal[wide] and max(rank, MANY) < stack.widest and 2 * rank * stack.widest <= limits.CELLS:
        return TraceOfLevels(stack, w, wide, rank)
    return Hat(stack, w)


def _times(inverse: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """inverse @ rows, where a vector stands for a diagonal matrix."""
    return inverse[:, None] * rows if inverse.ndim == 1 else inverse @ rows
