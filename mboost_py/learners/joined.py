"""%+% and %X%: one learner from two."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from ..data.values import Values
from ..errors import listing
from ..linalg.design import Design
from ..linalg.smoothing import Penalty
from . import settings
from .combined import Pair, Product, kronecker_sum
from .learner import Learner, Linear


@dataclass(frozen=True, eq=False)
class Beside(Pair):
    """The columns of the left, and then those of the right."""

    @property
    def separable(self) -> bool:  # type: ignore[override]
        return all(side.separable or len(side.inputs) == 1 for side in (self.left, self.right))

    @cached_property
    def names(self) -> tuple[str, ...]:
        names = [
            name if side.straight else f"{', '.join(side.inputs)}[{name}]"
            for side in (self.left, self.right)
            for name in side.names
        ]
        return tuple(name + ".1" * (name in names[: min(i, self.left.width)]) for i, name in enumerate(names))

    @property
    def spans_constant(self) -> bool:
        return self.left.spans_constant or self.right.spans_constant

    @cached_property
    def unscaling(self) -> np.ndarray | None:
        return None if (sides := self.unscalings()) is None else block_diag(*sides)

    def design(self, values: Values) -> Design:
        return self.left.design(values).beside(self.right.design(values))


def add(left: Learner, right: Learner) -> Linear:
    a, b = _operands("%+%", left, right)
    settings.check_width(a.basis.width + b.basis.width)
    (p, p_free), (q, q_free) = _weighted(a), _weighted(b)
    df = (a.penalty.df or 0) + (b.penalty.df or 0)
    return Linear(Beside(a.basis, b.basis), Penalty(block_diag(p, q), p_free + q_free, df or None, 1.0))


def multiply(left: Learner, right: Learner) -> Linear:
    a, b = _operands("%X%", left, right)
    if shared := set(a.inputs) & set(b.inputs):
        raise ValueError(
            f"The two sides of %X% must have different variables, but both have {listing(sorted(shared))}."
        )
    settings.check_width(a.basis.width * b.basis.width)
    (p, p_free), (q, q_free) = _weighted(a), _weighted(b)
    df = (a.penalty.df or 1) * (b.penalty.df or 1) if a.penalty.df or b.penalty.df else None
    return Linear(Product(a.basis, b.basis), Penalty(kronecker_sum(p, q), p_free * q_free, df, 1.0))


def _operands(operator: str, left: Learner, right: Learner) -> tuple[Linear, Linear]:
    if left.least_squares is None or right.least_squares is None:
        raise ValueError(
            f"{operator} joins designs and penalties, so it cannot keep a shape constraint, a tree or a custom "
            "learner. Use that learner by itself, or with by=."
        )
    return left.least_squares, right.least_squares


def _weighted(learner: Linear) -> tuple[np.ndarray, int]:
    """An operand's part of the penalty, and the dimension of its null space."""
    penalty = learner.penalty
    lam = 1.0 if penalty.df else penalty.lam
    return lam * penalty.square, penalty.nullity if lam else learner.basis.width
