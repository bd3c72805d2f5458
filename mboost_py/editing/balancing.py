"""`rebalanced`: a new start, with which the predicted total is the observed one."""

from collections.abc import Callable

import numpy as np

from ..data.values import Factor
from ..errors import DataError, listing, silenced
from ..families.cox import CoxPH
from ..families.distributions.distribution import Distribution
from ..families.lifetimes import Lifetime
from ..formula.functions import Surv
from ..inspection.survival import events_and_hazards
from ..model.model import Model
from ..model.observed import Observed
from ..model.prediction import Prediction
from ..scoring.scored_rows import TestRows
from .revision import editable, noted, with_start_moved

Total = Callable[[float], float]  # of a shift of the first predictor

_AGREEMENT = 1e-9  # as a share of the total
_SCALINGS = 200


def rebalanced(model: Model, rows: TestRows) -> Model:
    """The model with its start moved, so that predicted and observed totals agree on some rows."""
    model = editable(model)
    prediction = Prediction(model, rows.newdata, rows.unseen)
    f = prediction.link(rows.offset)
    seen = Observed.of(prediction, rows.weights, ~np.isnan(f).any(axis=0))
    f, shift = f[:, seen.rows], np.zeros(model.predictors.count)
    with silenced(), np.errstate(all="ignore"):  # a trial may leave the domain of the link
        if len(f) > 1 and isinstance(seen.response, Factor):
            shift[: len(seen.response.levels) - 1] = _class_shifts(model, seen, seen.response, f)
        else:
            shift[0] = _shift(*_totals(model, prediction, seen, f), float(np.abs(f[0]).mean()) or 1.0)
    names = model.description.predictor_names(len(shift))
    moves = ", ".join(f"{move:.6g} for {name}" for name, move in zip(names, shift, strict=True) if move)
    moved = f"{shift[0]:.6g}" if len(shift) == 1 else moves or "0"
    sentence = f"The start was moved by {moved}, so that predicted and observed totals agree on {len(seen.w):,} rows."
    return noted(with_start_moved(model, shift), sentence)


def _totals(model: Model, prediction: Prediction, seen: Observed, f: np.ndarray) -> tuple[float, Total]:
    """The observed total, and the predicted one. For survival times, those are numbers of events."""
    family, s, y, w = model.description.family, model.predictors.nuisance, seen.response, seen.w
    first = np.eye(len(f))[:, :1]
    if isinstance(y, Surv) and y.end is None:
        assert isinstance(y.status, Factor)
        events = float(w @ (y.status.codes == 1))
        ends = np.array([y.time, np.zeros(len(w)) if y.start is None else y.start])
        if isinstance(family, CoxPH):
            counted, hazards = events_and_hazards(model, prediction, seen.rows, f[0], y)
            return float(w @ counted), lambda shift: w @ hazards * np.exp(shift)
        if isinstance(family, Lifetime):
            times = seen.outcome().y
            return events, lambda shift: w @ family.error.hazards(times, seen.padded(f[0] + shift), s[0])[0][: len(w)]
        if isinstance(family, Distribution):
            return (
                events,
                lambda shift: w @ np.diff(family.law(family.natural(f + shift * first)).logsf(ends), axis=0)[0],
            )
    elif isinstance(y, Surv):
        raise ValueError("rebalanced needs the times of the events, and not intervals. Fit the model again.")
    elif isinstance(family, Distribution):
        return float(w @ np.asarray(y)), lambda shift: w @ family.law(family.natural(f + shift * first)).mean()
    elif isinstance(y, Factor):
        if len(y.levels) == 2 and family.has_probabilities:
            return float(w @ y.codes), lambda shift: w @ family.mean(f[0] + shift, s).reshape(len(w), -1)[:, -1]
    elif family.estimates_mean:
        total, trials = (y[:, 0], y.sum(axis=1)) if y.ndim == 2 else (y, 1.0)
        return float(w @ total), lambda shift: (w * trials) @ family.expected(f[0] + shift, s)
    raise ValueError(
        f"rebalanced adjusts each starting constant to match a predicted total, and {family} predicts no such totals. "
        "Use a family that predicts means, the probability of each class by itself, or survival curves."
    )


def _shift(observed: float, predicted: Total, unit: float) -> float:
    """The shift at which the totals agree. It is searched for on both sides of 0, ever further out."""
    from scipy.optimize import brentq

    def excess(shift: float) -> float:
        return predicted(shift) - observed

    now, last = excess(0.0), {-1: 0.0, 1: 0.0}
    if now == 0:
        return 0.0
    for distance in unit * 2.0 ** np.arange(-10, 60):
        for side, inner in last.items():
            if now * excess(side * distance) < 0:
                shift = float(brentq(excess, inner, side * distance, xtol=1e-15 * unit, maxiter=500, disp=False))
                if abs(excess(shift)) <= _AGREEMENT * max(
                    abs(observed), abs(now), abs(excess(inner + side * unit / 1024))
                ):
                    return shift
            last[side] = side * distance
    raise DataError(
        f"No start makes the predicted total equal the observed one, {observed:.6g}. Use rows with more events, or "
        "with both outcomes."
    )


def _class_shifts(model: Model, seen: Observed, classes: Factor, f: np.ndarray) -> np.ndarray:
    """The shift of each class but the last, with which every class has its observed total."""
    from scipy.optimize import root

    family, s = model.description.family, model.predictors.nuisance
    counts = np.bincount(classes.codes, seen.w, len(classes.levels))
    if not counts.all():
        absent = [level for level, count in zip(classes.levels, counts, strict=True) if not count]
        raise DataError(f"These rows lack the classes {listing(absent)}, so no start gives their total. Use more rows.")

    def log_ratios(shifts: np.ndarray) -> np.ndarray:
        moved = f + np.pad(shifts, (0, len(f) - len(shifts)))[:, None]
        ratios = np.log(counts / (seen.w @ family.mean(moved.T, s)))
        return np.asarray(ratios[:-1] - ratios[-1])

    shifts = np.zeros(len(counts) - 1)
    for _ in range(_SCALINGS):  # iterative proportional fitting is sure but slow, so it only comes near
        if np.abs(step := log_ratios(shifts)).max() < 1e-3:
            break
        shifts += step
    shifts = root(log_ratios, shifts, tol=1e-14).x
    if not np.abs(log_ratios(shifts)).max() <= _AGREEMENT:
        raise DataError(
            "No start gives each class its total, since the predictions are almost all 0 or 1. Use more rows."
        )
    return np.asarray(shifts)
