"""The folds of autoboost for rows in an order of time.

Folds that run forward never train on the latest rows, so they cannot be the ones that are averaged. They grow beside
the usual folds, and alone decide which stages stay. Where a stage stops is decided by both kinds together: a few blocks
of a series are so noisy that by themselves they often stop before the curves have reached the latest level.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..resampling.folds import Folds
from .binned_problem import BinnedProblem
from .ensemble import Ensemble
from .fold_model import FoldModel, Snapshot


@dataclass(eq=False)
class ForwardEnsemble(Ensemble):
    """The usual folds, and after them those that run forward.

    Each of those has bins of its own rows, so that its curves are flat past them, as the model's will be.
    """

    usual_count: int
    usual_repeats: int
    problems: Sequence[BinnedProblem]  # of all folds

    @classmethod
    def beside(
        cls,
        usual: Ensemble,
        folds: Folds,
        binned: Callable[[np.ndarray], BinnedProblem],
        step_scale: Callable[[np.ndarray], np.ndarray],
    ) -> "ForwardEnsemble":
        """Start a model for each forward fold. The two functions take a fold's training weights."""
        problems, count = [binned(w) for w in folds.training], len(usual.fold_models)
        fold_models = [
            FoldModel(problem, w, held_out, step_scale(w), number)
            for number, (problem, (w, held_out)) in enumerate(zip(problems, folds, strict=True))
        ]
        problems = [usual.problem] * count + problems
        return cls(usual.problem, usual.fold_models + fold_models, usual.workers, 1, count, usual.repeats, problems)

    @property
    def validation_folds(self) -> slice:
        return slice(self.usual_count, None)

    @property
    def averaged(self) -> Ensemble:
        return Ensemble(self.problem, self.fold_models[: self.usual_count], self.workers, self.usual_repeats)

    def problem_of(self, fold: int) -> BinnedProblem:
        return self.problems[fold]

    def _criterion(self, snapshots: list[Snapshot]) -> float:
        forward = sum(snapshot.held_out_risk for snapshot in snapshots[self.validation_folds])
        return forward + self.averaged._criterion(snapshots[: self.usual_count])

    def nested_risks(self, risks: np.ndarray) -> np.ndarray:
        usual, forward = np.hsplit(risks.clip(max=1e300), [self.usual_count])
        others = (usual.sum(axis=1) / self.usual_repeats + forward.sum(axis=1))[:, None] - forward
        return np.take_along_axis(forward, others.argmin(axis=0)[None], axis=0).ravel()
