"""What predicts: a start and a sum of terms. It does not know which steps led to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ..engines.path import Path
from ..learners.learner import Learner, Update
from .description import Description


@dataclass(frozen=True, eq=False)
class Term:
    learner: Learner
    updates: tuple[list[Update], ...]  # for each predictor, fits that add up to its effect there; perhaps none

    @classmethod
    def of(cls, learner: Learner, updates: Sequence[list[Update]]) -> "Term":
        """With as few updates as the learner allows."""
        return cls(learner, tuple(learner.merged(own) if own else [] for own in updates))

    def scaled(self, factor: float) -> "Term":
        return Term(self.learner, tuple([(factor * length, params) for length, params in own] for own in self.updates))


@dataclass(frozen=True, eq=False)
class Additive:
    start: np.ndarray  # for each predictor
    terms: dict[int, Term]  # those that contribute, by rising position in the description
    nuisance: np.ndarray

    @classmethod
    def of(cls, description: Description, path: Path) -> "Additive":
        """At the end of a path."""
        terms = {j: Term.of(description.learner(j), description.updates(path, j)) for j in path.steps_of}
        for j, coefficient in zip(description.block_positions, path.block[-1], strict=True):
            terms[j] = Term(description.learner(j), ([(1.0, np.array([coefficient]))],))
        return cls(path.start_by_predictor, terms, path.nuisance[-1])

    @classmethod
    def sum(cls, parts: Sequence["Additive"]) -> "Additive":
        """Of models with one description. The nuisance parameters, which do not add up, are averaged."""
        terms = {}
        for j in sorted({j for part in parts for j in part.terms}):
            present = [part.terms[j] for part in parts if j in part.terms]
            by_predictor = zip(*(term.updates for term in present), strict=True)
            terms[j] = Term.of(present[0].learner, [list(chain(*updates)) for updates in by_predictor])
        start = np.sum([part.start for part in parts], axis=0)
        return cls(start, terms, np.mean([part.nuisance for part in parts], axis=0))

    @classmethod
    def mean(cls, parts: Sequence["Additive"]) -> "Additive":
        return cls.sum(parts).scaled(1 / len(parts))

    @property
    def predictors(self) -> int:
        return len(self.start)

    def scaled(self, factor: float) -> "Additive":
        return Additive(factor * self.start, {j: term.scaled(factor) for j, term in self.terms.items()}, self.nuisance)
