"""What all transforms share. They learn from the training data, so that new data are treated alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ..errors import DataError
from .operators import Computed, numeric_array

Learned = TypeVar("Learned")
RowWeights = np.ndarray | None  # of the rows; None if they are equal


@dataclass(frozen=True)
class Transform(Generic[Learned]):
    """A function of a formula that learns from the training data, such as scale() or cut().

    What `learn` returns is plain data. It is kept with the model and handed to `apply` with every batch of rows.
    """

    learn: Callable[..., Learned]  # takes the arguments that the formula gives
    apply: Callable[..., Computed] | None = None  # None if what is learned is itself the result
    is_weighted: bool = False  # `learn` first takes the rows' weights, by position only


class WeightedSample(NamedTuple):
    """Values, each of which counts as often as its positive weight says."""

    x: np.ndarray
    w: np.ndarray

    @classmethod
    def of(cls, x: object, w: RowWeights) -> "WeightedSample":
        """The sample of all entries of a column or matrix, each with its row's weight.

        If x has no value per row, each entry counts once.
        """
        array = numeric_array(x)
        if w is None or array.shape[:1] != w.shape:
            return cls(array.ravel(), np.ones(array.size))
        return cls(array.ravel(), np.repeat(w, array.size // len(w)))

    @classmethod
    def observed(cls, x: object, w: RowWeights) -> "WeightedSample":
        """The sample of the values of one column that are not missing."""
        return cls(observed(x), cls.of(x, w).w[~np.isnan(numeric_array(x))])

    def where(self, kept: np.ndarray) -> "WeightedSample":
        return WeightedSample(self.x[kept], self.w[kept])

    def sum(self) -> np.float64:
        return np.float64((self.w.astype(np.longdouble) * self.x).sum())

    def mean(self) -> np.float64:
        """The weighted mean.

        It is summed in extended precision as in R, so that a value that equals the mean on paper does so here.
        """
        w = self.w.astype(np.longdouble)
        return np.float64((w * self.x).sum() / w.sum())

    def deviation(self, ddof: int, centre: float | None = None) -> np.float64:
        """The standard deviation sqrt(sum w (x - centre)^2 / (sum w - ddof)), by default about the mean."""
        centred = self.x - (self.mean() if centre is None else centre)
        return np.sqrt(np.sum(self.w * centred**2) / (self.w.sum() - ddof))

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """The weighted quantiles of Hyndman and Fan's type 7.

        Each is the mean of one unit of weight, which slides over the sorted values. Positions count from 1 as in R,
        since their rounding decides on which side of a quantile an equal value falls.
        """
        values, places = np.unique(self.x, return_inverse=True)
        mass = np.cumsum(np.bincount(places, self.w))
        width, found = min(1.0, mass[-1]), []
        for end in np.minimum(width + (mass[-1] - width) * shares.ravel(), mass[-1]):
            near = slice(np.searchsorted(mass, end - width, "right"), np.searchsorted(mass, end) + 1)
            parts = np.diff(np.minimum(mass[near], end), prepend=end - width) / width
            found.append((parts * values[near]).sum())
        return np.reshape(found, shares.shape)

    def median(self) -> np.float64:
        return np.float64(np.nan if np.isnan(self.x).any() else self.quantiles(np.array(0.5)))


def observed(x: object) -> np.ndarray:
    """The values of one numeric column that are not missing."""
    column = numeric_array(x)
    if column.ndim != 1 or np.isinf(column).any() or np.isnan(column).all():
        raise DataError("Its argument must be one column of finite numbers.")
    return column[~np.isnan(column)]
