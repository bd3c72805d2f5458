"""The settings of AdaBoost, and its votes as a sum of terms with a predictor for each class."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..engines.adaboost import CHANCE, AdaProblem, VotePath
from ..engines.path import Path, PathBuilder
from ..engines.stopping import Stop
from ..errors import DataError
from ..learners.lists import Learners
from ..learners.voting_trees import VotingTrees
from ..trees import flat
from ..trees.sorting import SortedColumns
from .history import Importance
from .methods import Method, ProblemInputs

NO_CHANCE = -1000.0  # the start of a class that had no weight. Its exponential is exactly 0


@dataclass(frozen=True, eq=False)
class VotingMethod(Method):
    """Discrete AdaBoost, or SAMME for more than two classes."""

    nu: float
    max_depth: int

    title = "AdaBoost"
    selects_terms = False
    summary_notes = ("Share is the fraction of all votes that a term accounts for.",)

    def problem(self, inputs: ProblemInputs) -> AdaProblem:
        assert isinstance(inputs.learners, VotingTrees)
        matrix = inputs.matrix(inputs.learners.columns)
        return AdaProblem(matrix, SortedColumns.of(matrix), inputs.outcome.y, self.nu, self.max_depth)

    def as_terms(self, learners: Learners, record: VotePath, levels: int) -> tuple[Learners, Path]:
        assert isinstance(learners, VotingTrees)
        if record.ending == CHANCE and not len(record):
            raise DataError(
                "The first tree predicts the response no better than chance, so there is nothing to boost. "
                "Raise max_depth, or add other terms."
            )
        splits = [tuple(sorted(set(columns))) for columns in record.columns]
        terms = VotingTrees(learners.columns, tuple(dict.fromkeys(own for own in splits if len(own) != 1)))
        positions, log = {own: j for j, own in enumerate(terms.splits)}, PathBuilder(risk=list(record.risk))
        for tree, own, alpha in zip(record.trees, splits, record.alpha, strict=True):
            features = {column: feature for feature, column in enumerate(own)}
            by_level = [flat.relabelled(tree, features, record.classes == level) for level in range(levels)]
            log.add_step(positions[own], alpha, by_level)
        log.oob_risk = [] if record.oob_risk is None else list(record.oob_risk)
        starts = np.where(np.isin(range(levels), record.classes), 0.0, NO_CHANCE)
        return terms, log.path(0.0, levels).with_starts(starts)

    def importance(self, learners: Learners, record: VotePath, nobs: int) -> Importance:
        """Each column's part of the votes. A term of several columns has no importance of its own."""
        assert isinstance(learners, VotingTrees)
        return Importance.of(*record.votes_by_group(np.arange(len(learners.columns))))

    def begins_with(self, learners: Learners, record: VotePath, stop: Stop, lead: int) -> bool:
        return stop.mstop <= len(record) or record.ending is not None

    def facts(self, record: VotePath, notes: Mapping[str, str]) -> dict[str, str]:
        facts = {
            "Algorithm": "Discrete AdaBoost" if len(record.classes) == 2 else "SAMME",
            "Steps": f"mstop = {len(record)}, nu = {self.nu}, max_depth = {self.max_depth}",
        }
        return facts | ({"Ended": record.ending} if record.ending else {})

    def risk_facts(self, record: VotePath) -> dict[str, str]:
        facts = {
            "Training error": f"{record.risk[-1] / record.weight:.4g}",
            "Error bound": f"{min(record.error_bound[-1], 1):.4g}",
        }
        if record.oob_risk is not None:
            facts["Held-out error"] = f"{record.oob_risk[-1] / record.oob_weight:.4g}"
        return facts
