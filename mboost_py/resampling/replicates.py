"""A model boosted again on each of many samples, which may choose their own mstop (Hofner, Kneib & Hothorn 2016)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..engines.problem import Problem, ProgressCallback
from ..engines.stopping import Stop
from ..model.description import Description
from ..model.predictors import Predictors
from .sampler import Sampler
from .tuning import best_stop
from .workers import Workers


@dataclass(frozen=True, eq=False)
class Replication:
    """All that is needed to draw a sample and to boost a model on it again."""

    problem: Problem
    description: Description
    sampler: Sampler
    kind: str
    inner: int  # the samples on which each sample is tuned
    stop: Stop  # the longest, if it is tuned

    @property
    def is_small(self) -> bool:
        return self.problem.is_small

    def drawn(self, rng: np.random.Generator) -> np.ndarray:
        """The training weights of one new sample."""
        return self.sampler.replicate(rng) if self.kind == "bootstrap" else self.sampler.draw(self.kind, 1, rng)[0]


@dataclass(frozen=True, eq=False)
class Replicates:
    """A model's refits on many samples. They are fitted when they are first needed."""

    replication: Replication
    given: np.ndarray | None  # the samples, unless they are to be drawn
    count: int
    rng: np.random.Generator
    workers: Workers

    @property
    def stops(self) -> list[Stop]:
        """Where each refit stopped."""
        return [stop for stop, _ in self._fitted]

    @property
    def refits(self) -> list[Predictors]:
        """The predictors of each refit."""
        return [refit for _, refit in self._fitted]

    @cached_property
    def _fitted(self) -> list[tuple[Stop, Predictors]]:
        seeds = self.rng.integers(2**63, size=self.count).tolist()
        samples = (self.replication.drawn(self.rng) for _ in seeds) if self.given is None else self.given
        return self.workers.map(_refitted, self.replication, zip(samples, seeds, strict=True), self.count)


def _refitted(job: Replication, on_progress: ProgressCallback, w: np.ndarray, seed: int) -> tuple[Stop, Predictors]:
    stop = job.stop
    if job.inner:
        folds = job.sampler.within(w).folds(job.kind, job.inner, np.random.default_rng(seed))
        stop = best_stop(job.problem, folds, stop.length, on_progress)
    return stop, Predictors.of(job.description, job.problem.solve(w, stop, None, on_progress))
