"""Bases made of other bases, and the `by` argument."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from scipy import sparse

from .. import limits
from ..data.values import Factor, Level, Values, as_vector, label
from ..forms.combined import sum_of_products
from ..forms.form import Form, Input
from ..forms.linear import line
from ..forms.tables import by_level
from ..formula.contrasts import Coding, code, default_contrast
from ..linalg import pieces
from ..linalg.design import Design
from ..linalg.levels import blockwise
from ..linalg.smoothing import Penalty, Smoother
from . import settings
from .learner import Basis, Linear, Variable


@dataclass(frozen=True, eq=False)
class Modifier(Basis):
    """The columns of a `by` variable."""

    key: str
    coding: Coding | None
    origin: float = 0.0  # what a number is measured from

    straight = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.key,)

    @property
    def names(self) -> tuple[str, ...]:
        if self.coding:
            return tuple(self.key + suffix for suffix in self.coding.suffixes)
        if not self.origin:
            return (self.key,)
        sign = "-" if self.origin > 0 else "+"
        return (f"({self.key} {sign} {label(abs(self.origin))})",)

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return {self.key: self.coding.levels} if self.coding else {}

    def design(self, values: Values) -> Design:
        if self.coding is None:
            return Design.of_matrix(values[self.key][:, None] - self.origin)
        return Design((pieces.factor_piece(values[self.key].codes_in(self.coding.levels), self.coding.matrix),))

    def lowered(self, coefficients: np.ndarray) -> Form:
        """A line through the origin for a number, and a lookup for a factor."""
        if self.coding is None:
            return line(Input(self.key), self.origin, coefficients[0])
        return by_level(self.key, self.coding.levels, self.coding.matrix @ coefficients)


@dataclass(frozen=True, eq=False)
class BasisPair(Basis):
    """A basis that is made of two others. Its subclasses say how their columns are combined."""

    left: Basis
    right: Basis

    @property
    def within(self) -> tuple[Basis, ...]:
        return self.left, self.right

    @property
    def straight(self) -> bool:
        return self.left.straight and self.right.straight

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.left.inputs + self.right.inputs))

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return {**self.left.levels, **self.right.levels}

    def outside(self, values: Values) -> list[tuple[str, np.ndarray]]:
        return self.left.outside(values) + self.right.outside(values)

    @property
    def random_factors(self) -> tuple[str, ...]:
        return self.left.random_factors + self.right.random_factors

    @property
    def from_origin(self) -> Basis:
        return replace(self, left=self.left.from_origin, right=self.right.from_origin)

    def unscalings(self) -> list[np.ndarray] | None:
        """The `unscaling` of each side, with the identity for a side that has none, or None if neither has one."""
        sides = (self.left, self.right)
        if all(side.unscaling is None for side in sides):
            return None
        return [np.eye(side.width) if side.unscaling is None else side.unscaling for side in sides]


@dataclass(frozen=True, eq=False)
class Product(BasisPair):
    """The row-wise tensor product: every column of the left times every column of the right, which runs fastest."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        pairs = ([name for name in both if name != "Intercept"] for both in product(self.left.names, self.right.names))
        return tuple(":".join(pair) or "Intercept" for pair in pairs)

    @property
    def spans_constant(self) -> bool:
        return self.left.spans_constant and self.right.spans_constant

    @cached_property
    def unscaling(self) -> np.ndarray | None:
        sides = self.unscalings()
        return None if sides is None else np.kron(*sides)

    @property
    def has_levels(self) -> bool:
        return self.left.unordered_levels or self.right.unordered_levels

    def smoother_by_level(self, design: Design, w: np.ndarray, penalty: Penalty) -> Smoother | None:
        if design.orthogonal or not (penalty.df or penalty.lam) or not penalty.matrix.all():
            return None
        sides = (
            sparse.eye_array(side.width) if side.unscaling is None else side.unscaling
            for side in (self.left.from_origin, self.right.from_origin)
        )
        unscaling = sparse.csr_array(sparse.kron(*sides))
        return blockwise(design, w, sparse.csr_array(unscaling.T * penalty.matrix @ unscaling), penalty)

    def design(self, values: Values) -> Design:
        return self.left.design(values).times(self.right.design(values))

    def lowered(self, coefficients: np.ndarray) -> Form:
        """The form sum_ij b_ij left_i right_j, with one product for each column of the narrower side."""
        matrix = coefficients.reshape(self.left.width, self.right.width)
        if self.left.width <= self.right.width:
            lefts, rights = np.eye(self.left.width), matrix
        else:
            lefts, rights = matrix.T, np.eye(self.right.width)
        return sum_of_products(list(map(self.left.lowered, lefts)), list(map(self.right.lowered, rights)))


