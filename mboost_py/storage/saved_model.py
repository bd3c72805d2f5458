"""A model as a file holds it."""

from dataclasses import dataclass

import numpy as np

from ..learners.learner import Update
from ..model.description import Description
from ..model.history import History, Importance
from ..model.model import Model
from ..model.predictors import Predictors, Term
from ..model.training_summary import TrainingSummary


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A `Model` as a file holds it: without its rows, and with the learners only in the description."""

    description: Description
    start: np.ndarray
    updates: dict[int, tuple[list[Update], ...]]  # by term and predictor
    nuisance: np.ndarray
    reduction: np.ndarray  # this and the next: by learner
    frequency: np.ndarray
    history: History | None
    training_summary: TrainingSummary
    held_out_loss: float | None
    edits: tuple[str, ...]

    @classmethod
    def of(cls, model: Model) -> "SavedModel":
        predictors, importance = model.predictors, model.importance
        return cls(
            model.description,
            predictors.start,
            {j: term.updates for j, term in predictors.terms.items()},
            predictors.nuisance,
            importance.reduction,
            importance.frequency,
            model.history,
            model.training_summary,
            model.held_out_loss,
            model.edits,
        )

    def model(self) -> Model:
        """Rebuild the model, without training rows."""
        terms = {j: Term(self.description.learner(j), own) for j, own in self.updates.items()}
        predictors = Predictors(self.start, terms, self.nuisance)
        importance = Importance.of(self.reduction, self.frequency)
        return Model(
            self.description,
            predictors,
            importance,
            self.history,
            None,
            self.training_summary,
            self.held_out_loss,
            self.edits,
        )


@dataclass(frozen=True, eq=False)
class SavedSteps:
    """A boosted model as formats 1 and 2 held it: its steps, which are added up on loading."""

    description: Description
    history: History
    training_summary: TrainingSummary

    def model(self) -> Model:
        """Rebuild the model from its steps, without training rows."""
        return Model.boosted(self.description, self.history, None, self.training_summary)
