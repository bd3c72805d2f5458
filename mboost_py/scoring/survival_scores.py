"""The scores of predicted times to an event: concordance, the Brier score and the AUC at given times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..data.rounding import snapped, tied
from ..families.censoring import chances_of_being_seen
from .concordance import area_under_curve, concordant_pairs
from .observed_and_predicted import RankedPredictions, ScoredPredictions, Scores, undefined


@dataclass(frozen=True, eq=False)
class SurvivalPredictions(RankedPredictions):
    """Predictions of a censored time: risks that order the rows, and any survival curves."""

    time: np.ndarray
    event: np.ndarray
    competing: np.ndarray
    entry: np.ndarray | None
    stratum: np.ndarray
    risk: np.ndarray  # larger means sooner. It has a column for each interval of the follow-up, and mostly just one
    times: tuple[float, ...]
    curves: np.ndarray  # at those times: the predicted chance of having had no event, or NaN past the model's follow-up
    cuts: tuple[float, ...] = ()  # the ends of those intervals
    log_score: np.ndarray | None = None

    @property
    def ratings(self) -> np.ndarray:
        return self.risk

    def scores(self) -> Scores:
        time, entry, times = tied(self.time, np.empty(0) if self.entry is None else self.entry, np.array(self.times))
        return replace(self, time=time, entry=None if self.entry is None else entry, times=tuple(times))._tied_scores()

    def _tied_scores(self) -> Scores:
        scores = super().scores() | {"c_index": self._concordance("c_index", np.ones(len(self.w)))}
        if self.log_score is not None:
            scores["log_score"] = self.mean_of(self.log_score)
        scores["c_uno"] = self._concordance("c_uno", 1 / self._chances[0])
        briers = list(map(self._brier, range(len(self.times))))
        scores |= {f"brier@{t:g}": brier for t, brier in zip(self.times, briers, strict=True)}
        for k, (t, brier) in enumerate(zip(self.times, briers, strict=True)):
            # The Brier score is NaN past the follow-up, and has then given the cause.
            scores[f"auc@{t:g}"] = np.nan if np.isnan(brier) else self._auc(k)
        if len(briers) > 1:
            scores["ibs"] = np.diff(self.times) @ np.convolve(briers, [0.5, 0.5], "valid") / np.ptp(self.times)
        return scores | ({"ibs": briers[0]} if len(briers) == 1 else {})

    @cached_property
    def _chances(self) -> tuple[np.ndarray, np.ndarray]:
        return chances_of_being_seen(self.time, self.entry, self.event | self.competing, self.w, np.array(self.times))

    def _concordance(self, name: str, inverse: np.ndarray) -> float:
        """Harrell's concordance, or Uno's if `inverse` holds the inverse chances of being seen.

        A pair is compared by its risks at the time of the earlier event. Those who failed from another cause never have
        the event (Wolbers et al. 2014).
        """
        intervals, pairs = np.searchsorted(self.cuts, snapped(self.time, np.array(self.cuts))), np.zeros(2)
        for k in range(self.risk.shape[1]):
            risk, stratum = self.compared(k, self.event, np.ones(len(self.w), bool), self.stratum)
            first, rows = self.w * inverse * (intervals == k), (self.event, stratum)
            pairs += concordant_pairs(self.time, risk, first * inverse, self.w, *rows, self.entry)
            if self.competing.any():
                earlier = np.where(self.competing, np.nextafter(-self.time, -np.inf), -self.time)
                pairs += concordant_pairs(earlier, risk, first, self.w * inverse * self.competing, *rows)
        return _share_of(pairs, name, self.w)

    def _at(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows' weights at the k-th time: as cases, who have had the event by then, and as controls."""
        t, (at_failure, at_times) = self.times[k], self._chances
        lasts = (self.time > t) & (True if self.entry is None else self.entry <= t)
        failed = self.w / at_failure * (self.time <= t)
        return failed * self.event, np.where(lasts, self.w / at_times[k], failed * self.competing)

    def _auc(self, k: int) -> float:
        """The cumulative and dynamic AUC at the k-th time (Uno et al. 2007), with rows rated by their curves.

        Those who have failed from another cause are among the controls (Blanche et al. 2013).
        """
        cases, controls = self._at(k)
        if not cases.any():
            return undefined(f"auc@{self.times[k]:g}", "there is no event up to that time")
        rated = replace(self, risk=-np.nan_to_num(self.curves[:, [k]]))
        rating, fold = rated.compared(0, cases > 0, controls > 0, np.zeros(len(cases), int))
        return area_under_curve(rating, cases, controls, fold if fold.any() else None)

    def _brier(self, k: int) -> float:
        """The Brier score at the k-th time (Graf et al. 1999)."""
        t, curve = self.times[k], self.curves[:, k]
        if not (self.time > t).any():
            return undefined(f"brier@{t:g}", "that time is past the follow-up")
        if not self._chances[1][k] > 0:
            return undefined(f"brier@{t:g}", "no row is under observation at that time")
        cases, controls = self._at(k)
        errors = np.where(cases + controls > 0, cases * curve**2 + controls * (1 - curve) ** 2, 0)
        if unknown := np.isnan(errors).sum():
            return undefined(f"brier@{t:g}", f"for {unknown} rows, that time is past the follow-up in training")
        return float(errors.sum() / self.w.sum())


