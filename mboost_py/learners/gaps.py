"""Learners that have an answer where their variables are missing: na_action="keep"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..data.values import Level, Values, is_missing
from ..forms.combined import guarded
from ..forms.form import Form, whole
from ..linalg import pieces
from ..linalg.design import Design
from ..linalg.pieces import RowIndex
from ..linalg.smoothing import GapPenalty, OrthogonalPenalty, Smoother
from .btree import Tree, TreeDesign
from .learner import Basis, Fitter, Learner, Linear, Update
from .model_matrix import ROWS, beyond_ends


def taking_gaps(learner: Learner, values: Values, w: np.ndarray) -> Learner:
    """Extend a learner that was built on the complete rows, so that it has an answer at missing values too."""
    if isinstance(learner, Tree):
        return TreeWithGaps.of(learner, values, w)
    if (linear := learner.least_squares) is None or isinstance(linear.penalty, OrthogonalPenalty):
        return SkippingGaps(learner)
    penalty = linear.penalty
    padded = np.pad(penalty.matrix, (0, 1))
    return Linear(
        WithGap(linear.basis),
        GapPenalty(padded, penalty.nullity, penalty.df, penalty.lam, is_default=penalty.is_default),
    )


def as_one_design(learner: Learner) -> Linear | None:
    """The learner as one penalised least squares problem, or None if it is none.

    The gaps of a corrected random effect are one more level, which is not corrected.
    """
    inner = learner.learner if isinstance(learner, SkippingGaps) else None
    if not (isinstance(inner, Linear) and isinstance(penalty := inner.penalty, OrthogonalPenalty)):
        return learner.least_squares
    fixed = np.pad(penalty.fixed, ((0, 1), (0, 0)))
    return Linear(WithGap(inner.basis), replace(penalty, matrix=np.r_[penalty.matrix, 1.0], fixed=fixed))


def complete_rows(keys: Sequence[str], values: Values) -> tuple[np.ndarray, Values]:
    """The mask of the rows that have all these variables, and the variables on those rows."""
    complete = ~np.any([is_missing(values[key]) for key in keys], axis=0)
    return complete, {key: values[key][complete] for key in keys} | {ROWS: complete[complete]}


def _outside(inner: Basis | Learner, values: Values) -> list[tuple[str, np.ndarray]]:
    """The `outside` of a basis or learner on rows that may have gaps. A row with a gap is outside no range."""
    complete, there = complete_rows(inner.inputs, values)
    return [(key, complete & beyond[np.cumsum(complete) - 1]) for key, beyond in inner.outside(there)]


@dataclass(frozen=True, eq=False)
class WithGap(Basis):
    """A basis with one more column that marks the rows with gaps, in which its other columns are 0."""

    basis: Basis

    takes_gaps = True

    @property
    def within(self) -> tuple[Basis, ...]:
        return (self.basis,)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.basis.inputs

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (*self.basis.names, f"is.na({', '.join(self.inputs)})")

    @property
    def straight(self) -> bool:
        return self.basis.straight

    @property
    def separable(self) -> bool:
        return self.basis.separable

    @property
    def unordered_levels(self) -> bool:
        return self.basis.unordered_levels

    @property
    def random_factors(self) -> tuple[str, ...]:
        return self.basis.random_factors

    @property
    def modifiers(self) -> tuple[str, ...]:
        return self.basis.modifiers

    @property
    def spans_constant(self) -> bool:
        return self.basis.spans_constant

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return self.basis.levels

    @cached_property
    def unscaling(self) -> np.ndarray | None:
        if self.basis.unscaling is None:
            return None
        matrix = np.pad(self.basis.unscaling, (0, 1))
        matrix[-1, -1] = 1
        return matrix

    @property
    def from_origin(self) -> Basis:
        return WithGap(self.basis.from_origin)

    def outside(self, values: Values) -> list[tuple[str, np.ndarray]]:
        return _outside(self.basis, values)

    def design(self, values: Values) -> Design:
        complete, present = complete_rows(self.inputs, values)
        place = sparse.eye_array(self.width, format="csr")
        gaps = Design((pieces.factor_piece(np.where(complete, -1, 0), place[[self.width - 1]]),))
        if not complete.any():
            return gaps
        borrowed = self.basis.design(present)[np.maximum(np.cumsum(complete) - 1, 0)]
        switched_off = borrowed.times(Design.of_matrix(complete[:, None].astype(float)))
        return Design(switched_off.transformed(place[: self.width - 1]).pieces + gaps.pieces)

    def lowered(self, coefficients: np.ndarray) -> Form:
        """The form of the basis, with the last coefficient as its value at gaps."""
        return guarded(self.basis.lowered(coefficients[:-1]), whole(self.inputs), coefficients[-1], self.levels)


class _CompleteRowsDesign(NamedTuple):
    complete: np.ndarray
    design: Any  # on those rows; None if there are none


@dataclass(frozen=True, eq=False)
class SkippingGaps(Learner[_CompleteRowsDesign]):
    """A learner that is fitted on the complete rows only, with a last parameter for its value at the gaps.

    It serves learners with constraints, corrected random effects and the user's own learners.
    """

    learner: Learner

    takes_gaps = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.learner.inputs

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return self.learner.levels

    @cached_property
    def basis_or_none(self) -> Basis | None:
        return None if self.learner.basis_or_none is None else WithGap(self.learner.basis_or_none)

    def outside(self, values: Values) -> list[tuple[str, np.ndarray]]:
        return _outside(self.learner, values)

    def design(self, values: Values) -> _CompleteRowsDesign:
        complete, present = complete_rows(self.inputs, values)
        return _CompleteRowsDesign(complete, self.learner.design(present) if complete.any() else None)

    def on_rows(self, design: _CompleteRowsDesign, rows: RowIndex) -> _CompleteRowsDesign:
        complete = design.complete[rows]
        return _CompleteRowsDesign(
            complete, self.learner.on_rows(design.design, (np.cumsum(design.complete) - 1)[rows][complete])
        )

    def fitter(self, design: _CompleteRowsDesign, w: np.ndarray) -> Fitter:
        return _GapFitter(self.learner.fitter(design.design, w[design.complete]), design.complete, w @ ~design.complete)

    def add_fit(self, design: _CompleteRowsDesign, length: float, params: np.ndarray, out: np.ndarray) -> None:
        values = np.zeros(np.count_nonzero(design.complete))
        if len(values):
            self.learner.add_fit(design.design, length, params[:-1], values)
        out[design.complete] += values
        out[~design.complete] += length * params[-1]

    def merged(self, updates: list[Update]) -> list[Update]:
        inner = self.learner.merged([(length, params[:-1]) for length, params in updates])
        if len(inner) > 1 or inner[0][0] != 1:
            return updates
        return [(1.0, np.r_[inner[0][1], sum(length * params[-1] for length, params in updates)])]

    def is_sound(self, params: np.ndarray) -> bool:
        return len(params) > 0 and self.learner.is_sound(params[:-1])

    def lowered(self, updates: list[Update]) -> Form:
        """The form of the learner, with the total of the last parameters as its value at gaps."""
        form = self.learner.lowered([(length, params[:-1]) for length, params in updates])
        return guarded(form, whole(self.inputs), sum(length * params[-1] for length, params in updates), self.levels)


@dataclass(eq=False)
class _GapFitter(Fitter):
    inner: Fitter
    complete: np.ndarray
    gap_weight: float

    @property
    def smoother_or_none(self) -> Smoother | None:
        return self.inner.smoother_or_none

    def fit(self, u: np.ndarray, wu: np.ndarray) -> tuple[float, np.ndarray]:
        gain, params = self.inner.fit(u[self.complete], wu[self.complete])
        total = wu @ ~self.complete
        value = GapPenalty.share * total / self.gap_weight if self.gap_weight else 0.0
        return gain + value * (2 * total - value * self.gap_weight), np.r_[params, value]


@dataclass(frozen=True, eq=False)
class TreeWithGaps(Tree):
    """A tree that can split rows with missing values.

    An ordered variable with gaps is offered twice, with those at either end. In an unordered factor they are one more
    level.
    """

    fills: np.ndarray  # for each of `keys`

    takes_gaps = True

    @classmethod
    def of(cls, tree: Tree, values: Values, w: np.ndarray) -> "TreeWithGaps":
        """Extend a tree by the value that stands for a gap in each variable, which is the mean if it has none."""
        entries = []
        for key, count in zip(tree.keys, tree.unordered.tolist(), strict=True):
            gaps = is_missing(values[key])
            x = np.where(gaps, np.nan, tree.numbers(key, values))
            if count:
                entries.append((key, count + 1, count))
            else:
                entries += [(key, 0, fill) for fill in (beyond_ends(x) if gaps.any() else [np.average(x, weights=w)])]
        keys, unordered, fills = zip(*entries, strict=True)
        return cls(keys, tree.factors, np.array(unordered, np.int64), tree.by, tree.controls, np.array(fills, float))

    def design(self, values: Values) -> TreeDesign:
        design = super().design(values)
        for row, key, fill in zip(design.matrix, self.keys, self.fills, strict=True):
            row[is_missing(values[key])] = fill
        return design

    def features(self) -> list[Form]:
        """The variables as the trees see them, with a gap counting as its fill."""
        each = zip(super().features(), self.keys, self.fills, strict=True)
        return [guarded(feature, whole([key]), fill, {}) for feature, key, fill in each]
