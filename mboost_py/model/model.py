"""The fitted model that every algorithm returns: all that predictions, scores, effects, plots and saving take."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..data.values import Factor, Value
from ..engines.path import Path
from ..engines.problem import Componentwise
from ..engines.stopping import Stop
from ..errors import DataError
from .description import Description
from .history import History, Importance
from .predictors import Predictors
from .training import Training
from .training_summary import Span, TrainingSummary, heaviest_level, span_of


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted model as plain data. The description and the predictors are enough to predict."""

    description: Description
    predictors: Predictors
    importance: Importance
    history: History | None = None  # None for an average of models, and after an edit
    training: Training | None = None  # None if the rows were not saved, or lie in partitions
    training_summary: TrainingSummary = TrainingSummary()  # what is known of the rows then
    held_out_loss: float | None = None  # if the algorithm has estimated the loss on new rows
    edits: tuple[str, ...] = ()  # a sentence for each change that was made by hand

    @classmethod
    def boosted(
        cls,
        description: Description,
        history: History,
        training: Training | None = None,
        training_summary: TrainingSummary = TrainingSummary(),  # noqa: B008, as it is frozen
    ) -> "Model":
        """The model at the end of a history of steps."""
        method = description.method
        learners, path = method.as_terms(description.learners, history.record, len(description.levels or ()))
        if learners is not description.learners:
            description = replace(description, learners=learners)
        importance = method.importance(learners, history.record, description.nobs)
        return cls(description, Predictors.of(description, path), importance, history, training, training_summary)

    @property
    def selected(self) -> list[int]:
        """The positions of the learners that were ever chosen; after an edit, of those that contribute."""
        if self.edits:
            return [j for j in self.predictors.terms if j < len(self.importance.frequency)]
        return np.flatnonzero(self.importance.frequency).tolist()

    @cached_property
    def parameters(self) -> list["Model"]:
        """For a distributional model, the predictor of each parameter as a model of its own. Otherwise it is empty."""
        return [self._parameter(k, description) for k, description in enumerate(self.description.parameters)]

    # The training rows

    def needs_rows(self, purpose: str) -> Training:
        """The training rows, or an error that says that this purpose needs them."""
        if self.training is None:
            raise DataError(
                f"{purpose} needs the training rows, which this model lacks. Save the model with data=True; or if they "
                "are in partitions, fit a sample in memory."
            )
        return self.training

    def problem(self, purpose: str) -> Componentwise:
        """The fitting problem on the training rows, for a model whose steps each update one learner."""
        self.description.require_constant_effects(purpose)
        problem = self.needs_rows(purpose).problem
        assert isinstance(problem, Componentwise)
        return problem

    def span(self, column: str) -> Span:
        """The range or the levels of a column in training, and its typical value."""
        if column in self.training_summary.spans:
            return self.training_summary.spans[column]
        training = self.needs_rows(f"A grid of {column!r}")
        w = np.ones(len(training.weights)) if training.rows.as_in_r else training.weights
        span = span_of(column, training.rows.table, self.description.recipe, w)
        if not (training.rows.as_in_r and self._has_no_first_level(column, span)):
            return span
        return replace(span, typical=heaviest_level(training.rows.table.columns[column], training.weights))

    def reference(self, column: str) -> Value | None:
        """The value that a column's effect is set against by default."""
        span = self.span(column)
        return span.typical if self._has_no_first_level(column, span) else span.reference

    def _has_no_first_level(self, column: str, span: Span) -> bool:
        """Whether it is a binned factor without an order, all of whose levels are treated alike."""
        levels = span.values
        is_nominal = isinstance(levels, Factor) and not levels.ordered and not levels.logical
        return is_nominal and column in self.description.binned_columns

    # The history of steps

    def needs_no_edits(self, purpose: str) -> None:
        """Raise an error if the model has been edited, since this purpose speaks of the fit."""
        if self.edits:
            raise ValueError(
                f"{purpose} is available only for the model as it was fitted, and this one has been edited. Use the "
                "model from before the edits. To evaluate the edited model, use score() on new rows."
            )

    def needs_history(self, purpose: str) -> History:
        """The history, or an error that says that this purpose needs one."""
        self.needs_no_edits(purpose)
        if self.history is None:
            raise ValueError(
                f"{purpose} needs a single path of boosting steps, but autoboost averages several fits. Its model is "
                "already tuned."
            )
        return self.history

    @cached_property
    def path(self) -> Path:
        """The steps, each as an update of one of the model's terms."""
        description = self.description
        return description.method.as_terms(description.learners, self._record, len(description.levels or ()))[1]

    @property
    def stop(self) -> Stop:
        """The stop that would give this path again."""
        return self.description.method.stop_of(self.description.learners, self._record)

    def at(self, stop: Stop) -> "Model":
        """The same model after other steps, which are taken if need be."""
        description, record = self.description, self._record
        if stop == self.stop:
            return self
        lead = description.tuning.lead if description.tuning else 0
        if description.method.begins_with(description.learners, record, stop, lead):
            record = record.head(stop.mstop)
        else:
            record = self.needs_rows("Taking more steps").tuned(description.tuning).solve(stop, None, record)
        history = replace(self.needs_history("model[m]"), record=record)
        return Model.boosted(description, history, self.training, TrainingSummary(self.training_summary.spans))

    @property
    def _record(self) -> Any:
        return self.needs_history("This").record

    def _parameter(self, k: int, description: Description) -> "Model":
        """The predictor of parameter k as a model of its own."""
        positions, training, history = self.description.parameter_positions(k), self.training, self.history
        if training is not None:
            training = replace(training, rows=replace(training.rows, offset=training.rows.offset[k]))
        return Model(
            description,
            self.predictors.only(k, positions),
            self.importance.only(positions),
            history and history.only(k, positions),
            training,
            self.training_summary.only(k, positions),
            edits=self.edits,
        )
