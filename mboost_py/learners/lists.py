"""The learners of a model, under their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .learner import Learner
from .model_matrix import Columns
from .voting_trees import VotingTrees


@dataclass(frozen=True, eq=False)
class LearnerList:
    """The learners of an additive model, in the formula's order, with their names."""

    names: tuple[str, ...]
    learners: tuple[Learner, ...]

    are_columns = False

    @classmethod
    def of(cls, by_name: Mapping[str, Learner]) -> "LearnerList":
        return cls(tuple(by_name), tuple(by_name.values()))

    @classmethod
    def intercept_only(cls) -> "LearnerList":
        """The list whose only learner is an intercept."""
        column = Columns.intercept_only()
        return cls(column.names, (column[0],))

    @property
    def intercepts(self) -> list[int]:
        """The positions of the learners that read no variable."""
        return [j for j, learner in enumerate(self.learners) if not learner.inputs]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, position: int) -> Learner:
        return self.learners[position]

    def by_name(self) -> dict[str, Learner]:
        return dict(zip(self.names, self.learners, strict=True))

    def inputs(self, position: int) -> tuple[str, ...]:
        """The keys of the variables that one learner reads."""
        return self.learners[position].inputs

    def subset(self, positions: Sequence[int]) -> "LearnerList":
        """The list of the learners at these positions."""
        return LearnerList(tuple(self.names[j] for j in positions), tuple(self.learners[j] for j in positions))


@dataclass(frozen=True, eq=False)
class ParameterLearners:
    """The learners of a distributional model as one list, one parameter after the other."""

    parameters: tuple[str, ...]
    parts: tuple[LearnerList | Columns, ...]

    @cached_property
    def names(self) -> tuple[str, ...]:
        pairs = zip(self.parameters, self.parts, strict=True)
        return tuple(f"{parameter}: {name}" for parameter, part in pairs for name in part.names)

    @property
    def are_columns(self) -> bool:
        return all(part.are_columns for part in self.parts)

    @cached_property
    def owners(self) -> np.ndarray:
        """The position of each learner's parameter."""
        return np.repeat(np.arange(len(self.parts)), [len(part) for part in self.parts])

    @property
    def intercepts(self) -> list[int]:
        return [self.span(k)[j] for k, part in enumerate(self.parts) for j in part.intercepts]

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, position: int) -> Learner:
        part, own = self._find(position)
        return part[own]

    def inputs(self, position: int) -> tuple[str, ...]:
        part, own = self._find(position)
        return part.inputs(own)

    def span(self, k: int) -> range:
        """The positions of the learners of parameter k."""
        first = sum(map(len, self.parts[:k]))
        return range(first, first + len(self.parts[k]))

    def split(self, positions: Sequence[int]) -> list[list[int]]:
        """Sort positions by parameter, and count each from the start of its parameter's own list."""
        spans = map(self.span, range(len(self.parts)))
        return [[j - span.start for j in positions if j in span] for span in spans]

    def subset(self, positions: Sequence[int]) -> "ParameterLearners":
        """The learners at these positions. A parameter that is left with none gets an intercept."""
        pairs = zip(self.parts, self.split(positions), strict=True)
        return ParameterLearners(
            self.parameters, tuple(part.subset(own) if own else part.intercept_only() for part, own in pairs)
        )

    def _find(self, position: int) -> tuple[LearnerList | Columns, int]:
        k = int(self.owners[position])
        return self.parts[k], position - self.span(k).start


Learners = LearnerList | Columns | ParameterLearners | VotingTrees
