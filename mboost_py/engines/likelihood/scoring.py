"""A log-likelihood at one predictor: its score, and its information about any columns."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from ...families.family import NO_NUISANCE, BaseFamily, weighted_sum
from ...families.risk_sets import RiskSets
from ...linalg.design import Design

_CELLS_AT_ONCE = 250_000
_CANCELLED = 1e-12  # rounding leaves less information than this in a column that is constant in every risk set


class Point(ABC):
    def __init__(self, family: BaseFamily, y: Any, w: np.ndarray, f: np.ndarray) -> None:
        self.family, self.y, self.w, self.f = family, y, w, f

    def moved(self, change: np.ndarray) -> "Point":
        return type(self)(self.family, self.y, self.w, self.f + change)

    @property
    @abstractmethod
    def risk(self) -> float: ...

    @property
    @abstractmethod
    def score(self) -> np.ndarray:
        """Per row, weighted."""

    @abstractmethod
    def information(self, design: Design, diagonal: bool = False) -> np.ndarray:
        """With `diagonal`, a vector if that is all of it."""

    @abstractmethod
    def column_information(self, columns: np.ndarray) -> np.ndarray:
        """About each column by itself. They are given as rows."""

    def weighted(self, values: np.ndarray) -> np.ndarray:
        """Rows of weight 0 may stray anywhere."""
        product = self.w * values
        return product if np.isfinite(product.sum()) else np.where(self.w > 0, product, 0.0)


class IndependentRows(Point):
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
    def _curvature(self) -> np.ndarray:
        return self.weighted(self.per_row[1])

    def information(self, design: Design, diagonal: bool = False) -> np.ndarray:
        return (design.gram_diagonal if diagonal and design.orthogonal else design.gram)(self._curvature)

    def column_information(self, columns: np.ndarray) -> np.ndarray:
        return np.einsum("ji,ji,i->j", columns, columns, self._curvature)

    def dispersion(self, df: float) -> float:
        """Pearson's estimate, if the family has a dispersion."""
        if not self.family.dispersed:
            return 1.0
        score, information = self.per_row
        spare = self.w.sum() - df
        return weighted_sum(self.w, score**2 / information) / spare if spare > 0 else np.inf


class SharedRiskSets(Point):
    y: RiskSets

    @cached_property
    def _sums(self) -> Any:
        return self.y.at(self.f)

    @property
    def risk(self) -> float:
        return self._sums.risk

    @cached_property
    def _expected(self) -> np.ndarray:
        return self.weighted(self._sums.expected)

    @cached_property
    def score(self) -> np.ndarray:
        return self.w * self.y.times.event - self._expected

    def information(self, design: Design, diagonal: bool = False) -> np.ndarray:
        means = self.y.term_means(self._sums, design.matrix())
        squares = design.gram(self._expected)
        information = squares - (means.T * self.y.term_weights) @ means
        varies = information.diagonal() > _CANCELLED * squares.diagonal()
        return information * np.outer(varies, varies)

    def column_information(self, columns: np.ndarray) -> np.ndarray:
        squares, step = np.einsum("ji,ji,i->j", columns, columns, self._expected), 1 + _CELLS_AT_ONCE // self.y.size
        information = squares.copy()
        for j in range(0, len(columns), step):
            information[j : j + step] -= (
                self.y.term_weights @ self.y.term_means(self._sums, columns[j : j + step].T) ** 2
            )
        return np.where(information > _CANCELLED * squares, information, 0.0)
