"""Designs on training rows of weight 0, which may have a level or a gap that is new to a learner, and then give 0."""

from typing import Any

import numpy as np

from ..data.values import Values, is_missing
from .learner import Learner
from .model_matrix import ROWS, Columns
from .time_varying import INTERVAL


def design_of(learner: Learner, values: Values) -> Any:
    """A learner's design on the training rows, whose fits are 0 on rows with a level or gap that it does not know."""
    known = _known(learner, values)
    if known.all():
        return learner.design(values)
    stand_ins = np.where(known, np.arange(len(known)), known.argmax())
    keys = (*learner.inputs, *values.keys() & {ROWS, INTERVAL})
    return learner.only_on(learner.design({key: values[key][stand_ins] for key in keys}), known)


def matrix_of(columns: Columns, values: Values) -> np.ndarray:
    """The model matrix, of the shape (columns, n), with 0 at a level or gap that a column does not know."""
    matrix = np.nan_to_num(columns.matrix(values), copy=False)
    for j, parts in enumerate(columns.parts):
        if any(coding for _, coding, _ in parts):
            matrix[j, ~_known(columns[j], values)] = 0
    return matrix


def _known(learner: Learner, values: Values) -> np.ndarray:
    """The mask of the rows for which the learner has an answer."""
    known = np.ones(len(values[ROWS]), bool)
    for key, levels in learner.levels.items():
        known &= (values[key].codes_in(levels) >= 0) | is_missing(values[key])
    for key in learner.complete_inputs:
        known &= ~is_missing(values[key])
    return known
