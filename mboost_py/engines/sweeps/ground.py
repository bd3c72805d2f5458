"""What all folds of an automatic fit share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from ...data.values import Values
from ...families.family import BaseFamily, Outcome
from ...learners.cells import Cells
from ...learners.lists import LearnerList
from ..gradient import counts_or_relative
from ..problem import Problem
from .binning import Binned, bins_of
from .sweep_kernels import Sides


@dataclass(frozen=True, eq=False)
class SweepProblem(Problem):
    learners: LearnerList
    values: Values
    family: BaseFamily
    outcome: Outcome
    offset: np.ndarray

    @property
    def is_small(self) -> bool:
        return len(self.offset) * len(self.learners) < 20_000

    def weights(self, w: np.ndarray) -> np.ndarray:
        return counts_or_relative(w)

    def prepare(self, w: np.ndarray) -> NoReturn:
        raise ValueError("autoboost has no single path of steps.")


class Ground:
    """The terms of one variable, on bins that suit the weights, and the learners that the formula wrote out."""

    def __init__(self, problem: SweepProblem, w: np.ndarray, monotone: Mapping[str, int]) -> None:
        self.family, self.outcome, self.offset, self.w = problem.family, problem.outcome, problem.offset, w
        self.is_small = problem.is_small
        terms = list(zip(problem.learners.names, problem.learners.learners, strict=True))
        cells = {name: one for name, one in terms if isinstance(one.basis_or_none, Cells)}
        self.variables = {name: one.inputs[0] for name, one in cells.items() if len(one.inputs) == 1}
        self.written = {name: one for name, one in terms if name not in cells}
        self.designs = [one.design(problem.values) for one in self.written.values()]
        self.binned = Binned(
            [bins_of(key, problem.values[key], w) for key in self.variables.values()], problem.values, w
        )
        self.signs = {j: monotone[name] for j, name in enumerate(self.variables) if name in monotone}
        self.groups: list[np.ndarray] = []  # for each variable, its bins' places on the side of a pair
        self.sides: Sides = self.binned.sides([])

    def allow_pairs(self, effects: np.ndarray) -> None:
        self.groups = [self.binned.coarser(j, effects[self.binned.span(j)]) for j in range(len(self.variables))]
        self.sides = self.binned.sides(self.groups)
