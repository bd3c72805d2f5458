"""The settings of each algorithm, and the problem that they make of a model's parts."""

from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ..data.sparse import SparseColumns
from ..data.values import Values
from ..engines.adaboost import AdaProblem
from ..engines.gradient import GradientProblem
from ..engines.joint import JointProblem
from ..engines.likelihood.run import LikelihoodProblem
from ..engines.problem import Problem
from ..engines.sweeps.ground import SweepProblem
from ..families.distributions.distribution import Distribution
from ..families.family import BaseFamily, Outcome
from ..learners.idle_rows import design_of, matrix_of
from ..learners.learner import Learner
from ..learners.lists import LearnerList, Learners, Pool
from ..learners.model_matrix import ROWS, Columns
from ..solvers.designs import ColumnDesigns, Designs, LearnerDesigns
from ..solvers.sparse_designs import SparseDesigns, SparseStack
from ..threads import each
from ..trees.sorting import SortedColumns


@dataclass(frozen=True, eq=False)
class Materials:
    """A model's parts, and its variables on the training rows."""

    learners: Learners
    block: Columns
    family: BaseFamily
    outcome: Outcome
    offset: np.ndarray
    values: Values
    sparse: SparseColumns | None
    has_idle_rows: bool  # of weight 0

    def design(self, learner: Learner) -> Any:
        return design_of(learner, self.values) if self.has_idle_rows else learner.design(self.values)

    def matrix(self, columns: Columns) -> np.ndarray:
        values = with_sparse(self.values, self.sparse)
        return matrix_of(columns, values) if self.has_idle_rows else columns.matrix(values)

    def designs(self) -> Designs:
        assert not isinstance(self.learners, Pool)
        if not isinstance(self.learners, Columns):
            return LearnerDesigns(
                self.learners.learners, each(self.design, self.learners.learners), len(self.values[ROWS])
            )
        if self.sparse is None:
            return ColumnDesigns(self.matrix(self.learners))
        names = [name if parts else None for name, parts in zip(self.learners.names, self.learners.parts, strict=True)]
        return SparseDesigns(SparseStack.of(self.sparse.take(names), self.learners.means))


class Method(ABC):
    title: ClassVar[str]
    fits_intercept: ClassVar[bool] = False  # whatever the learners are
    forgives: ClassVar[bool] = False  # new data whatever they hold, such as an unseen level
    selects_terms: ClassVar[bool] = True  # each step belongs to one term
    nu: float | str | dict[str, float]

    @abstractmethod
    def problem(self, materials: Materials) -> Problem: ...

    def outcome(self, family: BaseFamily, outcome: Outcome) -> Outcome:
        """The response as this algorithm reads it."""
        return outcome

    def keeping(self, positions: Sequence[int]) -> Self:
        """The settings for some of the learners."""
        return self


@dataclass(frozen=True, eq=False)
class Gradient(Method):
    nu: float | str
    start: float | None = None

    title = "Gradient boosting"

    def problem(self, materials: Materials) -> GradientProblem:
        nu = None if self.nu == "auto" else float(self.nu)
        designs = materials.designs()
        mandatory = materials.matrix(materials.block)
        return GradientProblem(
            designs, materials.family, materials.outcome, materials.offset, nu, self.start, mandatory
        )


@dataclass(frozen=True, eq=False)
class Distributional(Method):
    nu: float | str | dict[str, float]
    start: dict[str, float]
    stabilization: str
    cyclic: bool

    title = "Distributional boosting"

    def problem(self, materials: Materials) -> JointProblem:
        pool, family = materials.learners, materials.family
        assert isinstance(pool, Pool) and isinstance(family, Distribution)
        if materials.offset.shape[:-1] != (len(pool.parts),):
            raise ValueError("each parameter needs an offset")
        distinct = {part.names: part for part in pool.parts}  # with one formula for all, the designs are shared
        built = {names: replace(materials, learners=part).designs() for names, part in distinct.items()}
        nu = self.nu if isinstance(self.nu, dict) else dict.fromkeys(family.parameters, self.nu)
        return JointProblem(
            designs=tuple(built[part.names] for part in pool.parts),
            family=family,
            outcome=materials.outcome,
            offset=materials.offset,
            nu=None if self.nu == "auto" else tuple(float(nu[name]) for name in family.parameters),
            starts=np.array([self.start.get(name, np.nan) for name in family.parameters]),
            stabilization=self.stabilization,
            cyclic=self.cyclic,
        )


@dataclass(frozen=True, eq=False)
class Likelihood(Method):
    nu: float
    penalties: np.ndarray | None  # per candidate
    criterion: str
    standardize: bool

    title = "Likelihood-based boosting"
    fits_intercept = True

    def problem(self, materials: Materials) -> LikelihoodProblem:
        return LikelihoodProblem(
            designs=materials.designs(),
            family=materials.family,
            outcome=materials.outcome,
            offset=materials.offset,
            mandatory=materials.matrix(without_intercept(materials.block)),
            nu=self.nu,
            penalties=self.penalties,
            criterion=self.criterion,
            standardize=self.standardize,
        )

    def outcome(self, family: BaseFamily, outcome: Outcome) -> Outcome:
        return family.for_scoring(outcome)

    def keeping(self, positions: Sequence[int]) -> Self:
        return self if self.penalties is None else replace(self, penalties=self.penalties[list(positions)])


@dataclass(frozen=True, eq=False)
class Automatic(Method):
    pairs: tuple[tuple[str, str], ...] | None  # None to search for them
    most_pairs: int
    monotone: dict[str, int]  # 1 for increasing, and -1
    seed: int

    title = "Automatic boosting"
    forgives = True
    nu = "auto"

    def problem(self, materials: Materials) -> SweepProblem:
        assert isinstance(materials.learners, LearnerList)
        return SweepProblem(materials.learners, materials.values, materials.family, materials.outcome, materials.offset)


@dataclass(frozen=True, eq=False)
class Voting(Method):
    nu: float
    max_depth: int

    title = "AdaBoost"
    selects_terms = False

    def problem(self, materials: Materials) -> AdaProblem:
        assert isinstance(materials.learners, Columns)
        matrix = materials.matrix(materials.learners)
        return AdaProblem(matrix, SortedColumns.of(matrix), materials.outcome.y, self.nu, self.max_depth)


def with_sparse(values: Values, sparse: SparseColumns | None) -> Values:
    return values if sparse is None else ChainMap(values, sparse)  # type: ignore[arg-type]


def without_intercept(block: Columns) -> Columns:
    """In a block of unpenalised columns, the intercept comes first."""
    return block if block.constant is None else block.subset(range(1, len(block)))
