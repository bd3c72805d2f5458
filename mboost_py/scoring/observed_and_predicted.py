"""What was predicted and what was observed, row by row, and the scores that follow. One kind for each response."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import ClassVar, Self

import numpy as np

from ..errors import warn
from .concordance import area_under_curve, share_below

Scores = dict[str, float]


@dataclass(frozen=True, eq=False)
class ScoredPredictions:
    """Predictions beside the observed responses, from which scores are computed.

    This class has only the loss, and each kind of response has a subclass. Every array has the rows as its first axis.
    """

    w: np.ndarray
    loss: float  # the family's own, per unit of weight
    rows: np.ndarray | None = field(default=None, kw_only=True)  # their positions in the data
    losses: np.ndarray | None = field(default=None, kw_only=True)  # of each row, with the mean `loss`; or NaN

    compares_rows: ClassVar[bool] = False  # whether a score depends on how the predictions order the rows

    def among(self, training: Self) -> Self:
        """These predictions, with what pooling them with those of other folds needs to know of the training rows'."""
        return self

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The predictions of several folds as one set, whose loss is the weighted mean of theirs."""
        first = parts[0]
        names = [each.name for each in fields(first) if isinstance(getattr(first, each.name), np.ndarray)]
        arrays = {name: np.concatenate([getattr(scored, name) for scored in parts]) for name in names}
        losses, totals = np.array([(scored.loss, scored.w.sum()) for scored in parts]).T
        known = ~np.isnan(losses)
        loss = np.average(losses[known], weights=totals[known]) if known.any() else np.nan
        return replace(first, loss=float(loss), **arrays)  # type: ignore[arg-type]

    def taken(self, rows: np.ndarray) -> Self:
        """The predictions at these positions, whose loss is the weighted mean of those rows' own."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        arrays = {name: value[rows] for name, value in values.items() if isinstance(value, np.ndarray)}
        losses = arrays.get("losses", np.full(len(rows), np.nan))
        known = ~np.isnan(losses)
        loss = np.average(losses[known], weights=arrays["w"][known]) if known.any() else np.nan
        return replace(self, loss=float(loss), **arrays)  # type: ignore[arg-type]

    def scores(self) -> Scores:
        """Every score that suits this kind of response, by name."""
        return {"loss": self.loss}

    def mean_of(self, values: np.ndarray) -> float:
        """The weighted mean of a value for each row."""
        return float(self.w @ values / self.w.sum())


def undefined(name: str, cause: str) -> float:
    """NaN as the value of a score, with a warning that gives the cause."""
    warn(f"{name} is NaN: {cause}.")
    return np.nan


@dataclass(frozen=True, eq=False)
class NumberPredictions(ScoredPredictions):
    """Predictions of the mean or of a quantile of a numeric response."""

    y: np.ndarray
    predicted: np.ndarray
    deviance: np.ndarray | None
    tau: float | None  # if a quantile is predicted

    def scores(self) -> Scores:
        errors, spread = self.y - self.predicted, self.mean_of((self.y - self.mean_of(self.y)) ** 2)
        squares = self.mean_of(errors**2)
        scores = super().scores() | {"rmse": np.sqrt(squares), "mae": self.mean_of(np.abs(errors))}
        scores["r2"] = 1 - squares / spread if np.ptp(self.y) else undefined("r2", "the response is constant")
        if self.deviance is not None:
            scores["deviance"] = self.mean_of(self.deviance)
        return scores | self.quantile_scores()

    def quantile_scores(self) -> Scores:
        """The pinball loss and the share of the responses below the prediction, if that is a quantile."""
        if self.tau is None:
            return {}
        errors = self.y - self.predicted
        return {"pinball": self.mean_of(errors * (self.tau - (errors < 0))), "below": self.mean_of(errors < 0)}


