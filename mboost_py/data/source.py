"""The user's data, whatever its container, and clean copies of the columns that a model uses."""

import copy
import re
from collections import ChainMap, Counter
from collections.abc import Collection, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import DataError, listing, nearest
from .calendar import CalendarPart
from .containers import (
    RowValues,
    entries_of,
    has_index,
    header_of,
    positional,
    positions_by_name,
    shape_of,
    shared_index,
)
from .convert import convert, convert_array, convert_rows, read_text
from .sparse import SparseColumns
from .values import Value, is_long, is_missing, warn_of_rounded_labels

_CELLS_AT_ONCE = 2_000_000  # bounds the temporary copies that pandas makes
_LONG_COLUMN = 20_000
_LABELS = ("groups", "strata")  # the arguments whose values only name things


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of `n` rows, each converted to a float array or a factor."""

    n: int
    columns: Mapping[str, Value]
    time_types: Mapping[str, str] = field(default_factory=dict)  # for the columns that hold times
    gaps: Mapping[str, np.ndarray] = field(default_factory=dict)  # where incomplete columns are missing

    def take(self, keep: np.ndarray) -> "Table":
        """The table of the rows that a boolean mask keeps."""
        columns = {name: value[keep] for name, value in self.columns.items()}
        gaps = {name: gap[keep] for name, gap in self.gaps.items()}
        return replace(self, n=int(keep.sum()), columns=columns, gaps=gaps)

    def read(self, names: Iterable[str], rows: slice) -> "Table":
        """The table of these columns on a slice of the rows, as `Source.read` would give it, but without `gaps`."""
        return Table(len(range(self.n)[rows]), {name: self.columns[name][rows] for name in names}, self.time_types)


class Source:
    """The user's data behind one interface, whatever their container.

    Columns are converted only when they are read, so unused ones can hold anything.
    """

    sparse: SparseColumns | None = None  # if the data are a sparse matrix
    unbounded: Collection[str] = ()  # the columns that may be infinite
    labels: Collection[str] = ()  # the columns whose text stays as it is, even if it spells numbers or dates
    knows_all_labels = False  # so that any other text is numbers or dates, however few rows show it
    calendar: Mapping[str, CalendarPart] = MappingProxyType({})  # the columns that are derived, unless they are there

    def __init__(self, data: object, *, indexed: bool = True) -> None:
        self.arrays: MutableMapping[str, Any] = {}  # matrices, and columns that were added
        self.headers: dict[str, tuple[str, ...]] = {}  # of the matrices; empty if their columns have no names
        self._columns: pd.DataFrame | dict[str, Any]
        if isinstance(data, pd.DataFrame):
            self._columns, self.index = data, data.index
            labels = [str(name) for name in data.columns.tolist()]
        else:
            entries = entries_of(data)
            self.index = shared_index(entries)
            self.arrays = {name: positional(rows) for name, rows in entries.items() if len(shape_of(rows)) > 1}
            self.headers = {name: header_of(entries[name]) for name in self.arrays}
            self._columns = {name: values for name, values in entries.items() if name not in self.arrays}
            labels = list(self._columns)
        self._indexed = indexed and has_index(data)  # if not, a Series can only be matched by position
        self.n = len(self.index)
        self._position = {name: i for i, name in enumerate(labels)}
        self._repeated = set()
        if len(self._position) < len(labels):
            self._repeated = {name for name, count in Counter(labels).items() if count > 1}
        self.names = [*self._position, *self.arrays]

    def __contains__(self, name: object) -> bool:
        return name in self._position or name in self.arrays

    @property
    def frame(self) -> pd.DataFrame:
        """All columns, as pandas holds them."""
        if isinstance(self._columns, pd.DataFrame):
            return self._columns
        return self._part(list(self._position), slice(None))[0]

    def add(self, name: str, values: RowValues) -> None:
        """Add a column or matrix, which the `.` of a formula does not include."""
        self.arrays[name] = positional(values)
        if len(shape_of(values)) > 1:
            self.headers[name] = header_of(values)

    def arrange(self, headers: Mapping[str, Sequence[str]]) -> None:
        """Give the matrices these columns in this order, if their own have names."""
        for name, wanted in headers.items():
            if header := self.headers.get(name):
                self.arrays[name] = self.arrays[name][:, positions_by_name(repr(name), header, wanted)]

    def without(self, names: Collection[str]) -> "Source":
        """A source of all other columns, which later changes to the user's data do not affect.

        pandas 3 copies them only when such a change happens.
        """
        rest = {name: i for name, i in self._position.items() if name not in names and name not in self._repeated}
        if rest and isinstance(self._columns, pd.DataFrame):
            return Source(self._columns.iloc[:, list(rest.values())].copy(deep=pd.__version__.startswith("2.")))
        others = Source({name: copy.copy(self._columns[name]) for name in rest})
        others.index, others.n, others._indexed = self.index, self.n, True
        return others

    def read(self, names: Iterable[str], rows: slice = slice(None), *, verbatim: bool = False) -> Table:
        """Convert these columns, on a slice of the rows, to a `Table`.

        Text that spells numbers or dates is read as those, unless `verbatim` is set or the column is among `labels`.
        """
        names = list(names)
        if parts := {name: self.calendar[name] for name in names if name in self.calendar and name not in self}:
            return self._with_derived(names, parts, rows)
        self._require(names)
        frame, position = self._part(names, rows)
        dtypes = frame.dtypes.tolist()
        numeric_dtypes = {dtype for dtype in set(dtypes) if isinstance(dtype, np.dtype) and dtype.kind in "iuf"}
        simple = [name for name in names if name in position and dtypes[position[name]] in numeric_dtypes]
        block = _block(frame, [position[name] for name in simple])
        columns: dict[str, Value] = dict(zip(simple, block, strict=True))
        for name in simple:
            if dtypes[position[name]].kind != "f" and is_long(np.asarray(columns[name])):
                del columns[name]
        with np.errstate(all="ignore"):
            unchecked = [simple[i] for i in np.flatnonzero(~np.isfinite(block.sum(axis=1)))]
        time_types = {}
        for name in [name for name in names if name not in columns]:
            unchecked.append(name)
            if name in self.arrays:
                columns[name], time_type = convert_rows(self.arrays[name][rows], repr(name))
            else:
                columns[name], time_type = convert(frame.iloc[:, position[name]], name)
            if not (time_type or verbatim or name in self.labels):
                columns[name], time_type = read_text(columns[name], name, self.knows_all_labels)
            if time_type:
                time_types[name] = time_type
        for name in [name for name in unchecked if name not in self.unbounded]:
            refuse_infinity(columns[name], f"The column {name!r}")
        missing = {name: is_missing(columns[name]) for name in unchecked}
        gaps = {name: gap for name, gap in missing.items() if gap.any()}
        return Table(len(frame), columns, time_types, gaps)

    def _with_derived(self, names: list[str], parts: Mapping[str, CalendarPart], rows: slice) -> Table:
        table = self.read(dict.fromkeys(parts[name].column if name in parts else name for name in names), rows)
        columns = dict(table.columns)
        for name, part in parts.items():
            columns[name] = part.of(columns[part.column], table.time_types.get(part.column))
        return replace(table, columns={name: columns[name] for name in names})

    def per_row(self, argument: str, given: RowValues) -> Value:
        """The values of an argument such as `weights`, given as a column's name or as a value for each row."""
        if isinstance(given, str):
            value = self.read([given], verbatim=True).columns[given]
        else:
            value = convert_array(self.aligned(argument, given), argument)
        if argument in _LABELS:
            warn_of_rounded_labels(value, argument)
        elif argument != "folds":
            value = read_text(value, argument, surely=True)[0]
        refuse_infinity(value, argument)
        return value

    def name_of(self, given: object) -> str | None:
        """The name of the column that an argument names, or that it is."""
        if isinstance(given, pd.Series) and isinstance(name := given.name, str) and name in self._position:
            return name if given.equals(self.frame.iloc[:, self._position[name]]) else None
        return given if isinstance(given, str) else None

    def aligned(self, argument: str, given: RowValues) -> RowValues:
        """An argument's values in the order of the data's rows: by index if both have one, and else by position."""
        if not shape_of(given):
            raise DataError(f"{argument} must be a column name or one value per row, not {listing([given])}.")
        if self._indexed and isinstance(given, pd.Series | pd.DataFrame) and not given.index.equals(self.index):
            if not (given.index.is_unique and self.index.isin(given.index).all()):
                raise DataError(
                    f"The index of {argument} does not match that of the data. "
                    "Give it the same index, or pass .to_numpy() to match by position."
                )
            given = given.reindex(self.index)
        if shape_of(given)[0] != self.n:
            raise DataError(f"{argument} has {shape_of(given)[0]} values, but the data have {self.n} rows.")
        return given if isinstance(given, pd.Series) or hasattr(given, "columns") else positional(given)

    def explain_absence(self, name: str) -> str:
        """Advice on a name that is no column, with the likely cause if the file was read wrongly."""
        if name in self.index.names:
            return "That is the name of their index: make it a column with .reset_index()."
        for column in self.names:
            for separator in ";\t,|":
                if separator in column and (len(self.names) <= 2 or name in column.split(separator)):
                    return (
                        f"The header {listing([column])} looks like several names: "
                        f"read the file with sep={separator!r}."
                    )
        head = self._part(list(self._position)[:200], slice(5))[0].iloc[:, :200]
        # Under a title of one cell, pandas takes all other columns as the index.
        levels = head.index.to_frame().to_numpy(object)
        top = np.c_[levels[:, :0] if head.index.dtype.kind in "iu" else levels, head.to_numpy(object)]
        texts = [row for row in top if all(isinstance(cell, str) for cell in row[pd.notna(row)])]
        if any(isinstance(cell, str) and cell.strip() == name for row in texts for cell in row):
            return (
                "That name stands in one of the first rows, so a title row was probably taken as the header: "
                "read the file with skiprows= or header=."
            )
        if any(part in self for part in re.findall(r"[\w.]+", name)) and re.search(r"\w\(.*\)|[*/^]", name):
            return (
                f"An expression is evaluated only inside the formula, and without quotes. {nearest(name, self.names)}"
            )
        return nearest(name, self.names)

    def _part(self, names: list[str], rows: slice) -> tuple[pd.DataFrame, dict[str, int]]:
        """A frame that has these columns on these rows, and their positions in it."""
        if isinstance(self._columns, pd.DataFrame):
            return self._columns if rows == slice(None) else self._columns.iloc[rows], self._position
        columns = self._columns
        columns |= {name: positional(columns[name]) for name in names if name in columns}
        part = {name: columns[name][rows] for name in names if name in columns}
        return pd.DataFrame(part, self.index[rows]), {name: i for i, name in enumerate(part)}

    def _require(self, names: list[str]) -> None:
        for name in names:
            if name not in self:
                raise DataError(f"The data have no column {name!r}. {self.explain_absence(name)}")
        if repeated := self._repeated.intersection(names):
            raise DataError(f"Duplicate column names: {listing(sorted(repeated))}. Rename or drop the copies.")


