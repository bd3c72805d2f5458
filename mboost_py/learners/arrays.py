"""%O%: a tensor product whose rows lie on a grid (Currie, Durban & Eilers 2006)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.values import Factor, Values
from ..linalg import pieces
from ..linalg.design import Design
from .combined import Product
from .joined import multiply
from .learner import Basis, Learner, Linear
from .model_matrix import ROWS

_MOST_PRODUCTS = 3e7  # of a margin's columns with each other, over its values


@dataclass(frozen=True, eq=False)
class ArrayProduct(Product):
    """A product of two bases that, on a grid, keeps only the design of each margin.

    `right` is the first operand of %O%, whose values and coefficients run fastest.
    """

    has_levels = False

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.right.inputs + self.left.inputs

    def design(self, values: Values) -> Design:
        (slow, firsts), (fast, seconds) = _distinct(self.left, values), _distinct(self.right, values)
        products = len(firsts) * self.left.width**2 + len(seconds) * self.right.width**2
        if len(firsts) * len(seconds) > 4 * len(slow) or products > _MOST_PRODUCTS:  # scattered points
            return super().design(values)
        left = self.left.design({key: values[key][firsts] for key in self.left.inputs} | {ROWS: firsts})
        right = self.right.design({key: values[key][seconds] for key in self.right.inputs} | {ROWS: seconds})
        cells = slow * len(seconds) + fast
        return Design((pieces.KroneckerRows(cells, left.matrix(), right.matrix(), pieces.identity(self.width)),))


def outer(first: Learner, second: Learner) -> Linear:
    """The learner `first %O% second`."""
    product = multiply(second, first, "%O%")
    by_df = [linear.penalty.df is not None for side in (first, second) if (linear := side.least_squares)]
    if by_df[0] != by_df[1]:
        raise ValueError("%O% cannot mix df with lambda. Give both sides a df, or both a lambda.")
    assert isinstance(product.basis, Product)
    return Linear(ArrayProduct(product.basis.left, product.basis.right), product.penalty)


def _distinct(basis: Basis, values: Values) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position among the distinct values of the basis's inputs, and a row that has each of those."""
    codes = np.zeros(len(values[basis.inputs[0]]), np.int64)
    for value in map(values.__getitem__, basis.inputs):
        for column in [value.codes] if isinstance(value, Factor) else value.reshape(len(value), -1).T:
            own, distinct = pd.factorize(column)
            codes = pd.factorize(codes * len(distinct) + own)[0]
    rows = np.empty(codes.max(initial=-1) + 1, np.int64)
    rows[codes] = np.arange(len(codes))
    return codes, rows
