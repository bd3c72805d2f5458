"""Discrete AdaBoost, and its extension SAMME to more than two classes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..compiled import kernel
from ..trees import flat
from ..trees.gini import TIE, Gini
from ..trees.growing import grow
from ..trees.sorting import SortedColumns
from .problem import Problem, ProgressCallback, Run
from .stopping import Stop, StopMonitor

PERFECT, CHANCE = "the last tree makes no error", "the next tree is no better than chance"
_LEAST_WEIGHT = np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class VotePath:
    """The record of AdaBoost: each step's tree and its vote."""

    classes: np.ndarray  # the response's levels that have weight; a leaf holds a position among these
    trees: tuple[np.ndarray, ...]
    alpha: np.ndarray
    error: np.ndarray  # of each tree, under the weights that it was grown with
    risk: np.ndarray  # the weight of the misclassified rows, from step 0
    oob_risk: np.ndarray | None
    weight: float  # of all training rows
    oob_weight: float
    ending: str | None  # why there can be no more steps

    def __len__(self) -> int:
        return len(self.trees)

    @cached_property
    def columns(self) -> list[list[int]]:
        """For each tree, the column of each split."""
        return [[split.column for split in flat.splits(tree)] for tree in self.trees]

    @property
    def error_bound(self) -> np.ndarray:
        """From step 0, the product of (1 - error) exp(-alpha / 2) + error exp(alpha / 2) over the trees so far."""
        with np.errstate(divide="ignore", over="ignore", under="ignore"):
            logs = np.logaddexp(np.log1p(-self.error) - self.alpha / 2, np.log(self.error) + self.alpha / 2)
            return np.exp(np.r_[0, logs.cumsum()])

    def votes_by_group(self, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each group of columns, the votes that its splits are owed and the share of the trees that split it.

        A tree's vote is divided among its splits in proportion to their gains.
        """
        votes, trees = np.zeros((2, group.max() + 1))
        for tree, columns, alpha in zip(self.trees, self.columns, self.alpha, strict=True):
            # Splits that all gain nothing share the vote equally.
            gains = np.array([split.gain for split in flat.splits(tree)]) + np.finfo(float).tiny
            np.add.at(votes, group[columns], alpha * (gains / gains.sum()))
            trees[group[columns]] += 1
        return votes, trees / max(len(self), 1)

    def head(self, m: int) -> "VotePath":
        """The first m steps."""
        if m >= len(self):
            return self
        oob_risk = None if self.oob_risk is None else self.oob_risk[: m + 1]
        steps = replace(self, trees=self.trees[:m], alpha=self.alpha[:m], error=self.error[:m])
        return replace(steps, risk=self.risk[: m + 1], oob_risk=oob_risk, ending=None)


@dataclass(frozen=True, eq=False)
class AdaProblem(Problem[VotePath]):
    """The columns, classes and settings of AdaBoost: everything about a fit but its weights."""

    matrix: np.ndarray  # the columns, as rows
    columns: SortedColumns
    y: np.ndarray
    nu: float
    max_depth: int

    @property
    def advice_when_slow(self) -> str:
        return "Raise nu or max_depth."

    @property
    def is_small(self) -> bool:
        return self.matrix.size < 30_000

    def prepare(self, w: np.ndarray) -> "AdaRun":
        classes = np.unique(self.y[w > 0])
        return AdaRun(self, self.columns.where(w > 0), classes, _among(classes, self.y), w)


@dataclass(frozen=True, eq=False)
class AdaRun(Run[VotePath]):
    """AdaBoost under given weights. y has each row's position among the classes that have weight."""

    problem: AdaProblem
    root: SortedColumns
    classes: np.ndarray
    y: np.ndarray
    w: np.ndarray

    def path(self, stop: Stop, held_out: np.ndarray | None, on_progress: ProgressCallback) -> VotePath:
        return self._path((), stop, held_out, on_progress)

    def continued(
        self, begun: VotePath, stop: Stop, held_out: np.ndarray | None, on_progress: ProgressCallback
    ) -> VotePath:
        return self._path(begun.trees, stop, held_out, on_progress)

    def _path(
        self, grown: tuple[np.ndarray, ...], stop: Stop, held_out: np.ndarray | None, on_progress: ProgressCallback
    ) -> VotePath:
        """Grow trees until `stop` says so.

        Those that are `grown` already only vote again, which restores the weights.
        """
        problem = self.problem
        count = len(self.classes)
        y = self.y
        w = self.w / self.w.sum()
        floor = _LEAST_WEIGHT * (self.w > 0)
        votes, leader = np.zeros((len(y), count)), np.zeros(len(y), np.int32)
        monitor = StopMonitor(stop)
        ending: str | None = None
        trees: list[np.ndarray] = []
        alphas: list[float] = []
        errors: list[float] = []
        risk: list[float] = []
        oob_risk: list[float] = []
        while True:
            mistaken = leader != y
            risk.append(self.w @ mistaken)
            if held_out is not None:
                oob_risk.append(held_out @ mistaken)
            kept = monitor.steps_to_keep(range(len(trees)), oob_risk)
            if kept is not None or ending:
                break
            np.maximum(w, floor, out=w)
            is_new = len(trees) >= len(grown)
            tree = (
                grow(self.root, Gini(y.view(np.uint32), w, count), problem.max_depth) if is_new else grown[len(trees)]
            )
            choices = flat.predict(tree, problem.matrix)
            wrong = choices != y
            error = (w @ wrong) / w.sum()
            if error == 0:
                alpha = 1 + sum(alphas)
                ending = PERFECT  # it outvotes all the others together
            elif error >= 1 - 1 / count - TIE:
                ending = CHANCE
                break
            else:
                alpha = problem.nu * (np.log((1 - error) / error) + np.log(count - 1))
                w *= 1 + np.expm1(alpha) * wrong
                w /= w.sum()
            _vote(votes, leader, choices, float(alpha))
            trees.append(tree)
            alphas.append(alpha)
            errors.append(error)
            on_progress(int(is_new))
        if kept is None:
            kept = len(trees) if stop.patience is None else monitor.best
        return VotePath(
            classes=self.classes,
            trees=tuple(trees),
            alpha=np.array(alphas, float),
            error=np.array(errors, float),
            risk=np.array(risk),
            oob_risk=None if held_out is None else np.array(oob_risk),
            weight=float(self.w.sum()),
            oob_weight=0.0 if held_out is None else float(held_out.sum()),
            ending=ending,
        ).head(kept)


def _among(classes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The position of each code among the classes, or -1."""
    return np.where(np.isin(codes, classes), np.searchsorted(classes, codes), -1).astype(np.int32)


@kernel
def _vote(votes: np.ndarray, leader: np.ndarray, choices: np.ndarray, alpha: float) -> None:
    """Add alpha to votes[i, choices[i]], and keep leader[i] at the class with the most. A tie goes to the earlier.

    `votes` has the shape (n, classes), and `leader` and `choices` have the shape (n,).
    """
    for i in range(len(choices)):
        k, ahead = int(choices[i]), leader[i]
        votes[i, k] += alpha
        if votes[i, k] > votes[i, ahead] or (votes[i, k] == votes[i, ahead] and k < ahead):
            leader[i] = k
