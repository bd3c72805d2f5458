"""What all transforms share. They learn from the training data, so that new data are treated alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ..errors import DataError
from .operators import Result, numeric_array

Learned = TypeVar("Learned")


@dataclass(frozen=True)
class Transform(Generic[Learned]):
    """What `learn` returns is plain data. It is kept with the model and handed to `apply` with every batch of rows."""

    learn: Callable[..., Learned]  # takes the arguments that the formula gives
    apply: Callable[..., Result] | None = None  # None if what is learned is itself the result


def observed(x: object) -> np.ndarray:
    """The values of one numeric column that are not missing."""
    column = numeric_array(x)
    if column.ndim != 1 or np.isinf(column).any() or np.isnan(column).all():
        raise DataError("Its argument must be one column of finite numbers.")
    return column[~np.isnan(column)]


def average(values: np.ndarray) -> np.float64:
    """Summed in extended precision as in R, so that a value that equals the mean on paper does so here."""
    return np.float64(values.mean(dtype=np.longdouble))
