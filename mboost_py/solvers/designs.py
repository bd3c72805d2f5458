"""The designs of a model's learners on the training rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .. import threads
from ..learners.learner import Learner, Linear
from ..linalg.design import Design
from ..linalg.smoothing import MANY, Penalty, smoother
from ..threads import each
from .lanes import Lanes
from .search import AllAtOnce, ColumnSearch, Solver
from .splines import SplineRows, SplineSearch
from .stacks import DenseStack, DesignStack, Stack

_WIDE = 600  # coefficients up to which a learner's cross products are worth keeping; with many rows, up to twice that
_FEW_ROWS, _SMALL_MATRIX = 1000, 2e7  # up to these sizes one dense matrix beats a call per learner


class Designs(ABC):
    """The designs of all learners on the training rows. They are built once, and shared by every fold and thread."""

    count: int  # of learners
    size: int  # rows times learners
    all: Any = None  # the stack of all learners, if it is kept
    are_linear = True  # every fit is a linear function of the gradient

    @abstractmethod
    def solver(self, w: np.ndarray) -> Solver:
        """The search for the best learner under the weights w."""

    @abstractmethod
    def add_fit(self, j: int, length: float, params: np.ndarray, out: np.ndarray) -> None:
        """Add to `out` the fit of learner j with these parameters, times `length`."""

    def add_part(self, j: int, rows: slice, length: float, params: np.ndarray, out: np.ndarray) -> None:
        """As `add_fit`, on some of the rows."""
        self.stack([j], rows).add_fit(0, length * params, out)

    @abstractmethod
    def stack(self, positions: Sequence[int], rows: slice = slice(None)) -> Stack:
        """The designs of some linear learners, side by side."""

    @abstractmethod
    def subset(self, positions: Sequence[int]) -> "Designs":
        """The designs of the learners at these positions."""

    @abstractmethod
    def with_shadows(self, shuffle: Callable[[], np.ndarray]) -> "Designs":
        """These designs, and then a copy of each with its rows in a new order."""

    def lanes(self, w: np.ndarray, steps: int) -> Lanes | None:
        """The setup for fitting least squares under all rows of weights at once, or None if that does not pay."""
        return None

    def single_columns(self) -> tuple[np.ndarray, np.ndarray, dict[int, tuple[Linear, Design]]]:
        """The positions of the learners that are one plain column, those columns as rows, and the other learners."""
        raise NotImplementedError


class ColumnDesigns(Designs):
    """The designs of learners that are each one unpenalised dense column. `columns` has the shape (p, n)."""

    def __init__(self, columns: np.ndarray) -> None:
        self.all = DenseStack(columns, np.arange(len(columns) + 1))
        self.count = len(columns)
        self.size = columns.size

    def solver(self, w: np.ndarray) -> Solver:
        return ColumnSearch(self.all, w)

    def lanes(self, w: np.ndarray, steps: int) -> Lanes | None:
        return Lanes.of(self.all, [Penalty(np.zeros(1), 1)] * self.count, w, steps)

    def add_fit(self, j: int, length: float, params: np.ndarray, out: np.ndarray) -> None:
        self.all.add_fit(j, length * params, out)

    def stack(self, positions: Sequence[int], rows: slice = slice(None)) -> Stack:
        return self.all.take(positions, rows)

    def subset(self, positions: Sequence[int]) -> "ColumnDesigns":
        return ColumnDesigns(self.all.columns[list(positions)])

    def with_shadows(self, shuffle: Callable[[], np.ndarray]) -> "ColumnDesigns":
        return ColumnDesigns(np.array([*self.all.columns, *(column[shuffle()] for column in self.all.columns)]))

    def single_columns(self) -> tuple[np.ndarray, np.ndarray, dict[int, tuple[Linear, Design]]]:
        return np.arange(self.count), self.all.columns, {}


class LearnerDesigns(Designs):
    """The designs of learners of any kind, each as its learner built it."""

    def __init__(self, learners: Sequence[Learner], designs: Sequence[Any], n: int) -> None:
        self.learners = learners
        self.designs = designs  # each of the type that its learner builds
        self.n = n
        self.count = len(learners)
        self.size = n * len(learners)
        self.linear = [learner.least_squares for learner in learners if learner.least_squares]
        self.are_linear = len(self.linear) == len(learners)
        self.all: Stack | None = None
        widest = max(design.width for design in designs) if self.are_linear else np.inf
        if widest <= np.clip((30 * n) ** 0.5, _WIDE, 2 * _WIDE) and not any(each.is_by_level for each in self.linear):
            self.all = stack = DesignStack(designs)
            if widest <= MANY and n <= _FEW_ROWS and n * stack.starts[-1] <= _SMALL_MATRIX:
                self.all = stack.dense()

    def solver(self, w: np.ndarray) -> Solver:
        if not isinstance(self.all, DenseStack):
            fitters = each(lambda j: self.learners[j].fitter(self.designs[j], w), range(self.count))
            return SplineSearch(fitters, w, self.all, lambda: self._spline_rows)
        pairs = zip(self.all.grams(w), self.linear, strict=True)
        smoothers = [smoother(gram, linear.design_penalty) for gram, linear in pairs]
        return AllAtOnce.of(self.all, smoothers, w)

    def lanes(self, w: np.ndarray, steps: int) -> Lanes | None:
        if not isinstance(self.all, DenseStack):
            return None
        return Lanes.of(self.all, [linear.design_penalty for linear in self.linear], w, steps)

    @cached_property
    def _spline_rows(self) -> SplineRows | None:
        """The sorted rows of the splines, or None if the rows are so many that threads share them instead."""
        linear = {j: design for j, design in enumerate(self.designs) if self.learners[j].least_squares}
        return SplineRows.of(linear) if self.n <= threads.LARGE else None

    def add_fit(self, j: int, length: float, params: np.ndarray, out: np.ndarray) -> None:
        if self.all is None:
            self.learners[j].add_fit(self.designs[j], length, params, out)
        else:
            self.all.add_fit(j, length * params, out)

    def add_part(self, j: int, rows: slice, length: float, params: np.ndarray, out: np.ndarray) -> None:
        self.learners[j].add_fit(self.learners[j].on_rows(self.designs[j], rows), length, params, out)

    def stack(self, positions: Sequence[int], rows: slice = slice(None)) -> Stack:
        return (self.all or DesignStack(self.designs)).take(positions, rows)

    def subset(self, positions: Sequence[int]) -> "LearnerDesigns":
        return LearnerDesigns([self.learners[j] for j in positions], [self.designs[j] for j in positions], self.n)

    def with_shadows(self, shuffle: Callable[[], np.ndarray]) -> "LearnerDesigns":
        pairs = zip(self.learners, self.designs, strict=True)
        shadows = [learner.on_rows(design, shuffle()) for learner, design in pairs]
        return LearnerDesigns([*self.learners] * 2, [*self.designs, *shadows], self.n)

    def single_columns(self) -> tuple[np.ndarray, np.ndarray, dict[int, tuple[Linear, Design]]]:
        others = dict(enumerate(zip(self.linear, self.designs, strict=True)))
        places = [
            j for j, (learner, design) in others.items() if design.width == 1 and learner.basis.centre is not None
        ]
        columns = np.array([others.pop(j)[1].matrix()[:, 0] for j in places]).reshape(len(places), self.n)
        return np.array(places, int), columns, others
