"""A set of learners, ready for given weights. The engine asks it for the best fit to a gradient.

A gradient has a row per column of the predictor. Each learner is fitted to every row, and judged on the total.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ..threads import by_blocks, each
from . import set_kernels as kernels
from .base import Fitter
from .column_kernels import best_column
from .row_kernels import weighted_changes
from .smoothing import Smoother
from .squared import OnRows, OnScores, SquaredSteps
from .stacks import DenseStack, Stack

_OVERDUE = 1.2  # by this factor, since the cost of a step is noisy

Choice = tuple[int, list[np.ndarray]]  # the winner, and its parameters for each row of the gradient


class Solver(ABC):
    """Serves one run at a time: it remembers earlier gradients."""

    @abstractmethod
    def best(self, u: np.ndarray) -> Choice: ...

    @abstractmethod
    def smoother(self, j: int) -> Smoother | None:
        """None if the learner is not a linear smoother."""

    def squared_steps(self) -> SquaredSteps | None:
        """A faster way to take many steps on the squared error, if there is one."""
        return None


class OneByOne(Solver):
    """Visits the learners in order of a bound on their gain, until none that is left can win.

    The root of a linear smoother's gain moves by at most the weighted norm of the change in the gradient: since
    its last visit, or since the last visit to all. Other learners have no such bound, and are always fitted.
    """

    def __init__(self, fitters: Sequence[Fitter], w: np.ndarray, stack: Stack | None) -> None:
        self.fitters, self.w, self.stack = fitters, w, stack
        self.smoothers: list[Smoother | None] = [getattr(fitter, "smoother", None) for fitter in fitters]
        self.bounds, self.anchored = np.full((2, len(fitters)), np.inf)
        self.last: np.ndarray | None = None  # the gradient of the last step; `anchor` is that of the last full visit
        self.visits = self.steps = 0  # since then

    def best(self, u: np.ndarray) -> Choice:
        columns = list(zip(u, self._advance(u), strict=True))
        fits: dict[int, list[tuple[float, np.ndarray]]] = {}
        gains, threshold = np.full(len(self.fitters), -np.inf), 0.0

        def visit(j: int) -> None:
            nonlocal threshold
            if self.bounds[j] >= threshold:
                fits[j] = [self.fitters[j].fit(*column) for column in columns]
                gains[j] = gain = sum([gain for gain, _ in fits[j]])
                root = max(gain, 0.0) ** 0.5
                threshold = max(threshold, root)
                if self.smoothers[j] is not None:
                    self.bounds[j] = root

        order = np.argsort(-self.bounds, kind="stable").tolist()
        each(visit, order)
        self.visits, self.steps = self.visits + len(fits), self.steps + 1
        # A full visit pays once a step costs more than the average since the last one.
        if len(fits) == len(order) or len(fits) * self.steps >= _OVERDUE * self.visits:
            self.bounds[rest := [j for j in order if j not in fits]] = np.inf
            each(visit, rest)
            self.anchor, self.anchored, self.visits, self.steps = u, self.bounds.copy(), len(order), 1
        winner = int(np.argmax(gains >= gains.max() - kernels.TIE * abs(gains.max())))
        return winner, [params for _, params in fits[winner]]

    def _advance(self, u: np.ndarray) -> np.ndarray:
        """Loosen the bounds for a new gradient, and return that with its weights."""
        if self.last is None:
            self.last, self.anchor, self.wu = u, u, np.empty_like(u)
        last, self.last = self.last, u

        def norms(rows: slice) -> np.ndarray:
            columns = zip(u[:, rows], last[:, rows], self.anchor[:, rows], self.wu[:, rows], strict=True)
            return np.sum([weighted_changes(self.w[rows], *column) for column in columns], axis=0)

        size, moved, drift = np.sqrt(sum(by_blocks(norms, len(self.w))))
        self.bounds = np.minimum(self.bounds + moved, self.anchored + drift) + kernels.SLACK * size
        return self.wu

    def smoother(self, j: int) -> Smoother | None:
        return self.smoothers[j]

    def squared_steps(self) -> SquaredSteps | None:
        smoothers = [smoother for smoother in self.smoothers if smoother is not None]
        return AllAtOnce.of(self.stack, smoothers, self.w).squared_steps() if self.stack else None


class AllAtOnce(Solver):
    """One product gives the scores of all learners, and one compiled loop their gains."""

    def __init__(self, stack: Stack, roots: np.ndarray, inverses: np.ndarray, w: np.ndarray) -> None:
        self.stack, self.roots, self.inverses, self.w = stack, roots, inverses, w
        self.blocks = stack.blocks
        self.smoothers: Sequence[Smoother] = ()

    @classmethod
    def of(cls, stack: Stack, smoothers: Sequence[Smoother], w: np.ndarray) -> "AllAtOnce":
        roots = np.concatenate([_square(smoother.root).T.ravel() for smoother in smoothers])
        solver = cls(stack, roots, np.concatenate([_square(smoother.inverse).ravel() for smoother in smoothers]), w)
        solver.smoothers = smoothers
        return solver

    def best(self, u: np.ndarray) -> Choice:
        gains = np.zeros(len(self.blocks) - 1)
        scores = [self.stack.scores(self.w * row) for row in u]
        for row in scores:
            kernels.add_gains(row, self.stack.starts, self.roots, gains)
        j = kernels.first_best(gains)
        span = self.stack.span(j)
        inverse = self.inverses[self.blocks[j] : self.blocks[j + 1]].reshape(span.stop - span.start, -1)
        return j, [inverse @ row[span] for row in scores]

    def smoother(self, j: int) -> Smoother:
        if self.smoothers:
            return self.smoothers[j]
        rank = int(self.roots[j] > 0)  # single columns
        return Smoother(self.roots[j : j + 1], self.inverses[j : j + 1], rank, 0.0, rank)

    def squared_steps(self) -> SquaredSteps:
        return OnScores(self.stack, self.roots, self.inverses, self.blocks, self.w)


class ColumnSearch(AllAtOnce):
    """Single dense columns, with the bounds of `OneByOne` in compiled code."""

    def __init__(self, stack: DenseStack, w: np.ndarray) -> None:
        super().__init__(stack, *column_forms(stack.squares(w)), w)
        self.data = (stack.columns, *stack.coarse, self.roots, w)
        self.memory, self.bounds = np.zeros((3, len(w))), np.zeros((3, max(len(self.roots), 3)))

    def best(self, u: np.ndarray) -> Choice:
        if len(u) > 1:
            return super().best(u)
        j, score = best_column(*self.data, u[0], self.memory, self.bounds)
        return j, [score * self.inverses[j : j + 1]]

    def squared_steps(self) -> SquaredSteps:
        if len(self.roots) <= len(self.w):
            return super().squared_steps()
        return OnRows(self.stack, self.data, (self.memory, self.bounds))


def column_forms(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The roots and inverses of unpenalised columns. A column that the weights do not see gets 0."""
    inverses = np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0)
    return np.sqrt(inverses), inverses


def _square(matrix: np.ndarray) -> np.ndarray:
    return np.diag(matrix) if matrix.ndim == 1 else matrix
