"""The average of several folds' models. `AutoResult` is its public face."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..learners.learner import Update
from .additive import Additive, Term
from .description import Description
from .fitted import Model
from .stand_ins import StandIns
from .training import Training, required


@dataclass(frozen=True, eq=False)
class Report:
    risk: tuple[float, ...]  # held out, per row: of a constant, with curves, and with pairs if they stayed
    sweeps: int
    folds: int
    reductions: np.ndarray  # by term: the rise in risk per row, if it is held at its mean
    frequencies: np.ndarray  # by term: the share of the folds that have it


@dataclass(frozen=True, eq=False)
class AutoFit:
    description: Description
    start: np.ndarray
    updates: dict[int, tuple[list[Update], ...]]  # by term and predictor
    nuisance: np.ndarray
    report: Report
    training: Training | None = None
    stand_ins: StandIns = StandIns()

    @cached_property
    def model(self) -> Model:
        terms = {j: Term(self.description.learner(j), own) for j, own in self.updates.items()}
        return Model(self.description, Additive(self.start, terms, self.nuisance), self.training, self.stand_ins)

    @property
    def active(self) -> list[int]:
        return list(self.updates)

    def needs_rows(self, purpose: str) -> Training:
        return required(self.training, purpose)
