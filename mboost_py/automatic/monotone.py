"""Whether a monotone constraint points against the data."""

from collections.abc import Mapping

import numpy as np

from ..data.values import Factor, Value, is_missing
from ..errors import warn
from ..families.family import as_columns
from ..model.model import Model
from ..model.prediction import Prediction
from .losses import gradient_rows

SIGNS = {"increasing": 1, "decreasing": -1}
DIRECTIONS = {sign: direction for direction, sign in SIGNS.items()}
_CLEAR = 4.0  # standard errors. The best monotone curve through noise often reaches 2


def warn_of_wrong_directions(
    model: Model, signs: Mapping[str, int], values: Mapping[str, Value], at_start: np.ndarray
) -> None:
    """Warn of each monotone variable whose curve is flat, while the response clearly runs the other way.

    `at_start` is the negative gradient at the start, with a row per predictor.
    """
    description, training = model.description, model.needs_rows("autoboost")
    family, w, prediction = description.family, training.weights, Prediction(model)
    for name, sign in signs.items():
        value = values[name]
        present = w * ~is_missing(value)
        order = np.unique(value.codes if isinstance(value, Factor) else value, return_inverse=True)[1]
        if sign * _trend(order, at_start, present) > -_CLEAR:
            continue
        (effect,) = prediction.terms([description.names.index(name)])
        y, f = family.weighted(training.outcome.y, w), prediction.link() - effect
        without = gradient_rows(family.ngradient(y, as_columns(f), w, model.predictors.nuisance), w)
        if _trend(effect.mean(axis=0), without, present) > _CLEAR:
            continue
        event = family.facts(description.response, description.levels).get("Event")
        modelled = f"the probability of {event}" if event else f"the predictor of {description.response}"
        warn(
            f"{name!r} must be {DIRECTIONS[sign]}, but in the data {modelled} clearly "
            f"{'falls' if sign > 0 else 'rises'} with it, so its curve is almost flat. "
            f"Check the direction{', and which class is modelled' if event else ''}."
        )


def _trend(x: np.ndarray, u: np.ndarray, w: np.ndarray) -> float:
    """The covariance of x with the negative gradient, in standard errors. It is 0 if x is constant."""
    if not w.any() or not np.ptp(x[w > 0]):
        return 0.0
    gradient = u.sum(axis=0)
    products = w * (x - np.average(x, weights=w)) * (gradient - np.average(gradient, weights=w))
    return float(np.nan_to_num(products.sum() / np.linalg.norm(products)))
