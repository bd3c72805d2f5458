"""CR2: scores by cluster that are corrected for leverage, and their degrees of freedom (Bell & McCaffrey 2002)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

EXACT = 1 - 1e-8  # what has this leverage is fitted by a coefficient of its own
_MANY = 200  # with more clusters, the df ignore how their residuals are correlated
_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Clusters:
    """The leverage of each cluster of rows, which corrects its score and gives the degrees of freedom.

    In coordinates in which the penalised information is the identity, each cluster's own is diagonal on its axes.
    """

    root: np.ndarray  # of the penalised information
    axes: np.ndarray  # of all clusters, one in each row
    leverage: np.ndarray  # along each axis
    firsts: np.ndarray  # each cluster's first axis
    copies: np.ndarray  # of each cluster

    @classmethod
    def of(cls, x: np.ndarray, codes: np.ndarray, penalty: np.ndarray, copies: np.ndarray) -> "Clusters":
        """The clusters of the rows of x, where a cluster's information is x'x on its rows. The codes skip no number."""
        information = (x.T * copies[codes]) @ x + np.diag(penalty)
        root = np.linalg.cholesky(information + 1e-13 * np.diag(information.diagonal()))
        x = solve_triangular(root, x[np.argsort(codes, kind="stable")].T, lower=True).T
        sizes = np.bincount(codes)
        ranks = sizes.clip(max=len(root))
        first_rows, firsts = sizes.cumsum() - sizes, ranks.cumsum() - ranks
        values, axes = np.empty(ranks.sum()), np.empty((ranks.sum(), len(root)))
        for size in np.unique(sizes):  # clusters of one size are decomposed in one call
            alike = np.flatnonzero(sizes == size)
            rows, own = first_rows[alike, None] + np.arange(size), firsts[alike, None] + np.arange(ranks[alike[0]])
            _, values[own], axes[own] = np.linalg.svd(x[rows], full_matrices=False)
        return cls(root, axes, values.clip(0, 1) ** 2, firsts, copies)

    def meat(self, scores: np.ndarray, dispersion: float) -> np.ndarray:
        """The variance of the total score, from a row per cluster. Where the fit is exact, it is the likelihood's."""
        scores = solve_triangular(self.root, scores.T, lower=True).T
        owners = np.repeat(np.arange(len(scores)), np.diff(self.firsts, append=len(self.axes)))
        added = (np.sqrt(self._inflation) - 1) * np.einsum("ap,ap->a", self.axes, scores[owners])
        scores = (scores + np.add.reduceat(added[:, None] * self.axes, self.firsts)) * np.sqrt(self.copies)[:, None]
        exact = self.axes[self.leverage > EXACT]
        return self.root @ (scores.T @ scores + dispersion * exact.T @ exact) @ self.root.T

    def df(self, contrasts: np.ndarray) -> np.ndarray:
        """Satterthwaite's df for each row of contrasts, if the errors were as the likelihood has them."""
        contrasts = solve_triangular(self.root, np.nan_to_num(contrasts).T, lower=True).T
        chunks = np.array_split(contrasts, 1 + len(contrasts) * len(self.axes) // _CELLS)
        return np.concatenate([self._df(chunk @ self.axes.T) for chunk in chunks])

    @property
    def _inflation(self) -> np.ndarray:
        return np.where(self.leverage > EXACT, 0, 1 / (1 - self.leverage.clip(max=EXACT)))

    def _df(self, along: np.ndarray) -> np.ndarray:
        """The degrees of freedom of contrasts that are given along the axes.

        The variance is a quadratic form in the clusters' sums, whose covariance has the diagonal `own`.
        """
        own = np.add.reduceat(along**2 * self.leverage * (self._inflation > 0), self.firsts, axis=1)
        squares = own**2 @ self.copies
        if self.copies.sum() <= _MANY:
            for k, row in enumerate(along * self.leverage * np.sqrt(self._inflation)):
                shared = np.add.reduceat(row[:, None] * self.axes, self.firsts)
                products = (shared @ shared.T) ** 2
                squares[k] += self.copies @ products @ self.copies - self.copies @ products.diagonal()
        most = max(self.copies.sum() - 1, 1)
        return np.divide((own @ self.copies) ** 2, squares, np.full(len(own), most), where=squares > 0).clip(1, most)
