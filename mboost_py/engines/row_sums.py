"""All that gradient boosting asks of the rows. They may be arrays in memory, or partitions on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from ..errors import DataError
from ..families.family import BaseFamily
from ..linalg.smoothing import Smoother
from ..solvers.squared_steps import SquaredSteps
from .line import Line
from .path import Path
from .quadratic.sums import GivenStep, QuadraticSums


class Position(Protocol):
    """The state of a fit after some steps: its risk, nuisance parameters s and mandatory coefficients `block`."""

    @property
    def risk(self) -> float: ...
    @property
    def s(self) -> np.ndarray: ...
    @property
    def block(self) -> np.ndarray: ...


Point = TypeVar("Point", bound=Position)


class FitLine(Line[Point]):
    """The states along the fit of learner j, which fits the gradient best."""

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
    """The operations on rows that gradient boosting needs, under one set of weights.

    Each implementation has its own way to name held-out rows.
    """

    family: BaseFamily
    predictors: int
    kept: Sequence[int] | None = None  # the learners that compete, unless all do

    @abstractmethod
    def smoother(self, j: int) -> Smoother | None:
        """The smoother of learner j, or None if it is not a linear smoother."""

    @property
    @abstractmethod
    def start(self) -> Any:
        """The constant from which the predictors start, or an array with one for each."""

    @abstractmethod
    def point(self, begun: Path | None) -> Point:
        """The state at the end of a path, or at the start if there is none."""

    @abstractmethod
    def line(self, point: Point, step: int, is_searched: bool = False) -> FitLine[Point]:
        """The line along the best learner's fit to the gradient at this point.

        If its length `is_searched` for, the gradients of several quantiles are scaled as `quantile_steps` describes.
        """

    @abstractmethod
    def profiled(self, point: Point) -> Point:
        """The point with the best mandatory coefficients and nuisance parameters."""

    @abstractmethod
    def held_out_risk(self, held_out: Any) -> Callable[[Point], float]:
        """The function that gives the risk of the held-out rows at a point."""

    @abstractmethod
    def least_squares(self, held_out: Any) -> SquaredErrorRows | None:
        """What `squared_path` needs, or None if steps on the squared error cannot be taken in compiled stretches."""

    @abstractmethod
    def quadratic(self, folds: Sequence[tuple[Self, Any]] = ()) -> QuadraticSums | None:
        """The sums for stretches of steps, if those can serve. Before this sample come its folds, each with its
        held-out weights."""

    @abstractmethod
    def along(self, point: Point, steps: Sequence[GivenStep]) -> Iterator[Point]:
        """The `profiled` point after each of these steps."""

    def not_finite(self, step: int) -> DataError:
        return DataError(
            f"The risk or gradient of {self.family} is not finite at step {step}. "
            "Check the scale of the response, the offset and the start, or lower nu."
        )
