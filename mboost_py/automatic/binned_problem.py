"""What all folds of an automatic fit share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from ..data.values import Values
from ..engines.problem import Problem
from ..families.abilities import LogLikelihood
from ..families.categorical import Multinomial
from ..families.family import BaseFamily, Outcome
from ..learners.cells import Cells, binned_learner
from ..learners.learner import Linear
from ..learners.lists import LearnerList
from ..learners.sloped_cells import SlopedCells
from ..learners.zero_weight_rows import design_of
from .binning import BinnedVariables, bins_of
from .losses import Softmax
from .ridge import Lines
from .sweep_kernels import PairBins


@dataclass(frozen=True, eq=False)
class AutomaticProblem(Problem):
    """The learners, values and response of an automatic fit: everything about it but the weights."""

    learners: LearnerList
    values: Values
    family: BaseFamily
    outcome: Outcome
    offset: np.ndarray
    mandatory: np.ndarray | None = None  # its columns, as rows

    @property
    def is_small(self) -> bool:
        return len(self.offset) * len(self.learners) < 20_000

    def prepare(self, w: np.ndarray) -> NoReturn:
        raise ValueError("autoboost has no single path of steps.")


class BinnedProblem:
    """An `AutomaticProblem` under given weights, with its variables on bins that suit those.

    `variables` are the terms that are binned. `explicit_learners` are those that the formula wrote out, such as
    bols(x).
    """

    def __init__(self, problem: AutomaticProblem, w: np.ndarray, monotone: Mapping[str, int]) -> None:
        self.family, self.outcome, self.w = problem.family, problem.outcome, w
        self.offset = np.tile(problem.offset, (problem.outcome.predictors, 1))  # a row per predictor
        if isinstance(problem.family, Multinomial) and problem.outcome.predictors > 1:
            self.family, self.offset = Softmax(), np.pad(self.offset, ((0, 1), (0, 0)))
        self.mandatory = np.empty((0, len(w))) if problem.mandatory is None else problem.mandatory
        self.is_small = problem.is_small
        # On the log scale of odds, rates and hazards, effects have no units, so one prior suits all tables.
        self.has_prior = (
            isinstance(self.family, LogLikelihood) and not self.family.dispersed and bool(self.family.ratio)
        )
        terms = problem.learners.by_name().items()
        cells = {name: one for name, one in terms if isinstance(one.basis_or_none, Cells | SlopedCells)}
        self.variables = {name: one.inputs[0] for name, one in cells.items() if len(one.inputs) == 1}
        self.explicit_learners = {name: one for name, one in terms if name not in cells}
        self.designs = [design_of(one, problem.values) for one in self.explicit_learners.values()]
        self.binned = BinnedVariables(
            [bins_of(key, problem.values[key], w) for key in self.variables.values()], problem.values, w
        )
        self.signs = {j: monotone[name] for j, name in enumerate(self.variables) if name in monotone}
        self.pairable = [j for j in range(len(self.variables)) if j not in self.signs]
        self.lines = Lines(self.binned, self.pairable, problem.values, w)
        self.groups: list[np.ndarray] = []  # for each variable, its bins' places on the side of a pair
        self.pair_bins: PairBins = self.binned.pair_bins([])

    @property
    def has_classes(self) -> bool:
        """Whether the response has more than two classes, each with a predictor."""
        return isinstance(self.family, Softmax)

    def allow_pairs(self) -> None:
        """Put the variables on the coarser bins that pairs use."""
        self.groups = [self.binned.coarser(j) for j in range(len(self.variables))]
        self.pair_bins = self.binned.pair_bins(self.groups)

    def level_orders(self, effects: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """`PairBins.orders` with each factor's levels sorted by their main effects, which are one predictor's.

        A tree cuts between neighbours, and levels with like main effects tend to interact alike. Effects that
        are largely noise are not sorted, or the trees would fit that noise again.
        """
        binned, orders = self.binned, self.pair_bins.orders.copy()
        for j, group in enumerate(self.groups):
            if binned.positions[j] is None and evidence[j] > np.sqrt(2 * len(group)):  # an F ratio of 3
                sums = np.bincount(group, binned.weights[j] * effects[binned.span(j)])[:-1]
                means = sums / np.bincount(group, binned.weights[j])[:-1]
                orders[j, : len(means)] = np.argsort(means.astype(np.float32), kind="stable")
        return orders

    def pair_learner(self, pair: Sequence[int]) -> Linear:
        """The learner with a coefficient for each cell in the table of a pair."""
        return binned_learner(*(self.binned.axes[j].merged(self.groups[j]) for j in pair))

    def pair_weights(self, a: int, b: int) -> np.ndarray:
        """The weight of each cell in the table of a pair."""
        shape = self.pair_bins.counts[[a, b]]
        return np.bincount(self.pair_bins.cells(a, b), self.w, shape.prod()).reshape(shape)

    def for_model(self, table: np.ndarray) -> np.ndarray:
        """A table whose first axis has the model's predictors, from one that has those of the sweeps.

        They differ only for several classes, where the model measures each class against the last.
        """
        return table[:-1] - table[-1] if self.has_classes else table
