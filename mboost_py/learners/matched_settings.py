"""Settings that must suit a learner's variables: times by their kind, and frames by the names of their columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.arguments import require_time_type
from ..data.containers import header_of, positional, positions_by_name, shape_of
from ..formula.recipe import Recipe


def matched_setting(name: str, given: Any, keys: Sequence[str], recipe: Recipe) -> object:
    """A learner's setting, matched to its variables `keys`.

    A frame of knots or a penalty K is put in their order by its column names. Knots that are times must be of their
    variable's kind.
    """
    if name in ("knots", "K") and len(shape_of(given)) == 2 and header_of(given):
        return _by_name(name, given, keys, recipe)
    for key in keys if name in ("knots", "boundary_knots") else ():
        if time_type := recipe.time_type(key):
            own = given.get(key) if isinstance(given, dict) else given
            require_time_type(name.replace("_", "."), own, repr(key), time_type)
    return given


def _by_name(name: str, frame: Any, keys: Sequence[str], recipe: Recipe) -> object:
    """A frame of knots or a penalty as a matrix, in the order of the variables' columns.

    Knots have a column for each of those. The penalty K has a row for each too.
    """
    if any(key not in recipe.headers and (name == "K" or key in recipe.widths) for key in keys):
        return frame
    wanted = [column for key in keys for column in recipe.headers.get(key, (key,))]
    columns = positions_by_name(name, header_of(frame), wanted)
    matrix = np.asarray(positional(frame))[:, columns]
    if name == "knots" or len(matrix) != len(header_of(frame)):
        return matrix
    labels = header_of(frame.T) if isinstance(frame, pd.DataFrame) else ()
    return matrix[positions_by_name("K.T", labels, wanted) if labels else columns]
