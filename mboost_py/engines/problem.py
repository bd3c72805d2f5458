"""Everything about a fit but its weights. Resampling is new weights and nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np

from ..families.family import BaseFamily, Outcome
from ..linalg.smoothing import Smoother
from ..solvers.designs import Designs
from ..solvers.lanes import FoldsInLanes
from .path import Path
from .quadratic.sums import QuadraticSums
from .stopping import Stop

ProgressCallback = Callable[[int], None]  # told of new steps, often; may raise to end the run
PathType = TypeVar("PathType", bound="AnyPath", covariant=True)


class AnyPath(Protocol):
    """What the paths of all engines have."""

    @property
    def risk(self) -> np.ndarray: ...

    def __len__(self) -> int: ...


def ignore_progress(steps: int) -> None:
    """The `ProgressCallback` of a run whose progress nobody follows."""
    pass


class Run(ABC, Generic[PathType]):
    """A problem made ready for given weights."""

    def smoother(self, j: int) -> Smoother | None:
        """What learner j became under these weights, if it is a linear smoother."""
        return None

    def warning_before(self, stop: Stop) -> str | None:
        """A warning if so many steps are likely to end far from what was asked for, and else None."""
        return None

    def warning_after(self, path: Any) -> str | None:
        """A warning if the path that this run has just taken shows a fault, and else None."""
        return None

    def held_out_at(self, candidates: np.ndarray, held_out: np.ndarray, on_progress: ProgressCallback) -> np.ndarray:
        """The summed held-out risk at each row of counts, if the problem has `counted` parameters."""
        raise NotImplementedError

    @abstractmethod
    def path(self, stop: Stop, held_out: np.ndarray | None, on_progress: ProgressCallback) -> PathType:
        """The steps. With held-out weights, their summed risk is recorded as `oob_risk`."""

    def continued(self, begun: Any, stop: Stop, held_out: np.ndarray | None, on_progress: ProgressCallback) -> PathType:
        """The same as `path`, given its first steps. By default they are taken again."""
        return self.path(stop, held_out, on_progress)


class Problem(ABC, Generic[PathType]):
    """Everything about a fit but its weights. Each algorithm has a subclass."""

    @property
    def advice_when_slow(self) -> str:
        return "Raise nu."

    @property
    def has_location(self) -> bool:
        """Whether a location competes with other parameters."""
        return False

    @property
    def counted(self) -> tuple[str, ...]:
        """The parameters that each have a number of steps of their own, if there are any."""
        return ()

    @property
    @abstractmethod
    def is_small(self) -> bool:
        """Whether a fit is mostly Python, so that threads would only take turns."""

    @abstractmethod
    def prepare(self, w: np.ndarray) -> Run[PathType]:
        """The run of this problem under the weights w."""

    def among(self, kept: Sequence[int]) -> "Problem":
        """The same problem, in which only the learners at these rising positions compete."""
        raise NotImplementedError

    def roughly(self) -> "Problem":
        """The same problem, with a rough and quick search for the length of each step if it has one."""
        return self

    def with_lead(self, steps: int) -> "Problem":
        """The same problem, whose first steps all go to the location. Only if it `has_location`."""
        raise NotImplementedError

    def side_by_side(self, folds: Iterable[tuple[np.ndarray, np.ndarray]], steps: int) -> FoldsInLanes | None:
        """The runs of all these training and held-out weights at once, if that is faster for about so many steps."""
        return None

    def quadratic_sums(self, folds: Iterable[tuple[Any, Any]], w: Any) -> QuadraticSums | None:
        """The sums for stretches of steps in k folds of the weights w and in w itself, if those can serve."""
        return None

    def solve(
        self,
        w: np.ndarray,
        stop: Stop,
        held_out: np.ndarray | None = None,
        on_progress: ProgressCallback = ignore_progress,
        begun: Any = None,
    ) -> PathType:
        """The path under the weights w. `begun` is a shorter path with the same weights, to continue from."""
        with np.errstate(all="ignore"):  # the engines check their results instead
            run = self.prepare(w)
            return run.continued(begun, stop, held_out, on_progress) if begun else run.path(stop, held_out, on_progress)


@dataclass(frozen=True, eq=False)
class Componentwise(Problem[Path]):
    """A problem in which each step updates one of a set of learners."""

    designs: Designs
    family: BaseFamily
    outcome: Outcome
    offset: np.ndarray

    @property
    def is_small(self) -> bool:
        return self.designs.size < 200_000

    @abstractmethod
    def trace(self, w: np.ndarray, path: Path) -> np.ndarray:
        """The degrees of freedom at steps 0 to mstop: the trace of the hat matrix."""

    def add_steps(self, path: Path, f: np.ndarray) -> None:
        """Add the steps of a path to f, which has a row per predictor.

        They are added one by one, so that the rounding is that of the fit.
        """
        for step, j in enumerate(path.selected.tolist()):
            for k, row in enumerate(f):
                self.designs.add_fit(j, *path.update(step, k), row)

    def saturated_risk(self, w: np.ndarray) -> float:
        """What the information criteria measure the risk from."""
        return 0.0

    def with_shadows(self, shuffle: Callable[[], np.ndarray]) -> Self:
        """The same problem with a copy of each learner after the originals, its rows permuted by `shuffle`."""
        return replace(self, designs=self.designs.with_shadows(shuffle))
