"""Where a ridge on lines measures their level.

It shrinks the level as well as the slopes. If that is taken at a 0 that lies far from the data, as with years or time
stamps, no slope can move without a huge change of it.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ..data.values import Values
from .combined import Pair
from .gaps import complete_rows
from .learner import Basis, Summed
from .linear import LinearBasis, Numbers
from .model_matrix import WEIGHTS

_FAR = 5  # standard deviations; a nearer 0 stays the origin, as in R


def with_origins(basis: Basis, summed: Summed) -> Basis:
    if isinstance(basis, Pair):
        return replace(basis, left=with_origins(basis.left, summed), right=with_origins(basis.right, summed))
    if not isinstance(basis, LinearBasis):
        return basis
    parts = dict(basis.parts)
    for key, part in basis.parts.items():
        if isinstance(part, Numbers) and part.origin is not None:
            total, sums, squares = summed(partial(_moments, basis.inputs, key, part))
            mean = part.shift + part.scale * sums / total
            spread = part.scale * np.sqrt(np.maximum(squares / total - (sums / total) ** 2, 0))
            parts[key] = replace(part, origin=np.where((np.abs(mean) > _FAR * spread) & (part.shift != 0), mean, 0.0))
    return replace(basis, parts=parts)


def _moments(inputs: tuple[str, ...], key: str, part: Numbers, values: Values) -> np.ndarray:
    _, present = complete_rows([*inputs, WEIGHTS], values)
    x = (present[key].reshape(-1, len(part.scale)) - part.shift) / part.scale
    return np.array([present[WEIGHTS] @ x**power for power in range(3)])
