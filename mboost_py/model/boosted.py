"""A model together with the path that led to it. `BoostResult` is its public face."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..engines.path import Path
from ..engines.problem import Componentwise
from ..engines.stopping import Stop
from .additive import Additive
from .description import Description
from .fitted import Model
from .stand_ins import StandIns
from .training import Training, required


@dataclass(frozen=True, eq=False)
class Fit:
    description: Description
    path: Path
    df: np.ndarray  # per learner; NaN where it has no meaning
    training: Training | None = None
    stand_ins: StandIns = StandIns()

    @cached_property
    def model(self) -> Model:
        """At the last step."""
        return Model(self.description, Additive.of(self.description, self.path), self.training, self.stand_ins)

    @property
    def active(self) -> list[int]:
        """The terms that contribute."""
        return [*self.path.steps_of, *self.description.block_positions]

    @property
    def stop(self) -> Stop:
        """What would give this path again."""
        return Stop(len(self.path))

    def needs_rows(self, purpose: str) -> Training:
        return required(self.training, purpose)

    def problem(self, purpose: str) -> Componentwise:
        problem = self.needs_rows(purpose).problem
        assert isinstance(problem, Componentwise)
        return problem

    def begins_with(self, stop: Stop) -> bool:
        """Whether the path of a fresh fit would be the first part of this one."""
        return stop.mstop <= len(self.path)

    def at(self, stop: Stop) -> Self:
        """The same model after other steps."""
        if stop == self.stop:
            return self
        if self.begins_with(stop):
            path = self.path.head(stop.mstop)
        else:
            path = self.needs_rows("Taking more steps").tuned(self.description.tuning).solve(stop, None, self.path)
        return replace(self, path=path, stand_ins=StandIns(self.stand_ins.spans))
