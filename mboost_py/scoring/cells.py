"""Rows sorted into cells by a column: its levels, its few values, or bands of about equal exposure."""

import copy

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks
from ..data.arguments import require_time_type, times_or_numbers
from ..data.containers import shape_of
from ..data.convert import convert_rows, restore
from ..data.source import Source, refuse_infinity
from ..data.values import Factor, Value, as_factor
from ..errors import DataError
from ..hints import PerRow
from ..inspection.rating_axes import band_labels
from ..model.prediction import Prediction

_BANDS, _FEW_VALUES, _MOST_BANDS = 10, 20, 10_000
_PER_DAY = np.array([1, 24, 1440, 86_400, 86_400_000])  # days, hours, minutes, seconds and milliseconds


def column_of(prediction: Prediction, by: PerRow) -> tuple[Value, str | None]:
    """A named column, or an array, on the rows of a prediction, with its gaps and with its time type."""
    if prediction.source is not None:
        source = copy.copy(prediction.source)
        source.knows_all_labels = False  # the model has not seen every column
        return _read(source, by)
    rows = prediction.rows
    if isinstance(by, str) and by in rows.table.columns:
        return rows.table.columns[by], prediction.description.recipe.time_types.get(by)
    if isinstance(by, str) and not rows.other_columns.names:
        raise DataError(f"The model keeps no column {by!r}. Pass the rows that have it as newdata.")
    if not isinstance(by, str) and shape_of(by)[:1] == (rows.table.n,) and not rows.keep.all():
        return _read(Source(pd.DataFrame(index=rows.index)), by)
    value, time_type = _read(rows.other_columns, by)
    return value[rows.keep], time_type


def _read(source: Source, by: PerRow) -> tuple[Value, str | None]:
    if isinstance(by, str):
        table = source.read([by])
        return table.columns[by], table.time_types.get(by)
    value, time_type = convert_rows(source.aligned("by", by), "by")
    refuse_infinity(value, "by")
    return value, time_type


def cells_of(
    value: Value, time_type: str | None, exposure: np.ndarray, bands: ArrayLike | None
) -> tuple[np.ndarray, list[object]]:
    """Each row's cell, and the names of the cells. None is empty, and the gaps come last."""
    if isinstance(value, Factor):
        if bands is not None:
            raise ValueError("bands cuts numbers and dates, but by holds levels. Leave it out.")
        codes, names = value.codes, list[object](value.levels)
    elif value.ndim > 1:
        raise DataError("by must be a single column, and not a matrix.")
    else:
        codes, names = _of_numbers(value, time_type, exposure, bands)
    gap = "missing"
    while gap in names:
        gap = f"({gap})"
    used, cell = np.unique(np.where(codes < 0, len(names), codes), return_inverse=True)
    return cell, [names[k] if k < len(names) else gap for k in used]


def _of_numbers(
    x: np.ndarray, time_type: str | None, exposure: np.ndarray, bands: ArrayLike | None
) -> tuple[np.ndarray, list[object]]:
    known = ~np.isnan(x)
    if bands is not None and np.ndim(bands):
        if time_type and np.asarray(bands).dtype.kind == "U":
            bands = pd.to_datetime(bands, format="ISO8601")
        require_time_type("bands", bands, "by", time_type)
        cuts = np.unique(times_or_numbers("bands", bands)[0])
    else:
        count = _BANDS if bands is None else band_count(bands)
        if len(distinct := np.unique(x[known])) <= (_FEW_VALUES if bands is None else count):
            factor = as_factor(x)
            return factor.codes, list(restore(distinct, time_type) if time_type else factor.levels)
        cuts = _rounded(equal_cuts(x[known], exposure[known], count), distinct[0], distinct[-1], bool(time_type))
    names = [name.replace(" 00:00:00", "") if not (cuts % 1).any() else name for name in band_labels(cuts, time_type)]
    return np.where(known, np.searchsorted(cuts, x), -1), list(names)


def band_count(bands: object) -> int:
    """The argument `bands` as a number of bands."""
    return checks.whole("bands", bands, 1, _MOST_BANDS)


def equal_cuts(x: np.ndarray, exposure: np.ndarray, count: int) -> np.ndarray:
    """The upper ends of all but the last of at most so many bands of about equal exposure. Ties share a band."""
    distinct, position = np.unique(x, return_inverse=True)
    below = np.cumsum(np.bincount(position, exposure))
    wanted = below[-1] * np.arange(1, count) / count
    nearest = np.searchsorted((below[:-2] + below[1:-1]) / 2, wanted * (1 - 1e-12))
    return distinct[np.unique(nearest)] if len(distinct) > 1 else distinct[:0]


def _rounded(cuts: np.ndarray, low: float, high: float, are_days: bool) -> np.ndarray:
    """The cuts with two digits of the distance to their neighbours. Times get whole days, hours, or less."""
    gaps = np.diff(np.r_[low, cuts, high])
    room = np.minimum(np.where(gaps > 0, gaps, np.inf)[:-1], gaps[1:])
    if are_days:
        per_day = _PER_DAY[np.searchsorted(_PER_DAY[:-1], 2 / room)]
        return np.unique((cuts * per_day).round() / per_day)
    digits = 1 - np.floor(np.log10(room)).astype(int)
    return np.unique([round(cut, places) for cut, places in zip(cuts.tolist(), digits.tolist(), strict=True)])
