"""One column of any type that pandas knows becomes numbers or a factor."""

from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.extensions import ExtensionArray
from pandas.api.types import infer_dtype
from scipy import sparse

from ..errors import DataError, listing
from .values import Factor, Value, label, logical, plain

# Anything with a value, or a row of numbers, for each observation.
Rows: TypeAlias = ArrayLike | pd.Series | pd.DataFrame | ExtensionArray | sparse.sparray | sparse.spmatrix

_DAY = pd.Timedelta(days=1)
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATES = {"datetime64", "datetime", "date", "period"}


def convert(column: pd.Series, name: str) -> tuple[Value, str | None]:
    """The column's values and, if it holds times, its clock.

    Times are days since 1970 or midnight. The clock is "date", "zoned date" or "duration".
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = tuple(map(plain, column.cat.categories))
        if len(set(map(label, levels))) < len(levels):
            raise DataError(f"Two levels of {name!r} print alike ({listing(levels)}). Rename one of them.")
        return Factor(np.array(column.cat.codes, np.int32), levels, bool(column.cat.ordered)), None
    missing = column.isna().to_numpy()
    if missing.all():
        return np.full(len(column), np.nan), None
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind not in "iufb":
        return convert(_from_arrow(column), name)
    present = column[~missing] if missing.any() else column
    kind = infer_dtype(present)
    if kind in _NUMBERS:
        return _spread(present.to_numpy(float), missing), None
    if kind == "boolean":
        return logical(_spread(present.to_numpy(bool), missing) == 1, missing), None
    if kind in _DATES:
        return _dates(column.dt.to_timestamp() if kind == "period" else column, name)
    if kind in ("timedelta64", "timedelta", "time"):
        durations = pd.to_timedelta(present.astype(str) if kind == "time" else present)
        return _spread((durations / _DAY).to_numpy(float), missing), "duration"
    if kind == "complex" or not pd.api.types.is_scalar(present.iloc[0]):
        raise DataError(
            f"The column {name!r} holds values such as {listing(present, 1)}. "
            "Give real numbers, text, categories or times, one to a cell."
        )
    texts = column if kind == "string" else column.map(label, "ignore")
    codes, levels = pd.factorize(texts, sort=True)
    return Factor(codes.astype(np.int32), tuple(map(str, levels)), from_text=True), None


def convert_array(values: Rows, name: str) -> Value:
    """Like `convert`, for anything with a value or a row of numbers per observation."""
    if np.ndim(values) == 1:
        return convert(pd.Series(values), name)[0]
    try:
        matrix = np.array(values.toarray() if hasattr(values, "toarray") else values, float, order="C")
    except (TypeError, ValueError):
        matrix = None
    if matrix is None or matrix.ndim != 2:
        raise DataError(f"{name} must be a column, or a matrix of numbers.")
    return matrix[:, 0] if matrix.shape[1] == 1 else matrix


def restore(value: Value, clock: str | None) -> np.ndarray | pd.Categorical | pd.Index:
    """The way back, for tables and plots."""
    if isinstance(value, Factor):
        return value.to_pandas()
    if clock is None:
        return value
    elapsed = pd.to_timedelta(np.round(value * 86_400e6), unit="us")
    if clock == "duration":
        return elapsed
    return pd.Timestamp(0, tz="UTC" if "zoned" in clock else None) + elapsed


def _spread(present: np.ndarray, missing: np.ndarray) -> np.ndarray:
    full = np.full(len(missing), np.nan)
    full[~missing] = present
    return full


def _dates(column: pd.Series, name: str) -> tuple[np.ndarray, str]:
    zoned = getattr(column.dropna().iloc[0], "tzinfo", None) is not None
    try:
        moments = pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    except ValueError as error:
        raise DataError(f"The dates in {name!r} cannot be read ({error}). Correct them.") from None
    days = (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return days, "zoned date" if zoned else "date"


def _from_arrow(column: pd.Series) -> pd.Series:
    import pyarrow

    return pyarrow.array(column.array).to_pandas()
