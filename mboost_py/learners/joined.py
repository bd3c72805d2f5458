"""%+% and %X%: one learner from two."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from ..data.values import Values
from ..errors import listing
from ..forms.combined import sum_of
from ..forms.form import Form
from ..linalg.design import Design
from ..linalg.smoothing import MANY, OrthogonalPenalty, Penalty
from . import settings
from .combined import BasisPair, Product, kronecker_sum
from .learner import Learner, Linear


@dataclass(frozen=True, eq=False)
class Concatenation(BasisPair):
    """The basis that has the columns of the left, and then those of the right."""

    @property
    def separable(self) -> bool:
        return all(side.separable or len(side.inputs) == 1 for side in (self.left, self.right))

    @cached_property
    def names(self) -> tuple[str, ...]:
        names = [
            name if side.straight else f"{', '.join(side.inputs)}[{name}]"
            for side in (self.left, self.right)
            for name in side.names
        ]
        on_left = set(names[: self.left.width])
        seen: set[str] = set()
        distinct = []
        for name in names:
            distinct.append(f"{name}.1" if name in seen and name in on_left else name)
            seen.add(name)
        return tuple(distinct)

    @property
    def spans_constant(self) -> bool:
        return self.left.spans_constant or self.right.spans_constant

    @cached_property
    def unscaling(self) -> np.ndarray | None:
        sides = self.unscalings()
        return None if sides is None else block_diag(*sides)

    def design(self, values: Values) -> Design:
        return self.left.design(values).beside(self.right.design(values))

    def lowered(self, coefficients: np.ndarray) -> Form:
        """The sum of the forms of the two sides."""
        left, right = np.split(coefficients, [self.left.width])
        return sum_of([self.left.lowered(left), self.right.lowered(right)])


def add(left: Learner, right: Learner) -> Linear:
    """The learner `left %+% right`: both designs side by side, a block diagonal penalty, and the sum of their df."""
    left, right = _operands("%+%", left, right)
    settings.check_width(left.basis.width + right.basis.width)
    left_matrix, left_nullity = _weighted(left)
    right_matrix, right_nullity = _weighted(right)
    df = (left.penalty.df or 0) + (right.penalty.df or 0)
    matrix = block_diag(_square(left_matrix), _square(right_matrix))
    penalty = Penalty(matrix, left_nullity + right_nullity, df or None, 1.0, is_default=_have_default_df(left, right))
    return Linear(Concatenation(left.basis, right.basis), penalty)


def multiply(left: Learner, right: Learner, operator: str = "%X%") -> Linear:
    """The learner `left %X% right`: the product of the bases, with the Kronecker sum of the penalties.

    Its df is the product of theirs. `operator` is the name to use in errors.
    """
    left, right = _operands(operator, left, right)
    if shared := set(left.inputs) & set(right.inputs):
        raise ValueError(
            f"The two sides of {operator} must have different variables, but both have {listing(sorted(shared))}."
        )
    settings.check_width(left.basis.width * right.basis.width)
    left_matrix, left_nullity = _weighted(left)
    right_matrix, right_nullity = _weighted(right)
    df = None
    if left.penalty.df or right.penalty.df:
        df = (left.penalty.df or 1) * (right.penalty.df or 1)
    basis = Product(left.basis, right.basis)
    if left_matrix.ndim == right_matrix.ndim == 1 and basis.has_levels and basis.width > MANY:
        matrix = np.add.outer(left_matrix, right_matrix).ravel()
    else:
        matrix = kronecker_sum(_square(left_matrix), _square(right_matrix))
    return Linear(
        basis, Penalty(matrix, left_nullity * right_nullity, df, 1.0, is_default=_have_default_df(left, right))
    )


def _operands(operator: str, left: Learner, right: Learner) -> tuple[Linear, Linear]:
    if left.least_squares is None or right.least_squares is None:
        raise ValueError(
            f"{operator} joins designs and penalties, so it cannot keep a shape constraint, a tree or a custom "
            "learner. Use that learner by itself, or with by=."
        )
    for side in (left.least_squares, right.least_squares):
        if isinstance(side.penalty, OrthogonalPenalty) and side.penalty.is_binding:
            raise ValueError(f"{operator} cannot keep a random effect corrected. Use it by itself, or with by=.")
    return left.least_squares, right.least_squares


def _have_default_df(*sides: Linear) -> bool:
    return all(side.penalty.is_default or side.penalty.df is None for side in sides)


def _square(matrix: np.ndarray) -> np.ndarray:
    return np.diag(matrix) if matrix.ndim == 1 else matrix


def _weighted(learner: Linear) -> tuple[np.ndarray, int]:
    """An operand's part of the penalty, and the dimension of its null space."""
    penalty = learner.penalty
    lam = 1.0 if penalty.df else penalty.lam
    return lam * penalty.matrix, penalty.nullity if lam else learner.basis.width
