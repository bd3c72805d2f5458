"""A set of learners, ready for given weights. The engine asks it for the best fit to a gradient.

A gradient has a row per column of the predictor. Each learner is fitted to every row, and ranked by its total gain.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial, reduce

import numpy as np

from ..compiled import aligned
from ..learners.learner import Fitter
from ..linalg.row_kernels import weighted_changes
from ..linalg.smoothing import Smoother
from ..threads import by_blocks, each
from . import set_kernels as kernels
from .column_kernels import ColumnData, best_column
from .squared_steps import OnRows, OnScores, SquaredSteps
from .stacks import DenseStack, Stack

_OVERDUE = 1.2  # by this factor, since the cost of a step is noisy

Fits = list[tuple[float, np.ndarray]]  # a gain and parameters for each row of the gradient
Choice = tuple[int, list[np.ndarray]]  # the winner, and its parameters for each row of the gradient


class Solver(ABC):
    """The search for the learner that fits a gradient best, under given weights.

    It serves one run at a time, since it remembers earlier gradients.
    """

    @abstractmethod
    def best(self, u: np.ndarray) -> Choice:
        """The learner with the largest gain, and its parameters. u has the shape (predictors, n)."""

    @abstractmethod
    def smoother(self, j: int) -> Smoother | None:
        """The smoother of learner j, or None if it is not a linear smoother, even on its complete rows."""

    @abstractmethod
    def all_at_once(self) -> "AllAtOnce":
        """The same learners with their smoothers packed. They must all be linear, and have a stack."""

    def squared_steps(self) -> SquaredSteps | None:
        """A faster way to take many steps on the squared error, if there is one."""
        return None


class OneByOne(Solver):
    """A solver that fits, one by one, only the learners that a bound on their gain does not rule out.

    The root of a linear smoother's gain moves by at most the weighted norm of the change in the gradient: since
    it was last fitted, or since all were. Other learners have no such bound, and are always fitted.
    """

    def __init__(self, fitters: Sequence[Fitter], w: np.ndarray, stack: Stack | None) -> None:
        self.fitters = fitters
        self.w = w
        self.stack = stack
        self.linear = {j: fitter.least_squares for j, fitter in enumerate(fitters) if fitter.least_squares}
        self.unbounded = [j for j in range(len(fitters)) if j not in self.linear]
        self.bounded = np.array([j in self.linear for j in range(len(fitters))])
        self.bounds, self.anchored = np.full((2, len(fitters)), np.inf)
        self.likely = self.bounded  # to be needed in the next step
        # The gradient of the last step. `anchor` is the last that all were fitted to.
        self.last: np.ndarray | None = None
        self.spent = self.steps = 0  # fits and steps since then

    def best(self, u: np.ndarray) -> Choice:
        found = self.best_above(u, -np.inf)
        assert found is not None
        return found[0], found[2]

    def best_above(self, u: np.ndarray, floor: float) -> tuple[int, float, list[np.ndarray]] | None:
        """The winner with its gain and parameters, unless that gain is below the floor."""
        if self.last is None:
            self.last = u
            self.anchor = u
            self.wu = np.empty_like(u)
        fits, moved = self._first_pass(u, self.last)
        unbounded_fits = each(lambda j: list(map(self.fitters[j].fit, u, self.wu)), self.unbounded)
        fits |= zip(self.unbounded, unbounded_fits, strict=True)

        left = self.bounded & ~self.likely
        needed = left & (self.bounds**2 >= max([floor, *map(_gain, fits.values())]))
        cost = int(np.count_nonzero(needed | self.likely))
        self.spent += cost
        self.steps += 1
        # Fitting all pays once a step costs more than the average since that was last done.
        complete = cost == np.count_nonzero(self.bounded) or cost * self.steps >= _OVERDUE * self.spent
        if rest := np.flatnonzero(left if complete else needed).tolist():
            fits |= self._fits(rest, by_blocks(partial(self._scores, rest), len(self.w)))
        if complete:
            self.anchor = u
            self.anchored = self.bounds.copy()
            self.spent = len(self.fitters)
            self.steps = 1

        gains = {j: _gain(fit) for j, fit in fits.items()}
        lead = max([floor, *gains.values()])
        self.last = u
        self.likely = self.bounded & ((self.bounds + moved) ** 2 >= lead * (1 - kernels.SLACK))
        winner = min((j for j, gain in gains.items() if gain >= lead - kernels.TIE * abs(lead)), default=None)
        return None if winner is None else (winner, gains[winner], [params for _, params in fits[winner]])

    def _first_pass(self, u: np.ndarray, last: np.ndarray) -> tuple[dict[int, Fits], float]:
        """Weight the gradient, loosen the bounds, and fit the likely learners while the rows are in the cache."""
        likely = np.flatnonzero(self.likely).tolist()

        def part(rows: slice) -> tuple[list[tuple[float, float, float]], list[np.ndarray]]:
            columns = zip(u[:, rows], last[:, rows], self.anchor[:, rows], self.wu[:, rows], strict=True)
            return [weighted_changes(self.w[rows], *column) for column in columns], self._scores(likely, rows)

        squares, scores = zip(*by_blocks(part, len(self.w)), strict=True)
        size, moved, drift = np.sqrt(np.sum(squares, axis=(0, 1)))
        self.bounds = np.minimum(self.bounds + moved, self.anchored + drift) + kernels.SLACK * size
        return self._fits(likely, scores), moved

    def _scores(self, learners: list[int], rows: slice) -> list[np.ndarray]:
        columns = list(self.wu[:, rows])
        return [self.linear[j].design.scores(column, rows) for j in learners for column in columns]

    def _fits(self, learners: list[int], blocks: Sequence[list[np.ndarray]]) -> dict[int, Fits]:
        totals = blocks[0] if len(blocks) == 1 else [reduce(np.add, parts) for parts in zip(*blocks, strict=True)]
        scores = iter(totals)
        fits = {j: [self.linear[j].from_scores(next(scores)) for _ in range(len(self.wu))] for j in learners}
        self.bounds[learners] = np.sqrt([_gain(fits[j]) for j in learners])
        return fits

    def smoother(self, j: int) -> Smoother | None:
        return self.fitters[j].smoother_or_none

    def all_at_once(self) -> "AllAtOnce":
        assert self.stack is not None
        return AllAtOnce.of(self.stack, [fitter.smoother for fitter in self.linear.values()], self.w)

    def squared_steps(self) -> SquaredSteps | None:
        return self.all_at_once().squared_steps() if self.stack else None


class AllAtOnce(Solver):
    """A solver that gets the scores of all learners from one product, and their gains from one compiled loop."""

    def __init__(self, stack: Stack, roots: np.ndarray, inverses: np.ndarray, w: np.ndarray) -> None:
        self.stack = stack
        self.roots = roots
        self.inverses = inverses
        self.w = w
        self.blocks = stack.blocks
        self.smoothers: Sequence[Smoother] = ()

    @classmethod
    def of(cls, stack: Stack, smoothers: Sequence[Smoother], w: np.ndarray) -> "AllAtOnce":
        roots, inverses = aligned((2, stack.blocks[-1]))
        np.concatenate([_square(smoother.root).T for smoother in smoothers], None, roots)
        np.concatenate([_square(smoother.inverse) for smoother in smoothers], None, inverses)
        solver = cls(stack, roots, inverses, w)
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

    def all_at_once(self) -> "AllAtOnce":
        return self

    def squared_steps(self) -> SquaredSteps:
        return OnScores(self.stack, self.roots, self.inverses, self.blocks, self.w)


class ColumnSearch(Solver):
    """A solver for single dense columns, with the bounds of `OneByOne` in compiled code."""

    def __init__(self, stack: DenseStack, w: np.ndarray) -> None:
        self.stack, self.w = stack, w

    @cached_property
    def data(self) -> ColumnData:
        stack, w = self.stack, self.w
        return ColumnData.of(stack.columns, stack.coarse[0], stack.largest_scales(w), w, kernels.TIE, kernels.SLACK)

    def all_at_once(self) -> AllAtOnce:
        return self._unscreened

    def best(self, u: np.ndarray) -> Choice:
        if len(u) > 1:
            return self._unscreened.best(u)
        j, coefficient = best_column(*self.data, u[0])
        return j, [np.array([coefficient])]

    def smoother(self, j: int) -> Smoother:
        return self._unscreened.smoother(j)

    def squared_steps(self) -> SquaredSteps:
        if len(self.stack.columns) <= len(self.w) or not self.data.coarse.size:
            return self._unscreened.squared_steps()
        return OnRows(self.stack, self.data)

    @cached_property
    def _unscreened(self) -> AllAtOnce:
        return AllAtOnce(self.stack, *column_forms(self.stack.squares(self.w)), self.w)


def column_forms(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The roots and inverses of unpenalised columns. A column that the weights do not see gets 0."""
    inverses = np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0)
    return np.sqrt(inverses), inverses


def _gain(fits: Fits) -> float:
    """One learner's gain, summed over the rows of the gradient."""
    return sum([gain for gain, _ in fits])


def _square(matrix: np.ndarray) -> np.ndarray:
    return np.diag(matrix) if matrix.ndim == 1 else matrix
