"""The folds of a resampling, from whatever a user gives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..data.values import Factor, as_numbers, checked_weights
from ..errors import DataError, warn
from ..hints import GivenFolds, PerRow, Splitter
from ..model.training import Training
from .sampler import Sampler


@dataclass(frozen=True, eq=False)
class Folds:
    training: np.ndarray  # weights, a row per fold
    weights: np.ndarray  # the model's own, which held-out rows keep
    tested: np.ndarray | None = None  # by default, all rows that a fold does not train on

    def __post_init__(self) -> None:
        if not len(self):
            raise DataError("There are no folds. Pass a matrix with a column per fold, or a splitter that gives some.")

    def __len__(self) -> int:
        return len(self.training)

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The training and held-out weights of each fold."""
        for b, w in enumerate(self.training):
            yield w, self.weights * (w == 0 if self.tested is None else self.tested[b])


def as_folds(
    training: Training, folds: GivenFolds, groups: PerRow | None, strata: PerRow | None, rng: np.random.Generator
) -> Folds:
    """From the name of a type, a scikit-learn splitter or a matrix."""
    w = training.weights
    if isinstance(folds, str):
        return Folds(Sampler.for_training(training, groups, strata).draw(folds, None, rng), w)
    if isinstance(folds, Splitter):
        return _split(training, folds, *training.rows.units(groups, strata))
    if groups is not None or strata is not None:
        raise ValueError("A fold matrix already fixes the folds. Pass groups and strata to cv() when you make it.")
    if np.ndim(folds) == 0:
        raise ValueError(
            f"folds must be a type, a splitter or a matrix. For k folds, use cv(model, 'kfold', B=k), not {folds!r}."
        )
    matrix = as_numbers(training.rows.per_row("folds", folds), "folds").reshape(len(w), -1)
    matrix = np.ascontiguousarray(checked_weights("The weights in a fold", matrix).T)
    uneven = np.ptp(w[w > 0]) > 0
    if matrix[:, w == 0].any() or (uneven and np.isin(matrix, (0, 1)).all()):
        warn(
            "The fold matrix gives the training weights, and this one ignores the model's own. "
            "Multiply it by them, or use cv(model)."
        )
    return Folds(matrix, w)


def given_samples(
    training: Training, folds: GivenFolds, B: int | None, groups: PerRow | None, strata: PerRow | None
) -> np.ndarray:
    """The training weights of a matrix or a splitter, a row per sample."""
    samples = as_folds(training, folds, groups, strata, np.random.default_rng(0)).training
    if B is not None and len(samples) != B:
        raise ValueError(f"B = {B}, but folds has {len(samples)} samples. Leave out B.")
    return samples


def _split(training: Training, splitter: Splitter, groups: Factor | None, strata: Factor | None) -> Folds:
    w, n = training.weights, len(training.weights)
    classes = training.outcome.codes if strata is None else strata.codes
    options = {} if groups is None else {"groups": groups.codes}
    splits = list(splitter.split(np.zeros((n, 1)), classes, **options))
    if any(np.max(part, initial=0) >= n for split in splits for part in split):
        raise DataError(f"The splitter names rows beyond the {n} that the model uses. Drop incomplete rows first.")
    train, test = (np.array([np.bincount(split[side], minlength=n) for split in splits]) for side in (0, 1))
    if groups is not None and any(np.intersect1d(groups.codes[a], groups.codes[b]).size for a, b in splits):
        raise DataError("This splitter puts rows of one group on both sides. Use one such as GroupKFold.")
    return Folds(w * train.reshape(-1, n), w, test > 0)
