"""Tuning where each parameter has its own count of steps. A candidate is a row of counts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

RiskAtCounts = Callable[[np.ndarray], np.ndarray]  # from candidates to their held-out risk, with a row per fold
_FACTORS = (0, 0.25, 0.5, 0.7, 1.4, 2, 4)
_SWEEPS, _COMMON = 5, 30


@dataclass(frozen=True, eq=False)
class Candidates:
    """The counts of steps that were tried, with a row per candidate and a column per parameter, and their risks."""

    parameters: tuple[str, ...]
    counts: np.ndarray
    risk: np.ndarray  # by fold and candidate

    @cached_property
    def best(self) -> np.ndarray:
        """The counts with the smallest mean risk."""
        return self.counts[self.risk.mean(axis=0).argmin()]

    def trying(self, counts: np.ndarray, risk_at: RiskAtCounts) -> "Candidates":
        """These candidates, and those of `counts` that are new with their risks."""
        known = set(map(tuple, self.counts.tolist()))
        new = np.array([row for row in dict.fromkeys(map(tuple, counts.tolist())) if row not in known], np.int64)
        if not len(new):
            return self
        return Candidates(self.parameters, np.vstack([self.counts, new]), np.hstack([self.risk, risk_at(new)]))


def searched(parameters: tuple[str, ...], risk_at: RiskAtCounts, first: int, longest: int) -> Candidates:
    """Search for the best counts, and give all that were tried.

    It first finds the best common count, on paths that double from `first`. From there it changes one parameter's count
    at a time.
    """
    length = first
    while True:
        common = np.unique(np.r_[0, np.geomspace(1, max(length, 1), _COMMON).round(), 3 * length // 4].clip(max=length))
        counts = np.repeat(common[:, None], len(parameters), axis=1).astype(np.int64)
        tried = Candidates(parameters, counts, risk_at(counts))
        if length >= longest or has_levelled_off(tried.risk, common):
            break
        length = min(2 * length, longest)
    usual = max(tried.best[0], 4)
    for _ in range(_SWEEPS):
        before = tried.best
        for k in range(len(parameters)):
            counts = np.tile(tried.best, (len(_FACTORS), 1))
            counts[:, k] = np.minimum(np.ceil(np.multiply(_FACTORS, tried.best[k] or usual)), longest)
            tried = tried.trying(counts, risk_at)
        if (tried.best == before).all():
            break
    return tried


def has_levelled_off(risk: np.ndarray, steps: np.ndarray) -> bool:
    """Whether the last quarter of a path gains nothing, or next to nothing, on the rest."""
    mean = risk.mean(axis=0)
    early, best = mean[steps <= 3 * (steps[-1] + 1) // 4].min(), mean.min()
    return bool(early - best <= 1e-6 * (mean[0] - best))
