"""A log-likelihood at one predictor: its score, and its information about any columns."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Generic, Self

import numpy as np

from ...families.abilities import LogLikelihood, Scorable
from ...families.cox import PartialLikelihood
from ...families.family import NO_NUISANCE, BaseFamily, HeldOutRisk, Y, weighted_sum
from ...families.risk_sets import RiskSets, Sums, Times
from ...linalg.design import Design
from ...solvers.stacks import Stack

_CELLS_AT_ONCE = 250_000
_CANCELLED = 1e-12  # rounding leaves less information than this in a column that is constant in every risk set


class Point(ABC, Generic[Y]):
    """A weighted log-likelihood at one predictor f, which gives its risk, score and information."""

    def __init__(self, family: LogLikelihood[Y], y: Y, w: np.ndarray, f: np.ndarray) -> None:
        self.family = family
        self.y = y
        self.w = w
        self.f = f

    def moved(self, change: np.ndarray) -> Self:
        return type(self)(self.family, self.y, self.w, self.f + change)

    @property
    @abstractmethod
    def risk(self) -> float: ...

    @property
    @abstractmethod
    def score(self) -> np.ndarray:
        """The weighted derivative of the log-likelihood in each row's predictor."""

    @property
    @abstractmethod
    def curvature(self) -> np.ndarray:
        """Each row's weighted information, or in a partial likelihood its weighted expected events."""

    @abstractmethod
    def joint_information(self, stack: Stack) -> np.ndarray:
        """The information matrix of all columns of a stack."""

    @abstractmethod
    def row_scores(self, x: np.ndarray) -> np.ndarray:
        """Each row's weighted part in the score of these columns."""

    def share_kept(self, f: np.ndarray) -> float:
        """A lower bound on the information here, as a share of that at f."""
        return 0.0

    def pearson(self) -> float:
        """The sum of the squared Pearson residuals."""
        raise NotImplementedError

    @abstractmethod
    def information(self, design: Design, diagonal: bool = False) -> np.ndarray:
        """The information matrix of a design. With `diagonal`, it is a vector if the matrix is diagonal."""

    @abstractmethod
    def column_information(self, columns: np.ndarray) -> np.ndarray:
        """The information about each column by itself. `columns` has the shape (p, n)."""

    @abstractmethod
    def held_out(self, y: Any, v: np.ndarray) -> HeldOutRisk:
        """The function that gives the risk under the weights v. Here y has not been through the family's `weighted`."""

    @abstractmethod
    def usual_information(self) -> float | None:
        """What the default penalties take any standardised column to hold, or None to measure each."""

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """w * values, with 0 in the rows without weight, whose values may not be finite."""
        product = self.w * values
        return product if np.isfinite(product.sum()) else np.where(self.w > 0, product, 0.0)


class IndependentRows(Point[Y]):
    """A likelihood that is a sum over independent rows, as in a generalised linear model."""

    family: Scorable[Y]

    @cached_property
    def risk(self) -> float:
        return self.family.risk(self.y, self.f, self.w, NO_NUISANCE)

    @cached_property
    def per_row(self) -> tuple[np.ndarray, np.ndarray]:
        """The score and the information, without weights."""
        return self.family.scoring(self.y, self.f)

    @cached_property
    def score(self) -> np.ndarray:
        return self.weighted(self.per_row[0])

    @cached_property
    def curvature(self) -> np.ndarray:
        return self.weighted(self.per_row[1])

    def information(self, design: Design, diagonal: bool = False) -> np.ndarray:
        if diagonal and design.orthogonal:
            return design.gram_diagonal(self.curvature)
        return design.gram(self.curvature)

    def column_information(self, columns: np.ndarray) -> np.ndarray:
        return np.einsum("ji,ji,i->j", columns, columns, self.curvature)

    def held_out(self, y: Y, v: np.ndarray) -> HeldOutRisk:
        return self.family.held_out(y, self.w, v)

    def usual_information(self) -> None:
        return None

    def joint_information(self, stack: Stack) -> np.ndarray:
        return stack.gram(self.curvature)

    def row_scores(self, x: np.ndarray) -> np.ndarray:
        return self.score[:, None] * x

    def pearson(self) -> float:
        score, information = self.per_row
        return weighted_sum(self.w, np.divide(score**2, information, out=np.zeros(len(score)), where=score != 0))


class SharedRiskSets(Point[RiskSets]):
    """A partial likelihood, in which rows are linked through their risk sets."""

    family: PartialLikelihood

    @cached_property
    def _sums(self) -> Sums:
        return self.y.at(self.f)

    @property
    def risk(self) -> float:
        return self._sums.risk

    @cached_property
    def curvature(self) -> np.ndarray:
        return self.weighted(self._sums.expected)

    @cached_property
    def score(self) -> np.ndarray:
        return self.w * self.y.times.event - self.curvature

    def information(self, design: Design, diagonal: bool = False) -> np.ndarray:
        means = self.y.term_means(self._sums, design.kept_matrix())
        squares = design.gram(self.curvature)
        information = squares - (means.T * self.y.term_weights) @ means
        varies = information.diagonal() > _CANCELLED * squares.diagonal()
        return information * np.outer(varies, varies)

    def column_information(self, columns: np.ndarray) -> np.ndarray:
        squares = np.einsum("ji,ji,i->j", columns, columns, self.curvature)
        step = 1 + _CELLS_AT_ONCE // self.y.size
        information = squares.copy()
        for j in range(0, len(columns), step):
            means = self.y.term_means(self._sums, columns[j : j + step].T)
            information[j : j + step] -= self.y.term_weights @ means**2
        return np.where(information > _CANCELLED * squares, information, 0.0)

    def joint_information(self, stack: Stack) -> np.ndarray:
        means = np.empty((len(self.y.term_weights), stack.starts[-1]))
        for j in range(len(stack.widths)):
            means[:, stack.span(j)] = self.y.term_means(self._sums, stack.matrix(j))
        means *= np.sqrt(self.y.term_weights)[:, None]
        return stack.gram(self.curvature) - means.T @ means

    def row_scores(self, x: np.ndarray) -> np.ndarray:
        """The weighted score residuals of Lin & Wei (1989)."""
        means = self.y.term_means(self._sums, x)
        expected = np.column_stack([self.y.shared_out(self._sums, column) for column in means.T])
        scores = self.score[:, None] * x + self.w[:, None] * np.nan_to_num(expected)
        scores[self.y.events] -= self.w[self.y.events, None] * self.y.at_events(means)
        return scores

    def held_out(self, y: Times, v: np.ndarray) -> HeldOutRisk:
        return self.family.added_risk(y, self.w, v)

    def share_kept(self, f: np.ndarray) -> float:
        """exp(-range of the change in f), the least factor on any row's share of a risk set."""
        return float(np.exp(-np.ptp(self.f - f)))

    def usual_information(self) -> float:
        """CoxBoost's rule: the number of events."""
        return self.w @ self.y.times.event


def point_at(family: BaseFamily, y: Any, w: np.ndarray, f: np.ndarray) -> Point:
    """The kind of point that suits the family."""
    if isinstance(family, Scorable):
        return IndependentRows(family, y, w, f)
    assert isinstance(family, PartialLikelihood)
    return SharedRiskSets(family, y, w, f)
