"""Folds that grow side by side, and stop where their summed held-out risk is least."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ..engines.problem import Tick
from ..engines.sweeps.ground import Ground
from ..engines.sweeps.member import Member, Snapshot
from .folds import Folds
from .workers import Workers

_MOST_SWEEPS = 300  # in a stage
_LATER = 1.15  # an average bears more steps than the single fits that are judged
_SEARCHES, _PAIRS = 2, 12  # each fold adds so many pairs in each search
_PARTNERS = 64  # only the variables of largest effect are searched
_CONVINCING = 2.0  # standard errors, between folds


class Stage(NamedTuple):
    sweeps: int
    first: np.ndarray  # each fold's held-out risk as the stage began
    best: list[Snapshot]
    later: list[Snapshot]

    @property
    def risks(self) -> np.ndarray:
        return np.array([snapshot.held_out_risk for snapshot in self.best])


@dataclass(eq=False)
class Ensemble:
    ground: Ground
    members: list[Member]
    workers: Workers
    repeats: int  # how often each row is held out

    @classmethod
    def of(cls, ground: Ground, folds: Folds, repeats: int, workers: Workers) -> "Ensemble":
        jobs = [(Member, w, held_out, number) for number, (w, held_out) in enumerate(folds)]
        return cls(ground, workers.map(_call, ground, jobs, len(jobs)), workers, repeats)

    def grown(self) -> Stage:
        history: dict[int, list[Snapshot]] = {}
        totals: dict[int, float] = {}
        best = last = 0
        while not history or (last < _MOST_SWEEPS and last <= 1.4 * best + 5):
            marks = [] if history else [0]
            while last < _MOST_SWEEPS and last <= 1.4 * best + 5:
                marks.append(last := last + 1 + last // 16)
            history |= zip(marks, map(list, zip(*self._advanced(marks), strict=True)), strict=True)
            if marks[0] == 0:
                first = np.array([snapshot.held_out_risk for snapshot in history[0]])
            totals |= {mark: sum(snapshot.held_out_risk for snapshot in history[mark]) for mark in marks}
            for mark in marks:
                best = mark if totals[mark] < totals[best] - 1e-9 * abs(totals[0]) or np.isinf(totals[best]) else best
            history = {mark: snapshots for mark, snapshots in history.items() if best <= mark <= 1.3 * best}
        later = min(history, key=lambda mark: abs(mark - _LATER * best))
        return Stage(later, first, history[best], history[later])

    def with_pairs(self, curves: Stage, given: np.ndarray | None, most: int, tick: Tick) -> list[Stage]:
        """The stages that held-out rows want. Pairs that were `given` need only do no harm."""
        cells = self.ground.binned.starts[-1]
        effects = np.mean([snapshot.effects[:, :cells] for snapshot in curves.best], axis=(0, 1))
        candidates = self._candidates(effects) if given is None else given
        if not len(candidates):
            return []
        self.ground.allow_pairs(effects)
        stages = [curves]
        for _ in range(_SEARCHES if given is None and len(candidates) > _PAIRS else 1):
            count = len(candidates) if given is not None else min(_PAIRS, most)
            jobs = [
                (_add_pairs, member, at, candidates, count)
                for member, at in zip(self.members, stages[-1].best, strict=True)
            ]
            self.members = self.workers.map(_call, self.ground, jobs, len(jobs))
            stage = self.grown()
            tick(1)
            if not stage.sweeps:
                break
            stages.append(stage)
        gains = curves.risks - stages[-1].risks
        error = gains.std(ddof=1) * np.sqrt(self.repeats / len(gains))
        return stages[1:] if gains.mean() > (_CONVINCING * error if given is None else 0) else []

    def _candidates(self, effects: np.ndarray) -> np.ndarray:
        binned = self.ground.binned
        free = [j for j in range(len(binned.codes)) if j not in self.ground.signs]
        spread = {j: np.cov(effects[binned.span(j)], aweights=binned.weights[j], ddof=0) for j in free}
        chosen = sorted(sorted(free, key=lambda j: -np.float32(spread[j]))[:_PARTNERS])
        return np.array(list(combinations(chosen, 2)), np.int64).reshape(-1, 2)

    def _advanced(self, marks: list[int]) -> list[list[Snapshot]]:
        jobs = [(_advance, member, marks) for member in self.members]
        members, snapshots = zip(*self.workers.map(_call, self.ground, jobs, len(jobs)), strict=True)
        self.members = list(members)
        return list(snapshots)


def _call(ground: Ground, tick: Tick, function: Callable[..., Any], *arguments: object) -> Any:
    with np.errstate(all="ignore"):
        return function(ground, *arguments)


def _advance(ground: Ground, member: Member, marks: list[int]) -> tuple[Member, list[Snapshot]]:
    return member, member.advance(ground, marks)


def _add_pairs(ground: Ground, member: Member, snapshot: Snapshot, candidates: np.ndarray, count: int) -> Member:
    member.restore(ground, snapshot)
    member.add_pairs(member.best_pairs(ground, candidates, count))
    return member
