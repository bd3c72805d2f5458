"""Many steps on the squared error in one compiled call."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..compiled import aligned
from . import set_kernels as kernels
from .column_kernels import ColumnData, steps_on_rows
from .stacks import DenseStack, Stack

_CACHE_BYTES = 200e6  # for cross products
_CHEAP_GRAM = 2e7  # multiplications below which all cross products cost less than asking for them in turn
_FEW_ROWS = 400  # up to here, a pass over them in every step costs less than their cross products
CANCELLATION = 1e-5  # a risk that has fallen by this factor has lost digits, and is renewed from the rows


class StepBuffer(NamedTuple):
    """The arrays in which compiled code records consecutive steps on the squared error."""

    selected: np.ndarray
    params: np.ndarray  # a row per step, padded to the widest learner
    risk: np.ndarray  # before the first step, and after each

    def between(self, first: int, end: int) -> "StepBuffer":
        """A view of the steps from `first` up to `end`."""
        return StepBuffer(self.selected[first:end], self.params[first:end], self.risk[first : end + 1])

    def then(self, more: "StepBuffer") -> "StepBuffer":
        """These steps, followed by more."""
        if not len(self.selected):
            return more
        selected, params = np.concatenate((self.selected, more.selected)), np.concatenate((self.params, more.params))
        return StepBuffer(selected, params, np.concatenate((self.risk[:-1], more.risk)))


class SquaredSteps(ABC):
    """A way to take many steps on the squared error in one compiled call."""

    searches = False  # whether a step is a share of the best one along the fit. For a single column that is the fit

    def __init__(self, stack: Stack, step_cost: int) -> None:
        self.stack = stack
        self.step_cost = step_cost  # multiplications, roughly

    @abstractmethod
    def restart(self, residual: np.ndarray) -> None:
        """Begin again from this residual."""

    @abstractmethod
    def advance(self, steps: StepBuffer, nu: float, floor: float) -> int:
        """Fill in steps from the risk in steps.risk[0], and return how many. May end under a risk of `floor`."""

    def subtract(self, steps: StepBuffer, nu: float, residual: np.ndarray) -> None:
        """Take from the residual the steps since the last restart."""
        subtract(self.stack, steps, nu, residual)

    def blank(self, count: int) -> StepBuffer:
        """A buffer of zeros for so many steps."""
        return StepBuffer(np.zeros(count, np.int64), np.zeros((count, self.stack.widest)), np.zeros(count + 1))


class OnScores(SquaredSteps):
    """Steps that update the scores X'Wu by cached cross products.

    They need the rows only for the cross products of a learner that wins for the first time.
    """

    def __init__(
        self, stack: Stack, roots: np.ndarray, inverses: np.ndarray, blocks: np.ndarray, w: np.ndarray
    ) -> None:
        super().__init__(stack, 2 * len(roots))
        self.forms = (roots, inverses, blocks)
        self.w = w
        total = int(stack.starts[-1])
        self.known: dict[int, np.ndarray] = {}
        self.used = 0
        if isinstance(stack, DenseStack) and total * total * len(w) < _CHEAP_GRAM:
            self.crosses = stack.gram(w)
            self.slots = stack.starts[:-1]
        else:
            rows = max(min(total, int(_CACHE_BYTES / 8 / total)), stack.widest)
            self.crosses = aligned((rows, total))
            self.slots = np.full(len(stack.starts) - 1, -1)

    def restart(self, residual: np.ndarray) -> None:
        self.scores = self.stack.scores(self.w * residual)

    def advance(self, steps: StepBuffer, nu: float, floor: float) -> int:
        state = (self.scores, self.stack.starts, *self.forms, self.crosses.ravel(), self.slots)
        done, newcomer = kernels.steps_on_scores(*state, nu, self.searches, floor, *steps)
        if newcomer >= 0:
            self._cache(newcomer)
        return done

    def _cache(self, j: int) -> None:
        block = self.stack.cross(j, self.w, self.known)
        if self.used + len(block) > len(self.crosses):
            self.slots[:] = -1
            self.known = {}
            self.used = 0
        self.slots[j] = self.used
        self.known[j] = self.crosses[self.used : self.used + len(block)]
        self.known[j][:] = block
        self.used += len(block)


class OnRows(SquaredSteps):
    """Steps that update the residual itself, which is the smaller state when there are more columns than rows."""

    def __init__(self, stack: Stack, data: ColumnData) -> None:
        super().__init__(stack, data.columns.size // 8)
        self.data = data

    def restart(self, residual: np.ndarray) -> None:
        self.residual = residual.copy()

    def advance(self, steps: StepBuffer, nu: float, floor: float) -> int:
        steps_on_rows(*self.data, self.residual, nu, *steps)
        return len(steps.selected)

    def subtract(self, steps: StepBuffer, nu: float, residual: np.ndarray) -> None:
        residual[:] = self.residual


def subtract(stack: Stack, steps: StepBuffer, nu: float, residual: np.ndarray) -> None:
    """Subtract nu times the fits of these steps from the residual, in place."""
    learners, places = np.unique(steps.selected, return_inverse=True)
    totals = np.zeros((len(learners), steps.params.shape[1]))
    np.add.at(totals, places, -nu * steps.params)
    for j, total in zip(learners.tolist(), totals, strict=True):
        stack.add_fit(j, total[: stack.widths[j]], residual)


def errors_along(stack: Stack, steps: StepBuffer, nu: float, residual: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The squared error under other weights v, before and after each step."""
    if isinstance(stack, DenseStack) and len(v) <= _FEW_ROWS:
        risk = np.empty(len(steps.risk))
        risk[0] = (v * residual) @ residual
        kernels.replay_on_rows(stack.columns.ravel(), stack.starts, v, residual.copy(), nu, *steps[:2], risk)
        return risk
    rows = np.flatnonzero(v)
    learners, order = np.unique(steps.selected, return_inverse=True)
    part = stack.take(learners.tolist(), rows)
    residual = residual[rows]
    v = v[rows]
    risk = np.full(len(order) + 1, (v * residual) @ residual)
    kernels.replay_errors(part.scores(v * residual), part.starts, part.gram(v).ravel(), nu, order, steps.params, risk)
    return np.maximum(risk, 0)
