"""What a model keeps of its training rows. A model that was saved without them has none of this."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..data.source import Source, Table
from ..data.values import Factor, Value, as_factor, is_missing
from ..engines.problem import Problem
from ..engines.stopping import Stop
from ..errors import DataError
from ..families.family import Outcome
from ..runtime import one_blas_thread, progress_bar


@dataclass(frozen=True, eq=False)
class Rows:
    table: Table  # the columns that the formula uses, on the rows used
    keep: np.ndarray  # which of the data's rows those are
    spare: Source  # the other columns, on all rows: resampling may name one later

    @property
    def index(self) -> pd.Index:
        # Always a new object, because the name of an index can be changed in place.
        return self.spare.index.copy() if self.keep.all() else self.spare.index[self.keep]

    def per_row(self, argument: str, given: Any) -> Value:
        """A column's name, or a value for each row of the data or each row used."""
        if isinstance(given, str) and given in self.table.columns:
            return self.table.columns[given]
        if isinstance(given, str) and not self.spare.names:
            raise DataError(f"The model keeps no column {given!r}. Give {argument} as an array, with a value per row.")
        labelled = isinstance(given, pd.Series | pd.DataFrame)
        for_all = given.index.equals(self.spare.index) if labelled else np.shape(given)[:1] != (self.table.n,)
        if for_all:
            value = self.spare.per_row(argument, given)[self.keep]
        else:
            value = Source(pd.DataFrame(index=self.index)).per_row(argument, given)
        if is_missing(value).any():
            raise DataError(f"{argument} is missing for {is_missing(value).sum()} of the rows used. Fill it in.")
        return value


@dataclass(frozen=True, eq=False)
class Training:
    problem: Problem
    outcome: Outcome
    rows: Rows
    weights: np.ndarray
    held_out: np.ndarray | None
    offset: np.ndarray
    groups: Factor | None  # defaults for resampling
    strata: Factor | None

    def solve(self, stop: Stop, progress: bool | None = None) -> Any:
        """A new path on these rows."""
        with one_blas_thread(), progress_bar(stop.mstop, "step", progress) as tick:
            return self.problem.solve(self.weights, stop, self.held_out, tick)

    def factor(self, argument: str, given: Any) -> Factor | None:
        """Groups or strata for resampling; by default those that the model was fitted with."""
        return getattr(self, argument) if given is None else as_factor(self.rows.per_row(argument, given))
