"""Intervals from a model's bootstrap refits."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import checks
from ..inspection.coefficients import INTERCEPT, coefficients, is_linear, is_straight
from ..inspection.effects import Bands, points, tidy
from ..inspection.grids import POINTS, Grid, summed_effect, summed_effects
from ..inspection.which import named_variables, positions
from ..model.fit import Fit
from .plot_methods import effects_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ConfintResult:
    """What `confint` returns. ``model.plot_effects(ci=result)`` draws its bands."""

    def __init__(
        self, fit: Fit, refits: Sequence[Fit], mstop: np.ndarray, level: float, terms: Sequence[int] | None
    ) -> None:
        self._fit, self._refits, self._mstop, self._level, self._asked = fit, refits, mstop, level, terms
        self._terms = range(len(fit.names)) if terms is None else terms

    @property
    def level(self) -> float:
        """The share of the samples that each interval covers."""
        return self._level

    @property
    def mstop(self) -> pd.Series:
        """The number of steps that each sample took."""
        return pd.Series(self._mstop, name="mstop", copy=True).rename_axis("sample")

    @property
    def table(self) -> pd.DataFrame:
        """`coefficients` for a linear model. For any other, `partial_effect` of each term, under a ``term`` column."""
        return (self._coefficients if is_linear(self._fit) else self._effects).copy()

    @property
    def coefficients(self) -> pd.DataFrame:
        """For the linear terms: the ``estimate``, ``lower``, ``upper``, and the ``frequency`` of samples not at 0."""
        return self._coefficients.copy()

    def partial_effect(self, which: Any, newdata: Any = None, n: int = 100) -> pd.DataFrame:
        """As the model's ``partial_effect``, with the pointwise ``lower`` and ``upper`` limits of the sum."""
        terms = positions(self._fit, which)
        return self._effect(terms, *points(self._fit, terms, named_variables(which), newdata, checks.whole("n", n, 2)))

    def plot(self, *, ax: Any = None) -> "Figure":
        """`plot_coefficients` for a linear model; for any other, the effects with their bands."""
        if is_linear(self._fit):
            return self.plot_coefficients(ax=ax)
        return effects_figure(self._fit, self._asked, self._bands(self._fit), ax=ax)

    def plot_coefficients(self, *, max_terms: int = 30, ax: Any = None) -> "Figure":
        """Draw a forest plot of the coefficients that are selected most often, without intercepts."""
        from ..plots.forest import draw_intervals

        table = self._coefficients
        table = table[table.index.get_level_values("coefficient") != INTERCEPT]
        if isinstance(table.index, pd.MultiIndex):
            short = table.index.droplevel("term") if "term" in table.index.names else table.index
            keys = short if short.is_unique else table.index
            table = table.set_axis([": ".join(map(str, key)) if isinstance(key, tuple) else key for key in keys])
        often = table["frequency"].rank(method="first", ascending=False) <= checks.whole("max_terms", max_terms, 1)
        return draw_intervals(
            table[often], xlabel=f"coefficient, with {100 * self._level:g}% bootstrap interval", ax=ax
        )

    def __repr__(self) -> str:
        return f"<ConfintResult: {100 * self._level:g}% intervals from {len(self._refits)} samples>"

    def _bands(self, fit: Fit) -> Bands:
        ours, theirs = (each.path.head(min(len(fit.path), len(self._fit.path))) for each in (self._fit, fit))
        one, other = (np.r_[path.start, path.risk, path.params] for path in (ours, theirs))
        if fit.names != self._fit.names or one.shape != other.shape or not np.allclose(one, other, 1e-6, 1e-12):
            raise ValueError("These intervals belong to another model. Call confint() on this one.")
        return Bands(self._limits, f"{100 * self._level:g}% pointwise bootstrap interval")

    def _limits(self, terms: Sequence[int], grid: Grid) -> np.ndarray:
        return self._quantiles(summed_effects(self._refits, terms, grid))

    def _quantiles(self, draws: np.ndarray) -> np.ndarray:
        return np.quantile(draws, [(1 - self._level) / 2, (1 + self._level) / 2], axis=0)

    def _effect(self, terms: Sequence[int], grid: Grid, frame: pd.DataFrame) -> pd.DataFrame:
        lower, upper = self._limits(terms, grid)
        return tidy(self._fit, frame, {"effect": summed_effect(self._fit, terms, grid), "lower": lower, "upper": upper})

    @cached_property
    def _effects(self) -> pd.DataFrame:
        fit, tables = self._fit, {}
        for j in self._terms:
            if fit.recipe.widths.keys() & (columns := fit.columns(j)):  # a matrix has no grid but its own rows
                rows = fit.needs_rows("confint").rows.table.read(columns, slice(None))
                tables[fit.names[j]] = self._effect(
                    [j], Grid(rows, tuple(columns)), pd.DataFrame({"row": range(rows.n)})
                )
            else:
                tables[fit.names[j]] = self._effect([j], *points(fit, [j], (), None, POINTS))
        table = pd.concat(tables, names=["term"]).rename(columns={"term": "term_"}).reset_index("term")
        last = ["effect", "lower", "upper"]
        return table[[*table.columns.drop(last), *last]].reset_index(drop=True)

    @cached_property
    def _coefficients(self) -> pd.DataFrame:
        terms = self._asked if is_linear(self._fit) else [j for j in self._terms if is_straight(self._fit, [j])]
        estimate = _flat(self._fit, terms)
        draws = np.array([_flat(fit, terms).reindex(estimate.index, fill_value=0) for fit in self._refits])
        lower, upper = self._quantiles(draws)
        return pd.DataFrame(
            {"estimate": estimate, "lower": lower, "upper": upper, "frequency": draws.astype(bool).mean(0)}
        )


def _flat(fit: Fit, terms: Sequence[int] | None) -> pd.Series:
    values = coefficients(fit, terms)
    return values if values.ndim == 1 else values.stack(future_stack=True)