@dataclass(frozen=True, eq=False)
class IntervalPredictions(RankedPredictions):
    """Predictions of times that are known only to lie between two bounds."""

    lower: np.ndarray
    upper: np.ndarray
    risk: np.ndarray  # one column, in which larger means sooner
    log_score: np.ndarray | None = None

    @property
    def ratings(self) -> np.ndarray:
        return self.risk

    def scores(self) -> Scores:
        """The concordance counts the pairs whose order the bounds settle."""
        has_event, n = np.isfinite(self.upper), len(self.w)
        lower, upper = tied(self.lower, np.where(has_event, self.upper, self.lower))
        risk, stratum = self.compared(0, has_event, np.ones(n, bool), np.zeros(n, int))
        # Each row stands once at its upper bound as the first of a pair, and once at its lower bound as the second.
        weights = np.r_[self.w, np.zeros(n)], np.r_[np.zeros(n), self.w]
        rows = np.r_[has_event, has_event & (lower == upper)], np.tile(stratum, 2)
        pairs = concordant_pairs(np.r_[upper, lower], np.tile(risk, 2), *weights, *rows)
        scores = super().scores() | {"c_index": _share_of(pairs, "c_index", self.w)}
        return scores | ({} if self.log_score is None else {"log_score": self.mean_of(self.log_score)})


@dataclass(frozen=True, eq=False)
class CausePredictions(ScoredPredictions):
    """Predictions of the incidence of each of several causes."""

    by_cause: dict[str, SurvivalPredictions]

    compares_rows = True

    def among(self, training: Self) -> Self:
        return replace(self, by_cause={name: own.among(training.by_cause[name]) for name, own in self.by_cause.items()})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        by_cause = {name: [part.by_cause[name] for part in parts] for name in parts[0].by_cause}
        return replace(super().joined(parts), by_cause={k: SurvivalPredictions.joined(v) for k, v in by_cause.items()})

    def taken(self, rows: np.ndarray) -> Self:
        by_cause = {name: replace(own, w=self.w).taken(rows) for name, own in self.by_cause.items()}
        return replace(super().taken(rows), by_cause=by_cause)

    def scores(self) -> Scores:
        by_cause = ((cause, own.scores()) for cause, own in self.by_cause.items())
        named = {f"{name}[{cause}]": value for cause, own in by_cause for name, value in own.items() if name != "loss"}
        return super().scores() | named


def _share_of(pairs: np.ndarray, name: str, w: np.ndarray) -> float:
    """The weight of the concordant pairs over that of all."""
    if not pairs[1] > 1e-9 * w.min() ** 2:
        return undefined(name, "there is no event at which another row is still at risk")
    return float(pairs[0] / pairs[1])
