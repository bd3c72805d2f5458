"""The monotone effect that is nearest to a given one, in least squares over the training rows."""

from collections.abc import Callable

import numpy as np

from ..data.values import Factor, Value, as_factor, is_missing
from ..forms.axes import BinAxis, LevelAxis
from ..forms.form import Form
from ..forms.structure import axes_of
from .effect import Effect
from .overlays import with_cells

Curve = Callable[[np.ndarray], np.ndarray]

_GRID = 4001  # points that keep the curve monotone between the training values
_SLIGHT = 1e-18  # the weight of such a point, as a share of the lightest value's
_ROUNDING = 1e-13  # as a share of the largest effect
_HALVINGS = 64


def monotone(effect: Effect, form: Form, direction: str) -> Form:
    """The form after isotonic regression. Where it needs no pooling, it stays as it is."""
    sign = 1.0 if direction == "increasing" else -1.0
    span, name = effect.model.span(effect.variable), effect.variable
    if isinstance(span.values, Factor) and not (span.values.ordered or span.values.logical):
        raise ValueError(
            f"The levels of {name!r} have no order, so its effect cannot be {direction}. Fit with an ordered "
            "pd.Categorical, or set the effects level by level."
        )
    column, w = effect.training_column("A monotone edit")

    def curve(x: Value) -> np.ndarray:
        return sign * np.broadcast_to(form.evaluate(effect.evaluated(effect.keys, x)), len(x))

    if span.discrete:
        levels = as_factor(span.grid(0)).levels
        codes = as_factor(column).codes_in(levels)
        weights = np.bincount(codes[codes >= 0], w[codes >= 0], len(levels))
        return with_cells(
            form, LevelAxis(name, levels, np.arange(len(levels))), sign * _isotonic(curve(span.grid(0)), weights)
        )
    seen = ~is_missing(column)
    low, high = np.asarray(span.values)
    steps = [axis.cuts for axis in axes_of([form]) if isinstance(axis, BinAxis) and axis.key == name]
    x, weights = _points(np.asarray(column)[seen].clip(low, high), w[seen], steps)
    known = np.isfinite(curve(x))
    cuts, values = _flat_stretches(curve, x[known], weights[known], effect.keys == (name,))
    return with_cells(form, BinAxis(name, cuts), sign * values)


def _isotonic(y: np.ndarray, w: np.ndarray) -> np.ndarray:
    from scipy.optimize import isotonic_regression

    return np.asarray(isotonic_regression(y, weights=w).x)


def _points(column: np.ndarray, w: np.ndarray, steps: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The training values with their weights, and a fine grid and the ends of any bins with next to none."""
    between = np.concatenate([np.linspace(column.min(), column.max(), _GRID), *steps])
    x, places = np.unique(np.r_[column, between], return_inverse=True)
    weights = np.bincount(places[: len(w)], w, len(x))
    return x, np.maximum(weights, _SLIGHT * w.min())


def _flat_stretches(
    curve: Curve, x: np.ndarray, w: np.ndarray, is_defined_beyond: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Cuts, and in each of their bins the constant that makes a curve rise, or NaN where the curve stays.

    A stretch ends where the curve meets its level. So the result has no new jumps, and its cuts are no training values.
    """
    y = curve(x)
    fitted, rounding = _isotonic(y, w), _ROUNDING * np.abs(y).max()
    firsts = np.flatnonzero(np.r_[True, np.diff(fitted) > rounding])
    is_pooled = np.maximum.reduceat(np.abs(fitted - y), firsts) > rounding
    firsts, lasts = firsts[is_pooled], np.r_[firsts[1:] - 1, len(x) - 1][is_pooled]
    levels = fitted[firsts]
    lows = _last_true(lambda at: curve(at) < levels - rounding, x[np.maximum(firsts - 1, 0)], x[firsts])
    highs = _last_true(lambda at: curve(at) <= levels + rounding, x[lasts], x[np.minimum(lasts + 1, len(x) - 1)])
    lows[firsts == 0], highs[lasts == len(x) - 1] = -np.inf, np.inf
    stretches = list(zip(lows, highs, levels, strict=True))

    # Beyond the data the curve stays if it goes on rising, and is otherwise held at its last value.
    distances = np.ptp(x) * np.r_[0, np.geomspace(1e-6, 1e3, 500)]
    for beyond, stretch in (
        (x[0] - distances[::-1], (-np.inf, x[0], y[0])),
        (x[-1] + distances, (x[-1], np.inf, y[-1])),
    ):
        if not (is_defined_beyond and (np.diff(curve(beyond)) >= -rounding).all()):
            stretches.insert(0, stretch)  # a pooled stretch that reaches there overrules it
    ends = np.array([stretch[:2] for stretch in stretches])
    cuts = np.unique(ends[np.isfinite(ends)])
    values = np.full(len(cuts) + 1, np.nan)
    for low, high, level in stretches:
        values[np.searchsorted(cuts, low, "right") : np.searchsorted(cuts, high) + 1] = level
    return cuts, values


def _last_true(condition: Curve, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """In each interval, the point up to which a condition holds that does not hold at its right end, by bisection."""
    for _ in range(_HALVINGS if len(low) else 0):
        middle = low / 2 + high / 2
        holds = condition(middle)
        low, high = np.where(holds, middle, low), np.where(holds, high, middle)
    return low
