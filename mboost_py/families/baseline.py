"""What survival curves keep of the training rows."""

from dataclasses import dataclass

import numpy as np

from ..data.values import Level


@dataclass(frozen=True, eq=False)
class Baseline:
    """All that the curves need from the training rows."""

    reference: float  # the mean predictor
    times: np.ndarray  # of the hazard's jumps, by stratum and then in order; or a grid, for a parametric model
    strata: np.ndarray  # of each jump
    log_jumps: np.ndarray  # at a predictor of 0
    levels: tuple[Level, ...] | None = None  # of the strata
    ends: np.ndarray | None = None  # of the follow-up in each stratum, if the curves know nothing beyond it

    def cumulative_hazard(self, times: np.ndarray, f: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """A row per time, and a column per subject."""
        hazard = np.full((len(times), len(f)), np.nan)
        for stratum in np.unique(strata[strata >= 0]):
            jumps = self.strata == stratum
            subjects = strata == stratum
            log_hazards = np.r_[-np.inf, np.logaddexp.accumulate(self.log_jumps[jumps])]
            passed = np.searchsorted(self.times[jumps], times, "right")
            hazard[:, subjects] = np.exp(log_hazards[passed, None] + f[subjects])
        return hazard
