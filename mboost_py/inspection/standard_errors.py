"""Standard errors of effects, from the covariance of their coefficients."""

from collections.abc import Sequence

import numpy as np

from .. import limits
from ..engines.hat import Covariance
from ..errors import warn
from ..model.averaged import AutoFit
from ..model.boosted import Fit
from ..model.description import Description
from ..runtime import one_blas_thread
from .columns import design_at
from .grids import Grid


def covariance_of(fit: Fit | AutoFit) -> Covariance | None:
    """Only likelihood boosting has one, and it is approximate."""
    if fit.training is None:
        return fit.stand_ins.covariance
    if not (fit.training.problem.has_covariance and isinstance(fit, Fit)):
        return None
    if sum(basis.width for j in fit.active if (basis := fit.description.basis(j))) > limits.BASIS:
        warn(f"There are no standard errors for a model of over {limits.BASIS:,} coefficients. Use confint().")
        return None
    with one_blas_thread(), np.errstate(all="ignore"):
        covariance = fit.problem("Standard errors").covariance(fit.training.weights, fit.path)
    if covariance is None or not np.isfinite(covariance.matrix).all():
        warn("There are no standard errors: the df use up the sum of the weights, which count as repeated rows.")
        return None
    return covariance


def standard_errors(description: Description, covariance: Covariance, terms: Sequence[int], grid: Grid) -> np.ndarray:
    """Of the sum of these terms at each point."""
    blocks = [np.zeros((grid.table.n, 0))]
    used: list[int] = []
    for j in set(terms).intersection(covariance.terms):
        at = covariance.terms.index(j)
        used += range(covariance.starts[at], covariance.starts[at + 1])
        blocks.append(design_at(description, j, grid.table))
        if grid.against is not None:
            blocks[-1] -= design_at(description, j, grid.against)
    x = np.hstack(blocks)
    with np.errstate(all="ignore"):
        return np.sqrt(np.maximum(np.einsum("ip,ip->i", x @ covariance.matrix[np.ix_(used, used)], x), 0))
