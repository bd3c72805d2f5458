"""The intervals that `confint` gives."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import checks
from ..hints import Data, OneAxes, Reference, SomeAxes, Which
from ..inference.intervals import Intervals
from ..inspection.coefficients import INTERCEPT, coefficients, is_linear, is_straight, short_labels
from ..inspection.effects import effect_points, tidy_table
from ..inspection.grids import POINTS, Grid, summed_effect, summed_effects
from ..inspection.layouts import Bands, effect_panels
from ..inspection.references import EffectScale
from ..inspection.which import named_variables, positions
from ..model.model import Model
from ..model.predictors import Predictors
from ..resampling.replicates import Replicates

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ConfintResult:
    """What `confint` returns. ``model.plot_effects(ci=result)`` draws its bands.

    Its estimates are those of a refit without shrinkage, in which each effect is centred on the training rows. With
    ``B_mstop`` they are the model's own.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> list(mb.confint(model).table)
    ['estimate', 'lower', 'upper', 'frequency']
    """

    def __init__(
        self,
        model: Model,
        replicates: Replicates,
        intervals: Sequence[Intervals],
        level: float,
        terms: Sequence[int] | None,
    ) -> None:
        """Without `intervals`, the limits are quantiles of the replicates."""
        self._model, self._description = model, model.description
        self._replicates, self._intervals, self._level = replicates, intervals, level
        self._asked, self._terms = terms, model.description.positions if terms is None else terms

    @property
    def level(self) -> float:
        """The confidence level of the intervals."""
        return self._level

    @property
    def mstop(self) -> pd.Series:
        """The number of steps that each sample took."""
        return pd.Series([stop.mstop for stop in self._replicates.stops], name="mstop").rename_axis("sample")

    @property
    def table(self) -> pd.DataFrame:
        """`coefficients` for a linear model. For any other, `partial_effect` of each term, under a ``term`` column."""
        return (self._coefficients if is_linear(self._description) else self._effects).copy()

    @property
    def coefficients(self) -> pd.DataFrame:
        """For the linear terms: the ``estimate``, ``lower``, ``upper``, and their ``frequency`` of selection."""
        return self._coefficients.copy()

    def partial_effect(
        self,
        which: Which,
        newdata: Data | None = None,
        n: int = 100,
        *,
        reference: Reference = None,
        scale: str | None = None,
    ) -> pd.DataFrame:
        """As the model's ``partial_effect``, with the pointwise ``lower`` and ``upper`` limits of the sum.

        Parameters
        ----------
        which, newdata, n, reference, scale
            As in `BoostResult.partial_effect`.
        """
        terms, n = positions(self._description, which), checks.whole("n", n, 2)
        effect_scale = EffectScale.of(self._model, reference, scale)
        table = self._effect(terms, *effect_points(effect_scale, terms, named_variables(which), newdata, n))
        return table.assign(**{name: effect_scale.scaled(table[name]) for name in ("effect", "lower", "upper")})

    def plot(self, *, ax: SomeAxes = None) -> Figure:
        """`plot_coefficients` for a linear model; for any other, the effects with their bands.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.effects import draw_effects

        if is_linear(self._description):
            return self.plot_coefficients(ax=ax)  # type: ignore[arg-type]
        return draw_effects(effect_panels(EffectScale(self._model), self._shown, self._bands(self._model)), ax=ax)

    def plot_coefficients(self, *, max_terms: int = 30, ax: OneAxes = None) -> Figure:
        """Draw a forest plot of the coefficients that are selected most often, without intercepts.

        Parameters
        ----------
        max_terms
            The largest number of terms to show.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.forest import draw_intervals

        table = self._coefficients
        table = table[table.index.get_level_values("coefficient") != INTERCEPT]
        table = self._labelled(table)
        often = table["frequency"].rank(method="first", ascending=False) <= checks.whole("max_terms", max_terms, 1)
        return draw_intervals(table[often], xlabel=f"coefficient, with {100 * self._level:g}% {self._kind}", ax=ax)

    def __repr__(self) -> str:
        source = "a refit without shrinkage" if self._intervals else f"{self._replicates.count} samples"
        return f"<ConfintResult: {100 * self._level:g}% intervals from {source}>"

    @property
    def _kind(self) -> str:
        return "confidence interval" if self._intervals else "bootstrap interval"

    @property
    def _shown(self) -> Sequence[int] | None:
        """The terms to plot, or None for the selected ones. A refit also has those that boosting left out."""
        return self._terms if self._intervals else self._asked

    @property
    def _refits(self) -> list[Predictors]:
        return self._replicates.refits

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.set_axis(short_labels(table.index))

    def _bands(self, model: Model) -> Bands:
        """The bands for a plot of this model, or of one that shares its first steps."""
        model.needs_no_edits("A confidence band")
        if model.history is None:
            raise ValueError("These intervals belong to another model. For this one, use infer().")
        ours, theirs = (each.path.head(min(len(model.path), len(self._model.path))) for each in (self._model, model))
        one, other = (np.r_[path.start, path.risk, path.params] for path in (ours, theirs))
        alike = model.description.names == self._description.names and one.shape == other.shape
        if not (alike and np.allclose(one, other, 1e-6, 1e-12)):
            raise ValueError("These intervals belong to another model. Call confint() on this one.")
        label = f"{100 * self._level:g}% pointwise {self._kind}"
        if not self._intervals:
            return Bands(self._limits, label)
        return Bands(self._limits, f"refit, with {label}", lambda terms, grid: self._estimates(terms, grid)[0])

    def _limits(self, terms: Sequence[int], grid: Grid) -> np.ndarray:
        return self._estimates(terms, grid)[1:]

    def _estimates(self, terms: Sequence[int], grid: Grid) -> np.ndarray:
        """The effect and its limits, by predictor and point."""
        if self._intervals:
            return self._intervals[0].effects(terms, grid)
        limits = self._quantiles(summed_effects(self._model, self._refits, terms, grid))
        return np.array([summed_effect(self._model, terms, grid), *limits])

    def _quantiles(self, draws: np.ndarray) -> np.ndarray:
        return np.quantile(draws, [(1 - self._level) / 2, (1 + self._level) / 2], axis=0)

    def _effect(self, terms: Sequence[int], grid: Grid, frame: pd.DataFrame) -> pd.DataFrame:
        effect, lower, upper = self._estimates(terms, grid)
        return tidy_table(self._model, frame, {"effect": effect, "lower": lower, "upper": upper})

    @cached_property
    def _effects(self) -> pd.DataFrame:
        tables = {self._description.names[j]: self._effect([j], *self._points(j)) for j in self._terms}
        table = pd.concat(tables, names=["term"]).rename(columns={"term": "term_"}).reset_index("term")
        last = ["effect", "lower", "upper"]
        return table[[*table.columns.drop(last), *last]].reset_index(drop=True)

    def _points(self, j: int) -> tuple[Grid, pd.DataFrame]:
        columns = self._description.columns(j)
        if self._description.recipe.widths.keys().isdisjoint(columns):
            return effect_points(EffectScale(self._model), [j], (), None, POINTS)
        rows = self._model.needs_rows("confint").rows.table.read(columns, slice(None))  # a matrix has no other grid
        return Grid(rows, tuple(columns)), pd.DataFrame({"row": range(rows.n)})

    @cached_property
    def _coefficients(self) -> pd.DataFrame:
        description = self._description
        terms = self._asked if is_linear(description) else [j for j in self._terms if is_straight(description, [j])]

        def flat(predictors: Predictors) -> pd.Series:
            values = coefficients(description, predictors, terms)
            return values if values.ndim == 1 else values.stack(future_stack=True)

        estimate = flat(self._model.predictors)
        draws = np.array([flat(refit).reindex(estimate.index, fill_value=0) for refit in self._refits])
        if self._intervals:
            estimate[:], lower, upper = self._intervals[0].coefficients(terms).reshape(3, -1)
        else:
            lower, upper = self._quantiles(draws)
        frequency = draws.astype(bool).mean(axis=0)
        return pd.DataFrame({"estimate": estimate, "lower": lower, "upper": upper, "frequency": frequency})
