"""The choices that led to a model, in a form that can make them again on other rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from ..engines.problem import ProgressCallback
from ..engines.stopping import Stop
from ..model.history import History
from ..model.model import Model
from ..model.rows import Rows
from ..model.training import Training
from .stopping_rule import StoppingRule
from .workers import Workers

IN_TURN = Workers(1, False)  # for the folds within a fold


class Procedure(ABC):
    """All choices that led to a model, which `evaluate` makes again in each fold."""

    @abstractmethod
    def refit(self, rows: Rows, rng: np.random.Generator, on_progress: ProgressCallback) -> Model:
        """The model that these choices give on its own rows with other weights."""

    @property
    @abstractmethod
    def choices(self) -> list[str]:
        """The choices, in words."""


@dataclass(frozen=True, eq=False)
class Boosting(Procedure):
    """The procedure that takes steps along one path, until a rule stops them."""

    model: Model
    rule: StoppingRule

    def refit(self, rows: Rows, rng: np.random.Generator, on_progress: ProgressCallback) -> Model:
        description, training = self.model.description, reweighted(self.model, rows)
        folds = self.rule.folds(description, training, rng)
        stop, tuning, *_ = self.rule.applied(description, training.problem, rows.weights, folds, IN_TURN, on_progress)
        held_out = rows.held_out if self.rule.has_patience else None
        record = training.tuned(tuning).problem.solve(rows.weights, stop, held_out, on_progress)
        history = replace(self.model.needs_history("Refitting"), record=record)
        return Model.boosted(replace(description, tuning=tuning), history, training)

    @property
    def choices(self) -> list[str]:
        tuning = self.model.description.tuning
        drops_terms = isinstance(self.rule.mstop, Stop) and bool(tuning and tuning.screening)
        return self.rule.choices + ["dropping terms"] * drops_terms


@dataclass(frozen=True, eq=False)
class Deselection(Procedure):
    """The procedure that refits a model without the terms that lowered the risk least."""

    before: Procedure
    tau: float
    cumulative: bool

    def refit(self, rows: Rows, rng: np.random.Generator, on_progress: ProgressCallback) -> Model:
        return self.applied(self.before.refit(rows, rng, on_progress), False)

    def applied(self, model: Model, progress: bool | None) -> Model:
        """The model, boosted again for as many steps with only the terms that are kept."""
        owed, learners = model.importance.reduction.copy(), model.description.learners
        threshold = self.tau * owed.sum()
        if self.cumulative:
            order = np.argsort(owed, kind="stable")
            owed[order] = owed[order].cumsum()
        if not (useful := [j for j in model.selected if owed[j] >= threshold]):
            return model.at(model.stop.none())
        kept = sorted({*useful, *learners.intercepts})
        note = {"Deselection": f"kept {len(kept)} of {len(learners)} terms at tau = {self.tau:g}"}
        description = model.description.keeping(kept).noting(note)
        training = Training.of(description, model.needs_rows("deselect").rows)
        known = dict(zip(learners.names, np.asarray(model.needs_history("deselect").df), strict=True))
        df = np.array([known.get(name, 1.0) for name in description.learners.names])  # a new intercept has 1
        record = training.tuned(description.tuning).solve(model.stop, progress)
        return Model.boosted(description, History(record, df), training)

    @property
    def choices(self) -> list[str]:
        return [*self.before.choices, "deselection"]


@dataclass(frozen=True, eq=False)
class Probing(Procedure):
    """The procedure that takes steps until a shuffled copy of a term would be selected."""

    model: Model
    length: int

    def refit(self, rows: Rows, rng: np.random.Generator, on_progress: ProgressCallback) -> Model:
        steps = self.steps(reweighted(self.model, rows), rng, False)
        return Boosting(self.model, StoppingRule(Stop(steps))).refit(rows, rng, on_progress)

    def steps(self, training: Training, rng: np.random.Generator, progress: bool | None) -> int:
        """The number of steps before the first shuffled copy of a term is selected."""
        used = np.flatnonzero(training.weights)

        def shuffle() -> np.ndarray:
            rows = np.arange(len(training.weights))
            rows[used] = rng.permutation(used)
            return rows

        # The shadow of an intercept is the intercept again, and loses every tie to it.
        shadowed = replace(training, problem_or_builder=self.model.problem("probing").with_shadows(shuffle))
        return len(shadowed.solve(Stop(self.length, barrier=len(self.model.description.learners)), progress))

    @property
    def choices(self) -> list[str]:
        return ["probing"]


def reweighted(model: Model, rows: Rows) -> Training:
    """A model's problem, with these rows in place of its own. They differ only in their weights."""
    return replace(model.needs_rows("Refitting"), rows=rows)
