"""All that a refresh asks of the rows, for several samples of them at once. They are sums, so partitions add up."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...families.abilities import LogLikelihood, ShiftInvariant, SquaredError
from ...families.family import BaseFamily, take
from ...linalg.pieces import RowIndex
from ...solvers.stacks import Stack
from ...threads import by_blocks, each

WIDEST = 600  # coefficients of a learner, so that the Hessian of a few of them stays small
SampleWeights = tuple[np.ndarray, np.ndarray | None]  # of the training rows, and of any held-out ones


class GivenStep(NamedTuple):
    """A step that was taken on the quadratic model."""

    learner: int
    length: float
    params: np.ndarray
    risk: float  # after it, by the model


class FitState(NamedTuple):
    """Where the fit of one sample has got to."""

    start: float | np.ndarray  # the second has one for each parameter of a distribution
    coef: np.ndarray  # of all learners, end to end
    nuisance: np.ndarray


class SampleStart(NamedTuple):
    """What the fit of one sample begins with."""

    state: FitState
    roots: np.ndarray  # this and the next: the blocks of all learners' smoothers, end to end
    inverses: np.ndarray


class QuadraticSums(ABC):
    """The samples are the k folds of some rows followed by all those rows; or else just one sample."""

    family: BaseFamily
    owners: np.ndarray | None = None  # the parameter of each learner, in a distributional model
    starts: np.ndarray  # learner j has the coefficients starts[j]:starts[j + 1]
    samples: Sequence[SampleStart]

    @property
    def gradient_scale(self) -> float:
        """What turns the family's negative gradient into minus the slope of its risk."""
        return self.family.gradient_scale if isinstance(self.family, LogLikelihood) else 1.0

    @abstractmethod
    def slopes(self, states: Mapping[int, FitState], learners: np.ndarray) -> np.ndarray:
        """For some samples, by training and then held-out rows: the risk, followed by the scores of some learners."""

    @abstractmethod
    def hessians(self, state: FitState, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For the held-out rows of each fold, or for the one sample, the block of the Hessian between these learners
        and those followed by these."""

    @abstractmethod
    def best_nuisance(self, sample: int, state: FitState) -> np.ndarray:
        """The nuisance parameters that suit a sample's coefficients."""


class SampledRows(QuadraticSums):
    """The sums over rows in memory."""

    family: LogLikelihood

    def __init__(
        self,
        family: LogLikelihood,
        y: Any,
        offset: np.ndarray,
        stack: Stack,
        weights: Sequence[SampleWeights],
        responses: Sequence[Any],
        samples: Sequence[SampleStart] = (),
    ) -> None:
        """For each sample there are its training and any held-out `weights`, and y as the family has weighted it."""
        self.family, self.y, self.offset, self.stack, self.starts = family, y, offset, stack, stack.starts
        self.weights, self.responses, self.samples = weights, responses, samples
        self._scored: tuple[np.ndarray, Stack] = np.arange(len(stack.widths)), stack

    def slopes(self, states: Mapping[int, FitState], learners: np.ndarray) -> np.ndarray:
        samples, links = list(states), self.links(list(states.values()))
        risks, gradients = np.zeros((len(samples), 2)), np.zeros((len(samples), 2, len(self.offset)))

        def fill(place: int) -> None:
            k, f = samples[place], links[place]
            w, s = self.weights[k][0], states[k].nuisance
            risks[place, 0], u = self.family.evaluate(self.responses[k], f, w, s)
            weigh(w, u, gradients[place, 0])
            if held_out_slope := self._held_out_slopes[k]:
                risks[place, 1], held_out, held_out_u = held_out_slope(f, s, u)
                weigh(held_out, held_out_u, gradients[place, 1])

        each(fill, range(len(samples)))
        if not np.array_equal(learners, self._scored[0]):
            self._scored = learners, self.stack.take(learners.tolist())
        # Only the last sample can lack held-out rows.
        count = 2 * len(samples) - (self._held_out_slopes[samples[-1]] is None)
        sums = np.zeros((2 * len(samples), 1 + self._scored[1].starts[-1]))
        sums[:, 0] = risks.ravel()
        sums[:count, 1:] = self._scored[1].all_scores(gradients.reshape(len(sums), -1)[:count])
        return sums.reshape(len(samples), 2, -1)

    def hessians(self, state: FitState, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        curvature = np.ones(len(self.offset))
        if not isinstance(self.family, SquaredError):
            (f,), w = self.links([state]), self.weights[-1][0]
            curvature = self.family.curvature(self.responses[-1], f, w, state.nuisance)
        new, old = self.stack.take(first.tolist()), self.stack.take(second.tolist()) if len(second) else None
        blocks = np.empty((len(self._parts), new.starts[-1], new.starts[-1] + (old.starts[-1] if old else 0)))
        for block, (rows, w) in zip(blocks, self._parts, strict=True):
            self._fill_hessian(block, new, old, rows, w * curvature[rows])
        return blocks

    def best_nuisance(self, sample: int, state: FitState) -> np.ndarray:
        (f,) = self.links([state])
        return self.family.next_nuisance(self.responses[sample], f, self.weights[sample][0], state.nuisance)

    def links(self, states: Sequence[FitState]) -> np.ndarray:
        """The predictor in each of these states, with a row for each."""
        links = self.stack.fitted(np.array([state.coef for state in states]), len(self.offset))
        links += self.offset
        links += np.array([state.start for state in states])[:, None]
        return links

    def _fill_hessian(self, block: np.ndarray, new: Stack, old: Stack | None, rows: RowIndex, h: np.ndarray) -> None:
        stacks = [stack.on_rows(rows) for stack in (old, new) if stack]
        np.concatenate([*(stacks[-1].between(other, h) for other in stacks[:-1]), stacks[-1].gram(h)], 1, block)
        if not isinstance(self.family, ShiftInvariant):
            return
        strata = self.family.strata_of(self.y)
        for own in [slice(None)] if strata is None else _rows_by_code(strata[rows]):
            if (total := h[own].sum()) > 0:  # a constant has no curvature
                sums = [stack.on_rows(own).scores(h[own]) for stack in stacks]
                block -= np.outer(sums[-1] / total, np.concatenate(sums))

    @cached_property
    def _held_out_slopes(self) -> list[Callable[..., tuple[float, np.ndarray, np.ndarray]] | None]:
        return [None if v is None else self.family.held_out_slope(self.y, w, v) for w, v in self.weights]

    @cached_property
    def _parts(self) -> list[tuple[RowIndex, np.ndarray]]:
        return hessian_rows(self.weights)


class SampledBlocks(QuadraticSums):
    """The sums over many rows, of a loss that is a sum over them. Threads share the blocks, which suit the cache."""

    def __init__(self, whole: SampledRows) -> None:
        self.whole, self.family, self.starts, self.samples = whole, whole.family, whole.starts, whole.samples
        self.blocks = by_blocks(self._block, len(whole.offset))

    def slopes(self, states: Mapping[int, FitState], learners: np.ndarray) -> np.ndarray:
        return np.sum(each(lambda block: block.slopes(states, learners), self.blocks), axis=0)

    def hessians(self, state: FitState, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.sum(each(lambda block: block.hessians(state, first, second), self.blocks), axis=0)

    def best_nuisance(self, sample: int, state: FitState) -> np.ndarray:
        return self.whole.best_nuisance(sample, state)

    def _block(self, rows: slice) -> SampledRows:
        whole = self.whole
        weights = [(w[rows], None if v is None else v[rows]) for w, v in whole.weights]
        responses = [take(y, rows) for y in whole.responses]
        return SampledRows(
            whole.family, take(whole.y, rows), whole.offset[rows], whole.stack.on_rows(rows), weights, responses
        )


def hessian_rows(samples: Sequence[SampleWeights]) -> list[tuple[RowIndex, np.ndarray]]:
    """The rows of which each Hessian is taken, with their weights."""
    weights = [v for _, v in samples if v is not None] or [samples[0][0]]
    rows: list[RowIndex] = [slice(None) if w.all() else np.flatnonzero(w) for w in weights]
    return [(own, w[own]) for own, w in zip(rows, weights, strict=True)]


def _rows_by_code(codes: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def is_partition(w: np.ndarray, folds: Sequence[tuple[np.ndarray, np.ndarray]]) -> bool:
    """Whether the folds' held-out weights add up to w, and each fold trains on all the rest."""
    sums = [sum(held_out for _, held_out in folds), *(training + held_out for training, held_out in folds)]
    return all(np.array_equal(total, w) or np.allclose(total, w, 1e-12, 0) for total in sums)


def weigh(w: np.ndarray, u: np.ndarray, out: np.ndarray) -> None:
    """out = w * u. Rows without weight may stray anywhere."""
    np.multiply(w, u, out=out)
    if not np.isfinite(out.sum()):
        out[w == 0] = 0


def has_quadratic_model(family: BaseFamily, y: Any, predictors: int, widest: int) -> bool:
    """Whether stretches can serve this loss, and linear learners of at most so many coefficients."""
    return isinstance(family, LogLikelihood) and family.has_curvature(y) and predictors == 1 and widest <= WIDEST
