"""How the number of steps is chosen. A first fit, a fit on partitions and every refit all ask this."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..engines.problem import Problem, ProgressCallback, ignore_progress
from ..engines.stopping import Stop
from ..model.description import Description
from ..model.training import Training
from .auto_stop import auto_folds, auto_stop, rescreened
from .folds import Folds
from .forward import forward_folds
from .sampler import Sampler
from .tuning import Stopped, chosen_stop, doubling_search
from .workers import Workers


@dataclass(frozen=True)
class StoppingRule:
    """The rule that ends a path: a given stop, perhaps with patience, or a way to tune one."""

    mstop: Stop | Literal["auto", "cv", "1se"]
    longest: int = 0  # the cap on tuning
    sampling: str = "bootstrap"  # this and the next: the folds of "cv" and "1se"
    fold_count: int = 25

    @property
    def has_patience(self) -> bool:
        return isinstance(self.mstop, Stop) and self.mstop.patience is not None

    @property
    def choices(self) -> list[str]:
        """What it decides from the data, in words."""
        if isinstance(self.mstop, Stop):
            return ["stopping early"] * self.has_patience
        return [
            'all of mstop="auto"' if self.mstop == "auto" else f"tuning on {self.fold_count} {self.sampling} samples"
        ]

    def folds(self, description: Description, training: Training, rng: np.random.Generator) -> Folds | None:
        """The folds that it draws from these rows. None if it needs none, or if the rows are too few for any."""
        if isinstance(self.mstop, Stop):
            return None
        if self.mstop == "auto":
            return auto_folds(description, training, rng)
        if forward := forward_folds(training, self.fold_count):
            return forward
        sampler = Sampler.for_training(training, None, None)
        count = min(self.fold_count, sampler.count) if self.sampling == "kfold" else self.fold_count
        return sampler.folds(self.sampling, count, rng)

    def applied(
        self,
        description: Description,
        problem: Problem,
        w: Any,
        folds: Folds | None,
        workers: Workers,
        on_progress: ProgressCallback = ignore_progress,
    ) -> Stopped:
        """Where the fit with the weights w stops. At a given stop, a model that has dropped terms drops them anew."""
        if isinstance(self.mstop, Stop):
            tuning = description.tuning and rescreened(
                description.tuning, problem, description.learners, w, on_progress
            )
            return Stopped(self.mstop, tuning)
        if self.mstop == "auto":
            return auto_stop(description, problem, w, folds, workers, self.longest)
        assert folds is not None
        risks, is_capped = doubling_search(problem, folds, workers, self.longest)
        return Stopped(chosen_stop(risks, within_error=self.mstop == "1se"), None, risks, is_capped)
