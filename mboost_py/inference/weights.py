"""How a refit reads the weights."""

from dataclasses import dataclass

import numpy as np

from ..model.rows import Rows


@dataclass(frozen=True, eq=False)
class RefitWeights:
    """The weights of a refit, which count cases or are relative.

    If they are relative, a row is one observation, and the positive weights have a mean of 1. With tv() terms the rows
    are episodes, and those of one subject together are one observation.
    """

    w: np.ndarray
    count_cases: bool
    subjects: np.ndarray | None = None  # of each row, if the rows are episodes

    @classmethod
    def of(cls, rows: Rows) -> "RefitWeights":
        """The weights of these training rows."""
        w, count_cases = rows.weights, rows.resample == "cases"
        return cls(w if count_cases else w / w[w > 0].mean(), count_cases)

    @property
    def copies(self) -> np.ndarray:
        """The observations that each row stands for."""
        return self.w if self.count_cases else 1.0 * (self.w > 0)

    @property
    def cases(self) -> float:
        """The number of observations."""
        return float(self.of_subjects(self.copies).sum())

    @property
    def each(self) -> np.ndarray:
        """The weight of each of a row's observations."""
        return 1.0 * (self.w > 0) if self.count_cases else self.w

    @property
    def are_unequal(self) -> bool:
        """Whether observations differ in weight.

        If so, the likelihood does not say how precise a row is, since that depends on what the weights mean.
        """
        return bool(np.ptp(self.each[self.w > 0]) > 0)

    def of_subjects(self, values: np.ndarray) -> np.ndarray:
        """One value for each subject, from values that are the same in all of its rows."""
        if self.subjects is None:
            return values
        own = np.zeros(self.subjects.max() + 1, values.dtype)
        own[self.subjects] = values
        return own
