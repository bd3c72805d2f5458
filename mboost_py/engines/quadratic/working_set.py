"""The learners that may win a step before the next refresh, and their Hessians."""

import numpy as np

from ...solvers.stacks import columns_of
from .sums import FitState, QuadraticSums

MOST_COEFFICIENTS = 1200


class WorkingSet:
    """It grows by blocks, so that a Hessian is computed once for as long as it is not out of date."""

    def __init__(self, sums: QuadraticSums) -> None:
        self.sums, self.widths = sums, np.diff(sums.starts)
        self.clear()

    def clear(self) -> None:
        self.learners = np.empty(0, np.int64)  # in the order of their entry
        self.starts = np.zeros(1, np.int64)  # of their coefficients in the Hessians
        self.columns = np.empty(0, np.int64)  # the places of those among all coefficients
        self.parts = np.empty((0, 0, 0))  # the Hessian of each fold's held-out rows
        self.total = np.empty((0, 0))  # that of all rows

    def include(self, wanted: np.ndarray, state: FitState) -> None:
        """Add these learners, the first ones if there is no room for all. An empty set takes its Hessian at `state`."""
        new = wanted[~np.isin(wanted, self.learners)]
        if len(self.columns) + self.widths[new].sum() > MOST_COEFFICIENTS:
            self.clear()
            new = wanted[self.widths[wanted].cumsum() <= MOST_COEFFICIENTS]
        if not len(new):
            return
        if not len(self.learners):
            self.state = state
        new, known = np.sort(new), len(self.columns)
        blocks = self.sums.hessians(self.state, new, self.learners)
        if known:
            parts = np.empty((len(blocks), blocks.shape[2], blocks.shape[2]))
            parts[:, :known, :known], parts[:, known:] = self.parts, blocks
            parts[:, :known, known:] = blocks[:, :, :known].transpose(0, 2, 1)
            blocks = parts
        self.learners = np.r_[self.learners, new]
        self.starts = np.r_[0, self.widths[self.learners].cumsum()]
        self.columns = columns_of(self.sums.starts, self.learners)
        self.parts, self.total = blocks, blocks.sum(axis=0) if len(blocks) > 1 else blocks[0]
