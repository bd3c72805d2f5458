"""Drawing training weights: bootstrap samples, subsamples and k folds."""

from functools import cached_property

import numpy as np
import pandas as pd

from .. import checks
from ..data.rounding import whole_if_close
from ..data.values import Factor
from ..errors import DataError
from ..hints import PerRow
from ..model.training import Training
from ..special import factorial
from .folds import Folds

DEFAULT_COUNTS = {"bootstrap": 25, "kfold": 10, "subsampling": 25}


class Sampler:
    """A sampler of units, which keep their weights: the groups if there are any, and otherwise the rows."""

    def __init__(
        self, w: np.ndarray, groups: Factor | None = None, strata: Factor | None = None, each: np.ndarray | None = None
    ) -> None:
        """`each` is the weight of one copy of each row, if `w` may hold several, as a bootstrap sample does."""
        self.w, self.groups, self.strata = w, groups, strata
        self.each = w if each is None else each
        self.unit = np.arange(len(w)) if groups is None else groups.codes
        self.mass = np.bincount(self.unit, w)
        stratum = np.zeros(len(self.mass), int) if strata is None else strata.codes
        if groups is not None and strata is not None:  # a group belongs to the stratum of most of its rows
            commonest = pd.DataFrame({"unit": self.unit, "stratum": stratum}).value_counts().reset_index()
            commonest = commonest.drop_duplicates("unit").set_index("unit")["stratum"]
            stratum = commonest.reindex(range(len(self.mass)), fill_value=0).to_numpy()
        layers = np.split(np.argsort(stratum, kind="stable"), np.bincount(stratum).cumsum()[:-1])
        self.layers = [(weighted, len(layer)) for layer in layers if len(weighted := layer[self.mass[layer] > 0])]
        self.count = sum(len(weighted) for weighted, _ in self.layers)

    @classmethod
    def for_training(cls, training: Training, groups: PerRow | None, strata: PerRow | None) -> "Sampler":
        """The sampler for a model's rows. The groups and strata are by default the model's own."""
        rows, w = training.rows, training.weights
        if rows.resample == "cases":
            return CaseSampler(w, *rows.units(groups, strata))
        return Sampler(w, *rows.units(groups, strata), np.ones(len(w)) if rows.as_in_r else None)

    def within(self, w: np.ndarray) -> "Sampler":
        """The sampler that draws from the sample with the weights w."""
        return Sampler(w, self.groups, self.strata, self.each)

    def folds(self, type: str, B: int | None, rng: np.random.Generator) -> Folds:
        """Draw B folds of a type."""
        return Folds(self.draw(type, B, rng), self.w)

    def draw(self, type: str, B: int | None, rng: np.random.Generator, prob: float = 0.5) -> np.ndarray:
        """The training weights of B samples, with a row per sample. `prob` is the share of units in a subsample."""
        B = _count(type, B)
        if self.count < (B if type == "kfold" else 2):
            units = "rows" if self.groups is None else "groups"
            raise DataError(f"There are only {self.count} {units} of positive weight, too few for {B} {type} samples.")
        if type == "kfold":
            fold = np.full(len(self.mass), -1)
            fold[np.concatenate([rng.permutation(weighted) for weighted, _ in self.layers])] = np.arange(self.count) % B
            return self.w * (fold[self.unit] != np.arange(B)[:, None])
        if type == "bootstrap":
            return self._bootstrap(rng, B)
        return np.array([self._subsample(rng, prob) for _ in range(B)])

    def replicate(self, rng: np.random.Generator) -> np.ndarray:
        """A bootstrap sample that varies as the data do: it has as many cases, rows or groups as they have."""
        counted, counts = self.groups is None and not (self._copies % 1).any(), np.zeros(len(self.mass))
        for weighted, _ in self.layers:
            chances = self._copies[weighted] if counted else np.ones(len(weighted))
            counts[weighted] = _multinomial(rng, int(min(chances.sum(), 2**62)), chances, 1)[0]
        return counts * self.each if counted else counts[self.unit] * self.w

    @cached_property
    def _copies(self) -> np.ndarray:
        return multiples(self.w, self.each)

    def _bootstrap(self, rng: np.random.Generator, B: int) -> np.ndarray:
        counts, pending = np.zeros((B, len(self.mass))), np.arange(B)
        for _ in range(100):  # in tiny data a sample can leave nothing out, and could then not be scored
            for weighted, size in self.layers:
                chances = self._copies[weighted] if self.groups is None else np.ones(len(weighted))
                # Rows of weight 0 add no draws, unless the weights are themselves a bootstrap sample.
                draws = int(np.clip(np.round(chances.sum()), len(weighted), size))
                counts[np.ix_(pending, weighted)] = _multinomial(rng, draws, chances, len(pending))
            if not len(pending := np.flatnonzero(np.count_nonzero(counts, axis=1) == self.count)):
                break
        return counts * self.each if self.groups is None else counts[:, self.unit] * self.w

    def _subsample(self, rng: np.random.Generator, prob: float) -> np.ndarray:
        chosen = np.zeros(len(self.mass), bool)
        for weighted, _ in self.layers:
            chosen[rng.permutation(weighted)[: int(len(weighted) * prob + 1e-9)]] = True
        if not chosen.any():
            raise DataError(f"A share of {prob:g} leaves no rows in a subsample. Raise prob, or use fewer strata.")
        return self.w * chosen[self.unit]


