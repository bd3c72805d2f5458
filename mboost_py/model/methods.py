"""The settings of each algorithm, and the problem that they make of a model's parts."""

from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ..data.sparse import SparseColumns
from ..data.values import Values
from ..engines.gradient import GradientProblem
from ..engines.joint import JointProblem
from ..engines.likelihood.run import LikelihoodProblem
from ..engines.path import Path
from ..engines.problem import Problem
from ..engines.stopping import Stop, turns
from ..families.distributions.distribution import Distribution
from ..families.family import BaseFamily, Outcome
from ..learners.learner import Learner
from ..learners.lists import LearnerList, Learners, ParameterLearners
from ..learners.model_matrix import ROWS, Columns
from ..learners.zero_weight_rows import design_of, matrix_of
from ..solvers.designs import ColumnDesigns, Designs, LearnerDesigns
from ..solvers.sparse_designs import SparseDesigns, SparseStack
from ..threads import each
from .history import Importance


@dataclass(frozen=True, eq=False)
class ProblemInputs:
    """All that a `Method` builds its problem from: the learners, the family and the training values."""

    learners: Learners
    block: Columns
    family: BaseFamily
    outcome: Outcome
    offset: np.ndarray
    values: Values
    sparse: SparseColumns | None
    has_idle_rows: bool  # of weight 0

    def design(self, learner: Learner) -> Any:
        """A learner's design on the training rows."""
        return design_of(learner, self.values) if self.has_idle_rows else learner.design(self.values)

    def matrix(self, columns: Columns) -> np.ndarray:
        """The values of these model matrix columns on the training rows."""
        values = with_sparse(self.values, self.sparse)
        return matrix_of(columns, values) if self.has_idle_rows else columns.matrix(values)

    def designs(self) -> Designs:
        """The designs of all learners, in the form that suits them: a list, a dense matrix or a sparse one."""
        assert isinstance(self.learners, LearnerList | Columns)
        if not isinstance(self.learners, Columns):
            learners = self.learners.learners
            return LearnerDesigns(learners, each(self.design, learners), len(self.values[ROWS]))
        if self.sparse is None:
            return ColumnDesigns(self.matrix(self.learners))
        names = [name if parts else None for name, parts in zip(self.learners.names, self.learners.parts, strict=True)]
        return SparseDesigns(SparseStack.of(self.sparse.take(names), self.learners.means))


class Method(ABC):
    """The settings of an algorithm. All that differs between algorithms, outside their engines, is asked of this.

    A `record` is the path that the algorithm's engine writes.
    """

    title: ClassVar[str]
    fits_intercept: ClassVar[bool] = False  # whatever the learners are
    unseen: ClassVar[str] = "raise"  # what a prediction does by default at a level that is new
    selects_terms: ClassVar[bool] = True  # each step chooses one of the terms
    fits_episodes: ClassVar[bool] = True  # with tv() terms, its whole problem is posed on episodes
    for_constant_effects: ClassVar[str] = "Fit without tv()."  # the cure where such terms are refused
    summary_notes: ClassVar[tuple[str, ...]] = (
        "Share is the fraction of the reduction in risk (the total loss) that a term accounts for.",
    )
    nu: float | str | dict[str, float]

    @abstractmethod
    def problem(self, inputs: ProblemInputs) -> Problem:
        """The engine's problem on these rows."""

    def outcome(self, family: BaseFamily, outcome: Outcome) -> Outcome:
        """The response as this algorithm reads it."""
        return outcome

    def keeping(self, positions: Sequence[int]) -> Self:
        """The settings for some of the learners."""
        return self

    def for_edits(self) -> Self:
        """The settings without any that are kept by learner, since an edit adds and removes learners."""
        return self

    def as_terms(self, learners: Learners, record: Any, levels: int) -> tuple[Learners, Path]:
        """The model's terms, and the steps as updates of them. `levels` counts the classes of the response."""
        return learners, record

    def importance(self, learners: Learners, record: Any, nobs: int) -> Importance:
        """The importance of the learners. Each is credited with the fall in risk in its own steps."""
        falls = np.bincount(record.selected, -np.diff(record.risk), len(learners))
        steps = np.bincount(record.selected, minlength=len(learners))
        return Importance.of(falls / nobs, steps / max(len(record), 1))

    def stop_of(self, learners: Learners, record: Any) -> Stop:
        """The stop that would give this record again."""
        return Stop(len(record))

    def begins_with(self, learners: Learners, record: Any, stop: Stop, lead: int) -> bool:
        """Whether a fresh fit with this stop would be the first part of the record."""
        return stop.mstop <= len(record)

    def facts(self, record: Any, notes: Mapping[str, str]) -> dict[str, str]:
        """The summary's lines on the settings. It has the description's `notes` too."""
        has_nu = "Penalty" not in notes  # which takes the place of nu
        return {"Steps": f"mstop = {len(record)}" + f", nu = {self.nu}" * has_nu}

    def risk_facts(self, record: Any) -> dict[str, str]:
        """The summary's lines on what the steps have achieved."""
        risks = {"Risk": record.risk, "Held-out risk": record.oob_risk}
        return {
            name: f"{risk[0]:.6g} at the start, {risk[-1]:.6g} at the end"
            for name, risk in risks.items()
            if risk is not None
        }


