"""What a refit says about the terms that were asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ..data.values import Factor
from ..inspection.grids import Grid
from ..model.model import Model
from ..model.predictors import Predictors, Term
from ..special import stdtr, stdtrit
from . import wald
from .covariance import Covariance
from .parts import TermColumns, centre_of, is_random
from .refit import Refit
from .sandwich import bayesian, by_cluster, by_row

_DRAWS = 10_000


@dataclass(frozen=True, eq=False)
class Estimates:
    """The estimates, intervals and tests that a refit gives for the terms that were asked for."""

    original: Model
    fit: Refit
    asked: Sequence[int]
    groups: Factor | None
    level: float
    seed: int

    @cached_property
    def model(self) -> Model:
        """The refitted terms as a model, each up to a constant."""
        description, coef = self.original.description, self.fit.coef / self.fit.design.scale
        params = {j: part.matrix @ coef[self.fit.design.spans[j]] for j, part in sorted(self._parts.items())}
        terms = {j: Term(description.learner(j), ([(1.0, values)],)) for j, values in params.items()}
        predictors = Predictors(np.zeros(1), terms, np.empty(0))
        return Model(description, predictors, self.original.importance, None, self.original.training)

    @property
    def is_robust(self) -> bool:
        """Whether curves get a sandwich too: the likelihood knows nothing of clusters, of what a weight means, or of
        variances that differ."""
        likelihood = self.fit.likelihood
        return self.groups is not None or not likelihood.knows_precision or likelihood.assumes_variance

    @cached_property
    def table(self) -> pd.DataFrame:
        """The estimate, standard error, limits and p-value of each linear coefficient."""
        names = list(
            dict.fromkeys(name for j in self.asked for name in self._parts[j].names or () if name in self._lines)
        )
        columns = np.array([self._lines[name] for name in names], int)
        x, df = np.diag(1 / self.fit.design.scale[columns]), self._of_lines.df(np.eye(len(columns)), columns)
        estimate, se = x @ self.fit.coef[columns], self._of_lines.se(x, columns)
        half_width = se * stdtrit(df, (1 + self.level) / 2)
        limits = {"lower": estimate - half_width, "upper": estimate + half_width}
        p_value = 2 * stdtr(df, -np.abs(estimate / se))
        return pd.DataFrame(
            {"estimate": estimate, "se": se, **limits, "p_value": p_value}, pd.Index(names, name="coefficient")
        )

    @cached_property
    def tests(self) -> pd.DataFrame:
        """The test that each term is 0, with Holm's correction for their number."""
        names = pd.Index([self.original.description.names[j] for j in self.asked], name="term")
        table = pd.DataFrame(
            [self._test(self._parts[j]) for j in self.asked], names, ["df", "statistic", "p_value"], float
        )
        # Not by statsmodels' multipletests, which collects all garbage and so takes longer than most refits.
        ranked = table["p_value"].dropna().sort_values()
        return table.assign(p_holm=(ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1))

    @cached_property
    def variances(self) -> pd.Series:
        """The standard deviation of each random effect, and of the noise if the family has a dispersion."""
        description, fit = self.original.description, self.fit
        spreads = {
            description.names[j]: np.sqrt(fit.dispersion / fit.smoothing.penalty[span[0]])
            for j, span in fit.design.penalised.items()
            if is_random(description, j)
        }
        if fit.likelihood.is_dispersed:
            spreads["noise"] = np.sqrt(fit.point.pearson() / fit.residual_df)
        return pd.Series(spreads, dtype=float, name="sd")

    def effect(self, terms: Sequence[int], grid: Grid) -> np.ndarray:
        """The summed effect of some terms, in the shape (1, points)."""
        x, columns = self.fit.design.contrasts(self.original.description, terms, grid)
        return (x @ self.fit.coef[columns])[None]

    def limits(self, terms: Sequence[int], grid: Grid, simultaneous: bool = False) -> np.ndarray:
        """The lower and upper limits of `effect`, in the shape (2, 1, points)."""
        return self.limits_of(terms, *self.fit.design.contrasts(self.original.description, terms, grid), simultaneous)

    def limits_of(self, terms: Sequence[int], x: np.ndarray, columns: np.ndarray, simultaneous: bool) -> np.ndarray:
        """The limits of each row of x times the estimates in these columns, which belong to these terms."""
        covariance = self._of_lines
        if any(self._parts[j].names is None for j in terms):
            are_random = any(is_random(self.original.description, j) for j in terms)
            given_smoothing = bayesian(self.fit) if are_random else self._of_curves
            covariance = given_smoothing.plus(self.fit.smoothing.covariance_factor)
        values, vectors = np.linalg.eigh(covariance.matrix[np.ix_(columns, columns)])
        root = x @ (vectors * np.sqrt(values.clip(0)))
        se, df = np.sqrt((root**2).sum(axis=1)), covariance.df(x, columns)
        critical = stdtrit(df, (1 + self.level) / 2)
        if simultaneous and (varies := se > 0).any():
            critical = np.maximum(
                critical, self._largest(root[varies] / se[varies, None], float(np.median(df[varies])))
            )
        return (x @ self.fit.coef[columns] + np.outer([-1, 1], critical * se))[:, None]

    def _largest(self, root: np.ndarray, df: float) -> float:
        """A quantile of the largest standardised error along a curve, by simulation."""
        rng, largest = np.random.default_rng(self.seed), np.zeros(_DRAWS)
        draws = rng.normal(size=(root.shape[1], _DRAWS))
        for first in range(0, len(root), 200):
            largest = np.maximum(largest, np.abs(root[first : first + 200] @ draws).max(axis=0))
        noise = 1.0 if np.isinf(df) else np.sqrt(rng.chisquare(df, _DRAWS) / df)
        return float(np.quantile(largest / noise, self.level))

    def _test(self, part: TermColumns) -> wald.Test:
        """The test that one term is 0, which differs for lines, curves and terms that are wholly penalised."""
        fit, span = self.fit, self.fit.design.spans[part.term]
        if part.names is not None:
            basis = self.original.description.basis(part.term)
            shared = [self._lines[name] for name in (basis.names if basis else ()) if name in self._lines]
            span = np.union1d(span, shared).astype(int)
        own, coef = np.ix_(span, span), fit.coef[span]
        if part.names is not None or not len(span):
            matrix = self._of_lines.matrix[own]
            directions = np.linalg.eigh(fit.smoothing.inverse[own])[1].T  # in which the estimates are uncorrelated
            return wald.of_lines(coef, matrix, self._tail(self._of_lines, directions, span))
        shrinkage = fit.smoothing.inverse * fit.smoothing.penalty
        if not part.fixed:
            assumed = bayesian(fit).matrix[own]
            actual = assumed if is_random(self.original.description, part.term) else self._of_curves.matrix[own]
            return wald.of_variance(coef, assumed, actual, shrinkage[own], partial(wald.f_tail, fit.error_df))
        w = fit.likelihood.w
        centre = centre_of(self.original.description, part, w)
        gram = part.matrix.T @ (part.design.gram(w / w.sum()) - np.outer(centre, centre)) @ part.matrix
        df = len(span) - np.vdot(shrinkage[span], shrinkage[:, span].T)
        tail = self._tail(self._of_curves, np.eye(len(span))[: part.fixed], span)
        return wald.of_curve(coef, self._of_curves.matrix[own], gram, df, tail)

    def _tail(self, covariance: Covariance, directions: np.ndarray, span: np.ndarray) -> wald.Tail:
        residual_df = float(covariance.df(directions, span).mean()) if len(span) else np.inf
        return partial(wald.f_tail if self.groups is None else wald.hotelling_tail, residual_df)

    @cached_property
    def _parts(self) -> dict[int, TermColumns]:
        return {part.term: part for part in self.fit.design.parts}

    @cached_property
    def _lines(self) -> dict[str, int]:
        """The refit's column for each linear coefficient, by name."""
        spans = self.fit.design.spans
        return {name: int(spans[j][k]) for j, part in self._parts.items() for k, name in enumerate(part.names or ())}

    @cached_property
    def _of_curves(self) -> Covariance:
        """The covariance that curves use, given the smoothing parameters."""
        return self._of_lines if self.is_robust else self._with_random(bayesian(self.fit))

    @cached_property
    def _of_lines(self) -> Covariance:
        """The sandwich covariance, which linear coefficients use."""
        fit = self.fit
        columns = np.arange(fit.design.width) if self.is_robust else fit.design.lines
        return self._with_random(by_row(fit, columns) if self.groups is None else by_cluster(fit, self.groups))

    def _with_random(self, covariance: Covariance) -> Covariance:
        return covariance.with_random(self.fit.smoothing, self.fit.design.random(self.original.description))
