"""The paths of several samples, which take their stretches side by side and share each refresh."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...errors import DataError
from ...families.abilities import ShiftInvariant, SquaredError
from ...solvers import set_kernels as kernels
from ...solvers.stacks import columns_of
from ..line import AUTO_SHARE
from .sums import FitState, GivenStep, QuadraticSums
from .working_set import WorkingSet

_SHORTEST, _GROWTH = 20, 0.6  # a stretch has so many steps, or this share of all before it
_TRUSTED = 0.5  # of the fall in risk that the model predicts. With less, a stretch is taken again at half its length
_TIMID = 1.15  # of that fall. With more, the Hessian is out of date
_ROUNDING = 1e-12  # of the risk: a smaller fall cannot be checked
_LEAST_SHARE = 1e-12  # of the best step. If even this raises the risk, the fit has converged
_STALE = 0.35  # of the whole way: once a fit has moved so far, the Hessian is computed anew
_OUTSIDE = 0.25  # of the best gain outside the working set: a stretch ends when its own gains fall below this
_SPENT = 0.1  # of a stretch's first gain: with less, the model's errors would begin to lead
_HOPELESS = 1 / 32  # of the best gain. A learner with less stays outside
_FEW_COEFFICIENTS, _FEW_SQUARED = 200, 600  # up to so many, all learners are in the working set
_FLAT = 1e-9  # a curvature that is only rounding, as along a constant that the risk ignores


class Stretch(NamedTuple):
    """Some steps on the quadratic model."""

    selected: np.ndarray
    lengths: np.ndarray
    params: np.ndarray  # a row per step, padded to the widest learner
    falls: np.ndarray  # by step: of the training and of the held-out risk, as the model predicts them
    state: FitState  # after the last
    scores: np.ndarray  # there, for the working set: by training and held-out rows
    distance: float  # that it has moved, in the metric of the Hessian


@dataclass(eq=False)
class SamplePath:
    """The path of one sample so far. Between refreshes its risks are the model's, bent to meet the exact ones."""

    state: FitState
    allowed: np.ndarray  # a mask of the learners that compete
    scores: np.ndarray  # by training and held-out rows, and coefficient
    risks: list[np.ndarray]  # for each stretch, by step and by training and held-out rows
    selected: list[np.ndarray] = field(default_factory=list)
    steps: int = 0
    longest: int = _SHORTEST  # that the next stretch may be
    share: float = AUTO_SHARE  # of the best length
    way: float = 0.0  # how far it has moved, in the metric of the Hessian
    way_at_hessian: float = 0.0


