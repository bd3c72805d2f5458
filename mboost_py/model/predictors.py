"""The predictors of a fitted model: each is a start and a sum of terms. They do not know which steps led to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..engines.path import Path
from ..forms.form import Form
from ..forms.tables import constant
from ..learners.learner import Learner, Update
from .description import Description


@dataclass(frozen=True, eq=False)
class Term:
    """A learner together with what was fitted for it."""

    learner: Learner
    updates: tuple[list[Update], ...]  # for each predictor, fits that add up to its effect there; perhaps none

    @classmethod
    def of(cls, learner: Learner, updates: Sequence[list[Update]]) -> "Term":
        """The term with these updates, merged as far as the learner allows."""
        return cls(learner, tuple(learner.merged(own) if own else [] for own in updates))

    def lowered(self) -> tuple[Form, ...]:
        """The term's effect on each predictor as a plain form. It is 0 in every row of one that it does not add to.

        Otherwise it is NaN at a gap in one of the learner's `complete_inputs`, and at a level that is not among its
        `levels`. What a model gives in such rows is left to the caller. A row that has both counts as a gap.
        """
        return tuple(self.learner.lowered(own) if own else constant(0.0) for own in self.updates)


@dataclass(frozen=True, eq=False)
class Predictors:
    """The fitted predictors of a model, each a start and a sum of terms.

    An ordinary model has one, and others have one for each class or for each parameter of a distribution.
    `Description.predictor_names` names them. They share one table of terms, since a term may add to several.
    """

    start: np.ndarray  # for each predictor
    terms: dict[int, Term]  # those that contribute, by rising position in the description
    nuisance: np.ndarray  # the family's scale, dispersion or thresholds

    @classmethod
    def of(cls, description: Description, path: Path) -> "Predictors":
        """The predictors at the end of a path."""
        terms = {j: Term.of(description.learner(j), description.updates(path, j)) for j in path.steps_of}
        for j, coefficient in zip(description.block_positions, path.block[-1], strict=True):
            terms[j] = Term(description.learner(j), ([(1.0, np.array([coefficient]))],))
        return cls(path.start_by_predictor, terms, path.nuisance[-1])

    @property
    def count(self) -> int:
        """The number of predictors."""
        return len(self.start)

    def only(self, k: int, positions: range) -> "Predictors":
        """Predictor k by itself, whose terms are at these positions. They count from 0 in the result."""
        own = ((j - positions.start, term) for j, term in self.terms.items() if j in positions)
        return Predictors(
            self.start[[k]], {j: Term(term.learner, (term.updates[k],)) for j, term in own}, self.nuisance
        )
