"""Resampling is new weights: for each fold, those to train with and those to validate with."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..errors import DataError


@dataclass(frozen=True, eq=False)
class Folds:
    """The weights of each fold. Iterating gives pairs of training weights and held-out weights."""

    training: np.ndarray  # a row per fold
    weights: np.ndarray  # the model's own
    held_out: np.ndarray | None = None  # by default, the model's weights of the rows that a fold does not train on

    def __post_init__(self) -> None:
        if not len(self):
            raise DataError("There are no folds. Pass a matrix with a column per fold, or a splitter that gives some.")

    def __len__(self) -> int:
        return len(self.training)

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for b, w in enumerate(self.training):
            yield w, self.weights * (w == 0) if self.held_out is None else self.held_out[b]
