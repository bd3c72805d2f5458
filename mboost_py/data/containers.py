"""The containers that users bring (pandas, polars, Arrow, mappings, masked arrays), as columns that pandas holds."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.extensions import ExtensionArray
from scipy import sparse

from ..errors import DataError, listing

if TYPE_CHECKING:
    import polars

# Anything with a value, or a row of numbers, for each observation.
RowValues: TypeAlias = ArrayLike | pd.Series | pd.DataFrame | ExtensionArray | sparse.sparray | sparse.spmatrix


@dataclass(frozen=True, eq=False)
class NamedMatrix:
    """A matrix whose columns have names, and whose rows have none."""

    cells: np.ndarray
    columns: Sequence[str]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.cells.shape

    def to_numpy(self) -> np.ndarray:
        return self.cells


def header_of(matrix: Any) -> tuple[str, ...]:
    """The column names of a matrix. An array has none, and neither has a frame whose columns are only numbered."""
    names = matrix.column_names if _is_from("pyarrow", matrix) else getattr(matrix, "columns", ())
    return () if list(names) == list(range(len(names))) else tuple(map(str, names))


def positions_by_name(name: str, header: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Where the wanted columns stand in a matrix with this header."""
    if tuple(header) == tuple(wanted):
        return list(range(len(wanted)))
    places = {column: j for j, column in enumerate(header)}
    cure = "Rename them, or pass .to_numpy() to match by position."
    if absent := [column for column in wanted if column not in places]:
        raise DataError(f"{name} lacks the columns {listing(absent)}, and has {listing(header)}. {cure}")
    if len(places) < len(header) or len(set(wanted)) < len(wanted):
        raise DataError(f"The columns of {name} cannot be matched, since some have the same name. {cure}")
    return [places[column] for column in wanted]


def is_partitioned(data: object) -> bool:
    """Whether the data are a Dask DataFrame, which is told without importing Dask."""
    return hasattr(data, "map_partitions") and hasattr(data, "columns")


def entries_of(data: Any) -> dict[str, RowValues]:
    """The columns and matrices of anything but a pandas frame, as they are."""
    if not (isinstance(data, Mapping) or is_partitioned(data)):
        import narwhals
        from narwhals.exceptions import DuplicateError

        try:
            frame = narwhals.from_native(data, pass_through=True)
        except DuplicateError:
            raise DataError("The table has duplicate column names. Rename or drop the copies.") from None
        if isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame):
            return {column.name: column.to_native() for column in frame.lazy().collect().iter_columns()}
    if is_partitioned(data):
        raise DataError(
            "Only gamboost, glmboost, autoboost, predict and score take a Dask DataFrame. Take a sample, and "
            ".compute() it."
        )
    if not isinstance(data, Mapping):
        raise DataError(
            "The data must be a pandas or polars DataFrame, an Arrow table or a mapping of arrays, "
            f"not {type(data).__name__}."
        )
    return {str(name): values if shape_of(values) else [values] for name, values in data.items()}


def shared_index(entries: Mapping[str, RowValues]) -> pd.Index:
    """The row index that all entries share. Entries of different lengths or indexes are refused."""
    lengths = {shape_of(values)[0]: name for name, values in entries.items()}
    if len(lengths) > 1:
        found = ", ".join(f"{name!r} has {length}" for length, name in lengths.items())
        raise DataError(f"The columns must have the same length, but {found}.")
    indexes = [values.index for values in entries.values() if isinstance(values, pd.Series | pd.DataFrame)]
    index = indexes[0] if indexes else pd.RangeIndex(next(iter(lengths), 0))
    if not all(index.equals(other) for other in indexes):
        raise DataError(
            "The Series or frames in the data have different indexes. Give them the same index, "
            "or pass .to_numpy() to match by position."
        )
    return index


def has_index(data: object) -> bool:
    """Whether the data have row labels from pandas, by which a Series can be aligned with them."""
    if isinstance(data, Mapping):
        return any(isinstance(values, pd.Series | pd.DataFrame) for values in data.values())
    return isinstance(data, pd.DataFrame)


def shape_of(values: Any) -> tuple[int, ...]:
    """The shape of a column or matrix from any library. A ragged list counts as one column."""
    if _is_from("pyarrow", values) and not hasattr(values, "shape") and isinstance(values, Sized):
        return (len(values),)
    try:
        return np.shape(values)
    except ValueError:
        return (len(values),)


def positional(values: Any) -> RowValues:
    """The values without an index, in a container whose rows can be sliced by position.

    Whole numbers with missing values among them do not become floats.
    """
    if isinstance(values, pd.Series | pd.Index):
        return values.array
    if hasattr(values, "tocsr"):
        return values.tocsr()
    if len(shape_of(values)) > 1:
        return _matrix(values)
    if _is_from("polars", values):
        return _from_polars(values)
    if _is_from("pyarrow", values):
        return pd.arrays.ArrowExtensionArray(values)
    if isinstance(values, np.ndarray) and not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder())
    if isinstance(values, np.ma.MaskedArray):
        return pd.Series(values.astype(object) if values.dtype.kind in "iuSU" else values).array
    if isinstance(values, list | tuple):
        return pd.Series(values, dtype=object).array
    return values


def _matrix(values: Any) -> RowValues:
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(float), np.nan)
    if isinstance(values, pd.DataFrame) and not all(isinstance(dtype, np.dtype) for dtype in values.dtypes):
        return np.where(values.isna().to_numpy(bool), np.nan, values.to_numpy(object))
    if _is_from("pyarrow", values):
        return np.asarray(values)
    return values.to_numpy() if hasattr(values, "columns") and hasattr(values, "to_numpy") else values


def _is_from(library: str, data: object) -> bool:
    return type(data).__module__.startswith(library + ".")


def _from_polars(column: "polars.Series") -> RowValues:
    """Convert a polars column without using Arrow. Only an Enum declares an order of its levels."""
    import polars

    dtype = column.dtype
    if isinstance(dtype, polars.Enum):
        return pd.Categorical(column.to_numpy(), dtype.categories.to_list(), ordered=True)
    beyond_numpy = dtype.is_integer() and (column.has_nulls() or str(dtype).endswith("128"))
    if dtype.is_nested() or beyond_numpy:
        return pd.Series(column.to_list(), dtype=object).array
    if zone := getattr(dtype, "time_zone", None):
        return pd.to_datetime(column.to_numpy(), utc=True).tz_convert(zone).array
    return column.to_numpy()
