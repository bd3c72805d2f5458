"""The folds of the default recipes: classes and events are spread evenly, and related rows stay together."""

from dataclasses import dataclass

import numpy as np

from ..data.values import Factor
from ..model.description import Description
from ..model.term_designs import random_levels
from ..model.training import Training
from .copies import related_rows
from .events import event_rows
from .folds import Folds
from .forward import forward_folds
from .sampler import CaseSampler, Sampler


@dataclass(frozen=True, eq=False)
class BalancedSampler:
    """A sampler of k folds of cases, groups or rows, over which classes and events are spread evenly."""

    sampler: Sampler
    events: np.ndarray | None  # the rows of which a fit needs some
    forward: Folds | None = None  # if the rows have a time

    @classmethod
    def of(cls, description: Description, training: Training) -> "BalancedSampler":
        """The sampler for a model's rows. Groups and strata that the user did not give are found from the data."""
        rows, outcome, w = training.rows, training.outcome, training.weights
        events = event_rows(outcome)
        if rows.resample == "cases":
            return cls(CaseSampler(w), events, forward_folds(training))
        groups = rows.groups or copies_of(description, training)
        classes = events if outcome.codes is None else outcome.codes
        strata = rows.strata or (None if classes is None else _rarest_class(classes.astype(int), groups, w))
        return cls(Sampler(w, groups, strata), events, forward_folds(training))

    def folds(self, count: int, repeats: int, rng: np.random.Generator) -> Folds:
        """Draw `count` folds, `repeats` times over.

        A fold that would have no event to train on keeps those that it holds out.
        """
        w = self.sampler.w
        samples = np.vstack([self.sampler.draw("kfold", count, rng) for _ in range(repeats)])
        held_out = w - samples if isinstance(self.sampler, CaseSampler) else None
        if self.events is not None and (lacking := samples @ self.events == 0).any():
            held_out = w - samples
            samples[np.ix_(lacking, self.events)] = w[self.events]
        return Folds(samples, w, held_out)

    def independent(self, w: np.ndarray, among: np.ndarray) -> float:
        """The number of cases, groups or rows with weight among some rows."""
        if isinstance(self.sampler, CaseSampler):
            return float(w @ among)
        return float(np.count_nonzero(np.bincount(self.sampler.unit, w * among)))


def copies_of(description: Description, training: Training) -> Factor | None:
    """The groups of related rows that the model's own columns show.

    A random effect models what the rows of a subject share, and only more rows of that subject can validate it.
    """
    bases = () if description.is_columnwise else map(description.basis, description.positions)
    only_copies = any(map(random_levels, bases))
    return related_rows(*description.observed(training.rows.dense), training.weights > 0, only_copies)


def _rarest_class(classes: np.ndarray, groups: Factor | None, w: np.ndarray) -> Factor:
    """For each row, the rarest class in its group, since that is the one that a fold might lack."""
    levels = tuple(range(classes.max() + 1))
    if groups is None:
        return Factor(classes.astype(np.int32), levels)
    rarity = np.argsort(np.argsort(-np.bincount(classes, w > 0), kind="stable"))
    rarest = np.zeros(len(groups.levels), np.int32)
    np.maximum.at(rarest, groups.codes, rarity[classes] * (w > 0))
    return Factor(rarest[groups.codes], levels)