def matrix_source(matrix: RowValues, names: Sequence[str] | None = None) -> Source:
    """A `Source` for a design matrix. A frame keeps its column names, and other columns get `names`, or x0, x1, ..."""
    if hasattr(matrix, "columns") or isinstance(matrix, Mapping):
        return Source(matrix)
    if np.ndim(matrix) != 2:
        raise DataError(f"X must be a matrix with a row per observation, but has the shape {np.shape(matrix)}.")
    width = np.shape(matrix)[1]
    if names is not None and len(names) != width:
        raise DataError(f"The model was fitted to a matrix of {len(names)} columns, but this one has {width}.")
    names = names or [f"x{j}" for j in range(width)]
    if not sparse.issparse(matrix):
        return Source(pd.DataFrame(matrix, columns=names, copy=False), indexed=False)
    source = Source(pd.DataFrame(index=range(np.shape(matrix)[0])), indexed=False)
    source.sparse = SparseColumns.of(names, matrix)
    source.arrays = ChainMap({}, source.sparse)  # type: ignore[arg-type]  # only the first is written to
    source.names = list(names)
    return source


def refuse_infinity(value: Value, name: str) -> None:
    """Raise a `DataError` if any of the numbers is infinite."""
    if not isinstance(value, np.ndarray):
        return
    infinite = np.isinf(value)
    if infinite.any():
        raise DataError(
            f"{name} is infinite in {infinite.sum()} of its values. Correct them, or set them to NaN to drop the rows."
        )


def _block(frame: pd.DataFrame, positions: list[int]) -> np.ndarray:
    """Copy numeric columns into the rows of one float array.

    pandas takes longer to hand over one column than to copy a short one, so those are taken in batches.
    """
    if len(frame) > _LONG_COLUMN:
        return np.array([frame.iloc[:, position] for position in positions], float).reshape(-1, len(frame))
    step = max(1, _CELLS_AT_ONCE // max(len(frame), 1))
    if len(positions) <= step and len(set(positions)) == frame.shape[1]:  # choosing columns would take longer
        return frame.to_numpy(float).T.take(positions, axis=0)
    block = np.empty((len(positions), len(frame)))
    for first in range(0, len(positions), step):
        batch = slice(first, first + step)
        block[batch] = frame.take(positions[batch], axis=1).to_numpy(float).T
    return block
