"""The user's data, whatever its container, and clean copies of the columns that a model uses."""

from collections import ChainMap, Counter
from collections.abc import Collection, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import DataError, listing, nearest
from .convert import convert, convert_array
from .sparse import SparseColumns
from .values import Value, is_missing

_CELLS_AT_ONCE = 2_000_000  # bounds the temporary copies that pandas makes


@dataclass(frozen=True, eq=False)
class Table:
    n: int
    columns: Mapping[str, Value]
    clocks: Mapping[str, str] = field(default_factory=dict)  # for the columns that hold times
    gaps: Mapping[str, np.ndarray] = field(default_factory=dict)  # where incomplete columns are missing

    def take(self, keep: np.ndarray) -> "Table":
        columns = {name: value[keep] for name, value in self.columns.items()}
        gaps = {name: gap[keep] for name, gap in self.gaps.items()}
        return replace(self, n=int(keep.sum()), columns=columns, gaps=gaps)

    def read(self, names: Iterable[str], rows: slice) -> "Table":
        return Table(len(range(self.n)[rows]), {name: self.columns[name][rows] for name in names}, self.clocks)


class Source:
    """Reads columns on demand, so that unused ones can hold anything."""

    sparse: SparseColumns | None = None  # if the data are a sparse matrix

    def __init__(self, data: Any, *, indexed: bool = True) -> None:
        self.frame, self.arrays = _split(data)
        self._indexed = indexed and _has_index(data)  # if not, a Series can only be matched by position
        self.index: pd.Index = self.frame.index
        self.n = len(self.index)
        labels = [str(name) for name in self.frame.columns.tolist()]
        self._position = {name: i for i, name in enumerate(labels)}
        self._repeated = set()
        if len(self._position) < len(labels):
            self._repeated = {name for name, count in Counter(labels).items() if count > 1}
        self.names = [*self._position, *self.arrays]

    def __contains__(self, name: str) -> bool:
        return name in self._position or name in self.arrays

    def add(self, name: str, values: Any) -> None:
        """One more column, which `.` does not include."""
        self.arrays[name] = _positional(values)

    def without(self, names: Collection[str]) -> "Source":
        """The other columns, safe from later changes to the data. pandas 3 copies only when those happen."""
        rest = [i for name, i in self._position.items() if name not in names and name not in self._repeated]
        return Source(self.frame.iloc[:, rest].copy(deep=pd.__version__.startswith("2.")))

    def read(self, names: Iterable[str], rows: slice = slice(None)) -> Table:
        names = list(names)
        self._require(names)
        frame = self.frame.iloc[rows]
        dtypes = frame.dtypes.tolist()
        floats = {dtype for dtype in set(dtypes) if isinstance(dtype, np.dtype) and dtype.kind in "iuf"}
        position = self._position
        simple = [name for name in names if name in position and dtypes[position[name]] in floats]
        block = _block(frame, [position[name] for name in simple])
        columns: dict[str, Value] = dict(zip(simple, block, strict=True))
        with np.errstate(all="ignore"):
            doubtful = [simple[i] for i in np.flatnonzero(~np.isfinite(block.sum(axis=1)))]
        clocks = {}
        for name in [name for name in names if name not in columns]:
            doubtful.append(name)
            if name in self.arrays:
                columns[name] = convert_array(self.arrays[name][rows], repr(name))
                continue
            columns[name], clock = convert(frame.iloc[:, position[name]], name)
            if clock:
                clocks[name] = clock
        for name in doubtful:
            refuse_infinity(columns[name], f"The column {name!r}")
        gaps = {name: gap for name in doubtful if (gap := is_missing(columns[name])).any()}
        return Table(len(frame), columns, clocks, gaps)

    def per_row(self, argument: str, given: Any) -> Value:
        """An argument that is a column's name, or has a value for each row."""
        if isinstance(given, str):
            return self.read([given]).columns[given]
        value = convert_array(self.aligned(argument, given), argument)
        refuse_infinity(value, argument)
        return value

    def aligned(self, argument: str, given: Any) -> Any:
        if np.ndim(given) == 0:
            raise DataError(f"{argument} must be a column name or one value per row, not {listing([given])}.")
        if self._indexed and isinstance(given, pd.Series | pd.DataFrame) and not given.index.equals(self.index):
            if not (given.index.is_unique and self.index.isin(given.index).all()):
                raise DataError(
                    f"The index of {argument} does not match that of the data. "
                    "Give it the same index, or pass .to_numpy() to match by position."
                )
            given = given.reindex(self.index)
        if np.shape(given)[0] != self.n:
            raise DataError(f"{argument} has {np.shape(given)[0]} values, but the data have {self.n} rows.")
        return _from_polars(given) if _is_polars(given) and np.ndim(given) == 1 else given

    def explain_absence(self, name: str) -> str:
        """What to do about a name that is no column, with the likely cause if the file was read wrongly."""
        for column in self.names:
            for separator in ";\t,|":
                if separator in column and (len(self.names) <= 2 or name in column.split(separator)):
                    return (
                        f"The header {listing([column])} looks like several names: "
                        f"read the file with sep={separator!r}."
                    )
        head = self.frame.iloc[:5, :200]  # under a title of one cell, pandas takes all other columns as the index
        top = [*head.to_numpy(object).ravel(), *head.index.to_frame().to_numpy(object).ravel()]
        if any(isinstance(cell, str) and cell.strip() == name for cell in top):
            return (
                "That name stands in one of the first rows, so a title row was probably taken as the header: "
                "read the file with skiprows= or header=."
            )
        return nearest(name, self.names)

    def _require(self, names: list[str]) -> None:
        for name in names:
            if name not in self:
                raise DataError(f"The data have no column {name!r}. {self.explain_absence(name)}")
        if repeated := self._repeated.intersection(names):
            raise DataError(f"Duplicate column names: {listing(sorted(repeated))}. Rename or drop the copies.")