@dataclass(frozen=True, eq=False)
class Varying(Product):
    """The basis of a varying coefficient: a `by` variable on the left times a basis on the right."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.right.inputs + self.left.inputs))

    @property
    def modifiers(self) -> tuple[str, ...]:
        return tuple(key for key in self.left.inputs if key not in self.right.inputs)

    @property
    def unordered_levels(self) -> bool:
        return self.right.unordered_levels


@dataclass(frozen=True, eq=False)
class Projected(Basis):
    """The part of a basis that a penalty reaches, in coordinates that make the penalty the identity."""

    basis: Basis
    matrix: np.ndarray

    @property
    def within(self) -> tuple[Basis, ...]:
        return (self.basis,)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.basis.inputs

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(str(i) for i in range(self.matrix.shape[1]))

    @property
    def unordered_levels(self) -> bool:
        return self.basis.unordered_levels

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return self.basis.levels

    def outside(self, values: Values) -> list[tuple[str, np.ndarray]]:
        return self.basis.outside(values)

    def design(self, values: Values) -> Design:
        return self.basis.design(values).transformed(self.matrix)

    def lowered(self, coefficients: np.ndarray) -> Form:
        """The form of the whole basis, with the coefficients matrix @ b."""
        return self.basis.lowered(self.matrix @ coefficients)


def penalised_part(basis: Basis, penalty: np.ndarray, nullity: int) -> Projected:
    """The part of a basis that the penalty reaches, without its null space (Fahrmeir, Kneib & Lang 2004).

    Its columns follow the penalty's eigenvectors, the most penalised first.
    """
    values, vectors = np.linalg.eigh(penalty)
    return Projected(basis, np.ascontiguousarray((vectors[:, nullity:] / np.sqrt(values[nullity:]))[:, ::-1]))


def kronecker_sum(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The penalty kron(left, I) + kron(I, right) of a `Product`, from those of its sides."""
    return np.kron(left, np.eye(len(right))) + np.kron(np.eye(len(left)), right)


def varying(learner: Linear, by: Variable | None) -> Linear:
    """The learner times a `by` variable, if there is one: a copy for each column of that, all under one lambda."""
    if by is None:
        return learner
    key, value = by
    if isinstance(value, Factor):
        modifier = Modifier(key, code(value, key, default_contrast(value)))
    else:
        as_vector(value, f"by = {key}")
        modifier = Modifier(key, None)
    penalty = learner.penalty
    copies = modifier.width
    if penalty.matrix.ndim == 1 and learner.basis.unordered_levels and not by.is_ordered_factor:
        settings.check_width(copies * learner.basis.width, limits.COEFFICIENTS)
        matrix = np.tile(penalty.matrix, copies)  # stays diagonal, so that its size does not matter
    else:
        settings.check_width(copies * learner.basis.width)
        matrix = np.kron(np.eye(copies), penalty.square)
    penalty = replace(penalty, matrix=matrix, nullity=copies * penalty.nullity)
    return Linear(Varying(modifier, learner.basis), penalty)
