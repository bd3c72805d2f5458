"""The form of a sum of radial kernels."""

from dataclasses import dataclass

import numpy as np

from ..data.values import Values
from ..special import gamma, kv
from .form import Form, Input, input_matrix


@dataclass(frozen=True, eq=False)
class KernelSum(Form):
    """A weighted sum of kernels of the distance from knots: f = sum_i weights[i] k(r_i).

    For the columns x_j of the inputs, r_i^2 = sum_j ((x_j - knots[i, j]) / scales[j])^2. The kernel k is `matern`
    with the given smoothness, or without one the Gaussian exp(-r^2 / 2). A gap gives NaN.
    """

    inputs: tuple[Input, ...]
    knots: np.ndarray  # (knots, columns)
    scales: np.ndarray
    weights: np.ndarray
    smoothness: float | None

    def evaluate(self, values: Values) -> np.ndarray:
        """The sum in each row."""
        columns = zip(input_matrix(self.inputs, values).T, self.knots.T, self.scales, strict=True)
        squares = sum((np.subtract.outer(x, knots) / scale) ** 2 for x, knots, scale in columns)
        kernels = np.exp(-squares / 2) if self.smoothness is None else matern(np.sqrt(squares), self.smoothness)
        return (kernels * self.weights).sum(axis=1)


def matern(r: np.ndarray, smoothness: float) -> np.ndarray:
    """Matern's correlation 2^(1 - v) / Gamma(v) r^v K_v(r) of smoothness v. For v = 1.5 it is (1 + r) exp(-r)."""
    r = np.clip(r, 1e-25, 1e3)
    if smoothness == 1.5:
        return (1 + r) * np.exp(-r)
    return np.where(r <= 1e-25, 1.0, 2 ** (1 - smoothness) / gamma(smoothness) * r**smoothness * kv(smoothness, r))
