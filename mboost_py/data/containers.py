"""The containers that users bring (pandas, polars, mappings, masked arrays), as a pandas frame and matrices."""

from collections.abc import Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
import pandas as pd

from ..errors import DataError
from .convert import Rows

if TYPE_CHECKING:
    import polars


def split(data: object) -> tuple[pd.DataFrame, MutableMapping[str, Any]]:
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
    matrices = {name: positional(values) for name, values in entries.items() if np.ndim(values) > 1}
    columns = {name: values for name, values in entries.items() if name not in matrices}
    return pd.DataFrame(columns, index=index), matrices


def has_index(data: object) -> bool:
    if isinstance(data, Mapping):
        return any(isinstance(values, pd.Series) for values in data.values())
    return isinstance(data, pd.DataFrame)


def _entry(values: Rows) -> Rows:
    if is_polars_column(values):
        return from_polars(values)
    if isinstance(values, np.ma.MaskedArray):
        return pd.Series(values).array if values.ndim == 1 else np.ma.filled(values.astype(float), np.nan)
    return [values] if np.ndim(values) == 0 else values


def positional(values: Rows) -> Rows:
    """Something whose rows can be sliced."""
    if isinstance(values, pd.Series):
        return values.array
    if hasattr(values, "tocsr"):
        return values.tocsr()
    if hasattr(values, "columns") and hasattr(values, "to_numpy"):
        return values.to_numpy()
    return values


def is_polars_column(values: object) -> TypeGuard["polars.Series"]:
    return _is_polars(values) and hasattr(values, "dtype")


def _is_polars(data: object) -> bool:
    return type(data).__module__.startswith("polars.")


def from_polars(column: "polars.Series") -> Rows:
    """Without Arrow, and with text sorted as pandas sorts it; only an Enum declares an order."""
    import polars

    if isinstance(column.dtype, polars.Enum):
        return pd.Categorical(column.to_numpy(), column.dtype.categories.to_list())
    if column.dtype.is_nested():
        return pd.Series(column.to_list(), dtype=object).array
    if getattr(column.dtype, "time_zone", None):
        return pd.to_datetime(column.to_numpy(), utc=True)
    return column.to_numpy()
