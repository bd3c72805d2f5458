"""What a refit says about the terms that were asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..data.values import Factor
from ..inspection.columns import design_at
from ..inspection.grids import Grid, modifiers
from ..model.additive import Additive, Term
from ..model.fitted import Model
from ..special import stdtr, stdtrit
from . import wald
from .parts import Part
from .refit import Refit
from .sandwich import bayesian, sandwich

_DRAWS = 10_000


@dataclass(frozen=True, eq=False)
class Estimates:
    original: Model
    fit: Refit
    asked: Sequence[int]
    groups: Factor | None
    level: float
    seed: int

    @cached_property
    def model(self) -> Model:
        """The refitted terms, each up to a constant."""
        about, coef = self.original.description, self.fit.coef / self.fit.design.scale
        params = {j: part.matrix @ coef[self.fit.design.spans[j]] for j, part in sorted(self._parts.items())}
        terms = {j: Term(about.learner(j), ([(1.0, values)],)) for j, values in params.items()}
        return Model(about, Additive(np.zeros(1), terms, np.empty(0)), self.original.training)

    @property
    def is_robust(self) -> bool:
        """Whether curves get a sandwich too: the likelihood knows nothing of clusters, or of what a weight means."""
        return self.groups is not None or not self.fit.likelihood.counts_cases

    @cached_property
    def spare(self) -> float:
        """The df of t and F."""
        if self.groups is not None:
            return len(np.unique(self.groups.codes[self.fit.likelihood.w > 0])) - 1
        return self.fit.spare if self.fit.is_dispersed else np.inf

    @cached_property
    def table(self) -> pd.DataFrame:
        names = list(
            dict.fromkeys(name for j in self.asked for name in self._parts[j].names or () if name in self._lines)
        )
        columns = np.array([self._lines[name] for name in names], int)
        scale = self.fit.design.scale[columns]
        estimate, se = self.fit.coef[columns] / scale, np.sqrt(self._of_lines.diagonal()[columns]) / scale
        limits = {"lower": estimate - self._reach * se, "upper": estimate + self._reach * se}
        p_value = 2 * stdtr(self.spare, -np.abs(estimate / se))
        return pd.DataFrame(
            {"estimate": estimate, "se": se, **limits, "p_value": p_value}, pd.Index(names, name="coefficient")
        )

    @cached_property
    def tests(self) -> pd.DataFrame:
        names = pd.Index([self.original.description.names[j] for j in self.asked], name="term")
        table = pd.DataFrame(
            [self._test(self._parts[j]) for j in self.asked], names, ["df", "statistic", "p_value"], float
        )
        ranked = table["p_value"].dropna().sort_values()
        return table.assign(p_holm=(ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1))

    @cached_property
    def variances(self) -> pd.Series:
        about, fit = self.original.description, self.fit
        spreads = {
            about.names[j]: np.sqrt(fit.dispersion / fit.smoothing.penalty[span[0]])
            for j, span in fit.design.penalised.items()
            if (basis := about.basis(j)) and basis.random_factors
        }
        return pd.Series(
            spreads | ({"noise": np.sqrt(fit.dispersion)} if fit.likelihood.is_dispersed else {}),
            dtype=float,
            name="sd",
        )

    def effect(self, terms: Sequence[int], grid: Grid) -> np.ndarray:
        x, columns = self._contrasts(terms, grid)
        return (x @ self.fit.coef[columns])[None]

    def limits(self, terms: Sequence[int], grid: Grid, simultaneous: bool = False) -> np.ndarray:
        """By side, predictor and point."""
        x, columns = self._contrasts(terms, grid)
        are_lines = all(self._parts[j].names is not None for j in terms)
        values, vectors = np.linalg.eigh((self._of_lines if are_lines else self._of_curves)[np.ix_(columns, columns)])
        root = x @ (vectors * np.sqrt(values.clip(0)))
        se = np.sqrt((root**2).sum(axis=1))
        reach = max(self._reach, self._largest(root[se > 0] / se[se > 0, None])) if simultaneous else self._reach
        return (x @ self.fit.coef[columns] + np.outer([-reach, reach], se))[:, None]

    def _largest(self, root: np.ndarray) -> float:
        """A quantile of the largest standardised error along a curve, by simulation."""
        rng, largest = np.random.default_rng(self.seed), np.zeros(_DRAWS)
        draws = rng.normal(size=(root.shape[1], _DRAWS))
        for first in range(0, len(root), 200):
            largest = np.maximum(largest, np.abs(root[first : first + 200] @ draws).max(axis=0))
        noise = 1.0 if np.isinf(self.spare) else np.sqrt(rng.chisquare(self.spare, _DRAWS) / self.spare)
        return float(np.quantile(largest / noise, self.level))

    def _contrasts(self, terms: Sequence[int], grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        about, design, blocks = self.original.description, self.fit.design, []
        for j in terms:
            x = design_at(about, j, grid.table)
            x -= self._centre(j) if grid.against is None else design_at(about, j, grid.against)
            blocks.append(x @ self._parts[j].matrix / design.scale[design.spans[j]])
        return np.hstack(blocks), np.concatenate([design.spans[j] for j in terms])

    def _centre(self, j: int) -> np.ndarray:
        """The level of a varying coefficient has a meaning, and stays."""
        w = self.fit.likelihood.w
        return self._parts[j].design.scores(w / w.sum()) * (not modifiers(self.original.description, j))

    def _test(self, part: Part) -> wald.Test:
        fit, span = self.fit, self.fit.design.spans[part.term]
        if part.names is not None:
            basis = self.original.description.basis(part.term)
            shared = [self._lines[name] for name in (basis.names if basis else ()) if name in self._lines]
            span = np.union1d(span, shared).astype(int)
        own, coef = np.ix_(span, span), fit.coef[span]
        if part.names is not None or not len(span):
            return wald.of_lines(coef, self._of_lines[own], self.spare)
        shrinkage = fit.smoothing.inverse * fit.smoothing.penalty
        if not part.fixed:
            return wald.of_variance(coef, bayesian(fit)[own], shrinkage[own], self.spare)
        w, centre = fit.likelihood.w, self._centre(part.term)
        gram = part.matrix.T @ (part.design.gram(w / w.sum()) - np.outer(centre, centre)) @ part.matrix
        df = len(span) - np.vdot(shrinkage[span], shrinkage[:, span].T)
        return wald.of_curve(coef, self._given_smoothing[own], gram, df, self.spare)

    @cached_property
    def _parts(self) -> dict[int, Part]:
        return {part.term: part for part in self.fit.design.parts}

    @cached_property
    def _lines(self) -> dict[str, int]:
        spans = self.fit.design.spans
        return {name: int(spans[j][k]) for j, part in self._parts.items() for k, name in enumerate(part.names or ())}

    @property
    def _reach(self) -> float:
        return float(stdtrit(self.spare, (1 + self.level) / 2))

    @cached_property
    def _given_smoothing(self) -> np.ndarray:
        return (
            sandwich(self.fit, np.arange(self.fit.design.width), self.groups) if self.is_robust else bayesian(self.fit)
        )

    @cached_property
    def _of_curves(self) -> np.ndarray:
        return self._given_smoothing + self.fit.smoothing.wobble @ self.fit.smoothing.wobble.T

    @cached_property
    def _of_lines(self) -> np.ndarray:
        lines, matrix = self.fit.design.lines, np.zeros_like(self.fit.smoothing.inverse)
        if len(lines):
            matrix[np.ix_(lines, lines)] = sandwich(self.fit, lines, self.groups)
        return matrix
