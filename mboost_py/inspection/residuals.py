"""Residuals of the training rows."""

import numpy as np

from ..families.family import as_columns
from ..model.fitted import Model
from ..model.prediction import Predictor


def negative_gradient(model: Model) -> np.ndarray:
    """A row per predictor."""
    training, family = model.needs_rows("resid()"), model.description.family
    f = as_columns(Predictor(model).link())
    w = training.weights
    with np.errstate(all="ignore"):
        u = family.ngradient(family.weighted(training.outcome.y, w), f, w, model.additive.nuisance)
    return np.atleast_2d(u.T)


def working_residuals(model: Model) -> np.ndarray:
    """On the scale of the link, for the rows of positive weight."""
    training, family = model.needs_rows("Drawing partial residuals"), model.description.family
    f = as_columns(Predictor(model).link())
    w = training.weights
    with np.errstate(all="ignore"):
        residuals = family.working_residuals(family.weighted(training.outcome.y, w), f, w, model.additive.nuisance)
    return residuals[w > 0].T
