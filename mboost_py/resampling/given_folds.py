"""Folds from whatever people pass: a type, a count, labels, weights, a splitter or pairs of positions."""

from collections.abc import Iterator, Sequence
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..data.rounding import whole_if_close
from ..data.values import Factor, Value, as_factor, as_numbers, checked_weights
from ..errors import DataError, nearest
from ..hints import GivenFolds, PerRow, Splitter
from ..model.training import Training
from .folds import Folds
from .forward import forward_folds
from .sampler import DEFAULT_COUNTS, Sampler

Split = tuple[ArrayLike, ArrayLike]  # the rows to train on and to test on


def as_folds(
    training: Training, folds: GivenFolds, groups: PerRow | None, strata: PerRow | None, rng: np.random.Generator
) -> Folds:
    """The folds that the user's argument `folds` means, on these training rows."""
    count = checks.whole("The number of folds", folds, 2) if isinstance(folds, Integral) else None
    are_k_folds = count is not None or (isinstance(folds, str) and folds == "kfold")
    if are_k_folds and groups is None and strata is None and (forward := forward_folds(training, count)):
        return forward
    if count is not None:
        return Sampler.for_training(training, groups, strata).folds("kfold", count, rng)
    if isinstance(folds, str) and folds in DEFAULT_COUNTS:
        return Sampler.for_training(training, groups, strata).folds(folds, None, rng)
    if isinstance(folds, Splitter) and not isinstance(folds, str):
        return _from_splitter(training, folds, *training.rows.units(groups, strata))
    if groups is not None or strata is not None:
        raise ValueError("These folds are already fixed. Pass groups and strata to cv() when you make a fold matrix.")
    if isinstance(folds, Iterator) or _are_splits(folds):
        return _from_splits(training, list(folds))  # type: ignore[arg-type]
    if isinstance(folds, str) and folds not in training.rows.table.columns and folds not in training.rows.other_columns:
        choices = nearest(folds, [*DEFAULT_COUNTS, *training.rows.other_columns.names])
        raise ValueError(f"folds cannot be {folds!r}, which is neither a type of folds nor a column. {choices}")
    if np.ndim(folds) == 0 and not isinstance(folds, str):  # type: ignore[arg-type]
        raise ValueError(f"folds must be a type, a whole number, labels, a matrix or a splitter, not {folds!r}.")
    value = training.rows.per_row("folds", folds)  # type: ignore[arg-type]
    if np.ndim(folds) < 2 and _are_labels(value):  # type: ignore[arg-type]
        return _from_labels(training, as_factor(value))
    return _from_weights(training, as_numbers(value, "folds"))


def given_samples(
    training: Training, folds: GivenFolds, B: int | None, groups: PerRow | None, strata: PerRow | None
) -> np.ndarray:
    """The training weights of the user's own samples, with a row per sample."""
    if isinstance(folds, Integral):
        raise ValueError(f"folds={folds} means {folds}-fold cross-validation. For the number of samples, use B=.")
    samples = as_folds(training, folds, groups, strata, np.random.default_rng(0)).training
    if B is not None and len(samples) != B:
        raise ValueError(f"B = {B}, but folds has {len(samples)} samples. Leave out B.")
    return samples


def _are_splits(folds: object) -> bool:
    """Whether these are pairs of positions, and not a matrix of two columns written as a list of its rows."""
    if not isinstance(folds, list | tuple):
        return False
    return all(isinstance(item, list | tuple) and len(item) == 2 and np.ndim(item[0]) == 1 for item in folds)


def _are_labels(value: Value) -> bool:
    """Whether a vector names each row's fold. One of only 0 and 1, or with fractions, is one fold's weights."""
    if isinstance(value, Factor):
        return not value.logical
    return value.ndim == 1 and not np.isin(value, (0, 1)).all() and not (value % 1).any()


def _from_labels(training: Training, labels: Factor) -> Folds:
    w = training.weights
    tested = labels.codes == np.unique(labels.codes[w > 0])[:, None]
    if len(tested) < 2:
        raise DataError(
            "The labels of the folds are all the same, which leaves nothing to train on. Give at least two."
        )
    _check_groups(training.rows.groups, ~tested, tested)
    return Folds(w * ~tested, w)


def _from_weights(training: Training, given: np.ndarray) -> Folds:
    """Folds from a matrix, each of whose columns multiplies the model's weights."""
    w = training.weights
    matrix = np.ascontiguousarray(checked_weights("The weights in a fold", given.reshape(len(w), -1)).T)
    samples = whole_if_close(matrix * w)
    if not samples.any(axis=1).all():
        raise DataError(
            "A fold trains only on rows of weight 0. Give each fold some rows that the model was fitted to."
        )
    return Folds(samples, w, np.maximum(w - samples, 0) if training.rows.resample == "cases" else None)


def _from_splitter(training: Training, splitter: Splitter, groups: Factor | None, strata: Factor | None) -> Folds:
    w, n = training.weights, len(training.weights)
    classes = training.outcome.codes if strata is None else strata.codes
    options = {} if groups is None else {"groups": groups.codes}
    train, test = _counts(list(splitter.split(np.zeros((n, 1)), classes, **options)), n)
    _check_groups(groups, train, test)
    return Folds(w * train, w, w * (test > 0))


def _from_splits(training: Training, splits: Sequence[Split]) -> Folds:
    """Folds from pairs of training and test positions.

    Positions count the rows of the data, unless they end at the last of the rows used.
    """
    w, keep = training.weights, training.rows.keep
    if not _are_splits(splits):
        raise ValueError("An iterable of folds must give pairs: the positions of the training rows and the test rows.")
    train, test = _counts(splits, len(keep))
    named = (train + test).any(axis=0)
    rows = slice(len(w)) if named[len(w) - 1] and not named[len(w) :].any() else keep
    train, test = train[:, rows], test[:, rows]
    _check_groups(training.rows.groups, train, test)
    return Folds(np.ascontiguousarray(w * train), w, np.ascontiguousarray(w * (test > 0)))


def _counts(splits: Sequence[Split], n: int) -> np.ndarray:
    """How often each row is named, by side and fold."""
    counts = np.zeros((2, len(splits), n))
    for b, split in enumerate(splits):
        for side, part in enumerate(map(np.asarray, split)):
            rows = np.flatnonzero(part) if part.dtype == bool else part
            if rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n):
                raise DataError(
                    f"The folds name rows beyond the {n} that there are, or give no positions. Count from 0, and "
                    "drop incomplete rows first."
                )
            counts[side, b] = np.bincount(rows.astype(int), minlength=n)
    return counts


def _check_groups(groups: Factor | None, train: np.ndarray, test: np.ndarray) -> None:
    if groups is None:
        return
    if any(np.intersect1d(groups.codes[a > 0], groups.codes[b > 0]).size for a, b in zip(train, test, strict=True)):
        raise DataError("These folds put rows of one group on both sides. Use a splitter such as GroupKFold.")
