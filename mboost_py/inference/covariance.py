"""The covariance of some estimates, with the degrees of freedom of any contrast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..special import stdtrit
from .clusters import Clusters
from .reml import Smoothing


@dataclass(frozen=True, eq=False)
class Covariance:
    """The covariance matrix of the refitted coefficients, and what gives a contrast its degrees of freedom."""

    matrix: np.ndarray
    residual_df: float | Clusters  # the df, or what gives them
    random: Sequence[tuple[np.ndarray, float]] = ()  # the root of each random effect's part in the matrix, and its df

    def with_random(self, smoothing: Smoothing, spans: Sequence[np.ndarray]) -> "Covariance":
        """The covariance, with df that allow for the random effects in these columns.

        The variance of a random effect is known only as well as its levels allow.
        """
        root = np.sqrt(smoothing.dispersion * smoothing.penalty)
        return replace(
            self, random=[(smoothing.inverse[:, span] * root[span], smoothing.df[span].sum()) for span in spans]
        )

    def plus(self, root: np.ndarray) -> "Covariance":
        """The covariance with root @ root.T added."""
        return replace(self, matrix=self.matrix + root @ root.T)

    def se(self, x: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The standard error of each row of x times the estimates in these columns."""
        return np.sqrt(np.einsum("ip,ip->i", x @ self.matrix[np.ix_(columns, columns)], x).clip(0))

    def df(self, x: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The degrees of freedom of each such contrast."""
        if isinstance(self.residual_df, Clusters):
            contrasts = np.zeros((len(x), len(self.matrix)))
            contrasts[:, columns] = x
            residual_df = self.residual_df.df(contrasts)
        else:
            residual_df = np.full(len(x), float(self.residual_df))
        if not self.random:
            return residual_df
        variance = self.se(x, columns).clip(1e-150) ** 2
        shares = np.array([((x @ root[columns]) ** 2).sum(axis=1) / variance for root, _ in self.random])
        shares /= shares.sum(axis=0).clip(1)
        inverse = 1 / np.array([max(df, 1) for _, df in self.random]) @ shares
        # In a balanced design that sum is exact: it gives the levels, less the columns that are constant in them.
        return 1 / (inverse + (1 - shares.sum(axis=0)) / residual_df)

    def half_width(self, x: np.ndarray, columns: np.ndarray, level: float) -> np.ndarray:
        """Half the width of each such contrast's confidence interval."""
        return self.se(x, columns) * stdtrit(self.df(x, columns), (1 + level) / 2)
