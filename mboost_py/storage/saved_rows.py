"""The training rows in a file. Designs and all else that derives from them are built anew on loading."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ..data.source import Source, Table
from ..data.sparse import SparseColumns
from ..data.values import Factor, plain
from ..model.rows import Rows

IndexLevel = tuple[object, str, np.ndarray | list]  # its name, type and labels


@dataclass(frozen=True, eq=False)
class SavedSparse:
    """The columns of a sparse matrix, in compressed form."""

    names: tuple[str, ...]
    values: np.ndarray
    rows: np.ndarray
    starts: np.ndarray

    def columns(self, n: int) -> SparseColumns:
        """Rebuild and check the columns, which have `n` rows."""
        matrix = sparse.csr_array((self.values, self.rows, self.starts), (len(self.names), n), float)
        matrix.check_format()
        return SparseColumns(self.names, matrix)


@dataclass(frozen=True, eq=False)
class SavedRows:
    """The training `Rows` as plain data, without the columns that the model does not use."""

    table: Table
    sparse: SavedSparse | None
    keep: np.ndarray
    index: tuple[IndexLevel, ...]  # of all rows
    weights: np.ndarray
    held_out: np.ndarray | None
    offset: np.ndarray
    groups: Factor | None
    strata: Factor | None
    resample: str | None
    unit: float | None  # None if the weights have yet to be scaled, as gradient boosting did before format 3
    as_in_r: bool
    time: np.ndarray | None

    @classmethod
    def of(cls, rows: Rows) -> "SavedRows":
        packed, index = None, rows.other_columns.index
        if rows.sparse is not None:
            matrix = rows.sparse.matrix
            packed = SavedSparse(rows.sparse.names, matrix.data, matrix.indices, matrix.indptr)
        table = Table(rows.dense.n, rows.dense.columns, rows.dense.time_types)
        levels = tuple(_labels(index.get_level_values(k)) for k in range(index.nlevels))
        per_row = rows.weights, rows.held_out, rows.offset, rows.groups, rows.strata
        return cls(table, packed, rows.keep, levels, *per_row, rows.resample, rows.unit, rows.as_in_r, rows.time)

    def rows(self, n: int) -> Rows:
        """Rebuild the training rows, after checking that each part has `n` of them."""
        levels = [_index(*level) for level in self.index]
        index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
        numbers = [x for x in (self.weights, self.held_out, self.time, *np.atleast_2d(self.offset)) if x is not None]
        if not (
            all(x.shape == (n,) and x.dtype == float and np.isfinite(x).all() for x in numbers)
            and all(len(x) == n and x.codes.min() >= 0 for x in (self.groups, self.strata) if x is not None)
            and (self.keep.shape, self.keep.dtype, self.keep.sum(), self.table.n) == (index.shape, bool, n, n)
        ):
            raise ValueError("the training rows are incomplete")
        other_columns = Source(pd.DataFrame(index=index))
        columns = None if self.sparse is None else self.sparse.columns(n)
        weights, unit = _scaled_unless_whole(self.weights) if self.unit is None else (self.weights, float(self.unit))
        per_row = weights, self.held_out, self.offset, self.groups, self.strata
        return Rows(
            self.table, self.keep, other_columns, *per_row, self.resample, unit, bool(self.as_in_r), columns, self.time
        )


def _scaled_unless_whole(w: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights and their unit by R's rule: unless all are whole, the positive ones are scaled to mean 1."""
    whole = np.floor(w)
    if ((w - whole < 1.5e-8) & ((whole > 0) | (w == 0))).all():
        return w, 1.0
    factor = np.count_nonzero(w) / w.sum()
    return w * factor, float(1 / factor)


def _labels(level: pd.Index) -> IndexLevel:
    """One level of an index as plain data. Labels that pandas cannot read back become text."""
    name = None if level.name is None else plain(level.name)
    if isinstance(level.dtype, np.dtype) and level.dtype.kind in "biuf":
        return name, str(level.dtype), level.to_numpy()
    labels = [None if gap else plain(label) for label, gap in zip(level, level.isna(), strict=True)]
    try:
        readable = _index(name, str(level.dtype), labels).equals(level)
    except (TypeError, ValueError):
        readable = False
    return name, str(level.dtype) if readable else "object", labels


def _index(name: Hashable, dtype: str, labels: np.ndarray | list) -> pd.Index:
    return pd.Index(labels, dtype=dtype, name=name, tupleize_cols=False)
