"""Intervals for the coefficients and effects of a model, in its own terms, from a refit without shrinkage."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..inspection.coefficients import INTERCEPT, Stages, collect_coefficients, required_basis
from ..inspection.grids import Grid
from ..model.description import Description
from .covariance import Covariance
from .joint_design import JointDesign
from .parts import centre_of, is_random


@dataclass(frozen=True, eq=False)
class Intervals:
    """The confidence intervals of the predictors that share a description.

    The first axis of each result holds the estimate, the lower limit and the upper limit.
    """

    description: Description
    design: JointDesign
    columns: Sequence[np.ndarray]  # of each predictor, among all that were refitted
    coef: np.ndarray
    covariance: Covariance
    bayesian: Covariance  # for the levels of a random effect, each of which is one cluster
    level: float
    is_bounded: bool = True
    has_level: bool = True  # whether the data determine the intercept

    def effects(self, terms: Sequence[int], grid: Grid) -> np.ndarray:
        """The summed effect of some terms with its limits, in the shape (3, predictors, points)."""
        self._require(terms)
        x, columns = self.design.contrasts(self.description, [j for j in terms if j in self.design.spans], grid)
        covariance = self.bayesian if any(is_random(self.description, j) for j in terms) else self.covariance
        return self._limits(x, columns, covariance).transpose(0, 2, 1)

    def coefficients(self, terms: Sequence[int] | None) -> np.ndarray:
        """The coefficients with their limits, in the shape (3, coefficients, predictors).

        One that the data do not determine is NaN.
        """
        self._require(terms or ())
        every, refitted = np.arange(self.design.width), self.design.spans
        start = self.design.stack.scores(self._shares) - sum(self._means[j] @ self._of_design(j) for j in refitted)
        index, x = collect_coefficients(self.description, Stages(start[:, None], refitted, self._of_term), terms)
        limits = self._limits(x := x[:, :, 0].T, every, self.covariance)
        if random := [self.description.names[j] for j in refitted if is_random(self.description, j)]:
            levels = index.get_level_values(0).isin(random)
            limits[:, levels] = self._limits(x[levels], every, self.bayesian)
        limits[:, ~x.any(axis=1) | (index.get_level_values(0) == INTERCEPT) & (not self.has_level)] = np.nan
        return limits

    def _limits(self, x: np.ndarray, columns: np.ndarray, covariance: Covariance) -> np.ndarray:
        """The contrasts x with their limits, in the shape (3, rows of x, predictors)."""
        found = []
        for own in self.columns:
            estimate, half_width = x @ self.coef[own[columns]], covariance.half_width(x, own[columns], self.level)
            half_width = half_width if self.is_bounded else np.where(half_width > 0, np.inf, half_width)
            found.append([estimate, estimate - half_width, estimate + half_width])
        return np.transpose(found, (1, 2, 0))

    def _require(self, terms: Sequence[int]) -> None:
        if absent := [j for j in terms if self.description.inputs(j) and j not in self.design.spans]:
            raise ValueError(f"{self.description.names[absent[0]]} has no interval here. Name it in confint(which=).")

    def _of_term(self, j: int) -> np.ndarray:
        """The map to a term's coefficients in the data's units, in the shape (refitted columns, coefficients, 1)."""
        unscaling, matrix = required_basis(self.description, j).unscaling, self._of_design(j)
        return (matrix if unscaling is None else unscaling @ matrix).T[:, :, None]

    def _of_design(self, j: int) -> np.ndarray:
        """The map from the refitted columns to the learner's coefficients.

        Any intercept of its own centres the term.
        """
        part, basis, (columns, own) = self.design.part(j), required_basis(self.description, j), self.design.loadings(j)
        matrix = np.zeros((basis.width, self.design.width))
        matrix[:, columns] = own
        if INTERCEPT in basis.names:
            intercept = basis.scaling[:, basis.names.index(INTERCEPT)]
            matrix -= np.outer(intercept, centre_of(self.description, part, self.design.w) @ matrix)
        return matrix

    @cached_property
    def _shares(self) -> np.ndarray:
        return self.design.w / self.design.w.sum()

    @cached_property
    def _means(self) -> dict[int, np.ndarray]:
        return {part.term: part.design.scores(self._shares) for part in self.design.parts}
