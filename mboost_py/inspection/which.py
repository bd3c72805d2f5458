"""Which terms a user means."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from numbers import Integral

import numpy as np

from ..errors import FormulaError, nearest
from ..formula.parser import parse_expression
from ..hints import Which
from ..model.description import Description


def positions(description: Description, which: Which) -> list[int]:
    """The positions of the terms that `which` means: a position, a term's name, a variable's name, or a list."""
    wanted = [which] if isinstance(which, str) or not isinstance(which, Iterable) else which
    index = _Index(description)
    return list(dict.fromkeys(j for item in wanted for j in _matches(index, item)))


def positions_if_given(description: Description, which: Which | None) -> list[int] | None:
    """The `positions` of `which`, or None if it was left out."""
    return None if which is None else positions(description, which)


def named_variables(which: Which | None) -> list[str]:
    """The entries of `which` that may be names of variables."""
    return [name for name in np.ravel(np.array(which, object)) if isinstance(name, str)]


def normalised(text: str) -> str:
    """An expression as the formula's parser writes it. Text that is no expression stays as it is."""
    try:
        return str(parse_expression(text))
    except FormulaError:
        return text


class _Index:
    """The positions of the terms, by what they may be asked for. Each table is made when it is needed."""

    def __init__(self, description: Description) -> None:
        self.description = description

    @cached_property
    def by_name(self) -> dict[str, list[int]]:
        return self._table(lambda j: [self.description.names[j]])

    @cached_property
    def by_column(self) -> dict[str, list[int]]:
        return self._table(self.description.columns)

    @cached_property
    def by_input(self) -> dict[str, list[int]]:
        return self._table(self.description.inputs)

    def _table(self, keys_of: Callable[[int], Iterable[str]]) -> dict[str, list[int]]:
        table = defaultdict(list)
        for j in self.description.positions:
            for key in keys_of(j):
                table[key].append(j)
        return table


def _matches(index: _Index, item: object) -> list[int]:
    """The positions of the terms that one entry of `which` means."""
    description = index.description
    count = len(description.learners)
    if isinstance(item, Integral) and not isinstance(item, bool):
        if not 0 <= int(item) < count:
            raise ValueError(f"There is no term at position {item}. They run from 0 to {count - 1}.")
        return [int(item)]
    if not isinstance(item, str):
        raise ValueError(f"which takes positions and names of terms or variables, not {item!r}.")
    found = (
        [j for j in index.by_name[item] if description.learner(j).stands_alone]
        or index.by_column[item]
        or index.by_name[item]
        or index.by_name[tidied := normalised(item)]
        or index.by_input[tidied]
    )
    if not found:
        choices = dict.fromkeys([*description.names, *description.columns_of(description.positions)])
        raise ValueError(f"The model has no term or variable {item!r}. {nearest(item, choices)}")
    return found
