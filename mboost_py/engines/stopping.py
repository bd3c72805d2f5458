"""When a run ends."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np


@dataclass(frozen=True)
class Stop:
    """The conditions that end a run: a number of steps, and any rule that may end it sooner."""

    mstop: int
    patience: int | None = None  # steps without a new minimum of the held-out risk
    distinct: int | None = None  # end with the step that brings in this many learners
    barrier: int | None = None  # end before a learner at this position or a later one is selected
    counts: tuple[int, ...] | None = None  # if parameters take turns, the steps of each. They add up to mstop

    @classmethod
    def at_counts(cls, counts: Iterable[int]) -> "Stop":
        counts = tuple(map(int, counts))
        return cls(sum(counts), counts=counts)

    @property
    def length(self) -> int:
        """The number of steps, or of rounds if parameters take turns."""
        return self.mstop if self.counts is None else max(self.counts)

    def none(self) -> "Stop":
        """No steps, counted as these are."""
        return Stop(0) if self.counts is None else Stop.at_counts([0] * len(self.counts))

    def round_ends(self) -> Iterator[int]:
        """The steps after which the held-out risk is checked."""
        return (sum(min(own, rounds) for own in self.counts or [rounds]) for rounds in count(1))

    @property
    def early(self) -> bool:
        """Whether the run may end before mstop."""
        return (self.patience, self.distinct, self.barrier) != (None, None, None)


def turns(counts: Sequence[int], lead: int = 0) -> Iterator[int]:
    """The parameter of each step of a cyclic fit. The first parameter takes `lead` steps before the rounds begin."""
    lead = min(lead, counts[0])
    yield from [0] * lead
    left = [counts[0] - lead, *counts[1:]]
    yield from (k for rounds in range(max(left)) for k, own in enumerate(left) if own > rounds)


class StopMonitor:
    """The state of a `Stop` during one run. It says how many steps to keep once the run should end."""

    def __init__(self, stop: Stop) -> None:
        self.stop = stop
        self.seen = 0
        self.best = 0
        self.chosen: set[int] = set()
        self.round_ends = stop.round_ends()
        self.due = next(self.round_ends)

    @property
    def stretch(self) -> int:
        """How many steps to take before the next call of `steps_to_keep`, without overshooting the end by much."""
        stop = self.stop
        left = self.stop.mstop - self.seen
        if stop.distinct is not None:
            missing = stop.distinct - len(self.chosen)
            steps_per_entry = 1 + self.seen // (len(self.chosen) + 1)
            return min(left, missing * steps_per_entry + 4)
        return min(left, 32 + self.seen // 2) if stop.early else left

    def steps_to_keep(self, selected: Sequence[int] | np.ndarray, oob_risk: Sequence[float] | np.ndarray) -> int | None:
        """The number of steps to keep if the run should end, and else None. It is given all steps so far."""
        stop = self.stop
        unseen = np.asarray(selected[self.seen :]).tolist() if stop.early else []
        for m, j in enumerate(unseen, self.seen + 1):
            if stop.barrier is not None and j >= stop.barrier:
                return m - 1
            self.chosen.add(j)
            if len(self.chosen) == stop.distinct:
                return m
            if stop.patience is not None and m == self.due:
                self.due = next(self.round_ends)
                if oob_risk[m] < oob_risk[self.best]:
                    self.best = m
                if m - self.best >= stop.patience:
                    return self.best
        self.seen = len(selected)
        if self.seen < stop.mstop:
            return None
        return self.seen if stop.patience is None else self.best
