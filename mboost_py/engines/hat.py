"""The hat matrix of a boosted fit, in the coordinates of the coefficients so that nothing is n x n."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .. import limits
from ..linalg.levels import MANY
from ..solvers.stacks import Stack


@dataclass(frozen=True, eq=False)
class Covariance:
    """Of the coefficients of some terms' designs."""

    terms: tuple[int, ...]
    starts: np.ndarray  # of each term's rows and columns
    matrix: np.ndarray


class Hat:
    """With X the stacked designs, the coefficients are about `coefficients` @ X'Wy, and `hat` has the trace of H."""

    def __init__(self, stack: Stack, w: np.ndarray) -> None:
        width = int(stack.starts[-1])
        if width > limits.BASIS:
            raise ValueError(
                f"The selected terms have {width:,} coefficients, over the limit of {limits.BASIS:,} for degrees of "
                "freedom and standard errors. Use cvrisk() and confint()."
            )
        self.stack = stack
        self.w = w
        self.hat = np.zeros((width, width))
        self.coefficients = np.zeros((width, width))
        self._v: np.ndarray | None = None
        self._crosses: dict[int, np.ndarray] = {}

    def cross(self, j: int, v: np.ndarray) -> np.ndarray:
        """X_j'WVX. It is kept for as long as the working weights v stay the same."""
        if self._v is None or not np.array_equal(v, self._v):
            self._v = v
            self._crosses = {}
        if j not in self._crosses:
            self._crosses[j] = self.stack.cross(j, np.where(self.w > 0, self.w * v, 0.0), self._crosses)
        return self._crosses[j]

    def update(self, j: int, inverse: np.ndarray, v: np.ndarray) -> None:
        """Follow a step that adds `inverse` times its scores to the coefficients of design j."""
        span = self.stack.span(j)
        left = -self.hat[span]
        left[:, span] += np.eye(len(left))
        change = inverse[:, None] * left if inverse.ndim == 1 else inverse @ left
        self.coefficients[span] += change
        cross = self.cross(j, v)
        if len(cross) > MANY:  # among the levels of a factor, nearly all cross products are 0
            cross = sparse.csr_array(cross) if np.count_nonzero(cross) < cross.size / 20 else cross
        self.hat += cross.T @ change

    @property
    def df(self) -> float:
        return float(self.hat.trace())
