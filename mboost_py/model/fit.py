"""A fitted model as plain data. `BoostResult` is its public face."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..data.values import Level
from ..engines.hat import Covariance
from ..engines.path import Path
from ..engines.stopping import Stop
from ..errors import DataError
from ..families.family import BaseFamily
from ..formula.recipe import Recipe
from ..learners.learner import Learner, Update
from ..learners.lists import Learners
from ..learners.model_matrix import Columns
from .spans import Span, span_of
from .training import Training

if TYPE_CHECKING:
    from ..families.baseline import Baseline

NO_COLUMNS = Columns((), (), np.empty(0))


@dataclass(frozen=True)
class Offset:
    """How to find the known part of the predictor for new rows."""

    keys: tuple[str, ...] = ()  # variables that add up to it
    constant: float = 0.0
    must_be_given: bool = False  # it came as an array


@dataclass(frozen=True, eq=False)
class Fit:
    """A term's position counts the learners first, and then the unpenalised columns of `block`."""

    algorithm: str
    formula: str
    response: str
    levels: tuple[Level, ...] | None
    family: BaseFamily
    nu: float | str
    recipe: Recipe
    offset: Offset
    learners: Learners
    df: np.ndarray  # per learner; NaN where it has no meaning
    path: Path
    nobs: int
    dropped: int
    training: Training | None
    block: Columns = NO_COLUMNS
    matrix_columns: tuple[str, ...] | None = None  # if it was fitted to a matrix, so that new data may be one
    strata: tuple[str, ...] = ()  # the variables in strata()
    saved_baseline: "Baseline | None" = None  # stands in for the training rows, at this number of steps only
    saved_covariance: Covariance | None = None  # likewise
    saved_dependence: dict[tuple[int, tuple[str, ...], int], np.ndarray] = field(default_factory=dict)  # likewise
    settings: dict[str, str] = field(default_factory=dict)  # of the algorithm, for the summary
    saved_spans: dict[str, Span] = field(default_factory=dict)  # stand in for the training rows

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.learners.names + self.block.names

    @property
    def active(self) -> list[int]:
        """The terms that contribute."""
        return [*self.path.steps_of, *range(len(self.learners), len(self.names))]

    def learner(self, j: int) -> Learner:
        return self.learners[j] if j < len(self.learners) else self.block[j - len(self.learners)]

    def columns(self, j: int) -> list[str]:
        """The data's columns that a term reads."""
        count = len(self.learners)
        return self.recipe.columns(self.learners.inputs(j) if j < count else self.block.inputs(j - count))

    def totals(self, j: int) -> list[list[Update]]:
        """For each column of the predictor, updates that add up to the term's effect."""
        if j >= len(self.learners):
            return [[(1.0, self.path.block[-1, [j - len(self.learners)]])]]
        updates = [self.path.updates(j, k) for k in range(self.path.predictors)]
        return [self.learners[j].merged(each) if each else [] for each in updates]

    def span(self, column: str) -> Span:
        if column in self.saved_spans:
            return self.saved_spans[column]
        return span_of(column, self.needs_rows(f"A grid of {column!r}").rows.table, self.recipe)

    def needs_rows(self, what: str) -> Training:
        if self.training is None:
            raise DataError(f"{what} needs the training rows, which this file lacks. Save the model with data=True.")
        return self.training

    def at(self, m: int) -> "Fit":
        """The same model after m steps."""
        if m == len(self.path):
            return self
        if m < len(self.path):
            return replace(
                self, path=self.path.head(m), saved_baseline=None, saved_covariance=None, saved_dependence={}
            )
        return replace(self, path=self.needs_rows("Taking more steps").solve(Stop(m)))
