"""How the steps of several quantiles compare with each other, when one search finds a length for all.

The gradient of a quantile does not tell how far off it is. An outer one that lies beyond all rows has a tiny gradient,
and would crawl at the length that suits the median. So each is fitted to its gradient times Polyak's step length: its
risk over the sum of squares of its gradient.
"""

import numpy as np


def quantile_sums(residuals: np.ndarray, u: np.ndarray, w: np.ndarray) -> np.ndarray:
    """The risk of each quantile, and then the sum of squares of each one's gradient. They add up over rows."""
    return np.r_[np.where(w > 0, residuals * u, 0.0) @ w, u**2 @ w]


def relative_lengths(sums: np.ndarray) -> np.ndarray:
    """A column with Polyak's length for each quantile, relative to that of all together."""
    risks, squares = sums.reshape(2, -1, 1)
    return risks / (risks.sum() or 1.0) * squares.sum() / squares
