"""Whether a fixed step length suits the response. Many gradients ignore its units."""

import numpy as np

from .line import Line

CURE = "Use nu='auto', which finds each step's length."
_SHORT = 30  # times shorter than a step of least squares with the same nu
_WORTHWHILE, _HARMFUL = 0.02, 0.1  # changes in risk, relative to it


def too_short(line: Line, full: float, nu: float, steps: int) -> bool:
    """Whether all steps together cover under half the way to the minimum along this fit, though not by choice of nu."""
    beyond = full * max(_SHORT / nu, 2 * steps)
    if not (steps and line.descent(beyond) > 0):
        return False
    best = line.best_length(beyond, 1e15 * beyond)
    if line.descent(2 * best) >= 0:  # there is no minimum, as with separated classes, so no length would reach it
        return False
    return bool(line.at(best).risk < line.origin.risk - _WORTHWHILE * abs(line.origin.risk))


def overshoots(risk: np.ndarray) -> bool:
    """Whether the risk ever rises well above its least value so far, as it can if steps are never halved."""
    least = np.minimum.accumulate(risk)
    return bool((risk - least > _HARMFUL * np.abs(least)).any())
