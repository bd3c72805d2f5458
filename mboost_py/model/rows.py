"""The training rows: all that a fit was given with a value per row."""

from collections import ChainMap
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..data.containers import shape_of
from ..data.rounding import whole_if_close
from ..data.source import Source, Table
from ..data.sparse import SparseColumns
from ..data.values import Factor, Value, as_factor, is_missing
from ..errors import DataError
from ..hints import PerRow


@dataclass(frozen=True, eq=False)
class Rows:
    """The training rows of a model: their columns, weights, offsets, groups and strata."""

    dense: Table  # the columns that the formula uses, on the rows used
    keep: np.ndarray  # which of the data's rows those are
    other_columns: Source  # the other columns, on all rows: resampling may name one later
    weights: np.ndarray  # counts of cases, or else divided by `unit`
    held_out: np.ndarray | None
    offset: np.ndarray
    groups: Factor | None  # this and the next: defaults for resampling
    strata: Factor | None
    resample: str | None = None  # "rows" or "cases", if the user said which
    unit: float = 1.0  # the mean of the positive weights as they were given, unless they count cases
    # In files before format 3, whole weights are counts, the bootstrap draws by weight, grids ignore weights,
    # and only equal survival times are tied.
    as_in_r: bool = False
    sparse: SparseColumns | None = None
    time: np.ndarray | None = None  # if the folds run forward in it

    @property
    def counts_cases(self) -> bool:
        """Whether a weight is a number of independent cases."""
        return self.resample == "cases" or (self.as_in_r and not (self.weights % 1).any())

    @property
    def given_weights(self) -> np.ndarray:
        """The weights in the user's units, such as years of exposure."""
        return whole_if_close(self.weights * self.unit)

    @cached_property
    def table(self) -> Table:
        """All columns that are used. A sparse one becomes dense when it is read."""
        if self.sparse is None:
            return self.dense
        return replace(self.dense, columns=ChainMap(self.dense.columns, self.sparse))  # type: ignore[arg-type]

    @property
    def index(self) -> pd.Index:
        """The labels of the rows used."""
        # Always a new object, because the name of an index can be changed in place.
        return self.other_columns.index.copy() if self.keep.all() else self.other_columns.index[self.keep]

    def per_row(self, argument: str, given: PerRow) -> Value:
        """An argument's value for each row used.

        It is given as a column's name, or with a value for each row of the data or for each row used.
        """
        if isinstance(given, str) and given in self.table.columns:
            return self.table.columns[given]
        if isinstance(given, str) and not self.other_columns.names:
            raise DataError(f"The model keeps no column {given!r}. Give {argument} as an array, with a value per row.")
        if isinstance(given, pd.Series | pd.DataFrame):
            for_all = given.index.equals(self.other_columns.index)
        else:
            for_all = self.keep.all() or shape_of(given)[:1] != (self.table.n,)
        if for_all:
            value = self.other_columns.per_row(argument, given)[self.keep]
        else:
            value = Source(pd.DataFrame(index=self.index)).per_row(argument, given)
        if is_missing(value).any():
            raise DataError(f"{argument} is missing for {is_missing(value).sum()} of the rows used. Fill it in.")
        return value

    def units(self, groups: PerRow | None, strata: PerRow | None) -> tuple[Factor | None, Factor | None]:
        """The groups and strata of a resampling; by default those that the model was fitted with."""
        return (
            self.groups if groups is None else as_factor(self.per_row("groups", groups)),
            self.strata if strata is None else as_factor(self.per_row("strata", strata)),
        )
