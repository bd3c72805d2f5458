"""The record of what each step of a fit did."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..learners.learner import Update


@dataclass(frozen=True, eq=False)
class Path:
    """The steps of a component-wise fit: each one's learner, length and parameters, and the risk after it."""

    start: float
    predictors: int  # columns of the predictor; each has its own parameters in every step
    selected: np.ndarray  # per step
    lengths: np.ndarray  # per step, as applied
    params: np.ndarray  # all parameters end to end, by step and then by predictor
    ends: np.ndarray  # where each of those stretches ends
    risk: np.ndarray  # this and the rest: at steps 0..mstop
    oob_risk: np.ndarray | None
    nuisance: np.ndarray
    block: np.ndarray  # coefficients of the mandatory columns

    def __len__(self) -> int:
        return len(self.selected)

    @property
    def start_by_predictor(self) -> np.ndarray:
        return np.full(self.predictors, self.start)

    def with_starts(self, starts: np.ndarray) -> "JointPath":
        """The same steps from a start for each predictor."""
        return JointPath(**{each.name: getattr(self, each.name) for each in fields(Path)}, starts=starts)

    def head(self, m: int) -> Self:
        """The first m steps."""
        ends = self.ends[: m * self.predictors]
        return replace(
            self,
            selected=self.selected[:m],
            lengths=self.lengths[:m],
            params=self.params[: ends[-1] if m else 0],
            ends=ends,
            risk=self.risk[: m + 1],
            oob_risk=None if self.oob_risk is None else self.oob_risk[: m + 1],
            nuisance=self.nuisance[: m + 1],
            block=self.block[: m + 1],
        )

    def update(self, step: int, predictor: int) -> Update:
        """The length and the parameters of one step for one predictor. Steps count from 0 here."""
        at = step * self.predictors + predictor
        first = self.ends[at - 1] if at else 0
        return self.lengths[step], self.params[first : self.ends[at]]

    @cached_property
    def steps_of(self) -> dict[int, list[int]]:
        """For each learner that was ever selected, in order of position, the steps that it won."""
        steps: dict[int, list[int]] = {j: [] for j in np.unique(self.selected).tolist()}
        for step, j in enumerate(self.selected.tolist()):
            steps[j].append(step)
        return steps

    def updates(self, j: int, predictor: int) -> list[Update]:
        """All updates that learner j made to one predictor."""
        return [self.update(step, predictor) for step in self.steps_of.get(j, [])]


@dataclass(frozen=True, eq=False)
class JointPath(Path):
    """A path whose predictors each have a start of their own, so that `start` is not used."""

    starts: np.ndarray

    @property
    def start_by_predictor(self) -> np.ndarray:
        return self.starts

    def among(self, steps: np.ndarray) -> Path:
        """Some steps as a path of their own, along which the risk falls by what they achieved."""
        builder = PathBuilder(risk=list(self.risk[0] + np.cumsum([0, *np.diff(self.risk)[steps]])))
        for step in steps.tolist():
            length, params = self.update(step, 0)
            builder.add_step(self.selected[step], length, [params])
        return builder.path(0.0, 1)


@dataclass
class PathBuilder:
    """The lists that an engine appends to in each step, and from which a `Path` is made at the end."""

    selected: list[int] = field(default_factory=list)
    lengths: list[float] = field(default_factory=list)
    params: list[np.ndarray] = field(default_factory=list)
    risk: list[float] = field(default_factory=list)
    oob_risk: list[float] = field(default_factory=list)
    nuisance: list[np.ndarray] = field(default_factory=list)
    block: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def of(cls, path: Path | None) -> "PathBuilder":
        """A builder that continues a path. It lacks the state after the last step, which the engine adds again."""
        if path is None:
            return cls()
        oob_risk = [] if path.oob_risk is None else path.oob_risk[:-1].tolist()
        nuisance, block = (list(part[:-1]) if part.size else [] for part in (path.nuisance, path.block))
        params = np.split(path.params, path.ends[:-1])
        return cls(
            path.selected.tolist(), path.lengths.tolist(), params, path.risk[:-1].tolist(), oob_risk, nuisance, block
        )

    def add_state(self, risk: float, nuisance: np.ndarray, block: np.ndarray, oob_risk: float | None) -> None:
        self.risk.append(risk)
        self.nuisance += [nuisance] if len(nuisance) else []
        self.block += [block] if len(block) else []
        self.oob_risk += [] if oob_risk is None else [oob_risk]

    def add_step(self, j: int, length: float, params: list[np.ndarray]) -> None:
        self.selected.append(j)
        self.lengths.append(length)
        self.params += params

    def path(self, start: float | np.ndarray, predictors: int) -> Path:
        if isinstance(start, np.ndarray):
            return self.path(0.0, predictors).with_starts(start)
        none = np.empty((len(self.risk), 0))
        return Path(
            start,
            predictors,
            np.array(self.selected, np.int64),
            np.array(self.lengths, float),
            np.concatenate([np.empty(0), *self.params]),
            np.cumsum([len(params) for params in self.params], dtype=np.int64),
            np.array(self.risk),
            np.array(self.oob_risk) if self.oob_risk else None,
            np.array(self.nuisance) if self.nuisance else none,
            np.array(self.block) if self.block else none,
        )
