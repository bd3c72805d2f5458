"""A problem in which only some of the learners compete. Its paths count the learners as the whole problem does."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .path import Path
from .problem import Problem, ProgressCallback, Run
from .stopping import Stop


@dataclass(frozen=True, eq=False)
class Restricted(Problem[Path]):
    """A problem in which only the learners at the positions `kept` compete."""

    part: Problem  # of those learners alone
    kept: np.ndarray  # their positions in the whole, rising

    @property
    def is_small(self) -> bool:
        return self.part.is_small

    def prepare(self, w: np.ndarray) -> Run[Path]:
        return _RestrictedRun(self.part.prepare(w), self.kept)


@dataclass(frozen=True, eq=False)
class _RestrictedRun(Run[Path]):
    """A run among some learners, whose paths number the learners as the whole problem does."""

    run: Run[Path]
    kept: np.ndarray

    def path(self, stop: Stop, held_out: np.ndarray | None, on_progress: ProgressCallback) -> Path:
        return self._in_whole(self.run.path(stop, held_out, on_progress))

    def continued(self, begun: Path, stop: Stop, held_out: np.ndarray | None, on_progress: ProgressCallback) -> Path:
        return self._in_whole(self.run.continued(self._in_part(begun), stop, held_out, on_progress))

    def warning_after(self, path: Any) -> str | None:
        return self.run.warning_after(self._in_part(path))

    def _in_whole(self, path: Path) -> Path:
        return replace(path, selected=self.kept[path.selected])

    def _in_part(self, path: Path) -> Path:
        return replace(path, selected=np.searchsorted(self.kept, path.selected))
