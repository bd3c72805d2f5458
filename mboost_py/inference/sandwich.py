"""The covariance of the refitted coefficients."""

import numpy as np
from scipy import sparse

from ..data.values import Factor
from .refit import Refit

_EXACT = 1 - 1e-8  # a row of this leverage is fitted by a coefficient of its own


def sandwich(fit: Refit, columns: np.ndarray, groups: Factor | None, corrects: bool = True) -> np.ndarray:
    """HC3, or by cluster as statsmodels has it. The penalties add their prior's part, as in the Bayesian covariance."""
    design, w, point = fit.design, fit.likelihood.w, fit.point
    bread = _bread(fit)[:, columns]
    reach, leverage = np.empty((len(w), len(columns))), np.zeros(len(w))
    centre = 0 if design.has_intercept else design.stack.scores(point.curvature) / point.curvature.sum()
    for rows, x in design.blocks():
        reach[rows] = (x := x - centre) @ bread
        if groups is None and corrects:
            leverage[rows] = point.curvature[rows] * np.einsum("ip,ip->i", x @ fit.smoothing.inverse, x)
    prior, influence = fit.dispersion * (bread.T * fit.smoothing.penalty) @ bread, point.row_scores(reach)
    if groups is not None:
        sums = sparse.csr_array((np.ones(len(w)), (groups.codes, np.arange(len(w))))) @ influence
        count = len(np.unique(groups.codes[w > 0]))
        return prior + sums.T @ sums * count / (count - 1) * (fit.likelihood.cases - 1) / fit.spare
    cases = np.maximum(w, 1) if fit.likelihood.counts_cases else np.ones(len(w))
    leverage = np.minimum(leverage / cases, 1 if design.has_intercept else 0.5)  # in a Cox model it is approximate
    exact = leverage > _EXACT
    influence[~exact] /= (np.sqrt(cases) * (1 - leverage))[~exact, None]
    influence[exact] = reach[exact] * np.sqrt(fit.dispersion * point.curvature[exact, None])  # it has no residual
    return prior + influence.T @ influence


def bayesian(fit: Refit) -> np.ndarray:
    """Marra & Wood (2012)."""
    return fit.dispersion * fit.smoothing.inverse


def _bread(fit: Refit) -> np.ndarray:
    """From the observed information, which differs from the expected one unless the link is canonical."""
    point, design = fit.point, fit.design
    if fit.likelihood.is_quadratic or not design.has_intercept:
        return fit.smoothing.inverse
    nudge = 1e-5 * np.abs(point.f).clip(np.abs(point.f).mean() / 100)
    observed = (point.moved(-nudge).score - point.moved(nudge).score) / (2 * nudge)
    if np.allclose(observed, point.curvature, 1e-4, 1e-6 * point.curvature.mean()) or not np.isfinite(observed).all():
        return fit.smoothing.inverse
    return np.linalg.inv(design.stack.gram(observed) + np.diag(fit.smoothing.penalty))
