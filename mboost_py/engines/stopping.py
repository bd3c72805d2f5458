"""When a run ends."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Stop:
    mstop: int
    patience: int | None = None  # steps without a new minimum of the held-out risk

    @property
    def early(self) -> bool:
        return self.patience is not None


class Watch:
    """Follows one run, and says how many of its steps to keep once it should end."""

    def __init__(self, stop: Stop) -> None:
        self.stop, self.seen, self.best = stop, 0, 0

    def verdict(self, selected: Sequence[int], oob_risk: Sequence[float]) -> int | None:
        """Given all steps so far; None to go on."""
        stop = self.stop
        for m in range(self.seen + 1, len(selected) + 1) if stop.early else ():
            if stop.patience is not None:
                if oob_risk[m] < oob_risk[self.best]:
                    self.best = m
                if m - self.best >= stop.patience:
                    return self.best
        self.seen = len(selected)
        if self.seen < stop.mstop:
            return None
        return self.seen if stop.patience is None else self.best
