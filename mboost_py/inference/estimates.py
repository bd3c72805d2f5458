"""What a refit says about those terms of one predictor that were asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ..inspection.grids import Grid
from ..inspection.time_varying import time_contrasts
from ..model.model import Model
from ..model.predictors import Predictors, Term
from ..special import stdtr, stdtrit
from . import wald
from .correlated import random_blocks
from .covariance import Covariance
from .joint_design import JointDesign
from .parts import TermColumns, centre_of, is_random
from .refitting import RefittedPredictor
from .solutions import Solution

_DRAWS = 10_000


@dataclass(frozen=True, eq=False)
class Estimates:
    """The estimates, intervals and tests that a refit gives for the terms that were asked for."""

    predictor: RefittedPredictor
    level: float
    seed: int

    @property
    def original(self) -> Model:
        """The model that has the predictor's terms."""
        return self.predictor.model

    @property
    def solution(self) -> Solution:
        return self.predictor.solution

    @property
    def asked(self) -> Sequence[int]:
        return self.predictor.asked

    @property
    def design(self) -> JointDesign:
        return self.solution.designs[self.predictor.k]

    @property
    def own(self) -> np.ndarray:
        """The positions of the design's columns among all that were refitted."""
        return self.solution.columns[self.predictor.k]

    @cached_property
    def coef(self) -> np.ndarray:
        """The coefficients of the design."""
        return self.solution.coef[self.own]

    @cached_property
    def model(self) -> Model:
        """The refitted terms as a model, each up to a constant."""
        description, loadings = self.original.description, {j: self.design.loadings(j) for j in sorted(self._parts)}
        params = {j: matrix @ self.coef[columns] for j, (columns, matrix) in loadings.items()}
        terms = {j: Term(description.learner(j), ([(1.0, values)],)) for j, values in params.items()}
        predictors = Predictors(np.zeros(1), terms, np.empty(0))
        return Model(description, predictors, self.original.importance, None, self.original.training)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The estimate, standard error, limits and p-value of each linear coefficient."""
        names = list(
            dict.fromkeys(name for j in self.asked for name in self._parts[j].names or () if name in self._lines)
        )
        columns, covariance = np.array([self._lines[name] for name in names], int), self.solution.of_lines
        x, df = np.diag(1 / self.design.scale[columns]), covariance.df(np.eye(len(columns)), self.own[columns])
        estimate, se = x @ self.coef[columns], covariance.se(x, self.own[columns])
        half_width = se * stdtrit(df, (1 + self.level) / 2)
        limits = {"lower": estimate - half_width, "upper": estimate + half_width}
        p_value = 2 * stdtr(df, -np.abs(estimate / se))
        return pd.DataFrame(
            {"estimate": estimate, "se": se, **limits, "p_value": p_value}, pd.Index(names, name="coefficient")
        )

    @cached_property
    def tests(self) -> pd.DataFrame:
        """The test that each term is 0."""
        names = pd.Index([self.original.description.names[j] for j in self.asked], name="term")
        tests = [self._test(self._parts[j]) for j in self.asked]
        return pd.DataFrame(tests, names, ["df", "statistic", "p_value"], float)

    @cached_property
    def variances(self) -> pd.Series:
        """The standard deviation of each random effect and of any noise, and then any correlations."""
        description, smoothing = self.original.description, self.solution.smoothing
        correlations: dict[str, float] = {}
        sd = {
            j: np.sqrt(smoothing.dispersion / smoothing.penalty[self.own[span[0]]])
            for j, span in self.design.penalised.items()
            if is_random(description, j)
        }
        for block, mixing in zip(random_blocks(self.original, self.design), self.design.mixings, strict=False):
            own, between = block.spreads(mixing.matrix, np.array([sd[j] ** 2 for j in block.terms]))
            sd |= zip(block.terms, own, strict=True)
            correlations |= between
        named = {description.names[j]: value for j, value in sd.items()}
        return pd.Series(named | self.solution.noise | correlations, dtype=float, name="sd")

    def effect(self, terms: Sequence[int], grid: Grid) -> np.ndarray:
        """The summed effect of some terms, in the shape (1, points)."""
        x, columns = self.design.contrasts(self.original.description, terms, grid)
        return (x @ self.coef[columns])[None]

    def limits(self, terms: Sequence[int], grid: Grid, simultaneous: bool = False) -> np.ndarray:
        """The lower and upper limits of `effect`, in the shape (2, 1, points)."""
        return self.limits_of(terms, *self.design.contrasts(self.original.description, terms, grid), simultaneous)

    def limits_of(self, terms: Sequence[int], x: np.ndarray, columns: np.ndarray, simultaneous: bool) -> np.ndarray:
        """The limits of each row of x times the estimates in these columns, which belong to these terms."""
        covariance, own = self.solution.of_lines, self.own[columns]
        if any(self._parts[j].names is None for j in terms):
            are_random = any(is_random(self.original.description, j) for j in terms)
            given_smoothing = self.solution.bayesian if are_random else self.solution.of_curves
            covariance = given_smoothing.plus(self.solution.smoothing.covariance_factor)
        values, vectors = np.linalg.eigh(covariance.matrix[np.ix_(own, own)])
        root = x @ (vectors * np.sqrt(values.clip(0)))
        se, df = np.sqrt((root**2).sum(axis=1)), covariance.df(x, own)
        critical = stdtrit(df, (1 + self.level) / 2)
        if simultaneous and (varies := se > 0).any():
            critical = np.maximum(
                critical, self._largest(root[varies] / se[varies, None], float(np.median(df[varies])))
            )
        return (x @ self.coef[columns] + np.outer([-1, 1], critical * se))[:, None]

    def curve_over_time(self, terms: Sequence[int]) -> pd.DataFrame:
        """The refitted effect of a tv() in each interval, with its pointwise and its simultaneous limits."""
        design, (table, blocks) = self.design, time_contrasts(self.model.description, terms)
        x = np.hstack([blocks[j] @ design.part(j).matrix / design.scale[design.spans[j]] for j in terms])
        columns = np.concatenate([design.spans[j] for j in terms])
        (lower, upper), (lower_all, upper_all) = (
            self.limits_of(terms, x, columns, at_once)[:, 0] for at_once in (False, True)
        )
        effect = x @ self.coef[columns]
        return table.assign(effect=effect, lower=lower, upper=upper, lower_all=lower_all, upper_all=upper_all)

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
        fit, span = self.solution, self.design.spans[part.term]
        if part.names is not None:
            basis = self.original.description.basis(part.term)
            shared = [self._lines[name] for name in (basis.names if basis else ()) if name in self._lines]
            span = np.union1d(span, shared).astype(int)
        span = self.own[span]
        own, coef = np.ix_(span, span), fit.coef[span]
        if part.names is not None or not len(span):
            matrix = fit.of_lines.matrix[own]
            directions = np.linalg.eigh(fit.smoothing.inverse[own])[1].T  # in which the estimates are uncorrelated
            return wald.of_lines(coef, matrix, self._tail(fit.of_lines, directions, span))
        shrinkage = fit.smoothing.inverse * fit.smoothing.penalty
        if not part.fixed:
            assumed = fit.bayesian.matrix[own]
            actual = assumed if is_random(self.original.description, part.term) else fit.of_curves.matrix[own]
            return wald.of_variance(coef, assumed, actual, shrinkage[own], partial(wald.f_tail, fit.error_df))
        w = fit.weights.w
        centre = centre_of(self.original.description, part, w)
        gram = part.matrix.T @ (part.design.gram(w / w.sum()) - np.outer(centre, centre)) @ part.matrix
        df = len(span) - np.vdot(shrinkage[span], shrinkage[:, span].T)
        tail = self._tail(fit.of_curves, np.eye(len(span))[: part.fixed], span)
        return wald.of_curve(coef, fit.of_curves.matrix[own], gram, df, tail)

    def _tail(self, covariance: Covariance, directions: np.ndarray, span: np.ndarray) -> wald.Tail:
        residual_df = float(covariance.df(directions, span).mean()) if len(span) else np.inf
        return partial(wald.f_tail if self.solution.groups is None else wald.hotelling_tail, residual_df)

    @cached_property
    def _parts(self) -> dict[int, TermColumns]:
        return {part.term: part for part in self.design.parts}

    @cached_property
    def _lines(self) -> dict[str, int]:
        """The refit's column for each linear coefficient, by name."""
        spans = self.design.spans
        return {name: int(spans[j][k]) for j, part in self._parts.items() for k, name in enumerate(part.names or ())}
