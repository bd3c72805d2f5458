"""Which terms a user means."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import FormulaError, nearest
from ..formula.parser import parse_expression
from ..model.fit import Fit


def positions(fit: Fit, which: Any) -> list[int]:
    """From a position, a term's name, a variable's exact name, or a list of them."""
    wanted = [which] if isinstance(which, str) or not isinstance(which, Iterable) else which
    return list(dict.fromkeys(j for item in wanted for j in _matches(fit, item)))


def named_variables(which: Any) -> list[str]:
    """The entries of `which` that may be names of variables."""
    return [name for name in np.ravel(np.array(which, object)) if isinstance(name, str)]


def _matches(fit: Fit, item: Any) -> list[int]:
    if isinstance(item, Integral) and not isinstance(item, bool):
        if not 0 <= int(item) < len(fit.learners):
            raise ValueError(f"There is no term at position {item}. They run from 0 to {len(fit.learners) - 1}.")
        return [int(item)]
    if not isinstance(item, str):
        raise ValueError(f"which takes positions and names of terms or variables, not {item!r}.")
    everything = range(len(fit.names))
    found = [j for j in everything if item in fit.columns(j)]
    for name in (item, normalised(item)):
        found = found or [j for j in everything if fit.names[j] == name]
    found = found or [j for j in everything if name in fit.learner(j).inputs]
    if not found:
        choices = dict.fromkeys([*fit.names, *(column for j in everything for column in fit.columns(j))])
        raise ValueError(f"The model has no term or variable {item!r}. {nearest(item, choices)}")
    return found


def normalised(text: str) -> str:
    try:
        return str(parse_expression(text))
    except FormulaError:
        return text
