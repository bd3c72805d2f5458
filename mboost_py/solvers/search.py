"""A set of learners, ready for given weights. The engine asks it for the best fit to a gradient.

A gradient has a row per column of the predictor. Each learner is fitted to every row, and judged on the total.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..linalg.row_kernels import weighted_changes
from ..linalg.smoothing import Smoother
from ..threads import by_blocks, each
from . import set_kernels as kernels
from .column_kernels import best_column
from .squared_steps import OnRows, OnScores, SquaredSteps
from .stacks import DenseStack, Stack

_OVERDUE = 1.2  # by this factor, since the cost of a step is noisy

Fits = list[tuple[float, np.ndarray]]  # a gain and parameters for each row of the gradient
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
    """Fits only the learners that a bound on their gain does not rule out.

    The root of a linear smoother's gain moves by at most the weighted norm of the change in the gradient: since
    it was last fitted, or since all were. Other learners have no such bound, and are always fitted.
    """

    def __init__(self, fitters: Sequence[Any], w: np.ndarray, stack: Stack | None) -> None:
        self.fitters, self.w, self.stack = fitters, w, stack
        self.smoothers: list[Smoother | None] = [getattr(fitter, "smoother", None) for fitter in fitters]
        self.unbounded = [j for j, smoother in enumerate(self.smoothers) if smoother is None]
        self.bounded = np.array([smoother is not None for smoother in self.smoothers])
        self.bounds, self.anchored = np.full((2, len(fitters)), np.inf)
        self.likely = self.bounded  # to be needed in the next step
        self.last: np.ndarray | None = (
            None  # the gradient of the last step; `anchor` is the last that all were fitted to
        )
        self.spent = self.steps = 0  # fits and steps since then

    def best(self, u: np.ndarray) -> Choice:
        if self.last is None:
            self.last, self.anchor, self.wu = u, u, np.empty_like(u)
        fits, moved = self._first_pass(u, self.last)
        fits |= zip(
            self.unbounded, each(lambda j: list(map(self.fitters[j].fit, u, self.wu)), self.unbounded), strict=True
        )

        left = self.bounded & ~self.likely
        needed = left & (self.bounds**2 >= max(map(_gain, fits.values()), default=0.0))
        cost = int(np.count_nonzero(needed | self.likely))
        self.spent, self.steps = self.spent + cost, self.steps + 1
        # Fitting all pays once a step costs more than the average since that was last done.
        complete = cost == np.count_nonzero(self.bounded) or cost * self.steps >= _OVERDUE * self.spent
        if rest := np.flatnonzero(left if complete else needed).tolist():
            fits |= self._fits(rest, by_blocks(partial(self._scores, rest), len(self.w)))
        if complete:
            self.anchor, self.anchored, self.spent, self.steps = u, self.bounds.copy(), len(self.fitters), 1

        gains = {j: _gain(fit) for j, fit in fits.items()}
        lead = max(gains.values())
        self.last, self.likely = u, self.bounded & ((self.bounds + moved) ** 2 >= lead * (1 - kernels.SLACK))
        winner = min(j for j, gain in gains.items() if gain >= lead - kernels.TIE * abs(lead))
        return winner, [params for _, params in fits[winner]]

    def _first_pass(self, u: np.ndarray, last: np.ndarray) -> tuple[dict[int, Fits], float]:
        """Weight the gradient, loosen the bounds, and fit the likely learners while the rows are in the cache."""
        likely = np.flatnonzero(self.likely).tolist()

        def part(rows: slice) -> tuple[list[Any], list[np.ndarray]]:
            columns = zip(u[:, rows], last[:, rows], self.anchor[:, rows], self.wu[:, rows], strict=True)
            return [weighted_changes(self.w[rows], *column) for column in columns], self._scores(likely, rows)

        squares, scores = zip(*by_blocks(part, len(self.w)), strict=True)
        size, moved, drift = np.sqrt(np.sum(squares, axis=(0, 1)))
        self.bounds = np.minimum(self.bounds + moved, self.anchored + drift) + kernels.SLACK * size
        return self._fits(likely, scores), moved

    def _scores(self, learners: list[int], rows: slice) -> list[np.ndarray]:
        columns = list(self.wu[:, rows])
        return [self.fitters[j].design.scores(column, rows) for j in learners for column in columns]

    def _fits(self, learners: list[int], blocks: Sequence[list[np.ndarray]]) -> dict[int, Fits]:
        scores = iter(blocks[0] if len(blocks) == 1 else map(sum, zip(*blocks, strict=True)))
        fits = {j: [self.fitters[j].from_scores(next(scores)) for _ in range(len(self.wu))] for j in learners}
        self.bounds[learners] = np.sqrt([_gain(fits[j]) for j in learners])
        return fits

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


def _gain(fits: Fits) -> float:
    return sum([gain for gain, _ in fits])


def _square(matrix: np.ndarray) -> np.ndarray:
    return np.diag(matrix) if matrix.ndim == 1 else matrix
