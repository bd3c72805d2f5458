"""What all forms share: their interface, and the way in which they read numbers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.values import Value, Values, as_numbers


class Form(ABC):
    """A function f of a formula's variables, as plain data."""

    @abstractmethod
    def evaluate(self, values: Values) -> np.ndarray:
        """The value of f in each row. A form that reads no variable gives one number, which broadcasts."""


@dataclass(frozen=True)
class Input:
    """A variable that a form reads, or one column of it if it is a matrix."""

    key: str
    column: int | None = None  # None for the whole variable

    def read(self, values: Values) -> Value:
        """Its value in each row."""
        value = values[self.key]
        return value if self.column is None or value.ndim == 1 else value[:, self.column]


def whole(keys: Sequence[str]) -> tuple[Input, ...]:
    """The inputs that are these variables, each with all its columns."""
    return tuple(map(Input, keys))


def input_matrix(inputs: Sequence[Input], values: Values) -> np.ndarray:
    """The columns of some inputs side by side, of shape (rows, columns). Logical values count as 0 and 1."""
    return np.column_stack([as_numbers(each.read(values), repr(each.key)) for each in inputs])
