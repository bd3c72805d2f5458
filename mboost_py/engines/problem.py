"""Everything about a fit but its weights. Resampling is new weights and nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from ..families.family import BaseFamily, Outcome
from ..linalg.smoothing import Smoother
from ..solvers.designs import Designs
from .stopping import Stop

Tick = Callable[[int], None]  # told of new steps, often; may raise to end the run


def ignore_ticks(steps: int) -> None:
    pass


class Run(Protocol):
    """A problem made ready for given weights."""

    def smoother(self, j: int) -> Smoother | None:
        """What learner j became under these weights, if it is a linear smoother."""

    def path(self, stop: Stop, held_out: np.ndarray | None, tick: Tick) -> Any:
        """The steps. With held-out weights, their summed risk is recorded as `oob_risk`."""


class Problem(ABC):
    @property
    def advice_when_slow(self) -> str:
        return "Raise nu."

    @property
    @abstractmethod
    def is_small(self) -> bool:
        """Whether a fit is mostly Python, so that threads would only take turns."""

    @abstractmethod
    def prepare(self, w: np.ndarray) -> Run: ...

    def weights(self, w: np.ndarray) -> np.ndarray:
        """The weights as the algorithm uses them."""
        return w

    def trace(self, w: np.ndarray, path: Any) -> np.ndarray:
        """The degrees of freedom at steps 0 to mstop: the trace of the hat matrix."""
        raise NotImplementedError

    def saturated_risk(self, w: np.ndarray) -> float:
        """What the information criteria measure the risk from."""
        return 0.0

    def solve(self, w: np.ndarray, stop: Stop, held_out: np.ndarray | None = None, tick: Tick = ignore_ticks) -> Any:
        with np.errstate(all="ignore"):  # the engines check their results instead
            return self.prepare(self.weights(w)).path(stop, held_out, tick)


@dataclass(frozen=True, eq=False)
class Componentwise(Problem):
    """Each step updates one of some learners."""

    designs: Designs
    family: BaseFamily
    outcome: Outcome
    offset: np.ndarray

    @property
    def is_small(self) -> bool:
        return self.designs.size < 200_000

    def with_learners(self, positions: Sequence[int], designs: Designs) -> Self:
        """With other designs, which take the settings of the learners at these positions."""
        return replace(self, designs=designs)
