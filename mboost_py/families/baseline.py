"""What survival curves keep of the training rows."""

from dataclasses import dataclass

import numpy as np

from ..data.values import Level


@dataclass(frozen=True, eq=False)
class Baseline:
    """The baseline hazard of a survival model, which is all that its curves need from the training rows."""

    reference: float  # the mean predictor
    times: np.ndarray  # of the hazard's jumps, by stratum and then in order; or a grid, for a parametric model
    strata: np.ndarray  # of each jump
    log_jumps: np.ndarray  # at a predictor of 0
    levels: tuple[Level, ...] | None = None  # of the strata
    ends: np.ndarray | None = None  # of the follow-up in each stratum, if the curves know nothing beyond it

    def cumulative_hazard(self, times: np.ndarray, f: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """A row per time, and a column per subject."""
        hazard = np.full((len(times), len(f)), np.nan)
        order = np.argsort(strata, kind="stable")
        present, firsts = np.unique(strata[order], return_index=True)
        ends = np.searchsorted(self.strata, [present, present + 1]).T
        for stratum, subjects, (low, high) in zip(present, np.split(order, firsts[1:]), ends, strict=False):
            if stratum >= 0:
                log_hazards = np.r_[-np.inf, np.logaddexp.accumulate(self.log_jumps[low:high])]
                passed = np.searchsorted(self.times[low:high], times, "right")
                hazard[:, subjects] = np.exp(log_hazards[passed, None] + f[subjects])
        return hazard

    def is_past_follow_up(self, times: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """A row per time, and a column per subject."""
        return times[:, None] > (np.full(len(strata), np.inf) if self.ends is None else self.ends[strata])
