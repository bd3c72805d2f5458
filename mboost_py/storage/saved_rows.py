"""The training rows in a file. Designs and all else that derives from them are built anew on loading."""

from collections import ChainMap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..data.source import Source, Table
from ..data.sparse import SparseColumns
from ..data.values import Factor, is_missing, plain
from ..engines.adaboost import AdaProblem
from ..engines.gradient import GradientProblem
from ..engines.likelihood.run import LikelihoodProblem
from ..engines.problem import Problem
from ..families.family import Outcome
from ..fitting.request import outcome_of
from ..learners.model_matrix import ROWS, Columns
from ..model.fit import Fit
from ..model.training import Rows, Training
from ..model.votes import AdaFit
from ..solvers.designs import ColumnDesigns, Designs, LearnerDesigns
from ..solvers.sparse_designs import SparseDesigns, SparseStack
from ..trees.sorting import SortedColumns

_SETTINGS = ("start", "penalties", "criterion", "standardize")  # those of a problem that the fit does not hold


@dataclass(frozen=True, eq=False)
class SavedSparse:
    """The columns of a sparse matrix, in compressed form."""

    names: tuple[str, ...]
    values: np.ndarray
    rows: np.ndarray
    starts: np.ndarray

    def columns(self, n: int) -> Any:
        matrix = sparse.csr_array((self.values, self.rows, self.starts), (len(self.names), n), float)
        matrix.check_format()
        return SparseColumns(self.names, matrix)


@dataclass(frozen=True, eq=False)
class SavedRows:
    table: Table
    sparse: SavedSparse | None
    keep: np.ndarray
    index: tuple[tuple[Any, str, Any], ...]  # of all rows: each level's name, type and labels
    weights: np.ndarray
    held_out: np.ndarray | None
    offset: np.ndarray
    groups: Factor | None
    strata: Factor | None
    settings: dict[str, Any]

    @classmethod
    def of(cls, training: Training) -> "SavedRows":
        rows, problem, packed = training.rows, training.problem, None
        columns: Any = rows.table.columns
        if isinstance(columns, ChainMap):
            given: Any = columns.maps[1]
            columns = columns.maps[0]
            packed = SavedSparse(given.names, given.matrix.data, given.matrix.indices, given.matrix.indptr)
        return cls(
            Table(rows.table.n, columns, rows.table.clocks),
            packed,
            rows.keep,
            tuple(_labels(rows.spare.index.get_level_values(k)) for k in range(rows.spare.index.nlevels)),
            *(training.weights, training.held_out, training.offset, training.groups, training.strata),
            {name: getattr(problem, name) for name in _SETTINGS if hasattr(problem, name)},
        )

    def training(self, fit: Fit | AdaFit) -> Training:
        n, levels = self.table.n, [_index(*level) for level in self.index]
        index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
        numbers = [x for x in (self.weights, self.held_out, self.offset) if x is not None]
        if not (
            all(x.shape == (n,) and x.dtype == float and np.isfinite(x).all() for x in numbers)
            and all(len(x) == n and x.codes.min() >= 0 for x in (self.groups, self.strata) if x is not None)
            and (self.keep.shape, self.keep.dtype, self.keep.sum(), fit.nobs) == (index.shape, bool, n, n)
        ):
            raise ValueError("the training rows are incomplete")
        table, strata = self.table, getattr(fit, "strata", ())
        outcome = outcome_of(fit.family, self._values(fit, [fit.response, *strata]), fit.response, strata)
        given = None if self.sparse is None else self.sparse.columns(n)
        problem: Problem
        if isinstance(fit, AdaFit):
            matrix = fit.columns.matrix(self._inputs(fit, fit.columns))
            problem = AdaProblem(matrix, SortedColumns.of(matrix), outcome.y, fit.nu, fit.max_depth)
        else:
            problem = self._problem(fit, self._designs(fit, given), outcome)
            outcome = problem.outcome
        if given is not None:
            table = replace(table, columns=ChainMap(dict(table.columns), given))
        rows = Rows(table, self.keep, Source(pd.DataFrame(index=index)))
        return Training(problem, outcome, rows, self.weights, self.held_out, self.offset, self.groups, self.strata)

    def _problem(self, fit: Fit, designs: Designs, outcome: Outcome) -> GradientProblem | LikelihoodProblem:
        nu: Any = None if fit.nu == "auto" else fit.nu
        if fit.algorithm != "likboost":
            return GradientProblem(designs, fit.family, outcome, self.offset, nu, **self.settings)
        mandatory = fit.block.matrix(self._inputs(fit, fit.block))[fit.block.constant is not None :]
        outcome = fit.family.for_scoring(outcome)
        return LikelihoodProblem(designs, fit.family, outcome, self.offset, mandatory, nu, **self.settings)

    def _designs(self, fit: Fit, given: SparseColumns | None) -> Designs:
        if not isinstance(fit.learners, Columns):
            return LearnerDesigns.of(fit.learners, self._inputs(fit, fit.learners))
        if given is None:
            return ColumnDesigns(fit.learners.matrix(self._inputs(fit, fit.learners)))
        return SparseDesigns(SparseStack.of(given.take(fit.learners.names), fit.learners.means))

    def _inputs(self, fit: Fit | AdaFit, learners: Any) -> dict[str, Any]:
        return self._values(fit, list(dict.fromkeys(key for j in range(len(learners)) for key in learners.inputs(j))))

    def _values(self, fit: Fit | AdaFit, keys: list[str]) -> dict[str, Any]:
        values = fit.recipe.evaluate(keys, self.table)
        if any(is_missing(value).any() for value in values.values() if isinstance(value, np.ndarray | Factor)):
            raise ValueError("the training rows have gaps")
        trimmed = {key: value.trimmed() for key, value in values.items() if isinstance(value, Factor)}
        return values | trimmed | {ROWS: np.empty(self.table.n, bool)}


def _labels(level: pd.Index) -> tuple[Any, str, Any]:
    """Labels that pandas cannot read back become text."""
    name = None if level.name is None else plain(level.name)
    if isinstance(level.dtype, np.dtype) and level.dtype.kind in "biuf":
        return name, str(level.dtype), level.to_numpy()
    labels = [None if gap else plain(label) for label, gap in zip(level, level.isna(), strict=True)]
    try:
        readable = _index(name, str(level.dtype), labels).equals(level)
    except (TypeError, ValueError):
        readable = False
    return name, str(level.dtype) if readable else "object", labels


def _index(name: Any, dtype: str, labels: Any) -> pd.Index:
    return pd.Index(labels, dtype=dtype, name=name, tupleize_cols=False)
