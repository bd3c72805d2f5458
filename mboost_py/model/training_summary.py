"""What a model that was saved without its rows has in their place."""

from dataclasses import dataclass, field

import numpy as np

from ..families.abilities import Baseline
from .spans import Span

GridKey = tuple[int, tuple[str, ...], int]  # a term, the columns that vary, and the number of points


@dataclass(frozen=True, eq=False)
class TrainingSummary:
    """Ranges, typical values and means of the training rows. All but the spans hold at one number of steps only."""

    spans: dict[str, Span] = field(default_factory=dict)
    baseline: Baseline | None = None
    dependence: dict[GridKey, np.ndarray] = field(default_factory=dict)
    means: dict[int, np.ndarray] = field(default_factory=dict)  # of each term, by predictor
    dispersion: float | None = None  # of counts

    def only(self, k: int, positions: range) -> "TrainingSummary":
        """The summary of predictor k, whose terms are at these positions. They count from 0 in the result."""
        first = positions.start
        dependence = {(j - first, *grid): values for (j, *grid), values in self.dependence.items() if j in positions}
        means = {j - first: values[[k]] for j, values in self.means.items() if j in positions}
        return TrainingSummary(self.spans, None, dependence, means)  # type: ignore[arg-type]
