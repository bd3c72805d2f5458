"""What a model is before any step is taken: small, plain data that holds no rows."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..data.source import Table
from ..data.values import Level, Value
from ..engines.path import Path
from ..errors import listing
from ..families.competing_risks import CompetingRisks
from ..families.events import causes_among
from ..families.family import BaseFamily
from ..formula.parser import parse_expression
from ..formula.recipe import Recipe
from ..formula.refusals import interval_columns
from ..formula.terms import Formula
from ..hints import PerRow
from ..learners.learner import Basis, Learner, Update
from ..learners.lists import LearnerList, Learners
from ..learners.model_matrix import Columns
from ..learners.time_varying import TimeVarying, time_varying_bases
from .auto_tuning import AutoTuning
from .methods import Method

NO_COLUMNS = Columns((), (), np.empty(0))


@dataclass(frozen=True)
class Offset:
    """The rule that gives the offset, the known part of the predictor, for new rows."""

    keys: tuple[str, ...] = ()  # variables that add up to it
    constant: float = 0.0
    must_be_given: bool = False  # it came as an array


@dataclass(frozen=True, eq=False)
class Description:
    """The formula, family, learners and settings of a model, and what its formula has learned from the data.

    A term's position counts the learners first, and then the unpenalised columns of `block`.
    """

    algorithm: str  # the function that was called
    method: Method
    formula: str
    response: str
    levels: tuple[Level, ...] | None
    family: BaseFamily
    recipe: Recipe
    learners: Learners
    nobs: int
    dropped: int
    offset: Offset = Offset()
    strata: tuple[str, ...] = ()  # the variables in strata()
    block: Columns = NO_COLUMNS
    matrix_columns: tuple[str, ...] | None = None  # if it was fitted to a matrix, so that new data may be one
    notes: dict[str, str] = field(default_factory=dict)  # for the summary
    statuses: tuple[Level, ...] | None = None  # of a Surv() response, with censoring first
    keeps_gaps: bool = False  # if so, a gap for which a term has no answer contributes its mean
    curves_end: bool = True  # with the follow-up; in a file of format 1 or 2, they repeat their last value
    tuning: AutoTuning | None = None  # after mstop="auto"
    argument_columns: dict[str, str] = field(default_factory=dict)  # the columns that held the weights and the groups
    banded: tuple[str, ...] = ()  # the columns that an edit has cut into bands

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of the term at each position."""
        return self.learners.names + self.block.names

    @property
    def all_terms(self) -> str:
        """A formula that has the terms of every predictor."""
        return self.formula

    @property
    def positions(self) -> range:
        """The positions of all terms."""
        return range(len(self.names))

    @property
    def block_positions(self) -> range:
        """The positions of the unpenalised columns."""
        return range(len(self.learners), len(self.names))

    @property
    def is_columnwise(self) -> bool:
        """Whether the learners are the columns of a model matrix."""
        return isinstance(self.learners, Columns)

    @cached_property
    def time_varying(self) -> dict[int, TimeVarying]:
        """The varying parts of the tv() terms, by position."""
        return time_varying_bases(self.learners)

    @property
    def cuts(self) -> np.ndarray:
        """The times after which the effects of tv() terms change. All of those terms have the same."""
        return next((basis.cuts for basis in self.time_varying.values()), np.empty(0))

    def require_constant_effects(self, purpose: str) -> None:
        """Refuse a purpose that cannot take effects that vary in time into account."""
        if names := [self.names[j] for j in self.time_varying]:
            raise ValueError(
                f"{purpose} cannot be used with effects that vary in time, as in {listing(names)}. "
                f"{self.method.for_constant_effects}"
            )

    @property
    def intercept(self) -> tuple[int, float] | None:
        """The position of the term that is a constant column, and the column's value. None if there is none."""
        for first, columns in ((len(self.learners), self.block), (0, self.learners)):
            if isinstance(columns, Columns) and columns.constant is not None:
                return first + columns.constant[0], columns.constant[1]
        return None

    @property
    def offset_beside_argument(self) -> tuple[str, ...]:
        """The formula's offsets, if the fit had an argument `offset` too."""
        offset, written = self.offset, len(Formula.parse(self.formula).offsets)
        return offset.keys[:written] if offset.must_be_given or offset.constant or offset.keys[written:] else ()

    def argument_for(self, argument: str, given: PerRow | None, columns: Container[str]) -> PerRow | None:
        """The weights or the groups of new rows: those given, or else the column that held them in the fit."""
        name = self.argument_columns.get(argument)
        return name if given is None and name is not None and name in columns else given

    def with_offsets(self, given: Any) -> Sequence[tuple["Description", PerRow | None]]:
        """The predictors that have an offset of their own, each with its part of the argument `offset`."""
        if given is not None and not self.family.takes_offset:
            raise ValueError(f"{self.family} has no offset. Leave it out.")
        return [(self, given)]

    def updates(self, path: Path, j: int) -> list[list[Update]]:
        """What a path has added to a term, by predictor."""
        return [path.updates(j, k) for k in range(path.predictors)]

    def learner(self, j: int) -> Learner:
        """The learner of the term at position j."""
        return self.learners[j] if j < len(self.learners) else self.block[j - len(self.learners)]

    def basis(self, j: int) -> Basis | None:
        """The basis of a term, or None for one without coefficients, such as a tree."""
        return self.learner(j).basis_or_none

    def inputs(self, j: int) -> tuple[str, ...]:
        """The keys of the variables that a term reads."""
        return self.learners.inputs(j) if j < len(self.learners) else self.block.inputs(j - len(self.learners))

    def columns(self, j: int) -> list[str]:
        """The data's columns that a term reads."""
        return self.recipe.columns(self.inputs(j))

    def columns_of(self, terms: Iterable[int]) -> list[str]:
        """The data's columns that any of these terms reads, each once."""
        return self.recipe.columns([key for j in terms for key in self.inputs(j)])

    def observed(self, table: Table) -> tuple[list[Value], list[Value]]:
        """The columns of a table that the terms read, and those that make up the response."""
        sides = self._term_columns, self.recipe.columns([self.response])
        covariates, responses = ([table.columns[name] for name in side if name in table.columns] for side in sides)
        return covariates, responses

    @cached_property
    def _term_columns(self) -> list[str]:
        return [name for name in self.columns_of(self.positions) if name not in self.recipe.calendar]

    @cached_property
    def binned_columns(self) -> frozenset[str]:
        """The columns that have terms of bins."""
        return frozenset(self.columns_of(self._binned))

    @cached_property
    def _binned(self) -> list[int]:
        if not isinstance(self.learners, LearnerList):
            return []
        return [j for j in self.positions if (basis := self.basis(j)) and basis.stands_alone]

    @cached_property
    def unbounded_columns(self) -> frozenset[str]:
        """The columns in which infinity is a value like any other: ends of intervals, and those only put into bins."""
        ends = frozenset(interval_columns(parse_expression(self.response)) if self.statuses else ())
        if not self._binned:
            return ends
        written = self.columns_of(set(self.positions).difference(self._binned))
        return ends | self.binned_columns.difference(
            written, self.recipe.columns(self.recipe.sources), self.offset.keys
        )

    @property
    def parameters(self) -> Sequence["Description"]:
        """The description of each parameter of a distributional model. It is empty for any other model."""
        return ()

    def parameter_positions(self, k: int) -> range:
        """The positions of the terms of parameter k."""
        raise NotImplementedError

    @property
    def causes(self) -> tuple[Level, ...]:
        """The causes of failure, if each has a predictor."""
        return causes_among(self.statuses or ()) if isinstance(self.family, CompetingRisks) else ()

    @property
    def most_predictors(self) -> int:
        """A bound on the number of predictors that one step moves."""
        return len(self.causes or self.family.quantiles or self.levels or [0])

    def predictor_names(self, count: int) -> pd.Index:
        """The names of so many predictors, or columns of a prediction: the causes, quantiles or classes."""
        if self.family.quantiles:
            return pd.Index(self.family.quantiles[:count], name="quantile")
        if self.causes:
            return pd.Index(list(self.causes[:count]), name="cause")
        return pd.Index(list(self.levels or range(count))[:count], name="class")

    def keeping(self, positions: Sequence[int]) -> Self:
        """The description with only the learners at these positions."""
        tuning = self.tuning and AutoTuning(self.tuning.lead)
        learners, method = self.learners.subset(positions), self.method.keeping(positions)
        return replace(self, learners=learners, method=method, tuning=tuning)

    def noting(self, notes: dict[str, str]) -> Self:
        """The description with more lines for the summary."""
        return replace(self, notes=self.notes | notes)