@dataclass(frozen=True, eq=False)
class QuantilePredictions(ScoredPredictions):
    """Predictions of several quantiles of a numeric response."""

    y: np.ndarray
    predicted: np.ndarray  # with a column for each quantile
    quantiles: tuple[float, ...]

    def one_by_one(self) -> dict[str, NumberPredictions]:
        """The predictions of each quantile, by its name."""
        pairs = zip(self.quantiles, self.predicted.T, strict=True)
        return {str(tau): NumberPredictions(self.w, np.nan, self.y, own, None, tau) for tau, own in pairs}

    def scores(self) -> Scores:
        """The mean pinball loss, the share between the outer quantiles, and then the scores of each quantile."""
        each = {name: own.quantile_scores() for name, own in self.one_by_one().items()}
        scores = super().scores() | {
            "pinball": float(np.mean([own["pinball"] for own in each.values()])),
            "coverage": self.mean_of((self.predicted[:, 0] <= self.y) & (self.y <= self.predicted[:, -1])),
        }
        return scores | {f"{kind}[{name}]": own[kind] for kind in ("pinball", "below") for name, own in each.items()}


@dataclass(frozen=True, eq=False)
class RankedPredictions(ScoredPredictions, ABC):
    """Predictions with a score that compares pairs of rows, such as the AUC or the concordance.

    Each fold's model has a level of its own, which leans away from the rows that it held out, so the predictions of two
    folds cannot be compared as they are.
    """

    fold: np.ndarray | None = field(default=None, kw_only=True)  # of each row, if several folds were joined
    ranks: np.ndarray | None = field(default=None, kw_only=True)  # of the ratings, among those of the training rows

    compares_rows = True

    @property
    @abstractmethod
    def ratings(self) -> np.ndarray:
        """What the rows are ordered by, with a column for each order."""

    def among(self, training: Self) -> Self:
        """These predictions, with the rank of each among those for the training rows."""
        unseen = self.ratings.shape[1] - training.ratings.shape[1]  # classes
        others = np.pad(training.ratings, ((0, 0), (0, unseen)))
        ranks = [share_below(*pair, training.w) for pair in zip(self.ratings.T, others.T, strict=True)]
        return replace(self, ranks=np.column_stack(ranks))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        fold = np.repeat(np.arange(len(parts)), [len(scored.w) for scored in parts])
        return replace(super().joined(parts), fold=fold)

    def compared(
        self, k: int, first: np.ndarray, second: np.ndarray, stratum: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The k-th ratings, and the strata in which rows that can be `first` in a pair meet those that can be `second`.

        Rows meet within their fold. If most of the first have no partner there, as when single rows are held out, they
        meet all others, by their ranks.
        """
        if self.fold is None or self.ranks is None:
            return self.ratings[:, k], stratum
        _, cell = np.unique(self.fold * (stratum.max() + 1) + stratum, return_inverse=True)
        has_partner = np.bincount(cell, second)[cell] > second
        return (self.ratings[:, k], cell) if has_partner[first].sum() > first.sum() / 2 else (self.ranks[:, k], stratum)


@dataclass(frozen=True, eq=False)
class ClassPredictions(RankedPredictions):
    """Predictions of a class, with a probability or another rating for each class."""

    counts: np.ndarray  # of the cases in each class; one, unless the response is cbind()
    rating: np.ndarray  # of each class
    are_probabilities: bool
    predicted: np.ndarray
    labels: tuple[str, ...]

    @property
    def ratings(self) -> np.ndarray:
        return self.rating

    def scores(self) -> Scores:
        cases, scores, p = self.w[:, None] * self.counts, super().scores(), self.rating
        total = cases.sum()
        if self.are_probabilities:
            scores["log_loss"] = -np.vdot(cases, np.log(p.clip(np.finfo(float).eps))) / total
            squares = np.vdot(cases, 1 - 2 * p + (p**2).sum(axis=1, keepdims=True)) / total
            scores["brier"] = squares / 2 if len(self.labels) == 2 else squares
        return scores | {"auc": self._auc(cases), "accuracy": cases[np.arange(len(p)), self.predicted].sum() / total}

    def _auc(self, cases: np.ndarray) -> float:
        """The area under the ROC curve.

        With several classes it is the mean, over those that occur, of each against the rest.
        """
        present = np.flatnonzero(cases.sum(axis=0))
        if len(present) < 2:
            return undefined("auc", f"all rows are of one class, {self.labels[present[0]]!r}")
        classes = present[1:] if len(self.labels) == 2 else present
        return float(np.mean([self._area(k, cases[:, k], cases.sum(axis=1) - cases[:, k]) for k in classes]))

    def _area(self, k: int, positive: np.ndarray, negative: np.ndarray) -> float:
        rarer, other = sorted([positive > 0, negative > 0], key=np.count_nonzero)
        rating, stratum = self.compared(k, rarer, other, np.zeros(len(rarer), int))
        return area_under_curve(rating, positive, negative, stratum if stratum.any() else None)


@dataclass(frozen=True, eq=False)
class DistributionPredictions(ScoredPredictions):
    """Predictions of a whole distribution, each already scored against its response."""

    log_score: np.ndarray
    crps: np.ndarray | None  # this and the next: None if the family has only a density
    covered: np.ndarray | None

    def scores(self) -> Scores:
        by_row = {"log_score": self.log_score, "crps": self.crps, "coverage": self.covered}
        return super().scores() | {name: self.mean_of(values) for name, values in by_row.items() if values is not None}


def rate_of(expected: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """What is expected for each unit of exposure, to 34 bits, so that the division breaks no ties."""
    fraction, exponent = np.frexp(np.divide(expected, exposure, out=np.zeros(len(expected)), where=exposure > 0))
    return np.ldexp(np.round(fraction * 2.0**34), exponent - 34)


@dataclass(frozen=True, eq=False, kw_only=True)
class TotalPredictions(RankedPredictions):
    """Predictions of the mean of a count or an amount, which are scored by their total and by their order."""

    y: np.ndarray
    predicted: np.ndarray
    exposure: np.ndarray  # the weight, times exp(offset) under a log link

    @property
    def rate(self) -> np.ndarray:
        """The prediction for each unit of exposure."""
        return rate_of(self.w * self.predicted, self.exposure)

    @property
    def ratings(self) -> np.ndarray:
        return self.rate[:, None]

    def scores(self) -> Scores:
        return super().scores() | {"balance": (self.w @ self.y) / (self.w @ self.predicted), "gini": self._gini()}

    def _gini(self) -> float:
        """Twice the area between the diagonal and the Lorenz curve, which is straight across rows of equal rate.

        That curve is the ROC curve of the response against the exposure, turned about its centre.
        """
        if not self.y.any():
            return undefined("gini", "the response is 0 in all rows")
        rating, stratum = self.compared(0, self.y > 0, np.ones(len(self.y), bool), np.zeros(len(self.y), int))
        actual, exposure = self.w * self.y, self.exposure
        if not stratum.any():
            return 2 * area_under_curve(rating, actual, exposure) - 1
        # Each row is tied with itself. Those pairs get the share that they have among all rows, not within a fold.
        own, within = actual @ exposure, np.bincount(stratum, actual) @ np.bincount(stratum, exposure)
        stretch = (1 - own / (actual.sum() * exposure.sum())) / (1 - own / within)
        return stretch * (2 * area_under_curve(rating, actual, exposure, stratum) - 1)


@dataclass(frozen=True, eq=False)
class AmountPredictions(TotalPredictions, NumberPredictions):
    """Predictions of the mean of a count or an amount."""


@dataclass(frozen=True, eq=False)
class AmountDistributionPredictions(TotalPredictions, DistributionPredictions):
    """Predictions of the whole distribution of a count or an amount."""