def matrix_source(matrix: Any, names: Sequence[str] | None = None) -> Source:
    """A frame as it is; the columns of anything else get `names`, or x0, x1, ..."""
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
    source = Source(pd.DataFrame(index=range(matrix.shape[0])), indexed=False)
    source.sparse = SparseColumns.of(names, matrix)
    source.arrays, source.names = ChainMap({}, source.sparse), list(names)  # type: ignore[arg-type]
    return source


def refuse_infinity(value: Value, name: str) -> None:
    if isinstance(value, np.ndarray) and (infinite := np.isinf(value)).any():
        raise DataError(
            f"{name} is infinite in {infinite.sum()} of its values. Correct them, or set them to NaN to drop the rows."
        )


def _block(frame: pd.DataFrame, positions: list[int]) -> np.ndarray:
    """Many columns at once: pandas takes longer to hand over one column than to copy a short one."""
    block = np.empty((len(positions), len(frame)))
    step = max(1, _CELLS_AT_ONCE // max(len(frame), 1))
    for i in range(0, len(positions), step):
        block[i : i + step] = frame.iloc[:, positions[i : i + step]].to_numpy(float).T
    return block


def _split(data: Any) -> tuple[pd.DataFrame, MutableMapping[str, Any]]:
    """A frame, and the entries that are matrices."""
    if isinstance(data, pd.DataFrame):
        return data, {}
    if _is_polars(data) and hasattr(data, "get_columns"):
        data = {column.name: column for column in data.get_columns()}
    if not isinstance(data, Mapping):
        raise DataError(
            f"The data must be a pandas or polars DataFrame or a mapping of arrays, not {type(data).__name__}."
        )
    entries = {str(name): _entry(values) for name, values in data.items()}
    lengths = {np.shape(values)[0]: name for name, values in entries.items()}
    if len(lengths) > 1:
        found = ", ".join(f"{name!r} has {length}" for length, name in lengths.items())
        raise DataError(f"The columns must have the same length, but {found}.")
    indexes = [values.index for values in entries.values() if isinstance(values, pd.Series)]
    index = indexes[0] if indexes else pd.RangeIndex(next(iter(lengths), 0))
    if not all(index.equals(other) for other in indexes):
        raise DataError("The Series in the data have different indexes. Join them in one DataFrame first.")
    arrays = {name: _positional(entries.pop(name)) for name in list(entries) if np.ndim(entries[name]) > 1}
    return pd.DataFrame(entries, index=index), arrays


def _has_index(data: Any) -> bool:
    if isinstance(data, Mapping):
        return any(isinstance(values, pd.Series) for values in data.values())
    return isinstance(data, pd.DataFrame)


def _entry(values: Any) -> Any:
    if _is_polars(values) and hasattr(values, "dtype"):
        return _from_polars(values)
    if isinstance(values, np.ma.MaskedArray):
        return pd.Series(values).array if values.ndim == 1 else np.ma.filled(values.astype(float), np.nan)
    return [values] if np.ndim(values) == 0 else values


def _positional(values: Any) -> Any:
    """Something whose rows can be sliced."""
    if isinstance(values, pd.Series):
        return values.array
    return values.tocsr() if hasattr(values, "tocsr") else values.to_numpy() if hasattr(values, "columns") else values


def _is_polars(data: Any) -> bool:
    return type(data).__module__.startswith("polars.")


def _from_polars(column: Any) -> Any:
    """Without Arrow, and with text sorted as pandas sorts it; only an Enum declares an order."""
    import polars

    if column.dtype == polars.Enum:
        return pd.Categorical(column.to_numpy(), column.dtype.categories.to_list())
    if column.dtype.is_nested():
        return pd.Series(column.to_list(), dtype=object).array
    if getattr(column.dtype, "time_zone", None):
        return pd.to_datetime(column.to_numpy(), utc=True)
    return column.to_numpy()
