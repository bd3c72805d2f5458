"""The scores of a Cox model whose effects vary in time."""

from dataclasses import dataclass, field

import numpy as np

from .concordance import concordant_pairs
from .observed_and_predicted import SurvivalPredictions, undefined


@dataclass(frozen=True, eq=False)
class VaryingPredictions(SurvivalPredictions):
    """Predictions of survival whose ranking of the subjects changes between intervals of the follow-up."""

    cuts: np.ndarray = field(kw_only=True)
    risks: np.ndarray = field(kw_only=True)  # a row for each interval

    def _concordance(self, name: str, inverse: np.ndarray) -> float:
        """Each pair is compared by its hazards at the time of the earlier event."""
        intervals, pairs = np.searchsorted(self.cuts, self.time), np.zeros(2)
        for k, risk in enumerate(self.risks):
            as_first = self.w * inverse**2 * (intervals == k)
            pairs += concordant_pairs(self.time, risk, as_first, self.w, self.event, self.stratum, self.entry)
        if not pairs[1] > 1e-9 * self.w.min() ** 2:
            return undefined(name, "there is no event at which another row is still at risk")
        return float(pairs[0] / pairs[1])
