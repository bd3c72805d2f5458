"""The trees of AdaBoost as terms. Those that split the same columns are one term, which adds to each class's votes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np

from ..data.values import Level, Values
from ..forms.form import Form
from ..linalg.pieces import RowIndex
from ..trees import flat
from .btree import tree_sum
from .learner import Learner, Update
from .model_matrix import Columns


@dataclass(frozen=True, eq=False)
class VotingTree(Learner[np.ndarray]):
    """The learner of those trees of AdaBoost that split one set of columns.

    Its design has the shape (columns, n). A fit is a flat tree on those, with 1 in the leaves that vote for a class.
    """

    columns: Columns

    stepwise = True
    abstains = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(key for j in range(len(self.columns)) for key in self.columns.inputs(j)))

    @property
    def complete_inputs(self) -> tuple[str, ...]:
        own = map(self.columns.__getitem__, range(len(self.columns)))
        return tuple(key for column in own for key in column.complete_inputs)

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return {key: coding.levels for parts in self.columns.parts for key, coding, _ in parts if coding}

    def design(self, values: Values) -> np.ndarray:
        return self.columns.matrix(values)

    def on_rows(self, design: np.ndarray, rows: RowIndex) -> np.ndarray:
        return np.ascontiguousarray(design[:, rows])

    def fitter(self, design: np.ndarray, w: np.ndarray) -> NoReturn:
        raise NotImplementedError("AdaBoost's engine grows each tree on all columns.")

    def add_fit(self, design: np.ndarray, length: float, params: np.ndarray, out: np.ndarray) -> None:
        out += length * flat.predict(params, design)

    def is_sound(self, params: np.ndarray) -> bool:
        return flat.is_sound(params, len(self.columns))

    def lowered(self, updates: list[Update]) -> Form:
        """The sum of the trees, whose features are the columns."""
        return tree_sum([self.columns[j].basis.lowered(np.ones(1)) for j in range(len(self.columns))], updates)


@dataclass(frozen=True, eq=False)
class VotingTrees:
    """The learners of AdaBoost: one for each column, and then one for each other set of columns that a tree splits."""

    columns: Columns
    others: tuple[tuple[int, ...], ...] = ()  # rising positions among the columns; none for a tree without a split

    are_columns = False

    @cached_property
    def splits(self) -> list[tuple[int, ...]]:
        """The columns of each term."""
        return [*((j,) for j in range(len(self.columns))), *self.others]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(":".join(self.columns.names[j] for j in own) or "no split" for own in self.splits)

    @property
    def intercepts(self) -> list[int]:
        return []

    def __len__(self) -> int:
        return len(self.splits)

    def __getitem__(self, position: int) -> VotingTree:
        return VotingTree(self.columns.subset(self.splits[position]))

    def inputs(self, position: int) -> tuple[str, ...]:
        return tuple(dict.fromkeys(key for j in self.splits[position] for key in self.columns.inputs(j)))

    def subset(self, positions: Sequence[int]) -> NoReturn:
        raise NotImplementedError("A tree of AdaBoost belongs to no term before it is grown.")
