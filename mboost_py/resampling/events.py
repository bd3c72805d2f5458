"""The rows of which a fold needs some, in order to learn anything."""

import numpy as np

from ..families.family import Outcome
from ..families.risk_sets import Times


def event_rows(outcome: Outcome) -> np.ndarray | None:
    """The events, the counts above 0, or the rows outside the commonest class. None for any other response."""
    y, codes = outcome.y, outcome.codes
    if isinstance(y, Times):
        return y.event > 0
    if codes is not None:
        return codes > 0 if outcome.levels is None else codes != np.bincount(codes).argmax()
    return y[0] != 0 if isinstance(y, tuple) else None
