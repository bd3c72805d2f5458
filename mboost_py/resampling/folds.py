"""Training weights for resampled fits."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..data.source import Source
from ..data.values import Factor, as_factor, as_numbers, checked_weights, is_missing
from ..errors import DataError, warn
from ..families.family import BaseFamily
from ..model.training import Training

DEFAULT_COUNTS = {"bootstrap": 25, "kfold": 10, "subsampling": 25}


def cv(
    model_or_weights_or_n: Any,
    type: str = "bootstrap",
    B: int | None = None,
    *,
    prob: float = 0.5,
    groups: Any = None,
    strata: Any = None,
    seed: Any = 0,
) -> np.ndarray:
    """Draw training weights for resampling. A row of weight 0 is held out.

    Parameters
    ----------
    model_or_weights_or_n : model, array or int
        The rows and their weights. Rows of weight 0 stay out of every sample.
    type : {"bootstrap", "kfold", "subsampling"}
    B : int, optional
        The number of samples: by default 10 for "kfold" and otherwise 25.
    prob : float
        The share of the rows in a subsample.
    groups, strata : array or str, optional
        The rows of a group stay together, and each stratum is sampled by itself. With a model
        these can be column names, and default to those that it was fitted with.
    seed : int, Generator or None

    Returns
    -------
    ndarray
        A row per observation and a column per sample.
    """
    given = model_or_weights_or_n
    if hasattr(given, "_fit"):
        sampler = Sampler.for_training(given._fit.needs_rows("Resampling"), groups, strata)
    else:
        w = (
            np.ones(checks.whole("The number of rows", given, 2))
            if np.ndim(given) == 0
            else checks.numbers("weights", given)
        )
        source = Source(pd.DataFrame(index=given.index if isinstance(given, pd.Series) else range(len(w))))
        factors = [
            None if x is None else as_factor(source.per_row(name, x))
            for name, x in (("groups", groups), ("strata", strata))
        ]
        if any(factor is not None and is_missing(factor).any() for factor in factors):
            raise DataError("groups and strata cannot have missing values. Fill them in.")
        sampler = Sampler(checked_weights("weights", w), *factors)
    return sampler.draw(type, B, np.random.default_rng(seed), checks.number("prob", prob, 0, 1)).T


class Sampler:
    """Draws units: the groups if there are any, and otherwise the rows."""

    def __init__(self, w: np.ndarray, groups: Factor | None = None, strata: Factor | None = None) -> None:
        self.w, self.groups, self.strata = w, groups, strata
        self.unit = np.arange(len(w)) if groups is None else groups.codes
        self.mass = np.bincount(self.unit, w)
        stratum = np.zeros(len(self.mass), int) if strata is None else strata.codes
        if groups is not None and strata is not None:  # a group belongs to the stratum of most of its rows
            commonest = pd.DataFrame({"unit": self.unit, "stratum": stratum}).value_counts().reset_index()
            commonest = commonest.drop_duplicates("unit").set_index("unit")["stratum"]
            stratum = commonest.reindex(range(len(self.mass)), fill_value=0).to_numpy()
        layers = np.split(np.argsort(stratum, kind="stable"), np.bincount(stratum).cumsum()[:-1])
        self.layers = [(alive, len(layer)) for layer in layers if len(alive := layer[self.mass[layer] > 0])]
        self.count = sum(len(alive) for alive, _ in self.layers)

    @classmethod
    def for_training(cls, training: Training, groups: Any, strata: Any) -> "Sampler":
        return cls(training.weights, training.factor("groups", groups), training.factor("strata", strata))

    def draw(self, type: str, B: int | None, rng: np.random.Generator, prob: float = 0.5) -> np.ndarray:
        """A row per sample."""
        checks.choice("The type of folds", type, DEFAULT_COUNTS)
        B = DEFAULT_COUNTS[type] if B is None else checks.whole("B", B, 2 if type == "kfold" else 1)
        if self.count < (B if type == "kfold" else 2):
            units = "rows" if self.groups is None else "groups"
            raise DataError(f"There are only {self.count} {units} of positive weight, too few for {B} {type} samples.")
        if type == "kfold":
            fold = np.full(len(self.mass), -1)
            fold[np.concatenate([rng.permutation(alive) for alive, _ in self.layers])] = np.arange(self.count) % B
            return self.w * (fold[self.unit] != np.arange(B)[:, None])
        if type == "bootstrap":
            return self._bootstrap(rng, B)
        return np.array([self._subsample(rng, prob) for _ in range(B)])

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        """A bootstrap sample that varies as the data do: whole weights count cases, and others stay with their rows."""
        counted, counts = self.groups is None and not (self.w % 1).any(), np.zeros(len(self.mass))
        for alive, _ in self.layers:
            chances = self.mass[alive] if counted else np.ones(len(alive))
            counts[alive] = _multinomial(rng, int(min(chances.sum(), 2**62)), chances, 1)[0]
        return counts if counted else counts[self.unit] * self.w

    def _bootstrap(self, rng: np.random.Generator, B: int) -> np.ndarray:
        counts, pending = np.zeros((B, len(self.mass))), np.arange(B)
        for _ in range(100):  # in tiny data a sample can leave nothing out, and could then not be judged
            for alive, size in self.layers:
                chances = self.mass[alive] if self.groups is None else np.ones(len(alive))
                # Rows of weight 0 add no draws, unless the weights are themselves a bootstrap sample.
                draws = int(np.clip(np.round(chances.sum()), len(alive), size))
                counts[np.ix_(pending, alive)] = _multinomial(rng, draws, chances, len(pending))
            if not len(pending := np.flatnonzero(np.count_nonzero(counts, axis=1) == self.count)):
                break
        return counts if self.groups is None else counts[:, self.unit] * self.w

    def _subsample(self, rng: np.random.Generator, prob: float) -> np.ndarray:
        chosen = np.zeros(len(self.mass), bool)
        for alive, _ in self.layers:
            chosen[rng.permutation(alive)[: int(len(alive) * prob + 1e-9)]] = True
        if not chosen.any():
            raise DataError(f"A share of {prob:g} leaves no rows in a subsample. Raise prob, or use fewer strata.")
        return self.w * chosen[self.unit]


def _multinomial(rng: np.random.Generator, draws: int, chances: np.ndarray, count: int) -> Any:
    if np.ptp(chances) or draws > 2 * len(chances):
        return rng.multinomial(draws, chances / chances.sum(), count)
    units = len(chances)  # with equal chances, counting uniform draws is several times as fast
    return [np.bincount(rng.integers(units, size=draws), minlength=units) for _ in range(count)]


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


def default_type(family: BaseFamily) -> str:
    return family.resampling


def as_folds(training: Training, folds: Any, groups: Any, strata: Any, rng: np.random.Generator) -> Folds:
    """From the name of a type, a scikit-learn splitter or a matrix."""
    w = training.weights
    if isinstance(folds, str):
        return Folds(Sampler.for_training(training, groups, strata).draw(folds, None, rng), w)
    if hasattr(folds, "split"):
        return _split(training, folds, training.factor("groups", groups), training.factor("strata", strata))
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


def given_samples(training: Training, folds: Any, B: int | None, groups: Any, strata: Any) -> np.ndarray:
    """The training weights of a matrix or a splitter, a row per sample."""
    samples = as_folds(training, folds, groups, strata, np.random.default_rng(0)).training
    if B is not None and len(samples) != B:
        raise ValueError(f"B = {B}, but folds has {len(samples)} samples. Leave out B.")
    return samples


def _split(training: Training, splitter: Any, groups: Factor | None, strata: Factor | None) -> Folds:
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
