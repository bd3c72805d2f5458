"""The covariance of the refitted coefficients. The penalties add their prior's part, as in the Bayesian covariance."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..data.values import Factor
from .clusters import EXACT, Clusters
from .covariance import Covariance
from .refit import Refit
from .weights import RefitWeights


def by_row(fit: Refit, columns: np.ndarray, corrects: bool = True) -> Covariance:
    """The HC3 sandwich covariance for independent rows or subjects. It is filled in for these columns only."""
    if not len(columns):
        return Covariance(np.zeros((fit.design.width, fit.design.width)), fit.error_df)
    design, point, bread, weights = fit.design, fit.point, _bread(fit)[:, columns], fit.likelihood.weights
    leverage, cases = np.zeros(len(design.w)), weights.of_subjects(weights.copies).clip(1)
    for rows, x in _blocks(fit) if corrects else ():
        leverage[rows] = point.curvature[rows] * np.einsum("ip,ip->i", x @ fit.smoothing.inverse, x)
    most = 1 if design.has_intercept else 0.5  # in a Cox model the leverage is approximate
    leverage = np.minimum(_sums_by_subject(leverage, weights) / cases, most)
    inflation = 1 / (cases * (1 - leverage.clip(max=EXACT)) ** 2)
    if design.has_intercept:  # the rows are independent. One that is fitted exactly has no residual
        squares = np.where(leverage > EXACT, fit.dispersion * point.curvature, inflation * point.score**2)
        sandwich = bread.T @ design.stack.gram(squares) @ bread
    else:
        influence = _sums_by_subject(point.row_scores(np.vstack([x @ bread for _, x in _blocks(fit)])), weights)
        sandwich = (influence.T * inflation) @ influence
    matrix = np.zeros((design.width, design.width))
    matrix[np.ix_(columns, columns)] = sandwich + fit.dispersion * (bread.T * fit.smoothing.penalty) @ bread
    return Covariance(matrix, fit.error_df)


def by_cluster(fit: Refit, groups: Factor) -> Covariance:
    """The CR2 sandwich covariance for independent groups of rows."""
    used, x = fit.design.w > 0, np.vstack([x for _, x in _blocks(fit)])
    codes = np.unique(groups.codes[used], return_inverse=True)[1]
    scores = sums_by_code(fit.point.row_scores(x)[used], codes)
    x = x[used] * np.sqrt(fit.point.curvature[used, None])
    clusters = Clusters.of(x, codes, fit.smoothing.penalty, np.ones(len(scores)))
    return Covariance(_around(fit, clusters.meat(scores, fit.dispersion)), clusters)


def by_sample(fit: Refit, samples: np.ndarray) -> Covariance:
    """The sandwich covariance from the variation of the score between samples, each a row of weights."""
    scores = fit.point.row_scores(np.vstack([x for _, x in _blocks(fit)]))
    return Covariance(_around(fit, sampled_meat(scores, fit.design.w, samples)), len(samples))


def bayesian(fit: Refit) -> Covariance:
    """The Bayesian covariance: the dispersion times the inverse penalised information (Marra & Wood 2012)."""
    return Covariance(fit.dispersion * fit.smoothing.inverse, fit.error_df)


def sums_by_code(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The sum of the rows of `scores` for each code."""
    return np.asarray(sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ scores)


def sampled_meat(scores: np.ndarray, w: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """How the total score varies between samples, each a row of weights (Hu & Kalbfleisch 2000)."""
    used = w > 0
    shares = samples[:, used] * (w.sum() / samples.sum(axis=1, keepdims=True)) / w[used]
    totals = (shares - 1) @ scores[used]
    return totals.T @ totals / len(samples)


def _sums_by_subject(values: np.ndarray, weights: RefitWeights) -> np.ndarray:
    """The sums over each subject's episodes, whose scores are correlated unless the model is exactly right."""
    return values if weights.subjects is None else sums_by_code(values, weights.subjects)


def _blocks(fit: Refit) -> Iterator[tuple[slice, np.ndarray]]:
    """The design matrix in blocks of rows. Its columns are centred if the likelihood ignores the level."""
    design, curvature = fit.design, fit.point.curvature
    centre = 0 if design.has_intercept else design.stack.scores(curvature) / curvature.sum()
    return ((rows, x - centre) for rows, x in design.blocks())


def _around(fit: Refit, meat: np.ndarray) -> np.ndarray:
    """The sandwich around this variance of the score, to which the penalty's prior is added."""
    bread = _bread(fit)
    return bread @ (meat + np.diag(fit.dispersion * fit.smoothing.penalty)) @ bread


def _bread(fit: Refit) -> np.ndarray:
    """The inverse of the penalised observed information. That is the expected one only if the link is canonical."""
    point, design = fit.point, fit.design
    if fit.likelihood.is_quadratic or not design.has_intercept:
        return fit.smoothing.inverse
    delta = 1e-5 * np.abs(point.f).clip(np.abs(point.f).mean() / 100)
    observed = (point.moved(-delta).score - point.moved(delta).score) / (2 * delta)
    if np.allclose(observed, point.curvature, 1e-4, 1e-6 * point.curvature.mean()) or not np.isfinite(observed).all():
        return fit.smoothing.inverse
    return np.linalg.inv(design.stack.gram(observed) + np.diag(fit.smoothing.penalty))
