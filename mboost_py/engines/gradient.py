"""The problem of gradient boosting on rows in memory, and its degrees of freedom."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..families.abilities import SquaredError, Traceable
from ..families.family import BaseFamily
from ..solvers.lanes import FoldsInLanes
from .array_sums import ArraySums
from .descent import GradientRun
from .hat import trace_for
from .line import AUTO_SHARE, ROUGH
from .path import Path
from .problem import Componentwise
from .quadratic.sums import QuadraticSums
from .restricted import Restricted

_FEW_ROWS = 500  # with more, cross products are cheaper than a pass over the rows in each step


def advice_when_slow(family: BaseFamily, nu: float | None) -> str:
    """The sentence that tells a user what to change when a fit needs too many steps."""
    if nu is None:
        return "Give the learners more df."
    if isinstance(family, SquaredError):
        return "Raise nu."
    return "The steps are too short for these data: use nu='auto', or raise nu."


@dataclass(frozen=True, eq=False)
class GradientProblem(Componentwise):
    """Component-wise gradient boosting on rows in memory: everything about a fit but its weights."""

    nu: float | None  # None to search for each step's length
    start: float | None
    mandatory: np.ndarray  # its columns, as rows
    tolerance: float = 0.0  # of the search for a length

    @property
    def advice_when_slow(self) -> str:
        return advice_when_slow(self.family, self.nu)

    def prepare(self, w: np.ndarray) -> GradientRun:
        return GradientRun(ArraySums(self, w, self.start, self.mandatory), self.nu, self.tolerance)

    def quadratic_sums(self, folds: Iterable[tuple[Any, Any]], w: Any) -> QuadraticSums | None:
        if self.nu is not None:
            return None
        return self.prepare(w).sums.quadratic([(self.prepare(own).sums, held_out) for own, held_out in folds])

    def roughly(self) -> Self:
        return replace(self, tolerance=ROUGH)

    def among(self, kept: Sequence[int]) -> Restricted:
        return Restricted(replace(self, designs=self.designs.subset(kept)), np.array(kept))

    def side_by_side(self, folds: Iterable[tuple[np.ndarray, np.ndarray]], steps: int) -> FoldsInLanes | None:
        y, family = self.outcome.y, self.family
        if not isinstance(family, SquaredError) or len(self.mandatory) or len(self.offset) > _FEW_ROWS:
            return None
        w, held_out = map(np.array, zip(*folds, strict=True))
        if not (lanes := self.designs.lanes(w, steps)):
            return None
        residual = np.tile(y - self.offset - (self.start or 0.0), (len(w), 1))
        for _ in range(2 if self.start is None else 0):  # the second makes a constant's residuals exactly 0
            residual -= (w * residual).sum(axis=1, keepdims=True) / w.sum(axis=1, keepdims=True)
        return FoldsInLanes(lanes, w, held_out, residual, self.nu or AUTO_SHARE, self.nu is None)

    def trace(self, w: np.ndarray, path: Path) -> np.ndarray:
        family = self.family
        y = self.family.weighted(self.outcome.y, w)
        f = self.offset + path.start
        if not (isinstance(family, Traceable) and family.has_hat_matrix):
            raise ValueError(
                f"With {family} the trace of the hat matrix is not a valid measure of the degrees of freedom. Use "
                "cvrisk()."
            )
        if len(self.mandatory):
            raise ValueError("With mandatory terms, gradient boosting has no hat matrix. Use cvrisk(), or likboost.")
        chosen, places = np.unique(path.selected, return_inverse=True)
        designs = self.designs.subset(chosen.tolist())
        if not self.designs.are_linear:
            raise ValueError("Trees, constraints and custom learners have no hat matrix, and so no df. Use cvrisk().")
        if not len(chosen):
            return np.zeros(1)
        smoothers = map(designs.solver(w).smoother, range(len(chosen)))
        inverses = [smoother.inverse for smoother in smoothers if smoother]
        assert len(inverses) == len(chosen)
        stack = designs.stack(range(len(chosen)))
        hat = trace_for(stack, w, places, [each.ndim == 1 for each in inverses])
        df = [0.0]
        v = family.working_weights(y, f)
        varies = not isinstance(family, SquaredError)
        for step, j in enumerate(places.tolist()):
            length, params = path.update(step, 0)
            share = length / family.stride
            if self.nu is None and not varies:  # these parameters are the fit times the length that was searched for
                scores = stack.scores(w * (y - f))[stack.starts[j] : stack.starts[j + 1]]
                fit = inverses[j] * scores if inverses[j].ndim == 1 else inverses[j] @ scores
                share *= params @ fit / (fit @ fit or 1.0)
            if varies or self.nu is None:
                designs.add_fit(j, length, params, f)
                v = family.working_weights(y, f)
            hat.update(j, share * inverses[j], v)
            df.append(hat.df)
        return np.array(df)
