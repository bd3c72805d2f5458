"""Ridge regression on all numeric columns at once, as Newton steps whose penalty falls from one to the next."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..data.values import Factor, Values
from .binning import BinnedVariables
from .sweep_kernels import WorkingResponse

_FALL = 2.5  # of the penalty in each step
_REACH = 8.0  # a penalty matters to the components whose variance is within this factor of it
_ROUNDING = 1e-12  # of the largest variance


class Lines:
    """The numeric variables that may have a line, standardised, and with their gaps at the mean.

    `variables` are their positions among the binned ones. `columns` has a row for each, and a last one of ones.
    """

    def __init__(self, binned: BinnedVariables, free: Iterable[int], values: Values, w: np.ndarray) -> None:
        numbers = {j: x for j in free if not isinstance(x := values[binned.axes[j].key], Factor)}
        self.variables = [j for j, x in numbers.items() if binned.positions[j] is not None and not np.isinf(x).any()]
        self.columns = np.ones((len(self.variables) + 1, len(w)))
        self.ranges = np.empty((len(self.variables), 2))  # of each variable, in its own units
        self.ends = np.empty((len(self.variables), 2))  # the same, standardised
        for i, j in enumerate(self.variables):
            x, present = numbers[j], ~np.isnan(numbers[j])
            seen, shares = x[present & (w > 0)], w * present / (w @ present)
            low, high = self.ranges[i] = seen.min(), seen.max()
            column = np.where(present, (x - low) / (high - low), 0.0)
            mean = shares @ column
            deviation = np.sqrt(shares @ (column - mean) ** 2)
            self.columns[i], self.ends[i] = present * (column - mean) / deviation, (np.arange(2) - mean) / deviation

    def standardised(self, i: int, x: np.ndarray) -> np.ndarray:
        """The column of line i for other rows, which lie within its range."""
        return np.nan_to_num(np.interp(x, self.ranges[i], self.ends[i]))


class Ridge(NamedTuple):
    """The principal components of the columns under some weights, in which a ridge fit is a division."""

    axes: np.ndarray  # (variables, components)
    variances: np.ndarray  # of the components, rising
    penalties: np.ndarray  # on the scale of the variances, for each step

    @classmethod
    def of(cls, lines: Lines, w: np.ndarray, penalties: np.ndarray | None = None) -> "Ridge":
        """The components. By default the penalties run from above the largest variance to below the smallest."""
        shares = w / w.sum()
        x = lines.columns[:-1] - (lines.columns[:-1] @ shares)[:, None]
        x *= np.sqrt(shares)
        if len(x) <= len(w):
            variances, axes = np.linalg.eigh(x @ x.T)
        else:
            axes, deviations, _ = np.linalg.svd(x, full_matrices=False)
            variances, axes = deviations[::-1] ** 2, axes[:, ::-1]
        return cls.of_components(variances, axes, penalties)

    @classmethod
    def of_components(cls, variances: np.ndarray, axes: np.ndarray, penalties: np.ndarray | None = None) -> "Ridge":
        """The same from the eigenvalues, rising, and the eigenvectors of the columns' covariance."""
        known = variances > _ROUNDING * variances[-1]
        if penalties is None:
            grid = _REACH * variances[-1] / _FALL ** np.arange(0.5, 40)
            penalties = grid[np.abs(np.log(grid[:, None] / variances[known])).min(axis=1) < np.log(_REACH)]
        return cls(axes[:, known], variances[known], penalties)

    def evidence(self, lines: Lines, working: WorkingResponse) -> np.ndarray:
        """For each penalty, by how many standard errors the gain of a ridge fit exceeds that of noise."""
        scores, _ = self._scores(lines, working)
        squares = scores**2 / self.variances * working.curvature.sum() / working.dispersion
        shrinkage = self.variances / (self.variances + self.penalties[:, None])
        return shrinkage @ (squares - 1) / np.sqrt(2 * (shrinkage**2).sum(axis=1))

    def step(self, lines: Lines, working: WorkingResponse, number: int, scale: float) -> np.ndarray:
        """Add `scale` times a Newton step along a ridge fit to the predictor, and return its coefficients."""
        penalty = self.penalties[min(number, len(self.penalties) - 1)]
        scores, level = self._scores(lines, working)
        direction, shares = scores / (self.variances + penalty), working.curvature / working.curvature.sum()
        coefficients = np.zeros(len(lines.columns))
        coefficients[:-1] = self.axes @ direction
        values = coefficients @ lines.columns
        coefficients[-1] = -shares @ values
        values += coefficients[-1]
        curvature = shares @ values**2 + penalty * direction @ direction
        length = scores @ direction / curvature if curvature > 0 else 0.0
        coefficients *= length
        coefficients[-1] += level
        working.predictor[:] += scale * (length * values + level)
        return scale * coefficients

    def _scores(self, lines: Lines, working: WorkingResponse) -> tuple[np.ndarray, float]:
        """The components' scores for each unit of curvature after a Newton step of the constant, and that step."""
        total = working.curvature.sum()
        level = working.gradient.sum() / total
        return lines.columns[:-1] @ (working.gradient - level * working.curvature) @ self.axes / total, level
