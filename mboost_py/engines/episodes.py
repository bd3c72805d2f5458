"""A Cox model whose effects change between intervals of the follow-up, as an ordinary problem on episodes.

An episode is a subject within one interval. No risk set spans two intervals, so each of them is a stratum.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..data.rounding import snapped
from ..data.values import Factor
from ..families.risk_sets import Times
from ..linalg.smoothing import Smoother
from .path import Path
from .problem import Problem, ProgressCallback, Run
from .quadratic.sums import QuadraticSums
from .stopping import Stop

_MANY_EPISODES = 250_000  # every fold that is running holds risk sets of them all


@dataclass(frozen=True, eq=False)
class Episodes:
    """The subjects at risk in each interval of the follow-up."""

    subjects: np.ndarray
    intervals: np.ndarray
    y: Times  # its stratum is the subject's times the number of intervals, plus the interval

    @classmethod
    def of(cls, y: Times, cuts: np.ndarray) -> "Episodes":
        """Split the follow-up at these times, each of which ends an interval."""
        # The cuts are event times, which another processor may compute differently in the last bit.
        y = replace(y, exit=snapped(y.exit, cuts), entry=None if y.entry is None else snapped(y.entry, cuts))
        count, last = len(cuts) + 1, np.searchsorted(cuts, y.exit)
        first = 0 if y.entry is None else np.searchsorted(cuts, y.entry, "right")
        each, order = np.arange(count)[:, None], np.argsort(y.exit, kind="stable")
        intervals, places = np.nonzero(((first <= each) & (each <= last))[:, order])
        subjects = order[places]
        codes = (y.stratum[subjects] * count + intervals).astype(np.int32)
        split = replace(
            y,
            entry=None if y.entry is None else y.entry[subjects],
            exit=np.minimum(y.exit[subjects], np.r_[cuts, np.inf][intervals]),
            event=y.event[subjects] * (intervals == last[subjects]),
            strata=Factor(codes, tuple(range(codes.max() + 1))),
        )
        return cls(subjects, intervals, split)


@dataclass(frozen=True, eq=False)
class EpisodeProblem(Problem[Path]):
    """A problem on episodes that takes the weights of subjects, so that no fold parts a subject."""

    split: Problem
    subjects: np.ndarray  # of each episode

    @property
    def advice_when_slow(self) -> str:
        return self.split.advice_when_slow

    @property
    def is_small(self) -> bool:
        """The folds take turns if this is true, which they also should where each needs much memory."""
        return self.split.is_small or len(self.subjects) > _MANY_EPISODES

    def prepare(self, w: np.ndarray) -> Run[Path]:
        return _EpisodeRun(self.split.prepare(w[self.subjects]), self.subjects)

    def quadratic_sums(self, folds: Iterable[tuple[Any, Any]], w: Any) -> QuadraticSums | None:
        return self.split.quadratic_sums([(own[self.subjects], v[self.subjects]) for own, v in folds], w[self.subjects])

    def among(self, kept: Sequence[int]) -> Self:
        return replace(self, split=self.split.among(kept))

    def roughly(self) -> Self:
        return replace(self, split=self.split.roughly())


@dataclass(frozen=True, eq=False)
class _EpisodeRun(Run[Path]):
    """A run on episodes that takes the held-out weights of subjects."""

    run: Run[Path]
    subjects: np.ndarray

    def smoother(self, j: int) -> Smoother | None:
        return self.run.smoother(j)

    def warning_before(self, stop: Stop) -> str | None:
        return self.run.warning_before(stop)

    def warning_after(self, path: Any) -> str | None:
        return self.run.warning_after(path)

    def path(self, stop: Stop, held_out: np.ndarray | None, on_progress: ProgressCallback) -> Path:
        return self.run.path(stop, self._repeated(held_out), on_progress)

    def continued(self, begun: Path, stop: Stop, held_out: np.ndarray | None, on_progress: ProgressCallback) -> Path:
        return self.run.continued(begun, stop, self._repeated(held_out), on_progress)

    def _repeated(self, held_out: np.ndarray | None) -> np.ndarray | None:
        return None if held_out is None else held_out[self.subjects]
