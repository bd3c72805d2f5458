"""The score test of proportional hazards (Grambsch & Therneau 1994), at the refit of a Cox model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..families.cox import CoxPH
from ..families.risk_sets import RiskSets, Sums, Times
from ..scoring.diagnostics import Scatter
from ..special import chdtrc
from .estimates import Estimates
from .refit import Refit
from .solutions import LikelihoodSolution

_CANCELLED = 1e-9  # a direction with this share of its information left says nothing


@dataclass(frozen=True, eq=False)
class ProportionalHazards:
    """The tests that a term's columns, multiplied by a function of time, add nothing to the refit.

    A term that is no line or factor has its refitted effect as its one column.
    """

    estimates: Estimates

    def __post_init__(self) -> None:
        description = self.estimates.original.description
        if not isinstance(description.family, CoxPH):
            raise ValueError(
                f"The test of proportional hazards needs CoxPH() or CompetingRisks(), not {description.family}."
            )
        description.require_constant_effects("The test of proportional hazards")

    def table(self) -> pd.DataFrame:
        """The statistic, df and p-value of each term, and of all together."""
        (score, variance, size), owners = self._score(), self._tested[1]
        names = [self.estimates.original.description.names[j] for j in self.estimates.asked]
        sets = [owners == j for j in self.estimates.asked] + [owners >= 0]
        tests = [_test(score[own], variance[np.ix_(own, own)], size[own]) for own in sets]
        return pd.DataFrame(tests, pd.Index([*names, "GLOBAL"], name="term"), ["statistic", "df", "p_value"])

    def residuals(self, most: int = 12) -> list[Scatter]:
        """The scaled Schoenfeld residuals, whose mean is the coefficient at that time, of the terms that vary most."""
        sets, fit, (weights, owners, columns) = self._sets, self._fit, self._tested
        residuals = self._x[sets.events] - sets.at_events(self._means)
        scaled = fit.coef + sets.term_weights.sum() * residuals @ fit.smoothing.inverse
        p_values = dict(zip(self.estimates.asked, self.table()["p_value"], strict=False))
        shown = np.sort(np.argsort([p_values[j] for j in owners], kind="stable")[:most])
        time, points = pd.Series(sets.times.exit[sets.events], name="time"), []
        for k in shown:
            along = weights[:, k] / (weights[:, k] @ weights[:, k])
            if fit.design.part(owners[k]).names is None:  # a multiple of the effect, whose penalty must not damp it
                residual = residuals @ weights[:, k]
                values, level = 1 + residual / np.average(residual**2, weights=sets.w[sets.events]), 1.0
            else:
                values, level = scaled @ along, float(fit.coef @ along)
            points.append(Scatter(time, pd.Series(values, name=columns[k]), level, True))
        return points

    def _score(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The score, its variance given that the refit is estimated, and its information if that were known."""
        sets, fit, weights = self._sets, self._fit, self._tested[0]
        g = _transformed(sets.times, fit.likelihood.weights.copies, sets.term_times)
        g -= np.average(g, weights=sets.term_weights)
        cross, own = weights.T @ self._information(g), weights.T @ self._information(g**2) @ weights
        explained = cross @ fit.smoothing.inverse
        scores = self._row_scores(g) @ weights
        score, variance = scores.sum(axis=0), own - explained @ cross.T
        groups = self.estimates.solution.groups
        if groups is not None or fit.likelihood.weights.are_unequal:
            scores -= self._row_scores(np.ones(len(g))) @ explained.T
            if groups is not None:
                scores = pd.DataFrame(scores).groupby(groups.codes).sum().to_numpy()
            variance = scores.T @ scores
        return score, variance, own.diagonal()

    def _information(self, g: np.ndarray) -> np.ndarray:
        """The information, with the part of each term of the likelihood multiplied by its g."""
        sets, x, means = self._sets, self._x, self._means
        return (x.T * (sets.w * self._shared_out(g))) @ x - (means.T * (sets.term_weights * g)) @ means

    def _row_scores(self, g: np.ndarray) -> np.ndarray:
        """Each row's weighted score residuals for the columns times g."""
        sets, x, means = self._sets, self._x, self._means * g[:, None]
        scores = np.column_stack([self._shared_out(column) for column in means.T]) - self._shared_out(g)[:, None] * x
        scores[sets.events] += sets.at_events(g[:, None]) * x[sets.events] - sets.at_events(means)
        return sets.w[:, None] * scores

    def _shared_out(self, values: np.ndarray) -> np.ndarray:
        return np.where(self._sets.w > 0, self._sets.shared_out(self._sums, values), 0)

    @cached_property
    def _tested(self) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """The matrix that makes the tested columns from the refit's, and the term and the name of each."""
        fit, description = self._fit, self.estimates.original.description
        blocks, owners = [], []
        names: list[str] = []
        for j in self.estimates.asked:
            span, lines = fit.design.spans[j], fit.design.part(j).names
            own = fit.coef[span, None] if lines is None else np.diag(fit.design.scale[span])
            blocks.append(np.zeros((fit.design.width, own.shape[1])))
            blocks[-1][span] = own
            owners += [j] * own.shape[1]
            names += [description.names[j]] if lines is None else lines
        return np.hstack(blocks), np.array(owners, int), names

    @property
    def _fit(self) -> Refit:
        assert isinstance(self.estimates.solution, LikelihoodSolution)
        return self.estimates.solution.refit

    @property
    def _sets(self) -> RiskSets:
        return self._fit.likelihood.y

    @cached_property
    def _sums(self) -> Sums:
        return self._sets.at(self._fit.point.f)

    @cached_property
    def _x(self) -> np.ndarray:
        return np.vstack([block for _, block in self._fit.design.blocks()])

    @cached_property
    def _means(self) -> np.ndarray:
        return self._sets.term_means(self._sums, self._x)


def _transformed(y: Times, copies: np.ndarray, times: np.ndarray) -> np.ndarray:
    """One less the Kaplan-Meier estimate of all strata together, just before each of these event times."""
    sets = RiskSets(Times(y.entry, y.exit, y.event), copies)
    hazards = sets.term_weights / np.exp(sets.at(np.zeros(len(copies))).log_totals)
    return 1 - np.r_[1, np.cumprod(1 - hazards)][np.searchsorted(sets.term_times, times)]


def _test(score: np.ndarray, variance: np.ndarray, size: np.ndarray) -> tuple[float, float, float]:
    """The chi-squared test in the directions in which the score varies."""
    scale = np.sqrt(np.where(size > 0, size, np.inf))
    values, vectors = np.linalg.eigh(variance / scale / scale[:, None])
    if not (kept := values > _CANCELLED).any():
        return np.nan, 0.0, np.nan
    statistic, df = float(((score / scale) @ vectors[:, kept]) ** 2 @ (1 / values[kept])), float(kept.sum())
    return statistic, df, float(chdtrc(df, statistic))
