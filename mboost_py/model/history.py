"""How a model came about: its steps, and the importance of each term."""

from dataclasses import dataclass, replace

import numpy as np

from ..engines.adaboost import VotePath
from ..engines.path import JointPath, Path


@dataclass(frozen=True, eq=False)
class History:
    """The steps that led to a model. They give ``model[m]``, the paths of coefficients and the AIC."""

    record: Path | VotePath  # as the engine wrote it, and as it needs it to go on
    df: np.ndarray | None = None  # of each learner, and NaN where that has no meaning

    def only(self, k: int, positions: range) -> "History":
        """The steps of parameter k, whose learners are at these positions. They count from 0 in the result."""
        assert isinstance(self.record, JointPath) and self.df is not None
        path = self.record.among(np.flatnonzero(np.isin(self.record.selected, positions)))
        path = replace(path, start=float(self.record.starts[k]), selected=path.selected - positions.start)
        return History(path, self.df[positions.start : positions.stop])


@dataclass(frozen=True, eq=False)
class Importance:
    """How much each learner has lowered the risk, and how often it was chosen."""

    reduction: np.ndarray  # of the risk per observation; in AdaBoost, its part of the votes
    frequency: np.ndarray  # the share of the steps, or of the folds of an average
    total: float  # what shares refer to: the sum of the sizes of all reductions in the whole model

    @classmethod
    def of(cls, reduction: np.ndarray, frequency: np.ndarray) -> "Importance":
        """The importance of a whole model, whose shares refer to its own reductions."""
        return cls(reduction, frequency, float(np.abs(reduction).sum()))

    def only(self, positions: range) -> "Importance":
        """The importance of the learners at these positions. Their shares still refer to the whole model."""
        own = slice(positions.start, positions.stop)
        return Importance(self.reduction[own], self.frequency[own], self.total)
