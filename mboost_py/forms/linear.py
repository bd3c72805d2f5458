"""The form of a line, or of a plane."""

from dataclasses import dataclass

import numpy as np

from ..data.values import Values
from .form import Form, Input, input_matrix


@dataclass(frozen=True, eq=False)
class LinearForm(Form):
    """A linear function of the columns x_j of its inputs: f = intercept + sum_j slopes[j] (x_j - centres[j]).

    The centres keep it accurate for numbers that are far from 0, such as dates. A gap gives NaN.
    """

    inputs: tuple[Input, ...]
    centres: np.ndarray
    slopes: np.ndarray
    intercept: float = 0.0

    def evaluate(self, values: Values) -> np.ndarray:
        """The function in each row."""
        return self.intercept + ((input_matrix(self.inputs, values) - self.centres) * self.slopes).sum(axis=1)


def line(variable: Input, centre: float = 0.0, slope: float = 1.0) -> LinearForm:
    """The form f = slope (x - centre) of one column x."""
    return LinearForm((variable,), np.array([centre]), np.array([slope]))
