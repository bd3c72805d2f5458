"""What was predicted and what was observed, row by row, and the scores that follow. One kind for each response."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Self

import numpy as np

from ..data.rounding import tied
from ..errors import warn
from ..families.censoring import uncensored
from .concordance import area_under_curve, concordant_pairs, share_below

Scores = dict[str, float]


@dataclass(frozen=True, eq=False)
class ScoredPredictions:
    """Predictions beside the observed responses, from which scores are computed.

    This class has only the loss, and each kind of response has a subclass. Every array has the rows as its first axis.
    """

    w: np.ndarray
    loss: float  # the family's own, per unit of weight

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
        if self.tau is not None:
            scores |= {"pinball": self.mean_of(errors * (self.tau - (errors < 0))), "below": self.mean_of(errors < 0)}
        return scores


@dataclass(frozen=True, eq=False)
class RankedPredictions(ScoredPredictions, ABC):
    """Predictions with a score that compares pairs of rows, such as the AUC or the concordance.

    Each fold's model has a level of its own, which leans away from the rows that it held out, so the predictions of two
    folds cannot be compared as they are.
    """

    fold: np.ndarray | None = field(default=None, kw_only=True)  # of each row, if several folds were joined
    ranks: np.ndarray | None = field(default=None, kw_only=True)  # of the ratings, among those of the training rows

    @property
    @abstractmethod
    def ratings(self) -> np.ndarray:
        """What the rows are ordered by, with a column for each order."""

    def among(self, training: "RankedPredictions") -> Self:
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
        judged = present[1:] if len(self.labels) == 2 else present
        return float(np.mean([self._area(k, cases[:, k], cases.sum(axis=1) - cases[:, k]) for k in judged]))

    def _area(self, k: int, positive: np.ndarray, negative: np.ndarray) -> float:
        rarer, other = sorted([positive > 0, negative > 0], key=np.count_nonzero)
        rating, stratum = self.compared(k, rarer, other, np.zeros(len(rarer), int))
        return area_under_curve(rating, positive, negative, stratum if stratum.any() else None)


@dataclass(frozen=True, eq=False)
class SurvivalPredictions(RankedPredictions):
    """Predictions of a censored time: a risk that orders the rows, and any survival curves."""

    time: np.ndarray
    event: np.ndarray
    competing: np.ndarray
    entry: np.ndarray | None
    stratum: np.ndarray
    risk: np.ndarray  # larger means sooner
    times: tuple[float, ...]
    curves: np.ndarray  # at those times: the predicted chance of having had no event, or NaN past the model's follow-up
    log_score: np.ndarray | None = None

    @property
    def ratings(self) -> np.ndarray:
        return self.risk[:, None]

    def scores(self) -> Scores:
        time, entry, times = tied(self.time, np.empty(0) if self.entry is None else self.entry, np.array(self.times))
        return replace(self, time=time, entry=None if self.entry is None else entry, times=tuple(times))._tied_scores()

    def _tied_scores(self) -> Scores:
        scores = super().scores() | {"c_index": self._concordance("c_index", np.ones(len(self.w)))}
        if self.log_score is not None:
            scores["log_score"] = self.mean_of(self.log_score)
        if self.entry is not None:  # the chance of being observed is then not that of being uncensored
            return scores
        before, after = uncensored(self.time, ~(self.event | self.competing), self.w, np.r_[self.time, self.times])
        inverse = 1 / before[: len(self.w)]
        scores["c_uno"] = self._concordance("c_uno", inverse)
        briers = [self._brier(k, inverse, chance) for k, chance in enumerate(after[len(self.w) :])]
        scores |= {f"brier@{t:g}": brier for t, brier in zip(self.times, briers, strict=True)}
        for k, (t, brier) in enumerate(zip(self.times, briers, strict=True)):
            # The Brier score is NaN past the follow-up, and has then given the cause.
            scores[f"auc@{t:g}"] = np.nan if np.isnan(brier) else self._auc(k, inverse)
        if len(briers) > 1:
            scores["ibs"] = np.diff(self.times) @ np.convolve(briers, [0.5, 0.5], "valid") / np.ptp(self.times)
        return scores | ({"ibs": briers[0]} if len(briers) == 1 else {})

    def _concordance(self, name: str, inverse: np.ndarray) -> float:
        """Harrell's concordance, or Uno's if `inverse` holds the inverse chances of being uncensored.

        Those who failed from another cause never have the event (Wolbers et al. 2014).
        """
        risk, stratum = self.compared(0, self.event, np.ones(len(self.w), bool), self.stratum)
        rows = self.event, stratum
        pairs = concordant_pairs(self.time, risk, self.w * inverse**2, self.w, *rows, self.entry)
        if self.competing.any():
            earlier = np.where(self.competing, np.nextafter(-self.time, -np.inf), -self.time)
            pairs += concordant_pairs(earlier, risk, self.w * inverse, self.w * inverse * self.competing, *rows)
        if not pairs[1] > 1e-9 * self.w.min() ** 2:
            return undefined(name, "there is no event at which another row is still at risk")
        return float(pairs[0] / pairs[1])

    def _auc(self, k: int, inverse: np.ndarray) -> float:
        """The cumulative and dynamic AUC at the k-th time (Uno et al. 2007), with rows rated by their curves.

        Those who have failed from another cause are among the controls (Blanche et al. 2013).
        """
        t = self.times[k]
        lasts = self.time > t
        cases = self.w * inverse * (self.event & ~lasts)
        if not cases.any():
            return undefined(f"auc@{t:g}", "there is no event up to that time")
        chance = uncensored(self.time, ~(self.event | self.competing), self.w, np.array([t]))[1][0]
        controls = self.w * np.where(lasts, 1 / chance, self.competing * inverse)
        rated = replace(self, risk=-np.nan_to_num(self.curves[:, k]))
        rating, fold = rated.compared(0, cases > 0, controls > 0, np.zeros(len(cases), int))
        return area_under_curve(rating, cases, controls, fold if fold.any() else None)

    def _brier(self, k: int, inverse: np.ndarray, chance: float) -> float:
        """The Brier score at the k-th time (Graf et al. 1999). `chance` is that of being uncensored then."""
        t = self.times[k]
        lasts = self.time > t
        if not lasts.any():
            return undefined(f"brier@{t:g}", "that time is past the follow-up")
        weights = np.where(lasts, 1 / chance, (self.event | self.competing) * inverse)
        errors = np.where(weights > 0, (lasts | self.competing) - self.curves[:, k], 0)
        if unknown := np.isnan(errors).sum():
            return undefined(f"brier@{t:g}", f"for {unknown} rows, that time is past the follow-up in training")
        return self.mean_of(weights * errors**2)


@dataclass(frozen=True, eq=False)
class DistributionPredictions(ScoredPredictions):
    """Predictions of a whole distribution, each already scored against its response."""

    log_score: np.ndarray
    crps: np.ndarray | None  # this and the next: None if the family has only a density
    covered: np.ndarray | None

    def scores(self) -> Scores:
        by_row = {"log_score": self.log_score, "crps": self.crps, "coverage": self.covered}
        return super().scores() | {name: self.mean_of(values) for name, values in by_row.items() if values is not None}
