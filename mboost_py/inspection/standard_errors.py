"""Approximate standard errors of effects, which only likelihood boosting has."""

from collections.abc import Sequence

import numpy as np

from .. import limits
from ..data.source import Table
from ..engines.hat import Covariance
from ..engines.problem import Componentwise
from ..errors import warn
from ..model.fit import Fit
from ..model.prediction import Placer
from ..runtime import one_blas_thread

BAND_LABEL = "± 2 approximate standard errors, not a confidence band"


def covariance_of(fit: Fit) -> Covariance | None:
    if fit.training is None:
        return fit.saved_covariance
    problem = fit.training.problem
    if not isinstance(problem, Componentwise) or not problem.has_covariance:
        return None
    if sum(basis.width for j in fit.active if (basis := fit.learner(j).basis_or_none)) > limits.BASIS:
        warn(f"There are no standard errors for a model of over {limits.BASIS:,} coefficients. Use confint().")
        return None
    with one_blas_thread(), np.errstate(all="ignore"):
        covariance = problem.covariance(fit.training.weights, fit.path)
    if covariance is not None and not np.isfinite(covariance.matrix).all():
        warn("There are no standard errors: the df use up the sum of the weights, which count as repeated rows.")
        return None
    return covariance


def standard_errors(fit: Fit, covariance: Covariance, terms: Sequence[int], table: Table) -> np.ndarray:
    """Of the sum of these terms at each row."""
    columns, places = [np.zeros((table.n, 0))], [np.zeros(0, int)]
    for j in set(terms).intersection(covariance.terms):
        at, placed = covariance.terms.index(j), Placer(fit).place(fit.learner(j), table)
        places.append(np.arange(covariance.starts[at], covariance.starts[at + 1]))
        columns.append(np.full((table.n, len(places[-1])), np.nan))
        if placed.design is not None:
            columns[-1][slice(None) if placed.rows is None else placed.rows] = placed.design.matrix()
    x, used = np.hstack(columns), np.concatenate(places)
    with np.errstate(all="ignore"):
        return np.sqrt(np.maximum(np.einsum("ip,ip->i", x @ covariance.matrix[np.ix_(used, used)], x), 0))
