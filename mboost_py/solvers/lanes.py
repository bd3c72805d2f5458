"""The folds of a small least squares problem, side by side. One by one they would cost mostly Python."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..compiled import aligned
from ..linalg import banded
from ..linalg.smoothing import Penalty
from .lane_kernels import LANES, steps_in_lanes
from .set_kernels import TIE
from .stacks import DenseStack

_MOST_VALUES = 100_000  # of the dense matrix
_MOST_COEFFICIENTS = 1_000_000  # of all folds, whose factors are kept
_SETTING_UP = 1.2e6  # what a fold costs by itself before its first step, in the cycles of `_is_faster`


class Lanes(NamedTuple):
    """The designs as sparse columns, and each fold's banded factors, as `steps_in_lanes` takes them.

    A lane is one element of a processor's vector, and holds one fold. `factors` has an entry for each `LANES` folds.
    """

    starts: np.ndarray
    ends: np.ndarray
    rows: np.ndarray
    values: np.ndarray
    bands: np.ndarray
    factors: np.ndarray

    @classmethod
    def of(cls, stack: DenseStack, penalties: Sequence[Penalty], w: np.ndarray, steps: int) -> "Lanes | None":
        """Factorise every learner in every fold.

        `w` has a row per fold. None if that would be slower, or if a learner is ill conditioned in some fold.
        """
        columns = stack.columns
        if columns.size > _MOST_VALUES or len(columns) * len(w) > _MOST_COEFFICIENTS:
            return None
        if not _is_faster(stack, len(w), steps) or any(type(penalty) is not Penalty for penalty in penalties):
            return None
        parts = [(stack.span(j), penalty) for j, penalty in enumerate(penalties)]
        bands = np.array([banded.band_of(columns[span], penalty.square) for span, penalty in parts])
        if bands.max() > banded.BAND:
            return None
        factors = aligned((-(-len(w) // LANES), len(columns), bands.max() + 1, 2, LANES))
        factors[:] = 0
        for (span, penalty), band in zip(parts, bands.tolist(), strict=True):
            df, lam = (penalty.df or 0.0, penalty.lam) if penalty.size else (0.0, 0.0)
            settings = penalty.square, penalty.nullity, float(df), float(lam), band
            if not banded.banded_factors(columns[span], w, *settings, span.start, factors):
                return None
        column, rows = np.nonzero(columns)
        ends = np.searchsorted(column, np.arange(len(columns) + 1))
        return cls(stack.starts, ends, rows.astype(np.uint32), columns[column, rows], bands, factors)


class FoldsInLanes:
    """The squared-error runs of all folds, which step together and can be lengthened.

    `w`, `held_out` and `residual` have the shape (folds, n).
    """

    def __init__(
        self, lanes: Lanes, w: np.ndarray, held_out: np.ndarray, residual: np.ndarray, nu: float, searches: bool
    ) -> None:
        self.lanes, self.nu, self.searches = lanes, nu, searches
        self.held_out_weights = held_out.sum(axis=1)
        self.counts = np.diff([*range(0, len(w), LANES), len(w)]).tolist()
        groups, n = len(self.counts), w.shape[1]
        padded = np.zeros((3, groups * LANES, n))
        padded[:, : len(w)] = w, held_out, residual
        self.states = aligned((groups, 3, n, LANES))
        self.states[:] = padded.reshape(3, groups, LANES, n).transpose(1, 0, 3, 2)
        self.risks = [np.empty((1, LANES))] * groups

    def risks_until(self, length: int) -> Iterator[np.ndarray]:
        """The summed held-out risk of some folds at a time, with a row for each."""
        *designs, factors = self.lanes
        work = aligned((self.states.shape[2] + factors.shape[1] + 2 * len(self.lanes.bands), LANES))
        for group, count in enumerate(self.counts):
            earlier = self.risks[group][:-1]
            risk = self.risks[group] = np.concatenate([earlier, np.empty((length + 1 - len(earlier), LANES))])
            settings = self.nu, self.searches, TIE, count
            steps_in_lanes(*designs, factors[group], *self.states[group], work, *settings, risk[len(earlier) :])
            yield risk.T[:count]


def _is_faster(stack: DenseStack, folds: int, steps: int) -> bool:
    """Whether stepping the folds together is faster than one by one, by rough counts of processor cycles."""
    entries, columns = np.count_nonzero(stack.columns), len(stack.columns)
    together = -(-folds // LANES) * (4 * entries + 40 * columns) + folds * 2 * entries / len(stack.widths)
    return bool(together * steps < folds * (_SETTING_UP + steps * columns * stack.widest))
