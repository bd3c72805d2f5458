"""The constants from which the parameters start: jointly the most likely."""

import numpy as np

from ...errors import DataError
from ..family import Parts, weighted_mean
from .distribution import Distribution

_ROUNDS = 200
_PATIENCE = 10  # rounds, after which steps may be twice as long: a location can be very many scales away
_STALLS = 5  # rounds without a fall: the risk is then flat, and rounding would keep the steps from settling
_NUDGE, _LONGEST, _TOLERANCE = 1e-5, 2.0, 1e-9  # in each parameter's units


def joint_starts(family: Distribution, y: Parts, w: np.ndarray, offset: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The constants that jointly maximise the likelihood, found by Newton's method within bounds.

    `given` has an entry per parameter, which is NaN for those that are to be estimated.
    """
    wanted = np.isnan(given)
    if not wanted.any():
        return given
    if not w.all():
        y, offset, w = tuple(part[w > 0] for part in y), offset[:, w > 0], w[w > 0]
    share = w / w.sum()
    guess = np.array(family.guess(y, w), float) - [weighted_mean(w, row) for row in offset]
    low, high = family.start_bounds(guess)
    x = np.where(wanted, np.clip(guess, low, high), given)
    has_units = np.array([link == "identity" for link in family.links.values()])

    def at(x: np.ndarray) -> np.ndarray:
        return family.filled(y, offset + x[:, None])

    rows, stalls = at(x), 0
    for done in range(_ROUNDS):
        risk, descent = rows[0] @ share, rows[1:] @ share
        if not np.isfinite([risk, *descent]).all():
            break
        units = np.where(has_units, np.nan_to_num(1 / np.sqrt(rows[1:] ** 2 @ share), posinf=1), 1)
        free = np.flatnonzero(wanted & ~((x <= low) & (descent < 0)) & ~((x >= high) & (descent > 0)))
        nudges = np.diag(np.maximum(_NUDGE * units, 1e3 * np.spacing(np.abs(x))))[free]
        changes = [(descent - at(x + nudge)[1:] @ share)[free] / nudge.sum() for nudge in nudges]
        curvature = np.reshape(changes, (len(free),) * 2) * np.outer(units[free], units[free])
        if not np.isfinite(curvature).all():
            break
        step = np.zeros(len(x))
        step[free] = _newton(curvature, (descent * units)[free], _LONGEST * 2.0 ** (done // _PATIENCE))
        for _ in range(40):
            moved = np.where(wanted, np.clip(x + step * units, low, high), x)
            if (trial := at(moved))[0] @ share <= risk + 1e-14 * (1 + abs(risk)):
                break
            step /= 2
        x, rows = moved, trial
        stalls += rows[0] @ share >= risk - 1e-14 * (1 + abs(risk))
        has_converged = np.abs(step).max() < _TOLERANCE or (np.abs(step * units) <= 4 * np.spacing(np.abs(x))).all()
        if has_converged or stalls == _STALLS:
            return x + wanted * family.start_correction(w)
    raise DataError(
        f"No constants maximise the likelihood of {family} for this response. Check that the family suits it, and "
        "that it does not consist mostly of one value; or give start=."
    )


def _newton(curvature: np.ndarray, descent: np.ndarray, longest: float) -> np.ndarray:
    """Downhill even where the risk is not convex, and never far."""
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    step = vectors @ (descent @ vectors / np.maximum(np.abs(values), 1e-10))
    return step / max(1, np.abs(step).max(initial=0) / longest)
