"""The learners of a model, under their names."""

from collections.abc import Sequence
from dataclasses import dataclass

from .learner import Learner
from .model_matrix import Columns


@dataclass(frozen=True, eq=False)
class LearnerList:
    names: tuple[str, ...]
    learners: tuple[Learner, ...]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, position: int) -> Learner:
        return self.learners[position]

    def inputs(self, position: int) -> tuple[str, ...]:
        return self.learners[position].inputs

    def subset(self, positions: Sequence[int]) -> "LearnerList":
        return LearnerList(tuple(self.names[j] for j in positions), tuple(self.learners[j] for j in positions))


Learners = LearnerList | Columns
