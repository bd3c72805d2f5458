"""All that gradient boosting asks of the rows. They may be arrays in memory, or partitions on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from ..errors import DataError
from ..families.family import BaseFamily
from ..linalg.smoothing import Smoother
from ..solvers.squared_steps import SquaredSteps
from .line import Line
from .path import Path


class Position(Protocol):
    """Where a fit has got to."""

    @property
    def risk(self) -> float: ...
    @property
    def s(self) -> np.ndarray: ...
    @property
    def block(self) -> np.ndarray: ...


Point = TypeVar("Point", bound=Position)


class FitLine(Line[Point]):
    """Along the fit of the best learner to the gradient."""

    j: int
    params: list[np.ndarray]  # for each predictor

    @property
    @abstractmethod
    def squares(self) -> float:
        """The weighted sum of squares of the gradient."""

    def length_for(self, move: float) -> float:
        """The length at which the gradient itself would move the predictor by so much, in root mean square."""
        raise NotImplementedError


class SquaredErrorRows(NamedTuple):
    """Rows that have the sums of squares and products of the data. They need not be the data's own."""

    runner: SquaredSteps
    residual: np.ndarray
    w: np.ndarray
    held_out: np.ndarray | None


class RowSums(ABC, Generic[Point]):
    """Under one set of weights. Whatever names held-out rows is the implementation's own affair."""

    family: BaseFamily
    predictors: int

    @abstractmethod
    def smoother(self, j: int) -> Smoother | None: ...

    @property
    @abstractmethod
    def start(self) -> float: ...

    @abstractmethod
    def point(self, begun: Path | None) -> Point:
        """At the end of a path, or else at the start."""

    @abstractmethod
    def line(self, point: Point, step: int) -> FitLine[Point]: ...

    @abstractmethod
    def settled(self, point: Point) -> Point:
        """With the best mandatory coefficients and nuisance parameters."""

    @abstractmethod
    def judge(self, held_out: Any) -> Callable[[Point], float]:
        """What gives the risk of the held-out rows."""

    @abstractmethod
    def least_squares(self, held_out: Any) -> SquaredErrorRows | None:
        """For the squared error, if its steps can be taken without the rows."""

    def not_finite(self, step: int) -> DataError:
        return DataError(
            f"The risk or gradient of {self.family} is not finite at step {step}. "
            "Check the scale of the response, the offset and the start, or lower nu."
        )
