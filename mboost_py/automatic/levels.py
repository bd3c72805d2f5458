"""The level of an averaged model. Shrinking and averaging on the link scale leave it off that of the response."""

import numpy as np

from ..errors import silenced
from ..families.abilities import ShiftInvariant
from ..families.family import weighted_quantile
from ..inspection.residuals import Residuals
from .losses import class_constants

_MOST_COST = 0.01  # of the deviance


def level_correction(rows: Residuals) -> np.ndarray:
    """What to add to the start, for the training rows to have the predicted total, shares of classes or quantile."""
    family, y = rows.family, rows.training.outcome.y
    if isinstance(family, ShiftInvariant):
        return np.zeros(rows.model.predictors.count)
    if family.quantiles:
        return np.array([weighted_quantile(rows.w, y - f, q) for f, q in zip(rows.f.T, family.quantiles, strict=True)])
    if rows.f.ndim > 1:
        constants = class_constants(y, rows.w, np.pad(rows.f.T, ((0, 1), (0, 0))))
        return constants[:-1] - constants[-1]
    if family.quantile is not None:
        return np.array([weighted_quantile(rows.w, y - rows.f, family.quantile)])
    return np.array([0.0 if family.glm(rows.s) is None else _balancing(rows)])


def _balancing(rows: Residuals) -> float:
    """The shift of the predictor that makes the predicted total equal the observed one.

    Where a few huge rows make up the total, matching it would spoil all others. So it may cost only a little.
    """
    from scipy.optimize import root_scalar

    (y, trials), used = rows.observed(), rows.w > 0
    y, w, f, glm = y[used], (rows.w * trials)[used], rows.f[used], rows.family.glm(rows.s)
    unit = np.abs(f).mean() or 1.0

    def mean(shift: float) -> np.ndarray:
        return rows.family.expected(f + shift * unit, rows.s)

    with silenced():  # a trial may leave the domain of the link
        shift = root_scalar(lambda shift: w @ (y - mean(shift)), x0=0.0, x1=1e-3, method="secant").root
        before, after = (w @ glm.resid_dev(y, mean(each)) ** 2 for each in (0.0, shift))
    cost = after / before - 1
    return float(shift * unit * np.sqrt(_MOST_COST / max(cost, _MOST_COST))) if np.isfinite(cost) else 0.0
