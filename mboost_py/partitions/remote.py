"""What a fitted model keeps of its partitions, to go on from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from .. import checks
from ..families.abilities import SurvivalCurves
from ..hints import Seed
from ..model.auto_tuning import AutoTuning
from ..model.history import History
from ..model.model import Model
from ..model.training_summary import Span, TrainingSummary
from .problem import PartitionedProblem
from .shard import Folding


def fold_count(folds: object) -> int:
    """The number of folds that the argument `folds` asks for on partitions."""
    if folds is None or (isinstance(folds, str) and folds == "kfold"):
        return 10
    if not isinstance(folds, Integral):
        raise ValueError(
            "On partitions, folds is a number, 'kfold', or a column of labels that the fit was tuned with."
        )
    return checks.whole("folds", folds, 2, 100)


@dataclass(frozen=True, eq=False)
class PartitionedRows:
    """The training rows of a model that stay in a Dask frame, with what is needed to resample and refit on them."""

    frame: Any
    problem: PartitionedProblem
    spans: dict[str, Span]
    labels: Mapping[str, tuple[str, ...]]  # of the columns that can name folds
    groups: str | None
    few_groups: tuple[str, ...] | None  # their labels, if they are dealt to the folds in turn
    holds_out: bool
    longest_time: float | None
    tuning: AutoTuning | None = None

    def folding(self, folds: object, seed: Seed) -> Folding:
        """The assignment of rows to folds that the argument `folds` asks for."""
        if isinstance(folds, str) and folds in self.labels:
            return Folding(len(self.labels[folds]), folds, self.labels[folds])
        count, rng = fold_count(folds), np.random.default_rng(seed)
        if self.few_groups:
            return Folding(
                min(count, len(self.few_groups)), self.groups, tuple(rng.permutation(self.few_groups).tolist())
            )
        return Folding(count, self.groups, None, int(rng.integers(2**62)))

    def model(self, history: History) -> Model:
        """The model after these steps, with a summary in the place of the rows."""
        about, (offset, means) = replace(self.problem.plan.description, tuning=self.tuning), self.problem.means
        model, starts = Model.boosted(about, history), self.problem.setting.starts
        own = {
            j: np.array([sum(length * params for length, params in updates) for updates in term.updates])
            @ means[starts[j] : starts[j + 1]]
            for j, term in model.predictors.terms.items()
        }
        baseline = None
        if isinstance(about.family, SurvivalCurves):
            reference = offset + model.predictors.start + sum(own.values())
            baseline = about.family.baseline(None, np.array([self.longest_time]), reference, np.ones(1))
        return replace(model, training_summary=TrainingSummary(self.spans, baseline, means=own))
