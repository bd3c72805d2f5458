"""Tests that a term is 0. Each gives its df, its statistic and its p-value."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigvalsh

from ..special import chdtrc, fdtrc

Test = tuple[float, float, float]
Tail = Callable[[float, float], float]  # the p-value of a statistic with so many df


def of_lines(coef: np.ndarray, covariance: np.ndarray, tail: Tail) -> Test:
    """The Wald test that some unpenalised coefficients are all 0. It is NaN if their covariance is singular."""
    if not len(coef) or np.linalg.matrix_rank(covariance, 1e-10 * covariance.diagonal().min()) < len(coef):
        return len(coef), np.nan, np.nan
    statistic = float(coef @ np.linalg.solve(covariance, coef))
    return len(coef), statistic, tail(statistic, len(coef))


def of_curve(coef: np.ndarray, covariance: np.ndarray, gram: np.ndarray, df: float, tail: Tail) -> Test:
    """The test that a curve is 0 (Wood 2013a).

    It uses the curve's values, in as many directions as it has df. A fraction of a df mixes the last two.
    """
    values, vectors = np.linalg.eigh(gram)
    root = vectors * np.sqrt(values.clip(0))
    variances, axes = np.linalg.eigh(root.T @ covariance @ root)
    seen = variances > 1e-13 * variances[-1]
    z = np.r_[(coef @ root @ axes[:, seen] / np.sqrt(variances[seen]))[::-1], 0]
    df = float(np.clip(df, 1, seen.sum()))
    whole, fraction = int(df), df % 1
    statistic = z[:whole] @ z[:whole] + fraction * z[whole] ** 2
    mixed = np.sqrt(2 * fraction * (1 - fraction)) * z[whole - 1] * z[whole]  # whose sign is arbitrary
    return df, float(statistic), (tail(statistic + mixed, df) + tail(statistic - mixed, df)) / 2


def of_variance(
    coef: np.ndarray, covariance: np.ndarray, sandwich: np.ndarray, shrinkage: np.ndarray, tail: Tail
) -> Test:
    """The test of a term that the penalty can remove whole (Wood 2013b).

    Were the term 0, the statistic would be a sum of chi-squares, each weighted by a df if the `sandwich` agrees with
    the Bayesian `covariance`. Three of its moments are matched.
    """
    statistic = float(coef @ np.linalg.solve(covariance, coef))
    weights = eigvalsh(sandwich - shrinkage @ covariance, covariance).clip(1e-100)
    first, second, third = (np.sum(weights**k) for k in (1, 2, 3))
    df = second * (second / third) ** 2
    return float(len(coef) - shrinkage.trace()), statistic, tail(df + (statistic - first) * second / third, df)


def hotelling_tail(residual_df: float, statistic: float, df: float) -> float:
    """The p-value of a Wald statistic whose covariance is estimated from clusters (Tipton & Pustejovsky 2015)."""
    left = max(residual_df - df + 1, min(residual_df, 1))
    return f_tail(left, statistic * left / residual_df, df)


def f_tail(residual_df: float, statistic: float, df: float) -> float:
    """The p-value of a Wald statistic by the F distribution, or by chi-square if the residual df are infinite."""
    statistic = max(statistic, 0)
    return float(chdtrc(df, statistic) if np.isinf(residual_df) else fdtrc(df, residual_df, statistic / df))
