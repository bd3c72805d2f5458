"""The known part of a predictor, as a call gives it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .. import checks
from ..data.containers import shape_of
from ..data.values import Value, as_vector
from ..formula.frame import ModelFrame
from ..formula.terms import key_of
from ..formula.tree import Node
from ..hints import PerRow
from ..model.description import Offset


@dataclass(frozen=True, eq=False)
class GivenOffset:
    """The offset of one predictor as a call gives it: in the formula, as an argument, or both."""

    name: str  # of the argument
    written: list[Node]  # in the formula
    given: PerRow | None  # a column's name, a number or an array

    @property
    def is_array(self) -> bool:
        return bool(shape_of(self.given))

    @property
    def described(self) -> Offset:
        keys = tuple(map(key_of, self.written))
        if isinstance(self.given, str):
            return Offset((*keys, self.given))
        is_number = self.given is not None and not self.is_array
        return Offset(keys, checks.number(self.name, self.given) if is_number else 0.0, self.is_array)

    def on_rows(self, frame: ModelFrame, arguments: Mapping[str, Value]) -> np.ndarray:
        known = self.described
        parts = [(key, frame.values[key]) for key in known.keys]
        parts += [(self.name, arguments[self.name])] if self.is_array else []
        return sum(
            (as_vector(value, f"The offset {name!r}") for name, value in parts), np.full(frame.table.n, known.constant)
        )
