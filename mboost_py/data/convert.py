"""One column of any type that pandas knows becomes numbers or a factor."""

from collections.abc import Collection
from dataclasses import replace
from enum import Enum
from itertools import pairwise

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from pandas.api.types import infer_dtype

from ..errors import DataError, listing
from .containers import RowValues, positional, shape_of
from .text import are_codes, has_digits, is_marker, spelled
from .times import as_times, from_dates, from_durations
from .values import Factor, LongIntegers, Value, is_long, label, logical, plain

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATES = {"datetime64", "datetime", "date", "period"}


def convert(column: pd.Series, name: str) -> tuple[Value, str | None]:
    """Convert a pandas column to numbers or a factor, and return it with its time type if it holds times.

    Times become days since 1970 or since midnight. The module `times` describes the time types.
    """
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind not in "iub":
        return convert(_from_arrow(column), name)
    if isinstance(column.dtype, pd.SparseDtype):
        return convert(_from_sparse(column), name)
    if isinstance(column.dtype, pd.CategoricalDtype) and len(column.cat.categories):
        levels = tuple(map(plain, column.cat.categories))
        if len(set(map(label, levels))) < len(levels):
            raise DataError(f"Two levels of {name!r} print alike ({listing(levels)}). Rename one of them.")
        return Factor(np.array(column.cat.codes, np.int32), levels, bool(column.cat.ordered)), None
    missing = column.isna().to_numpy()
    if missing.all():
        return np.full(len(column), np.nan), None
    present = column[~missing] if missing.any() else column
    kind = infer_dtype(present)
    if kind in _NUMBERS:
        return _numbers(present, missing), None
    if kind == "boolean":
        return logical(_spread(present.to_numpy(bool), missing) == 1, missing), None
    if kind in _DATES:
        days, time_type = from_dates(present, name)
        return _spread(days, missing), time_type
    if kind in ("timedelta64", "timedelta", "time"):
        durations = pd.to_timedelta(present.astype(str)) if kind == "time" else present
        return _spread(from_durations(durations), missing), "duration"
    if kind == "complex" or _is_nested(present.iloc[0]):
        raise DataError(
            f"The column {name!r} holds values such as {listing(present, 1)}. "
            "Give real numbers, text, categories or times, one to a cell."
        )
    texts = column if kind == "string" else column.map(_as_text, "ignore")
    codes, levels = pd.factorize(texts, sort=True)
    return Factor(codes.astype(np.int32), tuple(str(plain(level)) for level in levels), from_text=True), None


def read_text(value: Value, name: str, surely: bool = False) -> tuple[Value, str | None]:
    """Convert text that spells numbers or ISO dates, and return it with its time type.

    Markers such as "n/a" become missing values, and a value that is no such text is returned as it is. So are codes
    such as "007" and columns of markers alone, unless the column `surely` holds no labels.
    """
    if not (isinstance(value, Factor) and value.from_text and (surely or has_digits(value.levels))):
        return value, None
    labels = pd.Series(value.levels, dtype=object)
    sample = labels[:100][~is_marker(labels[:100])]
    if len(sample) and spelled(sample) is None:  # spares a look at every name
        return value, None
    is_gap = is_marker(labels)
    if is_gap.all():
        return np.full(len(value), np.nan) if surely else value, None
    meant = spelled(labels[~is_gap])
    if meant is None or (not surely and are_codes(labels)):
        return value, None
    distinct, time_type = convert(meant, name)
    position_of_level = np.where(is_gap, -1, np.cumsum(~is_gap) - 1)
    positions = np.r_[position_of_level, -1][value.codes]  # the last entry serves the code -1
    if isinstance(distinct, Factor):
        return replace(distinct, codes=np.r_[distinct.codes, -1].astype(np.int32)[positions]), None
    return np.r_[distinct, np.nan][positions], time_type


def convert_array(values: RowValues, name: str) -> Value:
    """Convert any column or matrix to numbers or a factor."""
    return convert_rows(values, name)[0]


def convert_rows(values: RowValues, name: str) -> tuple[Value, str | None]:
    """Convert any column or matrix as `convert_array` does, and also return its time type."""
    values = positional(values)
    if isinstance(values, np.ndarray) and values.shape[1:] == (1,) and values.dtype != bool:
        values = np.asarray(values)[:, 0]
    if len(shape_of(values)) == 1:
        return convert(pd.Series(values), name)
    return _matrix(values, name), None


def _matrix(values: RowValues, name: str) -> np.ndarray:
    try:
        cells = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        matrix = None if cells.dtype.kind in "cmM" else np.array(cells, float, order="C")
    except (TypeError, ValueError):
        matrix = None
    if matrix is None or matrix.ndim != 2:
        raise DataError(f"{name} must be a column, or a matrix of numbers.")
    return matrix[:, 0] if matrix.shape[1] == 1 else matrix


def restore(value: Value, time_type: str | None) -> np.ndarray | ExtensionArray | pd.Index:
    """Convert a value back to pandas' categories, whole numbers or times, for tables and plots."""
    if isinstance(value, LongIntegers):
        return pd.Series(value.levels).convert_dtypes().array.take(value.codes, allow_fill=True)
    if isinstance(value, Factor):
        return value.to_pandas()
    return value if time_type is None else as_times(value, time_type)


def _numbers(present: pd.Series, missing: np.ndarray) -> Value:
    """The numbers as floats, or as `LongIntegers` if floats could round them."""
    numbers = present.to_numpy(float)
    if infer_dtype(present) == "floating" or not is_long(numbers) or np.isinf(numbers).any():
        return _spread(numbers, missing)
    positions, distinct = pd.factorize(present, sort=True)
    if any(number != int(number) for number in distinct):
        return _spread(numbers, missing)
    codes = np.full(len(missing), -1, np.int32)
    codes[~missing] = positions
    return LongIntegers(codes, tuple(map(int, distinct)))


def _spread(present: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """A full column from its observed values, with NaN in the missing rows."""
    full = np.full(len(missing), np.nan)
    full[~missing] = present
    return full


def _as_text(cell: object) -> str:
    return label(plain(cell) if isinstance(cell, Enum) else cell)


def _is_nested(cell: object) -> bool:
    return isinstance(cell, Collection) and not isinstance(cell, str | bytes)


def _from_arrow(column: pd.Series) -> pd.Series:
    import pyarrow

    array = pyarrow.array(column.array)
    if not pyarrow.types.is_dictionary(array.type):
        return array.to_pandas()
    # Each chunk has a dictionary of its own, which may hold a gap, or a value twice.
    chunks = array.chunks if isinstance(array, pyarrow.ChunkedArray) else [array]
    entries = pyarrow.chunked_array([chunk.dictionary for chunk in chunks], array.type.value_type)
    places, levels = pd.factorize(entries.to_pandas(integer_object_nulls=True))
    starts = np.cumsum([0, *(len(chunk.dictionary) for chunk in chunks)])
    codes = [
        np.r_[places[start:end], -1][chunk.indices.cast("int64").fill_null(-1).to_numpy()]
        for chunk, (start, end) in zip(chunks, pairwise(starts), strict=True)
    ]
    return pd.Series(pd.Categorical.from_codes(np.concatenate([places[:0], *codes]), levels, array.type.ordered))


def _from_sparse(column: pd.Series) -> pd.Series:
    """Make a sparse column dense. pandas alone would turn a gap among whole numbers or booleans into one of those."""
    if column.dtype.kind in "iub" and column.hasnans:
        return pd.Series(np.asarray(column.array, object))
    return pd.Series(np.asarray(column.array))
