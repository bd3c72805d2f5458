"""Which terms a user means."""

from collections.abc import Iterable
from numbers import Integral

import numpy as np

from ..errors import FormulaError, nearest
from ..formula.parser import parse_expression
from ..hints import Which
from ..model.description import Description


def positions(description: Description, which: Which) -> list[int]:
    """From a position, a term's name, a variable's exact name, or a list of them."""
    wanted = [which] if isinstance(which, str) or not isinstance(which, Iterable) else which
    return list(dict.fromkeys(j for item in wanted for j in _matches(description, item)))


def positions_if_given(description: Description, which: Which | None) -> list[int] | None:
    return None if which is None else positions(description, which)


def named_variables(which: Which | None) -> list[str]:
    """The entries of `which` that may be names of variables."""
    return [name for name in np.ravel(np.array(which, object)) if isinstance(name, str)]


def normalised(text: str) -> str:
    try:
        return str(parse_expression(text))
    except FormulaError:
        return text


def _matches(description: Description, item: object) -> list[int]:
    count = len(description.learners)
    if isinstance(item, Integral) and not isinstance(item, bool):
        if not 0 <= int(item) < count:
            raise ValueError(f"There is no term at position {item}. They run from 0 to {count - 1}.")
        return [int(item)]
    if not isinstance(item, str):
        raise ValueError(f"which takes positions and names of terms or variables, not {item!r}.")
    everything, tidied = description.positions, normalised(item)
    found = (
        [
            j
            for j in everything
            if description.names[j] == item and (basis := description.basis(j)) and basis.stands_alone
        ]
        or [j for j in everything if item in description.columns(j)]
        or [j for j in everything if description.names[j] == item]
        or [j for j in everything if description.names[j] == tidied]
        or [j for j in everything if tidied in description.inputs(j)]
    )
    if not found:
        choices = dict.fromkeys([*description.names, *description.columns_of(everything)])
        raise ValueError(f"The model has no term or variable {item!r}. {nearest(item, choices)}")
    return found
