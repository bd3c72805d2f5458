"""A set of learners, ready for given weights. The engine asks it for the best fit to a gradient.

A gradient has a row per column of the predictor. Each learner is fitted to every row, and judged on the total.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from . import set_kernels as kernels
from .base import Fitter
from .smoothing import Smoother
from .squared import OnRows, OnScores, SquaredSteps
from .stacks import DenseStack, Stack, starts_of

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

    The root of a linear smoother's gain moves by at most the weighted norm of the change in the gradient.
    Other learners have no such bound, and are always fitted.
    """

    def __init__(self, fitters: Sequence[Fitter], w: np.ndarray, stack: Stack | None) -> None:
        self.fitters, self.w, self.stack = fitters, w, stack
        self.smoothers: list[Smoother | None] = [getattr(fitter, "smoother", None) for fitter in fitters]
        self.bounds = np.full(len(fitters), np.inf)
        self.last: np.ndarray | None = None

    def best(self, u: np.ndarray) -> Choice:
        wu = self.w * u
        if self.last is not None:
            change = u - self.last
            self.bounds += np.sqrt(np.vdot(change, self.w * change)) + kernels.SLACK * np.sqrt(np.vdot(u, wu))
        self.last = u
        gains, params, threshold = np.full(len(self.fitters), -np.inf), {}, 0.0
        for j in np.argsort(-self.bounds, kind="stable").tolist():
            if self.bounds[j] < threshold:
                break
            fits = [self.fitters[j].fit(*rows) for rows in zip(u, wu, strict=True)]
            gains[j], params[j] = sum(gain for gain, _ in fits), [values for _, values in fits]
            root = max(gains[j], 0.0) ** 0.5
            threshold = max(threshold, root)
            if self.smoothers[j] is not None:
                self.bounds[j] = root
        winner = int(np.argmax(gains >= gains.max() - kernels.TIE * abs(gains.max())))
        return winner, params[winner]

    def smoother(self, j: int) -> Smoother | None:
        return self.smoothers[j]

    def squared_steps(self) -> SquaredSteps | None:
        smoothers = [smoother for smoother in self.smoothers if smoother is not None]
        return AllAtOnce.of(self.stack, smoothers, self.w).squared_steps() if self.stack else None


class AllAtOnce(Solver):
    """One product gives the scores of all learners, and one compiled loop their gains."""

    def __init__(self, stack: Stack, roots: np.ndarray, inverses: np.ndarray, w: np.ndarray) -> None:
        self.stack, self.roots, self.inverses, self.w = stack, roots, inverses, w
        self.blocks = starts_of(np.diff(stack.starts) ** 2) if len(roots) > stack.starts[-1] else stack.starts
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
        self.columns = stack.columns
        self.memory, self.bounds = np.zeros((3, len(w))), np.zeros((3, max(len(self.roots), 3)))

    def best(self, u: np.ndarray) -> Choice:
        if len(u) > 1:
            return super().best(u)
        j, score = kernels.best_column(self.columns, self.roots, self.w, u[0], self.memory, self.bounds)
        return j, [score * self.inverses[j : j + 1]]

    def squared_steps(self) -> SquaredSteps:
        if len(self.columns) <= len(self.w):
            return super().squared_steps()
        return OnRows(self.stack, (self.columns, self.roots, self.w), (self.memory, self.bounds))


def column_forms(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The roots and inverses of unpenalised columns. A column that the weights do not see gets 0."""
    inverses = np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0)
    return np.sqrt(inverses), inverses


def _square(matrix: np.ndarray) -> np.ndarray:
    return np.diag(matrix) if matrix.ndim == 1 else matrix
