"""What a refresh asks of the rows of a distributional model, whose learners each belong to one parameter."""

from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from ...families.distributions.distribution import Distribution
from ...families.family import Parts, weighted_mean, weighted_sum
from ...solvers.stacks import Stack, columns_of, starts_of
from ...threads import each
from .sums import FitState, QuadraticSums, SampleStart, SampleWeights, hessian_rows, weigh

_SECANT = 0.1  # of a row's standard error. So wide a difference also gives a kinked loss its mean curvature


class _Share(NamedTuple):
    """Those of some learners that belong to one parameter."""

    parameter: int
    places: np.ndarray  # of their coefficients among those of all the learners
    stack: Stack


class JointSampledRows(QuadraticSums):
    """The sums over rows in memory. The learners are numbered through all parameters."""

    family: Distribution
    owners: np.ndarray

    def __init__(
        self,
        family: Distribution,
        offset: np.ndarray,
        stacks: Sequence[Stack],
        weights: Sequence[SampleWeights],
        responses: Sequence[Parts],
        samples: Sequence[SampleStart],
    ) -> None:
        """`offset` and `stacks` have an entry for each parameter, and the rest have one for each sample."""
        self.family, self.offset, self.stacks = family, offset, stacks
        self.weights, self.responses, self.samples = weights, responses, samples
        counts = [len(stack.widths) for stack in stacks]
        self.firsts, self.owners = starts_of(counts), np.arange(len(stacks)).repeat(counts)
        self.starts = starts_of(width for stack in stacks for width in stack.widths)

    def slopes(self, states: Mapping[int, FitState], learners: np.ndarray) -> np.ndarray:
        samples, links = list(states), self._links(list(states.values()))
        sums = np.zeros((len(samples), 2, 1 + np.diff(self.starts)[learners].sum()))
        gradients = np.zeros((len(self.stacks), len(samples), 2, links.shape[2]))

        def fill(place: int) -> None:
            loss, *slopes = self.family.filled(self.responses[samples[place]], links[place])
            for side, w in enumerate(self.weights[samples[place]]):
                if w is not None:
                    sums[place, side, 0] = weighted_sum(w, loss)
                    for u, out in zip(slopes, gradients[:, place, side], strict=True):
                        weigh(w, u, out)

        each(fill, range(len(samples)))
        for k, places, stack in self._shares(learners):
            scores = stack.all_scores(gradients[k].reshape(2 * len(samples), -1))
            sums[:, :, 1 + places] = scores.reshape(len(samples), 2, -1)
        return sums

    def hessians(self, state: FitState, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        curvature, parts, widths = self._curvature(state), hessian_rows(self.weights), np.diff(self.starts)
        known, added = widths[second].sum(), widths[first].sum()
        blocks = np.empty((len(parts), added, known + added))
        shares = self._shares(first), self._shares(second)
        for block, (rows, w) in zip(blocks, parts, strict=True):
            new, old = ([share._replace(stack=share.stack.on_rows(rows)) for share in own] for own in shares)
            h = w * curvature[:, :, rows]
            for a, b in product(new, old):
                block[np.ix_(a.places, b.places)] = a.stack.between(b.stack, h[a.parameter, b.parameter])
            for a, b in combinations_with_replacement(new, 2):
                own = h[a.parameter, b.parameter]
                between = a.stack.gram(own) if a is b else a.stack.between(b.stack, own)
                block[np.ix_(a.places, known + b.places)] = between
                block[np.ix_(b.places, known + a.places)] = between.T
        return blocks

    def best_nuisance(self, sample: int, state: FitState) -> np.ndarray:
        return state.nuisance

    def _links(self, states: Sequence[FitState]) -> np.ndarray:
        """The predictors in each of these states, in the shape (states, parameters, rows)."""
        coef = np.split(np.array([state.coef for state in states]), self.starts[self.firsts[1:-1]], axis=1)
        fits = [stack.fitted(own, self.offset.shape[1]) for stack, own in zip(self.stacks, coef, strict=True)]
        return np.stack(fits, axis=1) + self.offset + np.array([state.start for state in states])[:, :, None]

    def _curvature(self, state: FitState) -> np.ndarray:
        """Each row's second derivatives, by differences of the gradient, as (parameters, parameters, rows)."""
        (f,), y, w = self._links([state]), self.responses[-1], self.weights[-1][0]
        curvature = np.empty((len(f), *f.shape))
        for k, u in enumerate(self.family.filled(y, f)[1:]):
            error = 1 / np.sqrt(weighted_mean(w, u * u))
            shift = np.zeros((len(f), 1))
            shift[k] = _SECANT * (error if self.family.has_units(k) else min(error, 1.0))
            curvature[k] = (self.family.filled(y, f - shift) - self.family.filled(y, f + shift))[1:] / (2 * shift[k])
            curvature[k, k] = curvature[k, k].clip(0)  # an outlier may bend a heavy-tailed loss the other way
        return np.nan_to_num(curvature + curvature.transpose(1, 0, 2), nan=0, posinf=0, neginf=0) / 2

    def _shares(self, learners: np.ndarray) -> list[_Share]:
        starts, owners = starts_of(np.diff(self.starts)[learners]), self.owners[learners]
        return [
            _Share(
                k,
                columns_of(starts, np.flatnonzero(owners == k)),
                self.stacks[k].take((learners[owners == k] - self.firsts[k]).tolist()),
            )
            for k in np.unique(owners).tolist()
        ]
