"""The choices that led to a model, in a form that can make them again on other rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..engines.problem import Tick
from ..engines.stopping import Stop
from ..inspection.importance import reductions
from ..model.auto_tuning import AutoTuning
from ..model.averaged import AutoFit
from ..model.boosted import Fit
from ..model.rows import Rows
from ..model.training import Training
from .auto_stop import auto_folds, auto_stop, rescreened
from .averaging import averaged
from .sampler import Sampler
from .tuning import chosen_stop, tuned
from .workers import Workers

_IN_TURN = Workers(1, False)


class Procedure(ABC):
    @abstractmethod
    def refit(self, rows: Rows, rng: np.random.Generator, tick: Tick) -> Any:
        """A fit of the model's own kind, on its own rows with other weights."""

    @property
    @abstractmethod
    def choices(self) -> list[str]:
        """In words."""


@dataclass(frozen=True, eq=False)
class Steps(Procedure):
    """A given number of steps, or patience."""

    fit: Any
    stop: Stop

    def refit(self, rows: Rows, rng: np.random.Generator, tick: Tick) -> Any:
        training = _reweighted(self.fit, rows)
        held_out = None if self.stop.patience is None else training.rows.held_out
        description = self.fit.description
        tuning = description.tuning and rescreened(
            description.tuning, training.problem, description.learners, rows.weights, tick
        )
        path = training.tuned(tuning).problem.solve(rows.weights, self.stop, held_out, tick)
        return _with(self.fit, training, path, tuning)

    @property
    def choices(self) -> list[str]:
        tuning = self.fit.description.tuning
        return ["stopping early"] * (self.stop.patience is not None) + ["dropping terms"] * bool(
            tuning and tuning.screening
        )


@dataclass(frozen=True, eq=False)
class AutoStopping(Procedure):
    """The recipe of mstop="auto"."""

    fit: Any
    longest: int

    def refit(self, rows: Rows, rng: np.random.Generator, tick: Tick) -> Any:
        description, training = self.fit.description, _reweighted(self.fit, rows)
        folds = auto_folds(description, training, rng)
        stop, tuning, *_ = auto_stop(description, training.problem, training.weights, folds, _IN_TURN, self.longest)
        return _with(self.fit, training, training.tuned(tuning).problem.solve(rows.weights, stop, None, tick), tuning)

    @property
    def choices(self) -> list[str]:
        return ['all of mstop="auto"']


@dataclass(frozen=True, eq=False)
class Tuning(Procedure):
    fit: Any
    kind: str
    count: int
    longest: int
    within_error: bool

    def refit(self, rows: Rows, rng: np.random.Generator, tick: Tick) -> Any:
        training = _reweighted(self.fit, rows)
        sampler = Sampler.for_training(training, None, None)
        folds = sampler.folds(self.kind, min(self.count, sampler.count) if self.kind == "kfold" else self.count, rng)
        stop = chosen_stop(tuned(training.problem, folds, _IN_TURN, self.longest)[0], self.within_error)
        return _with(self.fit, training, training.problem.solve(rows.weights, stop, None, tick))

    @property
    def choices(self) -> list[str]:
        return [f"tuning on {self.count} {self.kind} samples"]


@dataclass(frozen=True, eq=False)
class Averaging(Procedure):
    fit: AutoFit

    def refit(self, rows: Rows, rng: np.random.Generator, tick: Tick) -> AutoFit:
        return averaged(self.fit.description, _reweighted(self.fit, rows), _IN_TURN)

    @property
    def choices(self) -> list[str]:
        return ["all of autoboost"]


@dataclass(frozen=True, eq=False)
class Deselection(Procedure):
    before: Procedure
    tau: float
    cumulative: bool

    def refit(self, rows: Rows, rng: np.random.Generator, tick: Tick) -> Fit:
        return self.applied(self.before.refit(rows, rng, tick), False)

    def applied(self, fit: Fit, progress: bool | None) -> Fit:
        owed, learners = reductions(fit), fit.description.learners
        threshold = self.tau * owed.sum()
        if self.cumulative:
            order = np.argsort(owed, kind="stable")
            owed[order] = owed[order].cumsum()
        if not (useful := [j for j in fit.path.steps_of if owed[j] >= threshold]):
            return fit.at(fit.stop.none())
        kept = sorted({*useful, *learners.intercepts})
        note = {"Deselection": f"kept {len(kept)} of {len(learners)} terms at tau = {self.tau:g}"}
        description = fit.description.keeping(kept).noting(note)
        training = Training.of(description, fit.needs_rows("deselect").rows)
        known = dict(zip(learners.names, fit.df, strict=True))
        df = np.array([known.get(name, 1.0) for name in description.learners.names])  # a new intercept has 1
        return type(fit)(description, training.tuned(description.tuning).solve(fit.stop, progress), df, training)

    @property
    def choices(self) -> list[str]:
        return [*self.before.choices, "deselection"]


@dataclass(frozen=True, eq=False)
class Probing(Procedure):
    fit: Fit
    length: int

    def refit(self, rows: Rows, rng: np.random.Generator, tick: Tick) -> Fit:
        steps = self.steps(_reweighted(self.fit, rows), rng, False)
        return Steps(self.fit, Stop(steps)).refit(rows, rng, tick)

    def steps(self, training: Training, rng: np.random.Generator, progress: bool | None) -> int:
        """Those before the first shuffled copy of a term is selected."""
        used = np.flatnonzero(training.weights)

        def shuffle() -> np.ndarray:
            rows = np.arange(len(training.weights))
            rows[used] = rng.permutation(used)
            return rows

        # The shadow of an intercept is the intercept again, and loses every tie to it.
        shadowed = replace(training, problem=self.fit.problem("probing").with_shadows(shuffle))
        return len(shadowed.solve(Stop(self.length, barrier=len(self.fit.description.learners)), progress))

    @property
    def choices(self) -> list[str]:
        return ["probing"]


def _reweighted(fit: Any, rows: Rows) -> Training:
    return replace(fit.needs_rows("Refitting"), rows=rows)


def _with(fit: Any, training: Training, path: Any, tuning: AutoTuning | None = None) -> Any:
    return replace(fit, description=replace(fit.description, tuning=tuning), training=training, path=path)