@dataclass(frozen=True, eq=False)
class GradientMethod(Method):
    """Componentwise gradient boosting."""

    nu: float | str
    start: float | None = None

    title = "Gradient boosting"

    def problem(self, inputs: ProblemInputs) -> GradientProblem:
        nu = None if self.nu == "auto" else float(self.nu)
        designs = inputs.designs()
        mandatory = inputs.matrix(inputs.block)
        return GradientProblem(designs, inputs.family, inputs.outcome, inputs.offset, nu, self.start, mandatory)


@dataclass(frozen=True, eq=False)
class DistributionalMethod(Method):
    """Gradient boosting of every parameter of a distribution."""

    nu: float | str | dict[str, float]
    start: dict[str, float]
    stabilization: str
    cyclic: bool

    title = "Distributional boosting"

    def problem(self, inputs: ProblemInputs) -> JointProblem:
        pool, family = inputs.learners, inputs.family
        assert isinstance(pool, ParameterLearners) and isinstance(family, Distribution)
        if inputs.offset.shape[:-1] != (len(pool.parts),):
            raise ValueError("each parameter needs an offset")
        distinct = {part.names: part for part in pool.parts}  # with one formula for all, the designs are shared
        built = {names: replace(inputs, learners=part).designs() for names, part in distinct.items()}
        nu = self.nu if isinstance(self.nu, dict) else dict.fromkeys(family.parameters, self.nu)
        return JointProblem(
            designs=tuple(built[part.names] for part in pool.parts),
            family=family,
            outcome=inputs.outcome,
            offset=inputs.offset,
            nu=None if self.nu == "auto" else tuple(float(nu[name]) for name in family.parameters),
            starts=np.array([self.start.get(name, np.nan) for name in family.parameters]),
            stabilization=self.stabilization,
            cyclic=self.cyclic,
        )

    def stop_of(self, learners: Learners, record: Any) -> Stop:
        assert isinstance(learners, ParameterLearners)
        counts = np.bincount(learners.owners[record.selected], minlength=len(learners.parts))
        return Stop.at_counts(counts) if self.cyclic else Stop(len(record))

    def begins_with(self, learners: Learners, record: Any, stop: Stop, lead: int) -> bool:
        assert isinstance(learners, ParameterLearners)
        if stop.counts is None or stop.mstop > len(record):
            return stop.mstop <= len(record)
        return list(turns(stop.counts, lead)) == learners.owners[record.selected[: stop.mstop]].tolist()

    def facts(self, record: Any, notes: Mapping[str, str]) -> dict[str, str]:
        facts = {"Steps": f"{len(record)} {'cyclic' if self.cyclic else 'non-cyclic'} updates, nu = {self.nu}"}
        return facts | ({} if self.stabilization == "none" else {"Stabilization": self.stabilization})


@dataclass(frozen=True, eq=False)
class LikelihoodMethod(Method):
    """Likelihood-based boosting."""

    nu: float
    penalties: np.ndarray | None  # per candidate
    criterion: str
    standardize: bool

    title = "Likelihood-based boosting"
    fits_intercept = True

    def problem(self, inputs: ProblemInputs) -> LikelihoodProblem:
        return LikelihoodProblem(
            designs=inputs.designs(),
            family=inputs.family,
            outcome=inputs.outcome,
            offset=inputs.offset,
            mandatory=inputs.matrix(without_intercept(inputs.block)),
            nu=self.nu,
            penalties=self.penalties,
            criterion=self.criterion,
            standardize=self.standardize,
        )

    def outcome(self, family: BaseFamily, outcome: Outcome) -> Outcome:
        return family.for_scoring(outcome)

    def keeping(self, positions: Sequence[int]) -> Self:
        return self if self.penalties is None else replace(self, penalties=self.penalties[list(positions)])

    def for_edits(self) -> Self:
        return replace(self, penalties=None)


def with_sparse(values: Values, sparse: SparseColumns | None) -> Values:
    """The variables together with any sparse columns, which become dense when they are read."""
    return values if sparse is None else ChainMap(values, sparse)  # type: ignore[arg-type]


def without_intercept(block: Columns) -> Columns:
    """A block of unpenalised columns without its intercept, which comes first if there is one."""
    return block if block.constant is None else block.subset(range(1, len(block)))
