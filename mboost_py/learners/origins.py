"""Where a ridge on lines measures their level.

It shrinks the level as well as the slopes. If that is taken at a 0 that lies far from the data, as with years or time
stamps, no slope can move without a huge change of it.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from ..data.rounding import rounded
from ..data.values import Values
from ..linalg.smoothing import OrthogonalPenalty
from .combined import BasisPair, Modifier, Varying
from .gaps import WithGap, complete_rows
from .learner import Basis, Learner, Linear, Summed
from .linear import Indicators, LinearBasis, ScaledColumns
from .model_matrix import WEIGHTS

L = TypeVar("L", bound=Learner)
_FAR = 5  # standard deviations; a nearer 0 stays the origin, as in R
_OUTSIDE = 2  # the same for a corrected random slope, which R lacks


def with_origins(basis: Basis, summed: Summed) -> Basis:
    """The basis with the origin of each line set: its variable's mean if 0 is far from the data, and else 0."""
    if isinstance(basis, BasisPair):
        return replace(basis, left=with_origins(basis.left, summed), right=with_origins(basis.right, summed))
    if not isinstance(basis, LinearBasis):
        return basis
    parts = dict(basis.parts)
    for key, part in basis.parts.items():
        if isinstance(part, ScaledColumns) and part.origin is not None:
            mean, spread = _mean_and_spread(basis.inputs, key, part, summed)
            parts[key] = replace(part, origin=np.where((np.abs(mean) > _FAR * spread) & (part.shift != 0), mean, 0.0))
    return replace(basis, parts=parts)


def with_slope_origin(learner: L, others: Iterable[Learner], values: Values, summed: Summed) -> L:
    """The learner with its `by` measured from near its mean, if it is a random slope and 0 is far from the data.

    That needs a random intercept of the same factor among the `others`, which makes the origin arbitrary.
    """
    if isinstance(learner, Linear) and isinstance(learner.basis, WithGap):
        inner = with_slope_origin(replace(learner, basis=learner.basis.basis), others, values, summed)
        return replace(learner, basis=WithGap(inner.basis))
    if not (isinstance(learner, Linear) and isinstance(basis := learner.basis, Varying)):
        return learner
    by, levels = basis.left, basis.right
    if not (isinstance(by, Modifier) and by.coding is None and isinstance(levels, Indicators) and levels.random):
        return learner
    bases = (other.basis_or_none for other in others)
    plain = (other.basis if isinstance(other, WithGap) else other for other in bases)
    if not any(isinstance(other, Indicators) and other.key == levels.key for other in plain):
        return learner
    part = ScaledColumns.of(complete_rows([by.key], values)[1][by.key], centre=True)
    (mean,), (spread,) = _mean_and_spread(basis.inputs, by.key, part, summed)
    is_corrected = isinstance(learner.penalty, OrthogonalPenalty) and learner.penalty.is_binding
    if not (part.shift.any() and abs(mean) > (_OUTSIDE if is_corrected else _FAR) * spread):
        return learner
    return replace(learner, basis=replace(basis, left=replace(by, origin=float(rounded(mean, spread / 4)))))


def _mean_and_spread(
    inputs: tuple[str, ...], key: str, part: ScaledColumns, summed: Summed
) -> tuple[np.ndarray, np.ndarray]:
    total, sums, squares = summed(partial(_moments, inputs, key, part))
    variance = np.maximum(squares / total - (sums / total) ** 2, 0)
    return part.shift + part.scale * sums / total, part.scale * np.sqrt(variance)


def _moments(inputs: tuple[str, ...], key: str, part: ScaledColumns, values: Values) -> np.ndarray:
    """The sums of w, w x and w x^2 for the scaled columns x of a variable, of the shape (3, columns)."""
    _, present = complete_rows([*inputs, WEIGHTS], values)
    x = (present[key].reshape(-1, len(part.scale)) - part.shift) / part.scale
    return np.array([present[WEIGHTS] @ x**power for power in range(3)])