class Stretches:
    """The paths of the first few samples. `kept` has for each of those the learners that compete, or None for all.

    In a distributional model, the first `lead` steps all go to the location.
    """

    def __init__(
        self, sums: QuadraticSums, kept: Sequence[Sequence[int] | None], fold_step_scale: float = 1.0, lead: int = 0
    ) -> None:
        self.fold_step_scale, self.lead = fold_step_scale, lead
        self.sums, self.working_set = sums, WorkingSet(sums)
        self.family, widths = sums.family, self.working_set.widths
        self.is_exact = isinstance(self.family, SquaredError)
        self.blocks = np.r_[0, np.cumsum(widths**2)]
        self.owners = np.zeros(len(widths), np.int64) if sums.owners is None else sums.owners
        self.firsts = np.flatnonzero(np.diff(self.owners, prepend=-1))  # each predictor's first learner
        allowed = np.zeros((len(kept), len(widths)), bool)
        for mask, own in zip(allowed, kept, strict=True):
            mask[slice(None) if own is None else list(own)] = True
        self.learners = np.flatnonzero(allowed.any(axis=0))
        self.columns = columns_of(self.sums.starts, self.learners)
        self.takes_all = len(self.columns) <= (_FEW_SQUARED if self.is_exact else _FEW_COEFFICIENTS)
        states = {k: sums.samples[k].state for k in range(len(kept))}
        self.paths = [
            SamplePath(states[k], allowed[k], scores, [risks[None]])
            for k, (risks, scores) in self._refreshed(states).items()
        ]
        if not all(np.isfinite(path.risks[0].sum() + path.scores.sum()) for path in self.paths):
            raise DataError(
                f"The risk or gradient of {self.family} is not finite at step 0. "
                "Check the scale of the response, the offset and the start."
            )

    def alone(self) -> Iterator[list[GivenStep]]:
        """The stretches of the only sample, without end. They do not depend on how many are asked for."""
        widths = self.working_set.widths
        while True:
            for selected, lengths, params, *_ in self._round({0: self.paths[0].longest}).values():
                risks = self.paths[0].risks[-1][:, 0].tolist()
                steps = zip(selected.tolist(), lengths.tolist(), params, risks, strict=True)
                yield [GivenStep(j, length, padded[: widths[j]], risk) for j, length, padded, risk in steps]

    def advance(self, length: int) -> int:
        """Take a stretch in each sample that has fewer than so many steps. Return the steps of the shortest path."""
        is_unlimited = self.is_exact and self.takes_all

        def end(path: SamplePath) -> int:
            return min(length, self.lead) if path.steps < self.lead else length

        self._round(
            {
                k: min(end(path) - path.steps, length if is_unlimited else path.longest)
                for k, path in enumerate(self.paths)
                if path.steps < length
            }
        )
        return min(path.steps for path in self.paths)

    def _round(self, counts: dict[int, int]) -> dict[int, Stretch]:
        """Try a stretch of at most so many steps in each of these samples. It returns those that stand."""
        limits = self._choose_working_set(counts)
        stretches = {k: self._stretch(k, count, *limits[k]) for k, count in counts.items()}
        if self.is_exact and self.takes_all:
            ends = {k: self._predicted(self.paths[k], stretch) for k, stretch in stretches.items()}
        else:
            ends = self._refreshed({k: stretch.state for k, stretch in stretches.items()})
        stretches = {k: own for k, own in stretches.items() if self._is_accepted(self.paths[k], own, *ends[k])}
        states = {k: stretch.state for k, stretch in stretches.items()}
        if any(len(state.nuisance) for state in states.values()):
            states = {k: state._replace(nuisance=self.sums.best_nuisance(k, state)) for k, state in states.items()}
            ends = self._refreshed(states)
        for k, stretch in stretches.items():
            self._extend(self.paths[k], stretch, states[k], *ends[k])
        return stretches

    def _choose_working_set(self, counts: dict[int, int]) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """Bring the working set up to date.

        For each sample it returns a mask of the learners there that may win, and for each predictor the gain below
        which a stretch ends.
        """
        paths, working_set = self.paths, self.working_set
        if not self.is_exact and any(path.way - path.way_at_hessian > _STALE * path.way for path in paths):
            working_set.clear()
        if not len(working_set.learners):
            for path in paths:
                path.way_at_hessian = path.way
        if self.takes_all:
            working_set.include(self.learners, self._mean_state())
            return {k: (self._competing(k)[working_set.learners], np.zeros(len(self.firsts))) for k in counts}
        gains = np.array([self._gains(k) for k in counts])
        shares = gains / self._largest(gains).clip(np.finfo(float).tiny)[:, self.owners]
        # A fold uses only its own candidates, since the others have seen its held-out rows.
        candidates = np.array([_candidates(paths[k], own, counts[k]) for k, own in zip(counts, shares, strict=True)])
        wanted = np.flatnonzero(candidates.any(axis=0))
        priority = (shares[:, wanted] * candidates[:, wanted]).max(axis=0)
        working_set.include(wanted[np.argsort(-priority, kind="stable")], self._mean_state())
        inside = (candidates & [self._competing(k) for k in counts])[:, working_set.learners]
        gains[:, working_set.learners] *= ~inside
        return dict(zip(counts, zip(inside, _OUTSIDE * self._largest(gains), strict=True), strict=True))

    def _gains(self, k: int) -> np.ndarray:
        gains = np.zeros(len(self.working_set.widths))
        kernels.add_gains(self.paths[k].scores[0], self.sums.starts, self.sums.samples[k].roots, gains)
        return gains * self._competing(k)

    def _largest(self, gains: np.ndarray) -> np.ndarray:
        """From the gains by sample and learner, the largest by sample and predictor."""
        return np.maximum.reduceat(gains, self.firsts, axis=1)

    def _competing(self, k: int) -> np.ndarray:
        """A mask of the learners that may win the next step of a sample."""
        path = self.paths[k]
        return path.allowed & (self.owners == 0) if path.steps < self.lead else path.allowed

    def _mean_state(self) -> FitState:
        """All samples share the Hessian's weights, which are those of their mean predictor."""
        states = [path.state for path in self.paths]
        return FitState._make(sum(part) / len(states) for part in zip(*states, strict=True))

    def _stretch(self, k: int, count: int, allowed: np.ndarray, floors: np.ndarray) -> Stretch:
        path, sample, working_set = self.paths[k], self.sums.samples[k], self.working_set
        learners, is_fold = working_set.learners, k < len(self.sums.samples) - 1
        scores, change = path.scores.take(working_set.columns, axis=1), np.zeros(len(working_set.columns))
        steps = (
            np.zeros(count, np.int64),
            np.zeros(count),
            np.zeros((count, working_set.widths[learners].max())),
            np.zeros((count, 2)),
        )
        taken = kernels.steps_on_quadratic(
            scores,
            working_set.starts,
            learners,
            None if self.sums.owners is None else self.owners[learners],
            allowed,
            sample.roots,
            sample.inverses,
            self.blocks[learners],
            working_set.total.ravel(),
            working_set.parts[k].ravel() if is_fold else np.empty(0),
            path.share * (path.share > _LEAST_SHARE) * (self.fold_step_scale if is_fold else 1.0),
            floors,
            0.0 if self.is_exact else _SPENT,
            _FLAT * isinstance(self.family, ShiftInvariant),
            change,
            *steps,
        )
        coef = path.state.coef.copy()
        coef[working_set.columns] += change
        selected, lengths, params, falls = (part[:taken] for part in steps)
        falls = falls * self.sums.gradient_scale
        distance = math.sqrt(max(change @ (path.scores[0, working_set.columns] - scores[0]), 0.0))
        return Stretch(selected, lengths, params, falls, path.state._replace(coef=coef), scores, distance)

    def _refreshed(self, states: dict[int, FitState]) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """For each of these samples its two exact risks, and its scores."""
        sums = self.sums.slopes(states, self.learners)
        scores = sums[:, :, 1:]
        if len(self.columns) < self.sums.starts[-1]:
            scores = np.zeros((len(states), 2, self.sums.starts[-1]))
            scores[:, :, self.columns] = sums[:, :, 1:]
        return dict(zip(states, zip(sums[:, :, 0], np.ascontiguousarray(scores), strict=True), strict=True))

    def _predicted(self, path: SamplePath, stretch: Stretch) -> tuple[np.ndarray, np.ndarray]:
        """What a refresh would give, where the model is the risk itself."""
        scores = path.scores.copy()
        scores[:, self.working_set.columns] = stretch.scores
        return (path.risks[-1][-1] - stretch.falls.sum(axis=0)).clip(0), scores

    def _is_accepted(self, path: SamplePath, stretch: Stretch, risks: np.ndarray, scores: np.ndarray) -> bool:
        """Whether the risk fell about as far as predicted. If not, the next try is made shorter."""
        before, predicted = path.risks[-1][-1, 0], stretch.falls[:, 0].sum()
        slack = _ROUNDING * max(abs(before), abs(path.risks[0][0, 0]))
        is_finite = np.isfinite(scores[0].sum())
        if not stretch.lengths.any() or (is_finite and before - risks[0] >= _TRUSTED * predicted - slack):
            return True
        if len(stretch.selected) > 1:
            path.longest = len(stretch.selected) // 2
        else:
            path.longest, path.share = 1, path.share / 4
        if path.way > path.way_at_hessian:
            self.working_set.clear()
        return False

    def _extend(
        self, path: SamplePath, stretch: Stretch, state: FitState, risks: np.ndarray, scores: np.ndarray
    ) -> None:
        falls, actual = stretch.falls.cumsum(axis=0), path.risks[-1][-1, 0] - risks[0]
        modelled = path.risks[-1][-1] - falls
        progress = falls[:, :1] / falls[-1, 0] if falls[-1, 0] > 0 else np.ones((len(falls), 1))
        bent = modelled + progress * (risks - modelled[-1])
        bent[-1] = risks
        path.risks.append(np.where(np.isnan(bent), np.inf, bent))
        path.selected.append(stretch.selected)
        path.steps += len(stretch.selected)
        path.way += stretch.distance
        if not self.is_exact and actual > _TIMID * falls[-1, 0] > 0:
            self.working_set.clear()
        path.state, path.scores = state, scores
        if path.share > _LEAST_SHARE:
            path.share = min(2 * path.share, AUTO_SHARE)
        path.longest = min(2 * path.longest, max(_SHORTEST, int(_GROWTH * path.steps)))


def _candidates(path: SamplePath, shares: np.ndarray, steps: int) -> np.ndarray:
    """A mask of the learners that a path has selected, and of the best others. `shares` are of the best gain."""
    is_candidate = np.zeros(len(shares), bool)
    is_candidate[np.concatenate([[path.allowed.argmax()], *path.selected])] = True  # the first, if none has any gain
    hopeful = np.flatnonzero((shares > _HOPELESS) & ~is_candidate)
    is_candidate[hopeful[np.argsort(-shares[hopeful], kind="stable")[: 4 + steps // 4]]] = True
    return is_candidate