class CaseSampler(Sampler):
    """A sampler of the cases that whole weights count, so that a row can be on both sides of a fold."""

    def __init__(self, w: np.ndarray, groups: Factor | None = None, strata: Factor | None = None) -> None:
        require_cases(w, groups, strata)
        super().__init__(w, each=np.ones(len(w)))
        self.count = int(w.sum())

    def within(self, w: np.ndarray) -> "CaseSampler":
        return CaseSampler(w)

    def draw(self, type: str, B: int | None, rng: np.random.Generator, prob: float = 0.5) -> np.ndarray:
        return self.folds(type, B, rng, prob).training

    def folds(self, type: str, B: int | None, rng: np.random.Generator, prob: float = 0.5) -> Folds:
        """Draw B folds. Each case is assigned independently, which takes no longer for a billion cases than for ten."""
        B, cases = _count(type, B), self.w.astype(np.int64)
        if type == "bootstrap":
            copies = np.arange(20)
            by_copies = rng.multinomial(cases, np.exp(-1) / factorial(copies), (B, len(cases)))
            return Folds((by_copies @ copies).astype(float), self.w, by_copies[..., 0].astype(float))
        if type == "kfold":
            held_out = rng.multinomial(cases, np.full(B, 1 / B)).T.astype(float, order="C")
        else:
            held_out = rng.binomial(cases, 1 - prob, (B, len(cases))).astype(float)
        return Folds(self.w - held_out, self.w, held_out)


def multiples(samples: np.ndarray, w: np.ndarray) -> np.ndarray:
    """What multiplies the weights to give these samples."""
    return whole_if_close(samples / np.where(w > 0, w, 1))


def require_cases(w: np.ndarray, groups: Factor | None, strata: Factor | None) -> None:
    """Refuse resample="cases" unless the weights are whole numbers and there are no groups or strata."""
    if (w % 1).any() or w.sum() > 2**53:
        raise DataError("resample='cases' needs weights that are whole numbers. Round them, or resample rows.")
    if groups is not None or strata is not None:
        raise ValueError("resample='cases' splits rows, so it takes no groups or strata. Leave out one or the other.")


def _count(type: str, B: int | None) -> int:
    checks.choice("The type of folds", type, DEFAULT_COUNTS)
    return DEFAULT_COUNTS[type] if B is None else checks.whole("B", B, 2 if type == "kfold" else 1)


def _multinomial(rng: np.random.Generator, draws: int, chances: np.ndarray, count: int) -> np.ndarray:
    if np.ptp(chances) or draws > 2 * len(chances):
        return rng.multinomial(draws, chances / chances.sum(), count)
    units = len(chances)  # with equal chances, counting uniform draws is several times as fast
    return np.array([np.bincount(rng.integers(units, size=draws), minlength=units) for _ in range(count)])
